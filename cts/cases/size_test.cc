// Sizes and offsets that do not fit in 16, 31 or 32 bits.

#include <algorithm>
#include <limits>
#include <string>

#include "absl/time/clock.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

class SizeTest : public DeviceTest {
 protected:
  // Works on a few bytes on both sides of `mark`, in an allocation that is otherwise untouched.
  void CheckAcross(uint64_t mark) {
    const uint64_t size = mark + kMiB;
    const absl::StatusOr<Buffer> large = device_.Allocate(size);
    if (size > device_.info().limits.max_allocation_bytes) return ExpectError(large, kOutOfRange);
    if (size > device_.memory().budget_bytes) return ExpectError(large, kResourceExhausted);
    const Buffer buffer = Must(large);
    // An offset that lost its high bits would land here.
    const Buffer start = Must(buffer.Slice(0, 64));
    const Buffer window = Must(buffer.Slice(mark - 32, 64));
    Data expected = Noise(64);
    Must(queue_.Upload(start, expected));
    Must(queue_.Upload(window, expected));

    Must(queue_.Fill(buffer.Slice(mark - 31, 50), uint8_t{1}));
    Put(expected, 1, Repeated(1, 1, 50));
    Must(queue_.Copy(buffer.Slice(mark + 21), start.Slice(0, 9)));
    Put(expected, 53, Noise(9));
    Recorder recorder = device_.Record();
    recorder.Dispatch(Find("mix"), {.workgroups = {4}}, {Slot(0, mark - 8), Slot(0, mark - 8), 2});
    recorder.Fill(Slot(0, mark + 10, 2), uint16_t{0x0908});
    Must(queue_.Execute(Must(recorder.Finish()), {buffer}));
    Put(expected, 24, Repeated(0x0303'0305, 4, 16));
    Put(expected, 42, Repeated(0x0908, 2, 2));

    ExpectBytes(window, expected);
    ExpectBytes(start, Noise(64));
  }

  // Fills nearly all of an allocation, copies its first half over its second, and looks at samples.
  void CheckWhole(uint64_t size) {
    constexpr uint64_t kPattern = 0x0807'0605'0403'0201;
    const uint64_t half = size / 2;
    const Buffer buffer = Must(device_.Allocate(size));
    const auto expect = [&](uint64_t offset, uint64_t word) {
      SCOPED_TRACE(offset);
      ExpectBytes(Must(buffer.Slice(offset, 8)), Repeated(word, 8, 8));
    };
    Must(queue_.Fill(buffer.Slice(size - 8), uint8_t{0}));
    Must(queue_.Fill(buffer.Slice(0, size - 8), kPattern));
    for (uint64_t offset = 8; offset < size - 8; offset *= 2) expect(offset, kPattern);
    expect(size - 16, kPattern);
    expect(size - 8, 0);

    for (uint64_t offset = 8; offset < half - 16; offset *= 2) {
      Must(queue_.Fill(buffer.Slice(offset, 8), offset));
    }
    Must(queue_.Fill(buffer.Slice(half - 16, 8), half));
    Must(queue_.Copy(buffer.Slice(half), buffer.Slice(0, half - 8)));
    for (uint64_t offset = 8; offset < half - 16; offset *= 2) expect(half + offset, offset);
    expect(size - 16, half);
    expect(size - 8, 0);
  }
};

TEST_F(SizeTest, WorkAcrossTheTwoGibMarkIsExactOrRefusedByALimit) { CheckAcross(2 * kGiB); }

TEST_F(SizeTest, WorkAcrossTheFourGibMarkIsExactOrRefusedByALimit) { CheckAcross(4 * kGiB); }

// The sizes grow only while the next promises to take seconds, so that a simulator gets through.
TEST_F(SizeTest, SingleFillsAndCopiesOfGigabytesAreWhole) {
  const uint64_t most =
      std::min(device_.info().limits.max_allocation_bytes, device_.memory().budget_bytes / 3);
  for (const uint64_t wanted : {8 * kMiB, 64 * kMiB, 512 * kMiB, 4 * kGiB}) {
    const uint64_t size = std::min(wanted + kMiB, most / kMiB * kMiB);
    const absl::Time start = absl::Now();
    CheckWhole(size);
    if (size > 4 * kGiB) return;
    if (size <= wanted) return Note("the limits allow " + std::to_string(size / kMiB) + " MiB");
    if (OutOfTime(start, absl::Seconds(1))) {
      return Note("there was time for " + std::to_string(size / kMiB) + " MiB");
    }
  }
}

TEST_F(SizeTest, FillOfMoreThan65535WorkgroupsOfWordsIsWhole) {
  constexpr uint64_t kSize = uint64_t{65'536} * 256 * 4 + 8;
  constexpr uint64_t kPattern = 0x1122'3344'5566'7788;
  const Buffer buffer = MakeBytes(Data(kSize));
  Must(queue_.Fill(buffer, kPattern));
  Must(queue_.Fill(buffer.Slice(kSize / 2 + 1), uint8_t{9}));
  Data expected = Repeated(kPattern, 8, kSize);
  Put(expected, kSize / 2 + 1, Repeated(9, 1, kSize / 2 - 1));
  ExpectBytes(buffer, expected);
}

TEST_F(SizeTest, OneByteOverTheAllocationLimitIsNotOutOfMemory) {
  const uint64_t limit = device_.info().limits.max_allocation_bytes;
  for (const Memory memory : kBothMemories) {
    ExpectError(device_.Allocate(limit + 1, {.memory = memory}), kOutOfRange,
                {std::to_string(limit + 1), std::to_string(limit)});
    ExpectError(queue_.Allocate(limit + 1, {}, {.memory = memory}), kOutOfRange);
  }
  // Rounding this one up wraps to zero.
  ExpectError(device_.Allocate(std::numeric_limits<uint64_t>::max()), kOutOfRange);
  ExpectError(queue_.Allocate(std::numeric_limits<uint64_t>::max()), kOutOfRange);
  Await(queue_);
}

}  // namespace
}  // namespace halyard::cts
