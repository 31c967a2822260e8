// Allocations and slices.

#include <algorithm>
#include <limits>
#include <vector>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using BufferTest = DeviceTest;

TEST_F(BufferTest, AllocationsAreAlignedExactAndApart) {
  for (const Memory memory : kBothMemories) {
    std::vector<Buffer> buffers;
    for (const uint64_t size : {1, 3, 255, 256, 257, 4097, 1'000'001}) {
      const Buffer& buffer = buffers.emplace_back(Must(device_.Allocate(size, {.memory = memory})));
      EXPECT_EQ(buffer.size_bytes(), size);
      EXPECT_EQ(buffer.offset_bytes(), 0U);
      EXPECT_TRUE(buffer.memory() == memory);
      EXPECT_NE(AddressOf(buffer), 0U);
      EXPECT_EQ(AddressOf(buffer) % 256, 0U);
    }
    std::ranges::sort(buffers, {}, &Buffer::address);
    for (size_t i = 1; i < buffers.size(); ++i) {
      EXPECT_LE(AddressOf(buffers[i - 1]) + buffers[i - 1].size_bytes(), AddressOf(buffers[i]));
    }
  }
}

TEST_F(BufferTest, AlignmentIsKnownBeforeThereIsAnAddress) {
  const Semaphore gate;
  const Buffer held = Must(queue_.Allocate(64, {.wait = {gate.At(1)}}));
  for (const Buffer& buffer : {held, Must(device_.Allocate(64))}) {
    EXPECT_GE(buffer.alignment_bytes(), 256U);
    EXPECT_EQ(Must(buffer.Slice(24)).alignment_bytes(), 8U);
  }
  Must(gate.Signal(1));
}

TEST_F(BufferTest, OnlyHostMemoryHasAHostPointer) {
  const Buffer by_default = Must(device_.Allocate(16));
  EXPECT_TRUE(by_default.memory() == Memory::kDevice);
  EXPECT_TRUE(by_default.data() == nullptr);
  EXPECT_TRUE(Must(by_default.Slice(8)).data() == nullptr);
  EXPECT_TRUE(Must(device_.Allocate(16, {.memory = Memory::kHost})).data() != nullptr);
}

TEST_F(BufferTest, HostMemoryIsCoherentAtSignalsAndWaits) {
  const Buffer words = MakeWords(Words(4), Memory::kHost);
  const Kernel mix = Find("mix");
  const Semaphore written;
  const Semaphore done;
  for (uint32_t round = 1; round <= 5; ++round) {
    Must(queue_.Dispatch(mix, {.workgroups = {4}}, {words, words, 1},
                         {.wait = {written.At(round)}, .signal = {done.At(round)}}));
    const Words input = Iota(4, 10 * round);
    std::ranges::copy(AsBytes(input), words.data());
    Must(written.Signal(round));
    Await(done.At(round));
    ExpectSameBytes({words.data(), 16}, AsBytes(AfterMix(input, 1)));
  }
}

TEST_F(BufferTest, AllocationNeverMoves) {
  const Buffer buffer = MakeWords({1, 2, 3});
  const uint64_t address = AddressOf(buffer);
  for (uint64_t size = kKiB; size <= 16 * kMiB; size *= 4) {
    Must(device_.Allocate(size));
    device_.Trim();
  }
  EXPECT_EQ(AddressOf(buffer), address);
  ExpectWords(buffer, {1, 2, 3});
}

TEST_F(BufferTest, SliceOfASliceAddsTheOffsets) {
  const Buffer root = Must(device_.Allocate(100, {.memory = Memory::kHost}));
  const Buffer inner = Must(Must(root.Slice(10, 80)).Slice(7, 20));
  EXPECT_EQ(inner.offset_bytes(), 17U);
  EXPECT_EQ(inner.size_bytes(), 20U);
  EXPECT_EQ(AddressOf(inner), AddressOf(root) + 17);
  EXPECT_EQ(inner.data() - root.data(), 17);
  EXPECT_TRUE(inner.memory() == Memory::kHost);
}

TEST_F(BufferTest, SliceWithoutASizeEndsWithItsParent) {
  const Buffer parent = Must(Must(device_.Allocate(100)).Slice(10, 50));
  EXPECT_EQ(Must(parent.Slice(20)).size_bytes(), 30U);
  EXPECT_EQ(Must(parent.Slice(0, kToEnd)).size_bytes(), 50U);
  EXPECT_EQ(Must(parent.Slice(50)).size_bytes(), 0U);
}

TEST_F(BufferTest, SliceBeyondItsParentIsRefusedEvenInsideTheStorage) {
  constexpr uint64_t kMax = std::numeric_limits<uint64_t>::max();
  const Buffer parent = Must(Must(device_.Allocate(1000)).Slice(100, 555));
  ExpectError(parent.Slice(556), kOutOfRange, {"556", "555"});
  ExpectError(parent.Slice(123, 433), kOutOfRange, {"123", "433", "555"});
  ExpectError(parent.Slice(556, 0), kOutOfRange);
  ExpectError(parent.Slice(2, kMax - 1), kOutOfRange);
  ExpectError(parent.Slice(kMax, 2), kOutOfRange);
  ExpectError(parent.Slice(kMax), kOutOfRange);
}

TEST_F(BufferTest, CommandGivenAFailedSliceReportsItsError) {
  const Buffer word = MakeWords({1});
  const Ref bad = word.Slice(777);
  Data host(4);
  ExpectError(queue_.Fill(bad, 0), kOutOfRange, {"777"});
  ExpectError(queue_.Copy(bad, word), kOutOfRange, {"777"});
  ExpectError(queue_.Copy(word, ReadOnly(bad)), kOutOfRange, {"777"});
  ExpectError(queue_.Upload(bad, host), kOutOfRange, {"777"});
  ExpectError(queue_.Download(host, bad), kOutOfRange, {"777"});
  ExpectError(queue_.Dispatch(Find("count"), {}, {bad}), kOutOfRange, {"777"});
  ExpectError(queue_.Dispatch(Find("count"), {.uses = {bad}}, {word}), kOutOfRange, {"777"});
  ExpectError(queue_.Dispatch(Find("count"), {.workgroups = Indirect(bad)}, {word}), kOutOfRange,
              {"777"});
  ExpectError(queue_.Execute(RecordMix(1, 0), {word, bad}), kOutOfRange, {"777"});
  ExpectWords(word, {1});
}

TEST_F(BufferTest, ZeroSizedAllocationIsABufferThatCostsNothing) {
  for (const Memory memory : kBothMemories) {
    const Buffer empty = Must(device_.Allocate(0, {.memory = memory}));
    EXPECT_EQ(empty.size_bytes(), 0U);
    EXPECT_EQ(device_.memory().live_bytes, 0U);
    Must(queue_.Fill(empty.Slice(0), 1));
    Await(queue_);
  }
}

}  // namespace
}  // namespace halyard::cts
