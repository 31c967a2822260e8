// What is particular to the CPU driver. The CTS covers the rest.

#include <sched.h>

#include <atomic>
#include <cfenv>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <random>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "drivers/cpu/machine.h"
#include "drivers/cpu/testing/fixture.h"

namespace halyard::cpu {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

class CpuTest : public testing::Test, protected Rig {
 protected:
  Kernel Find(const char* name) const { return program.FindKernel(name).value(); }

  const Executable program = Load("kernels");
};

TEST_F(CpuTest, AWorkgroupKernelRunsOnceForEachWorkgroup) {
  const std::span<uint32_t> out = NewWords(8);
  const std::array<double, 2> unnamed = {};
  ASSERT_TRUE(queue
                  .Dispatch(Find("describe"), {.workgroups = {2, 2, 2}, .workgroup_size = {7}},
                            {buffer, Bytes(unnamed), uint16_t{50000}})
                  .ok());
  ASSERT_TRUE(queue.Finish(kPatience).ok());
  EXPECT_THAT(std::vector(out.begin(), out.end()),
              ElementsAre(57000, 57001, 57010, 57011, 57100, 57101, 57110, 57111));
}

TEST_F(CpuTest, ReflectionHasNamesAndOnlyWritableGlobals) {
  EXPECT_THAT(Find("describe").info().parameters,
              ElementsAre(Field(&ParameterInfo::name, "out"), Field(&ParameterInfo::name, ""),
                          Field(&ParameterInfo::name, "base")));
  EXPECT_THAT(program.info().globals, ElementsAre(Field(&GlobalInfo::name, "variable")));
}

TEST_F(CpuTest, EveryProcessorWorksWhetherOrNotTheHostWaits) {
  const uint32_t workers = device.info().compute_units;
  for (const bool waits : {true, false}) {
    const std::atomic_ref arrived(NewWords(1)[0]);
    ASSERT_TRUE(queue.Dispatch(Find("meet"), {.workgroups = {workers}}, {buffer, workers}).ok());
    if (!waits) {
      const auto deadline = std::chrono::steady_clock::now() + absl::ToChronoSeconds(kPatience);
      while (arrived < workers && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      EXPECT_EQ(arrived, workers);
    }
    EXPECT_TRUE(queue.Finish(kPatience).ok());
    arrived += workers;  // Lets the kernel go, had the test failed.
  }
}

TEST_F(CpuTest, AWaitTimesOutWhileAKernelIsRunning) {
  const std::atomic_ref arrived(NewWords(1)[0]);
  ASSERT_TRUE(queue.Dispatch(Find("meet"), {}, {buffer, 2}).ok());
  EXPECT_TRUE(absl::IsDeadlineExceeded(queue.Finish(absl::Milliseconds(10))));
  ++arrived;
  EXPECT_TRUE(queue.Finish(kPatience).ok());
}

TEST_F(CpuTest, BarriersHoldWhenTheFirstInvocationsHaveLeft) {
  constexpr uint32_t kSize = 1024, kFirst = 3, kSteps = 5;
  const std::span<uint32_t> out = NewWords(4 * kSize);
  const Launch launch = {
      .workgroups = 4, .workgroup_size = kSize, .shared_memory_bytes = 4 * kSize};
  ASSERT_TRUE(queue.Dispatch(Find("rotate"), launch, {buffer, kFirst, kSteps}).ok());
  ASSERT_TRUE(queue.Finish(kPatience).ok());
  for (uint32_t i = 0; i < out.size(); ++i) {
    const uint32_t self = i % kSize;
    ASSERT_EQ(out[i], self < kFirst ? 0 : kFirst + (self - kFirst + kSteps) % (kSize - kFirst))
        << i;
  }
}

TEST_F(CpuTest, ThePoolFollowsTheAffinityMask) {
  cpu_set_t all;
  ASSERT_EQ(sched_getaffinity(0, sizeof(all), &all), 0);
  EXPECT_EQ(device.info().compute_units, Machine().LimitProcessors(CPU_COUNT(&all)));
  cpu_set_t one = {};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  const absl::Cleanup restore = [&all] { sched_setaffinity(0, sizeof(all), &all); };

  const Device narrow = OpenDevice("cpu").value();
  EXPECT_EQ(narrow.info().compute_units, 1);
  const Buffer large = narrow.Allocate(4 << 20, {.memory = Memory::kHost}).value();
  const Queue narrow_queue = narrow.CreateQueue().value();
  ASSERT_TRUE(narrow_queue.Fill(large, uint8_t{9}).ok());
  ASSERT_TRUE(narrow_queue.Finish(kPatience).ok());
  EXPECT_EQ(std::count(large.data(), large.data() + (4 << 20), std::byte{9}), 4 << 20);
}

TEST_F(CpuTest, TheKeyThreadsSetsTheWorkers) {
  const auto workers = [] {
    return std::ranges::count_if(
        std::filesystem::directory_iterator("/proc/self/task"),
        [](const auto& task) { return ReadFile(task.path() / "comm") == "halyard-cpu\n"; });
  };
  for (const uint32_t count : {1, 2, 7}) {
    Rig rig("cpu?threads=" + std::to_string(count));
    EXPECT_EQ(rig.device.info().compute_units, count);
    const uint32_t& arrived = rig.NewWords(1)[0];
    const Executable own = rig.Load("kernels");
    ASSERT_EQ(rig.Perform(own, "meet", {.workgroups = count}, {rig.buffer, count}),
              absl::OkStatus());
    EXPECT_EQ(arrived, count);
    EXPECT_LE(workers(), device.info().compute_units + count);
  }
}

TEST_F(CpuTest, ARecordingRunsOnAsManyWorkersAsItAllows) {
  constexpr uint32_t kWorkgroups = 64;
  Rig rig("cpu?threads=5");
  const Kernel kernel = *rig.Load("kernels").FindKernel("name_thread");
  for (const uint32_t limit : {2, 0, 1, 3, 9}) {
    const uint32_t count = limit == 0 ? 5 : std::min(limit, 5U);
    const auto words = rig.NewWords(1 + kWorkgroups);
    Recorder recorder = rig.device.Record({.max_threads = limit});
    if (limit % 2 != 0) recorder.BeginConcurrent();
    if (limit % 2 != 0) recorder.Dispatch(kernel, {}, {rig.device.Allocate(8), 0U});
    recorder.Dispatch(kernel, {.workgroups = kWorkgroups}, {rig.buffer, count});
    if (limit % 2 != 0) recorder.EndConcurrent();
    ASSERT_EQ(rig.queue.Execute(*recorder.Finish()), absl::OkStatus());
    ASSERT_EQ(rig.queue.Finish(), absl::OkStatus());
    EXPECT_EQ(std::set(&words[1], &words[1] + kWorkgroups).size(), count) << limit;
  }
}

TEST_F(CpuTest, TheKeyThreadsRefusesWhatIsNoSensibleCount) {
  for (const std::string text : {"0", "-1", "+2", "2.5", "2x", "all", "100000", "4294967297"}) {
    const absl::Status status = OpenDevice("cpu?threads=" + text).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    EXPECT_THAT(status.ToString(),
                HasSubstr("threads is \"" + text + "\"; it takes a count from 1"));
  }
}

TEST_F(CpuTest, EachSubmissionOfAKernelStartsInTheDefaultFloatingPointMode) {
  const uint32_t& mode = NewWords(1)[0];
  for (int run = 0; run < 2; ++run) {
    ASSERT_EQ(Perform(program, "change_rounding", {}, {buffer}), absl::OkStatus());
    EXPECT_EQ(mode, FE_TONEAREST);
  }
}

TEST_F(CpuTest, AnExceptionThatLeavesAKernelLosesTheDeviceAndNotTheProcess) {
  for (const auto& [size, thrower] : {std::pair(1, 0), {8, 0}, {8, 5}}) {
    const Rig rig;
    const Launch launch = {.workgroups = 100, .workgroup_size = size};
    const absl::Status status = rig.Perform(rig.Load("kernels"), "fail", launch, {thrower});
    EXPECT_TRUE(absl::IsDataLoss(status)) << status;
    EXPECT_THAT(status.ToString(), HasSubstr("a kernel threw an exception: no such row"));
  }
}

TEST_F(CpuTest, KernelsRoundToNearestWhateverTheOpeningThreadDoes) {
  std::fesetround(FE_DOWNWARD);
  const Device other = OpenDevice("cpu").value();
  std::fesetround(FE_TONEAREST);
  const Kernel divide =
      other.LoadExecutable(BytesOf(ReadObject("kernels")))->FindKernel("divide").value();
  const Buffer out = other.Allocate(sizeof(float), {.memory = Memory::kHost}).value();
  const Queue other_queue = other.CreateQueue().value();
  ASSERT_TRUE(other_queue.Dispatch(divide, {}, {out, 1.0F, 3.0F}).ok());
  ASSERT_TRUE(other_queue.Finish(kPatience).ok());
  EXPECT_EQ(*reinterpret_cast<const uint32_t*>(out.data()), 0x3eaaaaab);
}

TEST_F(CpuTest, IndirectCountsWithAZeroAreNoWorkWhateverTheOthersAre) {
  std::ranges::fill(NewWords(3).subspan(1), UINT32_MAX);
  const Launch launch = {.workgroups = Indirect(buffer)};
  ASSERT_TRUE(queue.Dispatch(Find("divide"), launch, {nullptr, 1.0F, 1.0F}).ok());
  EXPECT_EQ(queue.Finish(kPatience), absl::OkStatus());
}

TEST_F(CpuTest, IndirectCountsOverTheLimitLoseTheDeviceAndNothingMoreRuns) {
  const std::span<uint32_t> words = NewWords(4);
  std::ranges::fill(words, UINT32_MAX);
  const absl::StatusOr<Buffer> last = buffer.Slice(3 * sizeof(uint32_t));
  Recorder recorder = device.Record();
  recorder.Dispatch(Find("divide"), {.workgroups = Indirect(buffer), .label = "huge"},
                    {last, 1.0F, 1.0F});
  recorder.Fill(last, 0);
  ASSERT_TRUE(queue.Execute(recorder.Finish().value()).ok());
  const absl::Status status = queue.Finish(kPatience);
  EXPECT_TRUE(absl::IsDataLoss(status)) << status;
  EXPECT_THAT(
      status.ToString(),
      HasSubstr("4294967295x4294967295x4294967295 of the dispatch \"huge\" are over the limit"));
  EXPECT_EQ(words[3], UINT32_MAX);
}

TEST_F(CpuTest, ReleasedExecutablesLeaveNoFileOpen) {
  const auto open_files = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const std::string object = ReadObject("kernels");
  const auto before = open_files();
  for (int i = 0; i < 20; ++i) ASSERT_TRUE(device.LoadExecutable(BytesOf(object)).ok());
  EXPECT_EQ(open_files(), before);
}

TEST_F(CpuTest, AnObjectThatIsCutOffAnywhereIsRefused) {
  const std::string object = ReadObject("kernels");
  for (size_t size = 64; size < object.size(); size += 61) {
    const absl::Status status = device.LoadExecutable(BytesOf(object).first(size)).status();
    ASSERT_TRUE(absl::IsInvalidArgument(status)) << size;
    ASSERT_THAT(std::string(status.message()), HasSubstr("cut off"));
  }
}

TEST(HostObjectTest, RandomDamageIsReadOrRefusedButNeverCrashes) {
  const std::string object = ReadObject("kernels");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = object;
    // The tables are at the two ends of the file.
    for (int i = 0; i < 4; ++i) {
      const size_t distance = random() % 2048;
      damaged[i % 2 == 0 ? distance : damaged.size() - 1 - distance] = static_cast<char>(random());
    }
    const absl::Status status = InspectExecutable(BytesOf(damaged)).status();
    ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status)) << status;
    refused += status.ok() ? 0 : 1;
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace halyard::cpu
