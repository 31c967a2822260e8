// Handles shared between threads.

#include <atomic>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using ThreadTest = DeviceTest;

TEST_F(ThreadTest, EightThreadsAllocateLoadRecordSubmitAndFree) {
  RunThreads(8, [&](int thread) {
    const Kernel mix = LoadKernel(device_, "mix");
    for (uint32_t round = 0; round < 20; ++round) {
      const Queue queue = NewQueue();
      const Words input = Iota(8 + round, 1000 * thread);
      const uint64_t size_bytes = AsBytes(input).size();
      const Buffer source = Must(device_.Allocate(size_bytes));
      const Buffer scratch = Must(queue.Allocate(size_bytes));
      Recorder recorder = device_.Record({.one_shot = round % 2 == 0});
      recorder.Dispatch(mix, {.workgroups = {input.size()}}, {Slot(0), source, round});
      Must(queue.Upload(source, AsBytes(input)));
      Must(queue.Execute(Must(recorder.Finish()), {scratch}));
      Data result(size_bytes);
      Must(queue.Download(result, scratch));
      Must(queue.Free(scratch));
      ExpectSameBytes(result, AsBytes(AfterMix(input, round)));
      if (round % 8 == 0) device_.Trim();
    }
  });
}

// `mix` is no atomic operation, so any two runs that overlapped would lose a step.
TEST_F(ThreadTest, ThreadsShareOneQueueAndOneCommandBuffer) {
  constexpr int kThreads = 4;
  constexpr int kSteps = 100;
  Words expected = {1};
  const Buffer word = MakeWords(expected);
  const CommandBuffer commands = RecordMix(1, 1);
  const Kernel mix = Find("mix");
  RunThreads(kThreads, [&](int thread) {
    for (int step = 0; step < kSteps; ++step) {
      Must(thread % 2 == 0 ? queue_.Execute(commands, {word, word})
                           : queue_.Dispatch(mix, {}, {word, word, 1}));
      if (step % 25 == 0) Await(queue_);
    }
  });
  for (int step = 0; step < kThreads * kSteps; ++step) expected = AfterMix(expected, 1);
  ExpectWords(word, expected);
}

TEST_F(ThreadTest, WaiterFinishesThroughAnotherThreadsLaterSubmissionToTheSameQueue) {
  const Buffer word = MakeWords({0}, Memory::kHost);
  const Semaphore done;
  RunThreads(2, [&](int thread) {
    if (thread == 0) {
      Await(done.At(1));
      return ExpectSameBytes({word.data(), 4}, AsBytes(Words{6}));
    }
    ExpectPending(done.At(1));
    Must(queue_.Fill(word, 6, {.signal = {done.At(1)}}));
  });
}

TEST_F(ThreadTest, ThreadsTakeTurnsThroughOneTimelineWhicheverSubmitsFirst) {
  constexpr uint32_t kThreads = 3;
  constexpr uint32_t kTurns = 600;
  Words expected = {1};
  const Buffer word = MakeWords(expected);
  const Kernel mix = Find("mix");
  const Semaphore turn;
  RunThreads(kThreads, [&](int thread) {
    const Queue queue = NewQueue();
    for (uint32_t step = thread; step < kTurns; step += kThreads) {
      Must(queue.Dispatch(mix, {}, {word, word, step},
                          {.wait = {turn.At(step)}, .signal = {turn.At(step + 1)}}));
      if (step % 7 == 0) Await(turn.At(step + 1));
    }
    Await(queue);
  });
  for (uint32_t step = 0; step < kTurns; ++step) expected = AfterMix(expected, step);
  ExpectWords(word, expected);
}

TEST_F(ThreadTest, FinishDoesNotWaitForWorkSubmittedAfterIt) {
  const Semaphore gate;
  std::atomic<bool> finished = false;
  // Which of the two calls comes first is a race, so a Finish that came second may time out.
  for (uint64_t round = 0; round < 100 && !finished; ++round) {
    Must(queue_.Barrier({.wait = {gate.At(2 * round + 1)}}));
    RunThreads(2, [&](int thread) {
      if (thread == 0) {
        finished = queue_.Finish(20 * kMoment).ok();
        return;
      }
      ExpectPending(gate.At(2 * round + 1));
      Must(queue_.Barrier({.wait = {gate.At(2 * round + 2)}}));
      Must(gate.Signal(2 * round + 1));
    });
    Must(gate.Signal(2 * round + 2));
  }
  EXPECT_TRUE(finished);
}

TEST_F(ThreadTest, ThreadsFindAndFirstUseTheSameKernelTogether) {
  const Executable& program = Program();
  const Buffer counters = MakeWords(Words(4));
  RunThreads(4, [&](int thread) {
    Must(queue_.Dispatch(Must(program.FindKernel("count")), {.workgroup_size = {2 + thread % 2}},
                         {counters.Slice(4 * static_cast<uint64_t>(thread))}));
  });
  ExpectWords(counters, {2, 3, 2, 3});
}

TEST_F(ThreadTest, ExactlyOneOfSeveralThreadsFreesABufferOrExecutesAOneShot) {
  const Buffer word = MakeWords({0});
  for (int round = 0; round < 20; ++round) {
    const Buffer buffer = Must(queue_.Allocate(4));
    const CommandBuffer once = RecordMix(1, 1, {.one_shot = true});
    std::atomic<int> frees = 0;
    std::atomic<int> executions = 0;
    RunThreads(3, [&](int) {
      if (queue_.Free(buffer).ok()) ++frees;
      if (queue_.Execute(once, {word, word}).ok()) ++executions;
    });
    EXPECT_EQ(frees, 1);
    EXPECT_EQ(executions, 1);
  }
}

TEST_F(ThreadTest, CloseThatRacesSubmissionsSettlesEveryOneThatWasAccepted) {
  const Semaphore started;
  RunThreads(3, [&](int thread) {
    if (thread == 0) {
      Await(started.At(20));
      return Must(device_.Close());
    }
    const absl::StatusOr<Queue> queue = device_.CreateQueue();
    if (!queue.ok()) return ExpectError(queue, kFailedPrecondition);
    const Semaphore done;
    uint64_t accepted = 0;
    absl::Status status;
    while (status.ok()) {
      status = queue->Fill(device_.Allocate(4), 0,
                           {.signal = {done.At(accepted + 1), started.At(accepted + 1)}});
      if (status.ok()) ++accepted;
    }
    ExpectError(status, kFailedPrecondition);
    Await(done.At(accepted));
  });
}

TEST_F(ThreadTest, ThreadsOpenUseAndCloseDevicesOfTheirOwn) {
  RunThreads(4, [&](int thread) {
    const Device device = Must(OpenDevice(DeviceUri()));
    const Queue queue = Must(device.CreateQueue());
    const Buffer word = Must(device.Allocate(4));
    Data result(4);
    Must(queue.Fill(word, thread));
    Must(queue.Download(result, word));
    ExpectSameBytes(result, Repeated(thread, 4, 4));
    Must(device.Close());
  });
}

}  // namespace
}  // namespace halyard::cts
