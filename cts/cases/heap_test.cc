// The fast path stays off the heap, and a long run stays flat.

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "cts/support/fixture.h"
#include "cts/support/heap.h"

namespace halyard::cts {
namespace {

class HeapTest : public DeviceTest {
 protected:
  // Pools grow until they cover the most work that was ever in flight, which depends on timing. So
  // the path counts as warm once a whole run of steps has made no allocation; one that allocates
  // even every 64th time never gets there.
  void ExpectWarmStepsDoNotAllocate(absl::FunctionRef<void()> step,
                                    Where where = Where::current()) {
    uint64_t allocations = 0;
    for (int run = 0; run < 10; ++run) {
      const uint64_t before = AllocationsOnThisThread();
      for (int i = 0; i < 64; ++i) step();
      allocations = AllocationsOnThisThread() - before;
      if (allocations == 0) return;
    }
    ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line()))
        << allocations << " allocations in 64 warm steps";
  }

  // Submits through `submit` and waits for its signal.
  void ExpectWarmRoundTripsDoNotAllocate(absl::FunctionRef<absl::Status(const Order&)> submit,
                                         Where where = Where::current()) {
    const Semaphore done;
    uint64_t value = 0;
    const auto step = [&] {
      Must(submit({.wait = {done.At(value)}, .signal = {done.At(value + 1)}}));
      Await(done.At(++value));
    };
    ExpectWarmStepsDoNotAllocate(step, where);
  }
};

TEST_F(HeapTest, CounterSeesTheLibrarysAllocations) {
  const uint64_t before = AllocationsOnThisThread();
  const std::vector<DriverInfo> drivers = ListDevices();
  EXPECT_GT(AllocationsOnThisThread(), before);
}

TEST_F(HeapTest, WarmReplayWithANewTableDoesNotAllocate) {
  const Buffer words = MakeWords(Words(1024));
  const Buffer handle = Must(queue_.Allocate(4));
  Recorder recorder = device_.Record();
  recorder.Fill(handle, 1);
  recorder.Copy(Slot(0), handle);
  for (int i = 0; i < 10; ++i) recorder.Dispatch(Find("mix"), {}, {Slot(1), Slot(0), i});
  const CommandBuffer commands = Must(recorder.Finish());
  uint64_t offset = 0;
  ExpectWarmRoundTripsDoNotAllocate([&](const Order& order) {
    offset += 4;
    return queue_.Execute(commands, {words.Slice(offset), words}, order);
  });
  ExpectWords(Must(words.Slice(0, 4)), {12});
}

TEST_F(HeapTest, WarmDispatchDoesNotAllocate) {
  const Buffer words = MakeWords(Words(8));
  const Kernel mix = Find("mix");
  ExpectWarmRoundTripsDoNotAllocate([&](const Order& order) {
    return queue_.Dispatch(mix, {.workgroups = {2}, .workgroup_size = {4}, .uses = {words}},
                           {words, ReadOnly(words), 1}, order);
  });
}

TEST_F(HeapTest, WarmFillAndCopyDoNotAllocate) {
  const Buffer words = MakeWords(Words(8));
  ExpectWarmRoundTripsDoNotAllocate(
      [&](const Order& order) { return queue_.Fill(words, 1, order); });
  ExpectWarmRoundTripsDoNotAllocate(
      [&](const Order& order) { return queue_.Fill(words.Slice(1, 9), uint8_t{1}, order); });
  ExpectWarmRoundTripsDoNotAllocate(
      [&](const Order& order) { return queue_.Copy(words, words.Slice(16), order); });
}

TEST_F(HeapTest, WarmSmallUploadDoesNotAllocate) {
  const Data source = Noise(kKiB);
  const Buffer buffer = MakeBytes(Data(kKiB));
  ExpectWarmRoundTripsDoNotAllocate(
      [&](const Order& order) { return queue_.Upload(buffer, source, order); });
  ExpectBytes(buffer, source);
}

TEST_F(HeapTest, WarmBurstsAcrossQueuesAndEveryKindOfWaitDoNotAllocate) {
  const Buffer word = MakeWords({0});
  const Queue other = NewQueue();
  const Semaphore turn;
  const Semaphore silent;
  uint64_t value = 0;
  const auto submit = [&] {
    for (const Queue& queue : {queue_, other, queue_}) {
      Must(queue.Fill(word, 1, {.wait = {turn.At(value)}, .signal = {turn.At(value + 1)}}));
      ++value;
    }
  };
  ExpectWarmStepsDoNotAllocate([&] {
    submit();
    Must(WaitAny({silent.At(1), turn.At(value)}, kPatience));
    submit();
    Must(WaitAll({turn.At(value - 1), turn.At(value)}, kPatience));
    submit();
    Await(queue_);
    Must(turn.Query());
  });
}

TEST_F(HeapTest, HundredThousandRebindsAndReplaysLeaveMemoryFlat) {
  constexpr uint64_t kReplays = 100'000;
  constexpr uint64_t kBatch = 100;
  const Buffer counters = MakeWords(Words(kBatch));
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("count"), {}, {Slot(0)});
  const CommandBuffer commands = Must(recorder.Finish());
  const Semaphore gate;
  uint32_t batches = 0;
  // Held, so that each batch has all its work pending at once and pools reach their size early.
  const auto run_batch = [&] {
    ++batches;
    for (uint64_t i = 0; i < kBatch; ++i) {
      Must(queue_.Execute(commands, {counters.Slice((i + batches) % kBatch * 4)},
                          {.wait = {gate.At(batches)}}));
    }
    Must(gate.Signal(batches));
    Await(queue_);
  };
  for (int i = 0; i < 5; ++i) run_batch();

  const MemoryUse before = device_.memory();
  const uint64_t heap_before = HeapBytesInUse();
  const absl::Time start = absl::Now();
  while (batches * kBatch < kReplays && !OutOfTime(start, absl::Seconds(5))) run_batch();
  if (batches * kBatch < kReplays) {
    Note("there was time for " + std::to_string(batches * kBatch) + " replays");
  }
  EXPECT_EQ(device_.memory().reserved_bytes, before.reserved_bytes);
  EXPECT_EQ(device_.memory().host_reserved_bytes, before.host_reserved_bytes);
  // Less than the smallest allocation for each replay.
  EXPECT_LT(HeapBytesInUse(), heap_before + 2 * kMiB);
  ExpectWords(counters, Words(kBatch, batches));
}

}  // namespace
}  // namespace halyard::cts
