// Order among streams, events, host functions and graphs.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <set>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "tools/sim/cuda/testing/fixture.h"

namespace halyard::sim::cuda {
namespace {

// Appends `in` as a decimal digit to the word at `out`.
constexpr char kAppendDigit[] = "ld.u64 %d0, [%out]; mad.lo.u64 %d0, %d0, 10, %in;";

void CountCall(void* calls) { ++*static_cast<std::atomic<int>*>(calls); }

class StreamTest : public SimTest {
 protected:
  // The values that the word has after many runs of `submit`, each from zero.
  template <typename Submit>
  std::set<uint64_t> Outcomes(Submit submit) {
    std::set<uint64_t> seen;
    for (int run = 0; run < 64; ++run) {
      Ok(cuMemsetD8Async(word_, 0, 8, nullptr));
      Ok(cuCtxSynchronize());
      control_.pause(0, true);
      submit();
      control_.pause(0, false);
      seen.insert(Download(word_)[0]);
    }
    return seen;
  }

  void Append(CUstream stream, uint64_t digit) {
    Ok(Launch(append_, {.stream = stream}, word_, digit));
  }

  CUdeviceptr word_ = Upload<uint64_t>({0});
  CUfunction append_ = Compile(kAppendDigit);
  CUstream first_ = MakeStream();
  CUstream second_ = MakeStream();
  CUevent event_ = MakeEvent();
  std::atomic<int> calls_ = 0;
};

TEST_F(StreamTest, EachStreamIsInOrderAndTwoAreNot) {
  const auto submit = [&] {
    Append(first_, 1);
    Append(first_, 2);
    Append(second_, 3);
  };
  EXPECT_THAT(Outcomes(submit), testing::ElementsAre(123, 132, 312));
}

TEST_F(StreamTest, NullStreamIsOrderedWithBlockingStreams) {
  CUstream blocking = MakeStream(CU_STREAM_DEFAULT);
  const auto submit = [&] {
    Append(blocking, 1);
    Append(nullptr, 2);
    Append(blocking, 3);
  };
  EXPECT_THAT(Outcomes(submit), testing::ElementsAre(123));
}

TEST_F(StreamTest, WaitTakesTheRecordThatTheEventHasAtTheCall) {
  const auto submit = [&] {
    Append(first_, 1);
    Ok(cuEventRecord(event_, first_));
    Ok(cuStreamWaitEvent(second_, event_, 0));
    Append(second_, 3);
    Append(first_, 2);
    Ok(cuEventRecord(event_, first_));
  };
  EXPECT_THAT(Outcomes(submit), testing::ElementsAre(123, 132));
}

TEST_F(StreamTest, EventIsCompleteUntilItIsRecordedBehindWork) {
  control_.pause(0, true);
  Append(first_, 1);
  EXPECT_EQ(cuEventQuery(event_), CUDA_SUCCESS);
  Ok(cuEventRecord(event_, first_));
  EXPECT_EQ(cuEventQuery(event_), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(cuStreamQuery(first_), CUDA_ERROR_NOT_READY);
  control_.pause(0, false);
  Ok(cuEventSynchronize(event_));
  EXPECT_EQ(cuStreamQuery(first_), CUDA_SUCCESS);
}

TEST_F(StreamTest, WorkgroupsAndThreadsEachRunOnceInAShuffledOrder) {
  CUfunction ticket = Compile(R"(
      mov.u32 %r0, %ctaid.x; atom.add.u64 %d0, [%in], 1; mad.wide.u32 %own, %r0, 8, %own;)");
  for (const Shape& shape : {Shape{.grid = {97}}, Shape{.block = {97}}}) {
    const CUdeviceptr out = Allocate(8 * 97);
    Ok(Launch(ticket, shape, out, Upload<uint64_t>({0})));
    const std::vector<uint64_t> tickets = Download(out, 97);
    EXPECT_FALSE(std::ranges::is_sorted(tickets));
    EXPECT_EQ(std::set(tickets.begin(), tickets.end()).size(), 97);
    EXPECT_EQ(std::ranges::max(tickets), 96);
  }
}

TEST_F(StreamTest, KernelThatSpinsLetsAnotherStreamRun) {
  CUfunction spin =
      Compile("again: ld.volatile.u64 %d0, [%in]; setp.eq.u64 %p0, %d0, 0; @%p0 bra again;");
  const CUdeviceptr out = Allocate(8);
  Ok(Launch(spin, {.stream = first_}, out, word_));
  Append(second_, 7);
  EXPECT_EQ(Download(out)[0], 7);
}

TEST_F(StreamTest, CallOfCudaFromAHostFunctionIsMisuse) {
  const auto call = [](void*) { cuCtxSynchronize(); };
  EXPECT_DEATH((cuLaunchHostFunc(first_, call, nullptr), cuCtxSynchronize()),
               "a host function must not call CUDA");
}

TEST_F(StreamTest, FaultIsStickyAndSkipsHostFunctions) {
  CUfunction trap = Compile("trap;");
  Ok(cuLaunchHostFunc(first_, CountCall, &calls_));
  control_.pause(0, true);
  Ok(Launch(trap, {.stream = first_}));
  Ok(cuLaunchHostFunc(first_, CountCall, &calls_));
  control_.pause(0, false);
  EXPECT_EQ(cuStreamSynchronize(first_), CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_EQ(cuEventRecord(event_, second_), CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_EQ(calls_, 1);
}

TEST_F(StreamTest, InjectedFaultEndsAnEndlessKernel) {
  Ok(Launch(Compile("again: bra again;"), {.stream = first_}));
  const std::jthread saboteur([&] { control_.fault(0, CUDA_ERROR_ECC_UNCORRECTABLE); });
  EXPECT_EQ(cuStreamSynchronize(first_), CUDA_ERROR_ECC_UNCORRECTABLE);
}

TEST_F(StreamTest, ThreadsThatWaitForEachOtherAreAFaultAndNoHang) {
  CUfunction stuck = Compile("setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 0; @!%p0 bar.sync 1;");
  Ok(Launch(stuck, {.block = {64}}));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_TIMEOUT);
}

TEST_F(StreamTest, FreeingAndLoadingWaitForUnrelatedWork) {
  const auto slow = [](void* calls) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    CountCall(calls);
  };
  CUdeviceptr unrelated = 0;
  Ok(cuMemAlloc(&unrelated, 8));
  Ok(cuLaunchHostFunc(first_, slow, &calls_));
  Ok(cuMemFree(unrelated));
  EXPECT_EQ(calls_, 1);
  Ok(cuLaunchHostFunc(first_, slow, &calls_));
  Load(KernelWith(""));
  EXPECT_EQ(calls_, 2);
}

TEST_F(StreamTest, FullLaunchQueueBlocksEvenAnEvent) {
  control_.pause(0, true);
  for (int i = 0; i < 1024; ++i) Append(first_, 0);
  const std::jthread resumer([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ++calls_;
    control_.pause(0, false);
  });
  Ok(cuEventRecord(event_, first_));
  EXPECT_EQ(calls_, 1);
}

TEST_F(StreamTest, CaptureForbidsUnsafeCallsUnlessTheirThreadIsRelaxed) {
  const auto query_in = [&](CUstreamCaptureMode mode, CUstream stream) {
    Ok(cuStreamBeginCapture(first_, CU_STREAM_CAPTURE_MODE_GLOBAL));
    std::thread([&] {
      Ok(cuThreadExchangeStreamCaptureMode(&mode));
      Ok(cuStreamQuery(stream));
    }).join();
    CUgraph graph = nullptr;
    Ok(cuStreamEndCapture(first_, &graph));
    Ok(cuGraphDestroy(graph));
  };
  query_in(CU_STREAM_CAPTURE_MODE_RELAXED, second_);
  EXPECT_DEATH(query_in(CU_STREAM_CAPTURE_MODE_GLOBAL, second_), "may spoil a stream capture");
  EXPECT_DEATH(query_in(CU_STREAM_CAPTURE_MODE_RELAXED, first_), "is being captured");
}

TEST_F(StreamTest, IdleCardUsesNoProcessorTime) {
  Append(first_, 1);
  Ok(cuCtxSynchronize());
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 100);
}

TEST_F(StreamTest, UseOfADestroyedHandleIsMisuse) {
  EXPECT_DEATH((cuStreamDestroy(first_), cuStreamQuery(first_)), "was destroyed");
  EXPECT_DEATH((cuEventDestroy(event_), cuStreamWaitEvent(first_, event_, 0)), "was destroyed");
}

class GraphTest : public StreamTest {
 protected:
  GraphTest() { Ok(cuGraphCreate(&graph_, 0)); }

  void TearDown() override {
    if (exec_ != nullptr) Ok(cuGraphExecDestroy(exec_));
    Ok(cuGraphDestroy(graph_));
    StreamTest::TearDown();
  }

  const CUDA_KERNEL_NODE_PARAMS* Digit(uint64_t digit) {
    digit_ = digit;
    return &params_;
  }

  CUgraphNode Add(uint64_t digit, const std::vector<CUgraphNode>& after = {}) {
    CUgraphNode node = nullptr;
    Ok(cuGraphAddKernelNode(&node, graph_, after.data(), after.size(), Digit(digit)));
    return node;
  }

  void Instantiate() { Ok(cuGraphInstantiateWithFlags(&exec_, graph_, 0)); }

  CUgraph graph_ = nullptr;
  CUgraphExec exec_ = nullptr;
  uint64_t digit_ = 0;
  void* arguments_[2] = {&word_, &digit_};
  CUDA_KERNEL_NODE_PARAMS params_ = {append_, 1, 1,          1,       1,       1,
                                     1,       0, arguments_, nullptr, nullptr, nullptr};
};

TEST_F(GraphTest, BranchesRunInEitherOrderBetweenTheirEnds) {
  CUgraphNode root = Add(1);
  Add(4, {Add(2, {root}), Add(3, {root})});
  Instantiate();
  const auto submit = [&] {
    Ok(cuGraphLaunch(exec_, first_));
    Append(first_, 5);
  };
  EXPECT_THAT(Outcomes(submit), testing::ElementsAre(12345, 13245));
}

TEST_F(GraphTest, LaunchesNeverOverlapAndKeepTheParametersThatTheyHad) {
  CUgraphNode last = Add(2, {Add(1)});
  Instantiate();
  const auto submit = [&] {
    Ok(cuGraphExecKernelNodeSetParams(exec_, last, Digit(3)));
    Ok(cuGraphLaunch(exec_, first_));
    Ok(cuGraphExecKernelNodeSetParams(exec_, last, Digit(4)));
    Ok(cuGraphLaunch(exec_, second_));
  };
  EXPECT_THAT(Outcomes(submit), testing::ElementsAre(1314));
}

TEST_F(GraphTest, UpdateNeedsAKernelNodeThatWasInstantiatedAndStillExists) {
  CUgraphNode early = Add(1);
  CUgraphNode empty = nullptr;
  Ok(cuGraphAddEmptyNode(&empty, graph_, nullptr, 0));
  Instantiate();
  CUgraphNode late = Add(2);
  EXPECT_DEATH(cuGraphExecKernelNodeSetParams(exec_, late, Digit(3)), "was not in the graph");
  EXPECT_DEATH(cuGraphExecKernelNodeSetParams(exec_, empty, Digit(3)), "not a kernel node");
  EXPECT_DEATH((cuGraphDestroy(graph_), cuGraphExecKernelNodeSetParams(exec_, early, Digit(3))),
               "was destroyed");
}

TEST_F(GraphTest, RepeatedDependencyIsMisuse) {
  CUgraphNode node = Add(1);
  EXPECT_DEATH(Add(2, {node, node}), "given twice");
}

TEST_F(GraphTest, LaunchAfterAKernelsModuleWasUnloadedIsMisuse) {
  CUmodule module = Load(KernelWith(""));
  params_.func = Find(module);
  Add(1);
  Instantiate();
  EXPECT_DEATH((cuModuleUnload(module), cuGraphLaunch(exec_, first_)), "was unloaded");
}

}  // namespace

}  // namespace halyard::sim::cuda
