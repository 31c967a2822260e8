// Who owns the host's bytes during uploads and downloads, and what they cost in pinned memory.

#include <algorithm>
#include <atomic>
#include <span>
#include <vector>

#include "absl/time/clock.h"
#include "cts/support/file.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

class StagingTest : public DeviceTest {
 protected:
  static constexpr uint64_t kLargeBytes = 96 * kMiB + 13;

  // Runs `transfer`, and gives the most pinned memory that was seen meanwhile.
  uint64_t PeakPinnedBytes(absl::FunctionRef<absl::Status()> transfer) {
    std::atomic<bool> ended = false;
    uint64_t peak = 0;
    RunThreads(2, [&](int thread) {
      if (thread == 0) {
        const absl::Status status = transfer();
        ended = true;
        return Must(status);
      }
      for (bool last = false; !last; absl::SleepFor(absl::Milliseconds(1))) {
        last = ended;
        peak = std::max(peak, device_.memory().host_reserved_bytes);
      }
    });
    return peak;
  }
};

TEST_F(StagingTest, UploadSourceIsFreeOnReturnAtEverySize) {
  const Buffer word = MakeWords({1});
  for (const size_t size : {4, 1000, 65'537, 5'000'003}) {
    SCOPED_TRACE(size);
    const Buffer buffer = MakeBytes(Data(size));
    Data source = Noise(size);
    Must(queue_.Dispatch(Find("churn"), {}, {word, word, kChurnRounds}));
    Must(queue_.Upload(buffer, source));
    std::ranges::fill(source, std::byte{0});
    ExpectBytes(buffer, Noise(size));
  }
}

TEST_F(StagingTest, UploadDoesNotOvertakeWorkThatReadsItsDestination) {
  for (const Memory memory : kBothMemories) {
    const Buffer word = MakeWords({1}, memory);
    const Buffer result = MakeWords({0});
    Must(queue_.Dispatch(Find("churn"), {}, {word, word, kChurnRounds}));
    Must(queue_.Copy(result, word));
    Must(queue_.Upload(word, AsBytes(Words{2})));
    ExpectWords(result, {AfterChurn(1)});
    ExpectWords(word, {2});
  }
}

TEST_F(StagingTest, HeldUploadIsSnapshottedWithoutBlocking) {
  for (const size_t size : {4, 70'001, 3'000'001}) {
    SCOPED_TRACE(size);
    const Buffer own_wait = MakeBytes(Data(size));
    const Buffer behind = MakeBytes(Data(size));
    const Queue held = NewQueue();
    const Semaphore gate;
    Must(held.Upload(own_wait, Noise(size, 1), {.wait = {gate.At(1)}}));
    Must(held.Upload(behind, Noise(size, 2)));
    ExpectBytes(own_wait, Data(size));
    Must(gate.Signal(1));
    Await(held);
    ExpectBytes(own_wait, Noise(size, 1));
    ExpectBytes(behind, Noise(size, 2));
  }
}

TEST_F(StagingTest, LargeUploadAndDownloadStreamThroughBoundedPinnedMemory) {
  const Data source = Noise(kLargeBytes);
  const Buffer buffer = Must(Must(device_.Allocate(kLargeBytes + 1)).Slice(1));
  Data result(kLargeBytes);
  EXPECT_LT(PeakPinnedBytes([&] { return queue_.Upload(buffer, source); }), kLargeBytes * 3 / 4);
  EXPECT_LT(PeakPinnedBytes([&] { return queue_.Download(result, buffer); }), kLargeBytes * 3 / 4);
  ExpectSameBytes(result, source);
}

TEST_F(StagingTest, LargeHeldUploadPinsLittleAndStopsNoOtherTransfer) {
  const Data source = Noise(kLargeBytes);
  const Buffer buffer = Must(device_.Allocate(kLargeBytes));
  const Queue held = NewQueue();
  const Semaphore gate;
  Must(held.Upload(buffer, source, {.wait = {gate.At(1)}}));
  ExpectBytes(MakeBytes(Noise(2 * kMiB)), Noise(2 * kMiB));
  const uint64_t peak = PeakPinnedBytes([&] {
    HALYARD_RETURN_IF_ERROR(gate.Signal(1));
    return held.Finish(kPatience);
  });
  EXPECT_LT(peak, kLargeBytes * 3 / 4);
  ExpectBytes(buffer, source);
}

TEST_F(StagingTest, ThreadsAndStagingAreBoundedHoweverManyQueuesTransfer) {
  constexpr size_t kQueues = 100;
  constexpr uint64_t kBytes = kMiB + 8;
  const Data contents = Noise(kBytes);
  const Descriptor file = FileWith(contents);
  const Semaphore start;
  const Semaphore end_of_calls;
  const ptrdiff_t threads = CountEntries("/proc/self/task");
  for (int i = 0; i < 20; ++i) Must(NewQueue().Call(BlockUntil(end_of_calls.At(1))));
  std::vector<Buffer> buffers;
  std::vector<Queue> queues;
  for (size_t i = 0; i < kQueues; ++i) {
    buffers.push_back(Must(device_.Allocate(kBytes)));
    queues.push_back(NewQueue());
    Must(queues[i].Read(buffers[i], file.get(), 0, {.wait = {start.At(1)}}));
  }
  const uint64_t pinned_bytes = PeakPinnedBytes([&] {
    absl::Status status = start.Signal(1);
    for (const Queue& queue : queues) status.Update(queue.Finish(kPatience));
    return status;
  });
  EXPECT_LE(pinned_bytes, 32 * kMiB);
  EXPECT_LE(CountEntries("/proc/self/task") - threads, 20 + 24);
  Must(end_of_calls.Signal(1));
  for (const size_t i : {size_t{0}, kQueues - 1}) ExpectBytes(buffers[i], contents);
}

TEST_F(StagingTest, ManyUploadsWithoutAWaitAllArriveThroughBoundedPinnedMemory) {
  constexpr size_t kPieceBytes = 60'001;
  const Data source = Noise(kLargeBytes / kPieceBytes * kPieceBytes);
  const Buffer buffer = Must(device_.Allocate(source.size()));
  const uint64_t peak = PeakPinnedBytes([&] {
    for (size_t offset = 0; offset < source.size(); offset += kPieceBytes) {
      HALYARD_RETURN_IF_ERROR(
          queue_.Upload(buffer.Slice(offset), std::span(source).subspan(offset, kPieceBytes)));
    }
    return absl::OkStatus();
  });
  EXPECT_LT(peak, kLargeBytes * 3 / 4);
  ExpectBytes(buffer, source);
}

TEST_F(StagingTest, StreamedUploadSignalsOnlyAfterItsLastByte) {
  const Data source = Noise(20 * kMiB + 1);
  const Buffer buffer = Must(device_.Allocate(source.size()));
  const Buffer tail = MakeBytes(Data(100));
  const Semaphore uploaded;
  Must(queue_.Copy(tail, buffer.Slice(source.size() - 100), {.wait = {uploaded.At(1)}}));
  Must(NewQueue().Upload(buffer, source, {.signal = {uploaded.At(1)}}));
  ExpectBytes(tail, std::span(source).last(100));
}

TEST_F(StagingTest, DownloadBlocksUntilItsWaitIsReachedAndThenSignals) {
  for (const size_t size : {4, 20'000'004}) {
    const Buffer buffer = MakeBytes(Data(size));
    const Semaphore filled;
    const Semaphore downloaded;
    RunThreads(2, [&](int thread) {
      if (thread == 0) {
        Data result(size);
        Must(queue_.Download(result, buffer,
                             {.wait = {filled.At(1)}, .signal = {downloaded.At(1)}}));
        return ExpectSameBytes(result, Repeated(7, 4, size));
      }
      ExpectPending(downloaded.At(1));
      Must(NewQueue().Fill(buffer, 7, {.signal = {filled.At(1)}}));
    });
    Await(downloaded.At(1));
  }
}

TEST_F(StagingTest, FailedDownloadLeavesItsDestinationAlone) {
  const Buffer buffer = MakeBytes(Noise(kMiB));
  const Semaphore gate;
  Data result(kMiB);
  RunThreads(2, [&](int thread) {
    if (thread == 0) return ExpectInjected(queue_.Download(result, buffer, {.wait = {gate.At(1)}}));
    absl::SleepFor(kMoment);
    Must(gate.Fail(Injected()));
  });
  absl::SleepFor(kMoment);
  ExpectSameBytes(result, Data(kMiB));
}

TEST_F(StagingTest, TransfersWorkWhenTheDeviceBudgetIsFull) {
  Reopen("memory_limit=4MiB");
  const Buffer everything = Must(device_.Allocate(4 * kMiB));
  Must(queue_.Upload(everything, Noise(4 * kMiB)));
  ExpectBytes(everything, Noise(4 * kMiB));
}

TEST_F(StagingTest, ThreadsShareTheStagingMemory) {
  RunThreads(4, [&](int thread) {
    const Queue queue = NewQueue();
    const Data source = Noise(10 * kMiB + thread, thread);
    const Buffer buffer = Must(device_.Allocate(source.size()));
    Data result(source.size());
    Must(queue.Upload(buffer, source));
    Must(queue.Download(result, buffer));
    ExpectSameBytes(result, source);
  });
}

}  // namespace
}  // namespace halyard::cts
