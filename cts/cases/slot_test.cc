// Binding tables.

#include <algorithm>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

class SlotTest : public DeviceTest {
 protected:
  absl::StatusOr<CommandBuffer> RecordFill(const Ref& to, Scalar pattern) {
    Recorder recorder = device_.Record();
    recorder.Fill(to, pattern);
    return recorder.Finish();
  }

  CommandBuffer RecordCopy(const Ref& to, const Ref& from) {
    Recorder recorder = device_.Record();
    recorder.Copy(to, from);
    return Must(recorder.Finish());
  }
};

TEST_F(SlotTest, OffsetOfASlotAddsToThatOfItsBinding) {
  const Buffer words = MakeWords(Iota(8));
  Recorder recorder = device_.Record();
  recorder.Fill(Slot(0, 4, 4), 50);
  recorder.Copy(Slot(0, 8), Slot(1, 4, 4));
  recorder.Dispatch(Find("mix"), {}, {Slot(0, 12), Slot(1, 8), 1});
  Must(queue_.Execute(Must(recorder.Finish()), {words.Slice(4), words.Slice(20)}));
  ExpectWords(words, {0, 1, 50, 6, 22, 5, 6, 7});
}

TEST_F(SlotTest, UnsizedSlotCoversTheRestOfEachBinding) {
  const CommandBuffer fill = Must(RecordFill(Slot(0, 4), 7));
  const Buffer words = MakeWords(Words(8));
  Must(queue_.Execute(fill, {words.Slice(0, 8)}));
  Must(queue_.Execute(fill, {words.Slice(8, 4)}));
  Must(queue_.Execute(fill, {words.Slice(12, 16)}));
  ExpectWords(words, {0, 7, 0, 0, 7, 7, 7, 0});
}

TEST_F(SlotTest, BindingThatChangesOnlyItsSizeIsANewBinding) {
  const CommandBuffer fill = Must(RecordFill(Slot(0), 7));
  const Buffer words = MakeWords(Words(4));
  for (const size_t count : {1, 3, 2, 4}) {
    Must(queue_.Fill(words, 0));
    Must(queue_.Execute(fill, {words.Slice(0, 4 * count)}));
    Words expected(count, 7);
    expected.resize(4);
    ExpectWords(words, expected);
  }
}

TEST_F(SlotTest, UnsizedCopyMustFitItsDestinationAtEachExecution) {
  const Buffer to = MakeWords({0, 0});
  const Buffer from = MakeWords({1, 2, 3});
  ExpectError(queue_.Execute(RecordCopy(to, Slot(0)), {from}), kOutOfRange);
  ExpectError(queue_.Execute(RecordCopy(Slot(0), from), {to}), kOutOfRange);
  ExpectError(queue_.Execute(RecordCopy(Slot(0, 0, 4), Slot(1, 4)), {to, from}), kOutOfRange);
  const CommandBuffer copy = RecordCopy(Slot(0), Slot(1));
  ExpectError(queue_.Execute(copy, {to, from}), kOutOfRange);
  ExpectWords(to, {0, 0});
  Must(queue_.Execute(copy, {to, from.Slice(4)}));
  ExpectWords(to, {2, 3});
}

TEST_F(SlotTest, CopyIsRefusedExactlyWhenItsBindingsMakeItOverlap) {
  constexpr size_t kBytes = 48;
  constexpr uint64_t kCopied = 8;
  Data expected = Noise(kBytes);
  const Buffer ordered = Must(queue_.Allocate(kBytes));
  Must(queue_.Upload(ordered, expected));
  std::mt19937 random(NoteSeed());
  for (const Buffer& buffer : {MakeBytes(expected), ordered}) {
    expected = Noise(kBytes);
    for (int round = 0; round < 200; ++round) {
      // Each side is the buffer itself or a slot, whose offset is split between the two.
      const uint64_t starts[] = {random() % (kBytes - kCopied), random() % (kBytes - kCopied)};
      const uint32_t fixed_side = random() % 4;
      std::vector<Ref> sides;
      std::vector<Ref> table;
      for (uint32_t side = 0; side < 2; ++side) {
        const uint64_t inner = random() % (starts[side] + 1);
        const bool is_open = random() % 2 == 0;
        table.emplace_back(buffer.Slice(starts[side] - inner, is_open ? inner + kCopied : kToEnd));
        sides.push_back(side == fixed_side ? Ref(buffer.Slice(starts[side], kCopied))
                                           : Slot(side, inner, is_open ? kToEnd : kCopied));
      }
      Recorder recorder = device_.Record({.one_shot = true});
      recorder.Copy(sides[0], sides[1]);
      const absl::Status status = queue_.Execute(Must(recorder.Finish()), table);
      if (std::max(starts[0], starts[1]) - std::min(starts[0], starts[1]) < kCopied) {
        ExpectError(status, kInvalidArgument, {"overlaps"});
      } else {
        Must(status);
        Put(expected, starts[0], std::span(expected).subspan(starts[1], kCopied));
      }
    }
    ExpectBytes(buffer, expected);
  }
}

TEST_F(SlotTest, CopiesMayInterleaveInOneBufferButNotOverlapThroughTwoImports) {
  Recorder recorder = device_.Record();
  recorder.Copy(Slot(0, 0, 4), Slot(1, 4, 4));
  recorder.Copy(Slot(0, 8, 4), Slot(1, 12, 4));
  const CommandBuffer commands = Must(recorder.Finish());
  const Buffer words = MakeWords({1, 2, 3, 4, 5});
  Must(queue_.Execute(commands, {words, words}));
  ExpectWords(words, {2, 2, 4, 4, 5});
  ExpectError(queue_.Execute(commands, {words.Slice(4), words}), kInvalidArgument,
              {"slot 0", "slot 1", "overlaps"});

  if (!device_.info().capabilities.host_import) return;
  Data host(20);
  const Buffer whole = Must(device_.Import(host));
  const Buffer shifted = Must(device_.Import(std::span(host).subspan(4)));
  ExpectError(queue_.Execute(commands, {shifted, whole}), kInvalidArgument, {"overlaps"});
  const Device other = Must(OpenDevice(DeviceUri()));
  ExpectError(queue_.Copy(whole, Must(other.Import(std::span(host).subspan(4)))), kInvalidArgument,
              {"overlaps"});
}

TEST_F(SlotTest, BindingTooSmallForAnyCommandRefusesThemAll) {
  const Buffer buffer = MakeBytes(Data(400));
  Recorder recorder = device_.Record();
  recorder.Fill(Slot(0, 0, 4), 1);
  recorder.Fill(Slot(0, 300, 100), 2);
  recorder.Fill(Slot(0, 8, 4), 3);
  const CommandBuffer commands = Must(recorder.Finish());
  ExpectError(queue_.Execute(commands, {buffer.Slice(0, 396)}), kOutOfRange, {"396", "400"});
  ExpectError(queue_.Execute(Must(RecordFill(Slot(0, 404), 1)), {buffer}), kOutOfRange);
  ExpectBytes(buffer, Data(400));
}

TEST_F(SlotTest, AlignmentIsThatOfTheSumOfBothOffsets) {
  const Buffer words = MakeWords({0, 0, 0});
  const CommandBuffer fill = Must(RecordFill(Slot(0, 1, 4), 5));
  ExpectError(queue_.Execute(fill, {words}), kInvalidArgument);
  Must(queue_.Execute(fill, {words.Slice(3)}));
  ExpectWords(words, {0, 5, 0});
}

TEST_F(SlotTest, SizeOfAFillMustSuitItsPatternWhenRecordedOrWhenBound) {
  const Buffer words = MakeWords({0, 0});
  ExpectError(RecordFill(Slot(0, 0, 6), 1), kInvalidArgument);
  ExpectError(queue_.Execute(Must(RecordFill(Slot(0), 1)), {words.Slice(0, 6)}), kInvalidArgument);
  ExpectWords(words, {0, 0});
}

TEST_F(SlotTest, RangeThatOverflowsIsRefusedWhenRecorded) {
  constexpr uint64_t kMax = std::numeric_limits<uint64_t>::max();
  ExpectError(RecordFill(Slot(0, kMax - 3, 8), 1), kOutOfRange);
  ExpectError(RecordFill(Slot(0, 8, kMax - 3), 1), kOutOfRange);
  // In the 62 bits of a reference's length, this one is 4.
  ExpectError(RecordFill(Slot(0, 0, (uint64_t{1} << 62) + 4), 1), kOutOfRange);
}

TEST_F(SlotTest, SlotCountIsOneMoreThanTheHighestSlotUpToTheLimit) {
  EXPECT_EQ(RecordCopy(Slot(2), Slot(6)).slot_count(), 7U);
  EXPECT_EQ(Must(RecordFill(Slot(kMaxSlots - 1), 1)).slot_count(), kMaxSlots);
  ExpectError(RecordFill(Slot(kMaxSlots), 1), kOutOfRange);
  ExpectError(RecordFill(Slot(std::numeric_limits<uint32_t>::max()), 1), kOutOfRange);
}

TEST_F(SlotTest, ShortTableIsRefusedAndUnusedEntriesMayBeNull) {
  const Buffer word = MakeWords({0});
  const CommandBuffer fill = Must(RecordFill(Slot(2), 1));
  ExpectMisuse(queue_.Execute(fill, {word, word}), {"2"});
  ExpectWords(word, {0});
  Must(queue_.Execute(fill, {nullptr, nullptr, word}));
  ExpectWords(word, {1});
}

TEST_F(SlotTest, NullBindingIsANullPointerButHasNoBytes) {
  const Buffer result = MakeBytes(Noise(8));
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("echo_address"), {}, {result, Slot(0)});
  Must(queue_.Execute(Must(recorder.Finish()), {nullptr}));
  ExpectBytes(result, Data(8));
  ExpectMisuse(queue_.Execute(Must(RecordFill(Slot(0, 0, 4), 1)), {nullptr}));
}

TEST_F(SlotTest, SlotIsRefusedOutsideARecorder) {
  const Buffer word = MakeWords({0});
  Data host(4);
  ExpectError(queue_.Execute(Must(RecordFill(Slot(0), 1)), {Slot(1), word}), kInvalidArgument);
  ExpectError(queue_.Fill(Slot(0), 1), kInvalidArgument);
  ExpectError(queue_.Copy(word, Slot(0, 0, 4)), kInvalidArgument);
  ExpectError(queue_.Dispatch(Find("count"), {}, {Slot(0)}), kInvalidArgument);
  ExpectError(queue_.Upload(Slot(0), host), kInvalidArgument);
  ExpectError(queue_.Download(host, Slot(0)), kInvalidArgument);
}

TEST_F(SlotTest, ReadOnlyBindingMayBeReadButNotFilled) {
  const Buffer to = MakeWords({0});
  const Buffer from = MakeWords({3});
  ExpectError(queue_.Execute(Must(RecordFill(Slot(0), 1)), {ReadOnly(from)}), kInvalidArgument);
  Must(queue_.Execute(RecordCopy(Slot(0), Slot(1)), {to, ReadOnly(from)}));
  ExpectWords(to, {3});
}

TEST_F(SlotTest, TableOfAThousandEntriesIsCopiedWhenSubmitted) {
  constexpr uint32_t kEntries = 1000;
  const Buffer words = MakeWords(Words(kEntries));
  Recorder recorder = device_.Record();
  std::vector<Ref> table;
  for (uint32_t i = 0; i < kEntries; ++i) {
    recorder.Fill(Slot(i), kEntries - 1 - i);
    table.emplace_back(words.Slice(4 * (kEntries - 1 - i), 4));
  }
  const Semaphore gate;
  Must(queue_.Execute(Must(recorder.Finish()), table, {.wait = {gate.At(1)}}));
  table.assign(kEntries, nullptr);
  Must(gate.Signal(1));
  ExpectWords(words, Iota(kEntries));
}

TEST_F(SlotTest, OneCommandBufferIsInFlightManyTimesOnSeveralQueuesWithDifferentTables) {
  constexpr size_t kRuns = 150;
  Recorder recorder = device_.Record();
  recorder.Copy(Slot(0), Slot(1, 0, 4));
  recorder.Dispatch(Find("mix"), {}, {Slot(0), Slot(0), 1});
  const CommandBuffer commands = Must(recorder.Finish());
  const Queue queues[] = {queue_, NewQueue(), NewQueue()};
  const Buffer inputs = MakeWords(Iota(kRuns));
  for (const bool held : {false, true}) {
    SCOPED_TRACE(held);
    const Buffer outputs = MakeWords(Words(kRuns));
    const Semaphore gate;
    for (size_t run = 0; run < kRuns; ++run) {
      Must(queues[run % 3].Execute(commands, {outputs.Slice(4 * run, 4), inputs.Slice(4 * run)},
                                   {.wait = {gate.At(held ? 1 : 0)}}));
    }
    Must(gate.Signal(1));
    for (const Queue& queue : queues) Await(queue);
    ExpectWords(outputs, AfterMix(Iota(kRuns), 1));
  }
}

// Kernels' arguments are what a driver patches in place, and a table that comes again is what it
// keeps a recording for. It may do either only for a command buffer of some length.
TEST_F(SlotTest, TablesThatComeAgainReachTheKernelsWhetherTheLastRunHasEndedOrNot) {
  constexpr uint32_t kTables = 6;
  constexpr uint32_t kRounds = 3;
  const Kernel count = Find("count");
  const Buffer word = MakeWords({1});
  for (const uint32_t dispatches : {1, 20, 80}) {
    Recorder recorder = device_.Record();
    for (uint32_t i = 0; i < dispatches; ++i) recorder.Dispatch(count, {}, {Slot(0)});
    const CommandBuffer commands = Must(recorder.Finish());
    for (const bool in_flight : {false, true}) {
      SCOPED_TRACE(testing::Message() << dispatches << (in_flight ? ", in flight" : ""));
      const Buffer counters = MakeWords(Words(kTables));
      if (in_flight) Must(queue_.Dispatch(Find("churn"), {}, {word, word, kChurnRounds}));
      for (uint64_t run = 0; run < kRounds * kTables; ++run) {
        Must(queue_.Execute(commands, {counters.Slice(run % kTables * 4)}));
        if (!in_flight) Await(queue_);
      }
      ExpectWords(counters, Words(kTables, kRounds * dispatches));
    }
  }
}

// A driver may treat a long command buffer in another way, and remember its last table.
TEST_F(SlotTest, LongCommandBufferRebindsEveryUseOfASlotAndOfAHandle) {
  const bool has_timestamps = device_.info().capabilities.timestamps;
  const Buffer handle = Must(queue_.Allocate(4));
  const Kernel count = Find("count");
  Recorder recorder = device_.Record();
  recorder.Fill(handle, 0);
  for (int i = 0; i < 100; ++i) recorder.Dispatch(count, {}, {handle});
  recorder.Fill(Slot(0, 4), 9);  // These two take their sizes from the table.
  recorder.Copy(Slot(1), Slot(0));
  recorder.Dispatch(count, {.workgroups = Indirect(Slot(2))}, {handle});
  recorder.Copy(Slot(1), handle);
  if (has_timestamps) recorder.Timestamp(Slot(3));
  const CommandBuffer commands = Must(recorder.Finish());
  for (const uint32_t size : {3, 5000, 2, 70}) {
    const Buffer from = MakeWords(Words(size));
    const Buffer to = MakeWords(Words(size + 1));
    const Buffer counts = MakeWords({size % 5, 2, 1});
    const Buffer time = MakeBytes(Data(8));
    for (int i = 0; i < 2; ++i) Must(queue_.Execute(commands, {from, to, counts, time}));
    Words expected(size, 9);
    expected[0] = 100 + size % 5 * 2;
    expected.push_back(0);
    ExpectWords(to, expected);
    EXPECT_EQ(ReadBytes(time) != Data(8), has_timestamps);
  }
}

// The second buffer is likely to get the address of the first, from another vendor allocation.
TEST_F(SlotTest, ReplayDoesNotMistakeANewBufferForOneThatWasTrimmedAway) {
  const CommandBuffer fill = Must(RecordFill(Slot(0), 4));
  for (int round = 0; round < 3; ++round) {
    {
      const Buffer buffer = Must(device_.Allocate(kKiB));
      Must(queue_.Fill(buffer, 0));
      Must(queue_.Execute(fill, {buffer}));
      ExpectWords(buffer, Words(256, 4));
    }
    ExpectLiveBytesSoon(0);
    device_.Trim();
  }
}

}  // namespace
}  // namespace halyard::cts
