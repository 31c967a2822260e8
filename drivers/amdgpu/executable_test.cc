#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "drivers/amdgpu/testing/fixture.h"

namespace halyard::cts {
namespace {

// For each version of code object.
class StockTest : public DeviceTest, public testing::WithParamInterface<int> {
 protected:
  Executable Load() {
    return Must(device_.LoadExecutable(StockFile("v" + std::to_string(GetParam()))));
  }
  Kernel Stock(std::string_view name) { return Must(Load().FindKernel(name)); }

  // What the kernel `launch` gives for workgroups of 4x3x2 with 48 bytes of their own.
  static Words Launched(uint32_t x, uint32_t y, uint32_t z) {
    if (GetParam() == 4) return {4, 3, 2, x, y, z, 0, 77, 77, 77};
    return {4, 3, 2, x, y, z, 0, 3, 48, 1};
  }
  static Launch LaunchOf(const Workgroups& workgroups) {
    return {.workgroups = workgroups, .workgroup_size = {4, 3, 2}, .shared_memory_bytes = 48};
  }
};

INSTANTIATE_TEST_SUITE_P(Version, StockTest, testing::Values(4, 5, 6),
                         testing::PrintToStringParamName());

TEST_P(StockTest, HiddenArgumentsDescribeTheLaunch) {
  const Buffer to = MakeWords(Words(10, 77));
  Must(queue_.Dispatch(Stock("launch"), LaunchOf({5, 1, 2}), {to}));
  ExpectWords(to, Launched(5, 1, 2));
}

TEST_P(StockTest, HiddenArgumentsFollowIndirectCountsInShortAndLongCommandBuffers) {
  const Kernel launch = Stock("launch");
  for (const int padding : {0, 100}) {
    Recorder recorder = device_.Record();
    for (int i = 0; i < padding; ++i) recorder.Dispatch(Find("nothing"), {});
    recorder.Dispatch(launch, LaunchOf(Indirect(Slot(1))), {Slot(0)});
    const CommandBuffer commands = Must(recorder.Finish());
    for (const uint32_t x : {2, 3}) {
      const Buffer to = MakeWords(Words(10, 77));
      Must(queue_.Execute(commands, {to, MakeWords({x, 4, 1})}));
      ExpectWords(to, Launched(x, 4, 1));
    }
  }
}

TEST_P(StockTest, KernargsHaveTheAlignmentThatTheMetadataAsksFor) {
  const Kernel aligned = Stock("aligned");
  std::array<uint32_t, 32> block = {};
  block.back() = 31;
  for (const int padding : {1, 2, 101}) {
    const Buffer to = MakeWords(Words(4, 77));
    Recorder recorder = device_.Record();
    for (int i = 0; i < padding; ++i) recorder.Fill(to, 77);
    recorder.Dispatch(aligned, {}, {to, int8_t{5}, Bytes(block), int16_t{6}});
    Must(queue_.Execute(Must(recorder.Finish())));
    ExpectWords(to, {5, 31, 6, 0});
  }
}

TEST_P(StockTest, EachInvocationHasItsOwnScratch) {
  const Buffer words = MakeWords(Iota(128, 50));
  const Buffer counts = MakeWords({2, 1, 1});
  Must(queue_.Dispatch(Stock("scratch"), {.workgroups = Indirect(counts), .workgroup_size = {64}},
                       {words}));
  Words expected(128);
  for (uint32_t id = 0; id < expected.size(); ++id) expected[id] = 1000 * id + id + 50;
  ExpectWords(words, expected);
}

TEST_P(StockTest, RecursiveKernelGetsAStack) {
  const Buffer word = MakeWords({10});
  Must(queue_.Dispatch(Stock("recursive"), {}, {word}));
  ExpectWords(word, {55});
}

TEST_P(StockTest, GlobalHasItsInitialValueAndIsTheKernelsOwn) {
  const Executable program = Load();
  const Buffer primes = Must(program.FindGlobal("primes"));
  ExpectWords(primes, {2, 3, 5, 7});
  const Buffer to = MakeWords({0});
  Must(queue_.Fill(primes, 11));
  Must(queue_.Dispatch(Must(program.FindKernel("bounded")), {}, {to}));
  ExpectWords(to, {11});
}

TEST_P(StockTest, WorkgroupOverTheLaunchBoundsIsRefused) {
  ExpectError(queue_.Dispatch(Stock("bounded"), {.workgroup_size = {65}}, {nullptr}), kOutOfRange,
              {"bounded", "65", "64", "launch bounds"});
}

class BadInputTest : public DeviceTest {
 protected:
  // Also that nothing reaches the card, and that the device goes on working.
  void ExpectRefused(absl::FunctionRef<Outcome()> call, absl::StatusCode code, Mentions mentions,
                     Where where = Where::current()) {
    EXPECT_EQ(CountTraffic([&] { ExpectError(call(), code, mentions, where); }), Traffic{});
    ExpectWorks(device_);
  }

  void ExpectNotLoaded(const Data& file, Mentions mentions, Where where = Where::current()) {
    ExpectRefused([&] { return device_.LoadExecutable(file); }, kInvalidArgument, mentions, where);
  }
};

TEST_F(BadInputTest, CodeForAnotherGpuIsRefusedWithBothTargets) {
  ExpectNotLoaded(StockFile("gfx1100"), {"gfx1100", "gfx90a"});
}

TEST_F(BadInputTest, CodeForTheOtherXnackModeIsRefusedWithBothModes) {
  ExpectNotLoaded(StockFile("xnack"), {"gfx90a:xnack+", "gfx90a:xnack-"});
}

TEST_F(BadInputTest, CodeObjectThatIsCutShortIsRefused) {
  Data file = StockFile("v5");
  file.resize(file.size() / 2);
  ExpectNotLoaded(file, {"damaged"});
}

TEST_F(BadInputTest, DamagedMetadataIsRefused) {
  Data file = StockFile("v5");
  constexpr std::string_view kKey = "amdhsa.kernels";
  const auto key = std::ranges::search(file, std::as_bytes(std::span(kKey)));
  ASSERT_FALSE(key.empty());
  *key.end() = std::byte{0xc1};  // MessagePack never uses it.
  ExpectNotLoaded(file, {"metadata"});
}

TEST_F(BadInputTest, KernelThatNeedsPrintfOrTheHeapIsRefusedButItsNeighboursRun) {
  const Executable program = Must(device_.LoadExecutable(StockFile("services")));
  ExpectRefused([&] { return program.FindKernel("prints"); }, kUnimplemented, {"prints", "printf"});
  ExpectRefused([&] { return program.FindKernel("allocates"); }, kUnimplemented,
                {"allocates", "heap"});
  const Buffer to = MakeWords({0});
  Must(queue_.Dispatch(Must(program.FindKernel("plain")), {.workgroup_size = {3}}, {to}));
  ExpectWords(to, {3});
}

TEST_F(BadInputTest, GridOfTwoToTheThirtyTwoInvocationsIsRefused) {
  const Kernel nothing = Find("nothing");
  const Launch launch = {.workgroups = {1 << 24}, .workgroup_size = {256}};
  ExpectRefused([&] { return queue_.Dispatch(nothing, launch); }, kOutOfRange, {"4294967295"});
}

TEST(XnackTest, CodeForItRunsWhereItIsOn) {
  InFreshProcess({{"HALYARD_SIM_TARGET", "gfx90a:xnack+"}}, [] {
    const Device device = Must(OpenDevice("amdgpu"));
    EXPECT_EQ(Must(device.LoadExecutable(StockFile("xnack"))).info().target, "gfx90a:xnack+");
    ExpectWorks(device);
  });
}

}  // namespace
}  // namespace halyard::cts
