// Fills, copies, uploads and downloads are exact to the byte.

#include <span>

#include "absl/functional/function_ref.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

class TransferTest : public DeviceTest {
 protected:
  // Room for the largest range of a sweep, with untouched bytes after it.
  static constexpr size_t kCellBytes = 64;
  static constexpr size_t kMaxOffset = 8;
  static constexpr size_t kMaxLength = 33;
  static constexpr size_t kSweepBytes = kCellBytes * (kMaxOffset + 1) * (kMaxLength + 1);

  // Visits each offset and length that is a multiple of `width`, each in a cell of its own.
  static void Sweep(size_t width, absl::FunctionRef<void(size_t start, size_t length)> visit) {
    size_t cell = 0;
    for (size_t offset = 0; offset <= kMaxOffset; offset += width) {
      for (size_t length = 0; length <= kMaxLength; length += width) {
        visit(kCellBytes * cell++ + offset, length);
      }
    }
  }

  static constexpr uint64_t kPattern = 0x8877'6655'4433'2211;
  const Scalar patterns_[4] = {uint8_t{0x11}, uint16_t{0x2211}, uint32_t{0x4433'2211}, kPattern};
};

TEST_F(TransferTest, FillChangesOnlyItsBytesAtEveryOffsetLengthAndWidth) {
  for (const Memory memory : kBothMemories) {
    for (const Scalar pattern : patterns_) {
      SCOPED_TRACE(pattern.size_bytes());
      Data expected = Noise(kSweepBytes);
      const Buffer buffer = MakeBytes(expected, memory);
      Sweep(pattern.size_bytes(), [&](size_t start, size_t length) {
        Must(queue_.Fill(buffer.Slice(start, length), pattern));
        Put(expected, start, Repeated(kPattern, pattern.size_bytes(), length));
      });
      ExpectBytes(buffer, expected);
    }
  }
}

TEST_F(TransferTest, RecordedFillOfASlotIsExactAtEveryOffsetLengthAndWidth) {
  for (const Scalar pattern : patterns_) {
    SCOPED_TRACE(pattern.size_bytes());
    Recorder recorder = device_.Record();
    recorder.Fill(Slot(0), pattern);
    const CommandBuffer fill = Must(recorder.Finish());
    Data expected = Noise(kSweepBytes);
    const Buffer buffer = MakeBytes(expected);
    Sweep(pattern.size_bytes(), [&](size_t start, size_t length) {
      Must(queue_.Execute(fill, {buffer.Slice(start, length)}));
      Put(expected, start, Repeated(kPattern, pattern.size_bytes(), length));
    });
    ExpectBytes(buffer, expected);
  }
}

TEST_F(TransferTest, CopyChangesOnlyItsBytesAtEveryPairOfOffsetsAndEveryLength) {
  const Data source = Noise(kCellBytes, 2);
  const Buffer from = MakeBytes(source);
  for (size_t from_offset = 0; from_offset <= kMaxOffset; ++from_offset) {
    SCOPED_TRACE(from_offset);
    Data expected = Noise(kSweepBytes);
    const Buffer to = MakeBytes(expected);
    Sweep(1, [&](size_t start, size_t length) {
      Must(queue_.Copy(to.Slice(start, length), from.Slice(from_offset, length)));
      Put(expected, start, std::span(source).subspan(from_offset, length));
    });
    ExpectBytes(to, expected);
  }
}

TEST_F(TransferTest, RecordedCopyBetweenSlotsIsExactAtEveryOffsetAndLength) {
  Recorder recorder = device_.Record();
  recorder.Copy(Slot(0), Slot(1));
  const CommandBuffer copy = Must(recorder.Finish());
  const Data source = Noise(kCellBytes, 2);
  const Buffer from = MakeBytes(source);
  Data expected = Noise(kSweepBytes);
  const Buffer to = MakeBytes(expected);
  Sweep(1, [&](size_t start, size_t length) {
    Must(queue_.Execute(copy, {to.Slice(start), from.Slice(length % 5, length)}));
    Put(expected, start, std::span(source).subspan(length % 5, length));
  });
  ExpectBytes(to, expected);
}

TEST_F(TransferTest, UploadChangesOnlyItsBytesAtEveryOffsetAndLength) {
  for (const Memory memory : kBothMemories) {
    Data expected = Noise(kSweepBytes);
    const Buffer buffer = MakeBytes(expected, memory);
    Sweep(1, [&](size_t start, size_t length) {
      const Data source = Noise(length + 3, start);
      Must(queue_.Upload(buffer.Slice(start), std::span(source).subspan(3)));
      Put(expected, start, std::span(source).subspan(3));
    });
    ExpectBytes(buffer, expected);
  }
}

TEST_F(TransferTest, DownloadChangesOnlyItsBytesAtEveryOffsetAndLength) {
  const Data source = Noise(kSweepBytes, 2);
  for (const Memory memory : kBothMemories) {
    const Buffer buffer = MakeBytes(source, memory);
    Data actual = Noise(kSweepBytes);
    Data expected = actual;
    Sweep(1, [&](size_t start, size_t length) {
      Must(queue_.Download(std::span(actual).subspan(start + 1, length), buffer.Slice(start)));
      Put(expected, start + 1, std::span(source).subspan(start, length));
    });
    ExpectSameBytes(actual, expected);
  }
}

TEST_F(TransferTest, FillIsExactRoundTheSizesWhereDriversChangeMethod) {
  for (const Scalar pattern : patterns_) {
    const size_t width = pattern.size_bytes();
    for (const size_t size : {256, 4096, 65'536, 1'048'576}) {
      SCOPED_TRACE(size);
      Data expected = Noise(size + 64);
      const Buffer buffer = MakeBytes(expected);
      Must(queue_.Fill(buffer.Slice(width, size + width), pattern));
      Put(expected, width, Repeated(kPattern, width, size + width));
      ExpectBytes(buffer, expected);
    }
  }
}

TEST_F(TransferTest, PatternIsTheBitsOfItsType) {
  enum class Tag : uint16_t { kValue = 0x1234 };
  const Buffer words = MakeWords(Words(6));
  Must(queue_.Fill(words.Slice(0, 8), 1.0));
  Must(queue_.Fill(words.Slice(8, 4), 0.5F));
  Must(queue_.Fill(words.Slice(12, 4), int8_t{-2}));
  Must(queue_.Fill(words.Slice(16, 4), Tag::kValue));
  Must(queue_.Fill(words.Slice(20, 4), true));
  ExpectWords(words, {0, 0x3FF0'0000, 0x3F00'0000, 0xFEFE'FEFE, 0x1234'1234, 0x0101'0101});
}

TEST_F(TransferTest, FillThatDoesNotSuitItsPatternIsRefused) {
  const Data contents = Noise(32);
  const Buffer buffer = MakeBytes(contents);
  for (const Scalar pattern : std::span(patterns_).subspan(1)) {
    const size_t width = pattern.size_bytes();
    ExpectError(queue_.Fill(buffer.Slice(width / 2, width), pattern), kInvalidArgument);
    ExpectError(queue_.Fill(buffer.Slice(0, width + width / 2), pattern), kInvalidArgument);
  }
  ExpectBytes(buffer, contents);
}

TEST_F(TransferTest, CopyWorksBetweenEveryPairOfMemories) {
  const Data source = Noise(300'001);
  for (const Memory from_memory : kBothMemories) {
    for (const Memory to_memory : kBothMemories) {
      Data expected(source.size() + 10);
      const Buffer to = MakeBytes(expected, to_memory);
      Must(queue_.Copy(to.Slice(3), ReadOnly(MakeBytes(source, from_memory))));
      Put(expected, 3, source);
      ExpectBytes(to, expected);
    }
  }
}

TEST_F(TransferTest, CopyWithinOneBufferMayTouchButNotOverlap) {
  const Buffer words = MakeWords({1, 2, 3, 4, 5, 6});
  ExpectError(queue_.Copy(words, words), kInvalidArgument);
  ExpectError(queue_.Copy(words.Slice(7), words.Slice(0, 8)), kInvalidArgument);
  ExpectError(queue_.Copy(words.Slice(1), words.Slice(8, 8)), kInvalidArgument);
  Must(queue_.Copy(words.Slice(8), words.Slice(0, 8)));
  // The destination reaches over the source, but the bytes that it receives do not.
  Must(queue_.Copy(words, words.Slice(16, 8)));
  ExpectWords(words, {5, 6, 1, 2, 5, 6});
}

TEST_F(TransferTest, TransferThatDoesNotFitIsRefusedWithBothSizes) {
  const Buffer small = MakeBytes(Data(111));
  Data host = Noise(112);
  ExpectError(queue_.Copy(small, MakeBytes(host)), kOutOfRange, {"111", "112"});
  ExpectError(queue_.Upload(small, host), kOutOfRange, {"111", "112"});
  ExpectError(queue_.Download(host, small), kOutOfRange, {"111", "112"});
  ExpectBytes(small, Data(111));
  ExpectSameBytes(host, Noise(112));
}

TEST_F(TransferTest, WritingToAReadOnlyReferenceIsRefused) {
  const Buffer word = MakeWords({1});
  ExpectError(queue_.Fill(ReadOnly(word), 0), kInvalidArgument);
  ExpectError(queue_.Copy(ReadOnly(word), MakeWords({2})), kInvalidArgument);
  ExpectError(queue_.Upload(ReadOnly(word), Data(4)), kInvalidArgument);
  Recorder recorder = device_.Record();
  recorder.Fill(ReadOnly(Slot(0)), 0);
  ExpectError(recorder.Finish(), kInvalidArgument);
  ExpectWords(word, {1});
}

TEST_F(TransferTest, NullCannotGiveOrTakeBytes) {
  Data host(4);
  ExpectMisuse(queue_.Copy(nullptr, MakeWords({1})));
  ExpectMisuse(queue_.Upload(nullptr, host));
  ExpectMisuse(queue_.Download(host, nullptr));
}

TEST_F(TransferTest, ZeroSizedTransfersDoNothingButKeepOrderAndSignal) {
  const Buffer word = MakeWords({1});
  const Ref none = word.Slice(4, 0);
  const Semaphore gate;
  const Semaphore done;
  Must(queue_.Fill(none, 0, {.wait = {gate.At(1)}, .signal = {done.At(1)}}));
  Must(queue_.Copy(word, none, {.signal = {done.At(2)}}));
  Must(queue_.Upload(word, {}, {.signal = {done.At(3)}}));
  ExpectPending(done.At(1));
  Must(gate.Signal(1));
  Await(done.At(3));
  Must(queue_.Download({}, word, {.signal = {done.At(4)}}));
  Await(done.At(4));
  ExpectWords(word, {1});
}

}  // namespace
}  // namespace halyard::cts
