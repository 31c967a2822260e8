// Which launches overlap, and what becomes of native functions and of copies in a graph.

#include <string>

#include "absl/strings/str_cat.h"
#include "drivers/cuda/testing/fixture.h"
#include "drivers/cuda/testing/images.h"

namespace halyard::cts {
namespace {

constexpr char kMark[] = "// halyard: await earlier work\n";

// A kernel that adds 1 to a word, as `halyard compile` would write it. It awaits earlier work
// before or after it has read the word.
Kernel Incrementing(const Device& device, const char* target = "sm_80", bool reads_early = false) {
  const std::string text = absl::StrCat(
      ".visible .entry increment(.param .u64 to) {\n.reg .u64 %to;\n.reg .u32 %word;\nld.param.u64 "
      "%to, [to];\n",
      reads_early ? "" : kMark, "ld.u32 %word, [%to];\n", reads_early ? kMark : "",
      "add.u32 %word, %word, 1;\nst.u32 [%to], %word;\nret;\n}\n// halyard: awaits on every path: "
      "increment\n");
  return Must(Must(device.LoadExecutable(Ptx(text, target))).FindKernel("increment"));
}

uint32_t ReadWord(const Queue& queue, const Buffer& buffer) {
  uint32_t word = 0;
  Must(queue.Download(std::as_writable_bytes(std::span(&word, 1)), buffer));
  return word;
}

TEST(OverlapCallsTest, StreamOverlapsAKernelOnlyWithTheKernelBeforeIt) {
  OnHopper("cuda", [](const Device& device, const Queue& queue) {
    const Kernel increment = Incrementing(device);
    const Buffer word = Must(device.Allocate(4));
    const CallCounts calls = CountCalls([&] {
      Recorder recorder = device.Record({.one_shot = true});
      recorder.Fill(word, 0);
      for (int i = 0; i < 3; ++i) recorder.Dispatch(increment, {}, {word});
      Must(queue.Execute(Must(recorder.Finish())));
    });
    EXPECT_EQ(calls.at("cuLaunchKernel"), 1U);
    EXPECT_EQ(calls.at("cuLaunchKernelEx"), 2U);
    EXPECT_EQ(ReadWord(queue, word), 3U);
  });
}

TEST(OverlapCallsTest, GraphOverlapsAKernelOnlyWithASingleOrdinaryKernel) {
  OnHopper("cuda", [](const Device& device, const Queue& queue) {
    const Kernel increment = Incrementing(device);
    const Buffer words = Must(device.Allocate(8));
    Recorder recorder = device.Record();
    recorder.Fill(words, 0);
    recorder.BeginConcurrent();  // Both of these overlap the fill.
    for (const int offset : {0, 4}) recorder.Dispatch(increment, {}, {words.Slice(offset, 4)});
    recorder.EndConcurrent();
    for (const bool cooperative : {false, true, false, false}) {
      recorder.Dispatch(increment, {.cooperative = cooperative}, {words});
    }
    EXPECT_EQ(
        CountCalls([&] { Must(queue.Execute(Must(recorder.Finish()))); })["cuGraphAddDependencies"],
        3U);
    EXPECT_EQ(ReadWord(queue, words), 5U);
  });
}

TEST(OverlapCallsTest, PlantedReadBeforeTheWaitGivesAWrongResult) {
  OnHopper("cuda", [](const Device& device, const Queue& queue) {
    const Buffer word = Must(device.Allocate(4));
    Must(queue.Fill(word, 0));
    Recorder recorder = device.Record();
    recorder.Dispatch(Incrementing(device), {}, {word});
    recorder.Dispatch(Incrementing(device, "sm_80", /*reads_early=*/true), {}, {word});
    Must(queue.Execute(Must(recorder.Finish())));
    EXPECT_EQ(ReadWord(queue, word), 1U);
  });
}

TEST(OverlapCallsTest, CodeWithoutTheInstructionNeverOverlaps) {
  OnHopper("cuda", [](const Device& device, const Queue& /*queue*/) {
    EXPECT_TRUE(Incrementing(device).info().awaits_earlier_work);
    EXPECT_FALSE(Incrementing(device, "sm_75").info().awaits_earlier_work);
    const Executable stock = Must(device.LoadExecutable(Ptx(StoreKernel(1), "sm_80")));
    EXPECT_FALSE(
        Must(stock.FindKernel("store", {.awaits_earlier_work = true})).info().awaits_earlier_work);
  });
}

TEST(OverlapCallsTest, StatementDoesNotCountForAModuleWhoseTargetIsRaised) {
  OnHopper("cuda", [](const Device& device, const Queue& /*queue*/) {
    const Executable raised = Must(device.LoadExecutable(
        Ptx(absl::StrCat(StoreKernel(1), ".entry other() {\n", kMark, "ret; }"), "sm_80")));
    EXPECT_FALSE(
        Must(raised.FindKernel("store", {.awaits_earlier_work = true})).info().awaits_earlier_work);
  });
}

TEST(OverlapCallsTest, SwitchTurnsItOff) {
  OnHopper("cuda?overlap=0", [](const Device& device, const Queue& /*queue*/) {
    EXPECT_FALSE(Incrementing(device).info().awaits_earlier_work);
    ExpectError(OpenDevice("cuda?overlap=maybe"), kInvalidArgument, {"overlap", "0 or 1"});
  });
}

class RichGraphTest : public DeviceTest {
 protected:
  // Replays a fill by another library between two kernels, and returns how often that was called.
  int CountNativeCalls(const NativeOptions& options) {
    const Buffer word = MakeWords({0});
    int calls = 0;
    const auto fill = [&calls](const NativeWork& work) {
      ++calls;
      kVendor.enqueue_fill(work.stream, work.buffers[0].address, 2);
      return absl::OkStatus();
    };
    Recorder recorder = device_.Record();
    recorder.Dispatch(Find("churn"), {}, {word, word, 100});
    recorder.Native({word}, fill, options);
    recorder.Dispatch(Find("mix"), {}, {word, word, 1});
    const CommandBuffer commands = Must(recorder.Finish());
    for (int round = 0; round < kReplays; ++round) {
      graph_launches_ = CountCalls([&] { Must(queue_.Execute(commands)); })["cuGraphLaunch"];
      ExpectWords(word, {7});
    }
    return calls;
  }

  CallCounts CallsForHostCopies(uint64_t size_bytes) {
    const Data data = Noise(size_bytes + 1);
    const Buffer from = Must(MakeBytes(data, Memory::kHost).Slice(1));
    const Buffer middle = MakeBytes(Data(size_bytes));
    const Buffer to = MakeBytes(Data(size_bytes), Memory::kHost);
    Recorder recorder = device_.Record();
    recorder.Copy(middle, from);
    recorder.Copy(to, middle);
    const CallCounts calls = CountCalls([&] { Must(queue_.Execute(Must(recorder.Finish()))); });
    ExpectBytes(to, std::span(data).subspan(1));
    return calls;
  }

  static constexpr int kReplays = 3;
  uint64_t graph_launches_ = 0;
};

TEST_F(RichGraphTest, CapturableFunctionIsCalledOnceAndJoinsTheGraph) {
  EXPECT_EQ(CountNativeCalls({.capturable = true}), 1);
  EXPECT_EQ(graph_launches_, 1U);
}

TEST_F(RichGraphTest, OtherFunctionIsCalledBetweenTwoGraphs) {
  EXPECT_EQ(CountNativeCalls({}), kReplays);
  EXPECT_EQ(graph_launches_, 2U);
  Reopen("native_capture=0");
  EXPECT_EQ(CountNativeCalls({.capturable = true}), kReplays);
}

TEST_F(RichGraphTest, FunctionWhoseWorkCannotBeAChildIsCalledAtEachReplay) {
  Simulator().fail_call("cuGraphAddChildGraphNode", 1, CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(CountNativeCalls({.capturable = true}), 1 + kReplays);
}

TEST_F(RichGraphTest, LargeCopiesToAndFromTheHostAreCopyNodes) {
  EXPECT_EQ(CallsForHostCopies(64 * kKiB)["cuGraphAddMemcpyNode"], 2U);
  EXPECT_EQ(CallsForHostCopies(64 * kKiB - 1)["cuGraphAddMemcpyNode"], 0U);
  Reopen("copy_nodes=0");
  EXPECT_EQ(CallsForHostCopies(64 * kKiB)["cuGraphAddMemcpyNode"], 0U);
}

TEST_F(RichGraphTest, GraphIsUploadedWhenItIsBuilt) {
  EXPECT_EQ(CallsForHostCopies(4)["cuGraphUpload"], 1U);
  Reopen("graph_uploads=0");
  EXPECT_EQ(CallsForHostCopies(4)["cuGraphUpload"], 0U);
}

}  // namespace
}  // namespace halyard::cts
