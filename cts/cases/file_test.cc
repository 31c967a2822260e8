// `Queue::Read` and `Queue::Write`.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <iterator>
#include <span>
#include <string>

#include "cts/support/file.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using FileTest = DeviceTest;

TEST_F(FileTest, ReadChangesExactlyItsRangeAtAnyOffsetAndLength) {
  const Data contents = Noise(5000);
  const Descriptor file = FileWith(contents);
  for (const Memory memory : kBothMemories) {
    Data expected(6 * kKiB);
    const Buffer buffer = MakeBytes(expected, memory);
    size_t place = 1;
    for (const size_t length : {0, 1, 7, 33, 4097}) {
      const size_t offset = length % 900;
      Must(queue_.Read(buffer.Slice(place, length), file.get(), offset));
      Put(expected, place, std::span(contents).subspan(offset, length));
      place += length + 2;
    }
    ExpectBytes(buffer, expected);
  }
  EXPECT_EQ(lseek(file.get(), 0, SEEK_CUR), 0);
}

TEST_F(FileTest, WriteChangesExactlyItsRangeAndExtendsTheFile) {
  const Data source = Noise(300, 2);
  for (const Memory memory : kBothMemories) {
    Data expected = Noise(100);
    const Descriptor file = FileWith(expected);
    const Buffer buffer = MakeBytes(source, memory);
    Must(queue_.Write(file.get(), 3, ReadOnly(buffer.Slice(5, 33))));
    Must(queue_.Write(file.get(), 500, buffer.Slice(0, 0)));
    Must(queue_.Write(file.get(), 111, buffer));
    Await(queue_);
    expected.resize(411);
    Put(expected, 3, std::span(source).subspan(5, 33));
    Put(expected, 111, source);
    ExpectSameBytes(file.Contents(), expected);
  }
}

TEST_F(FileTest, UnalignedRangeLargerThanTheStagingStreamsThroughBoundedPinnedMemory) {
  constexpr uint64_t kBytes = 13 * kMiB + 7;
  const Data contents = Noise(kBytes + 100);
  const Descriptor from = FileWith(contents);
  const Descriptor to = FileWith({});
  const Buffer buffer = Must(Must(device_.Allocate(kBytes + 1)).Slice(1));
  Must(queue_.Read(buffer, from.get(), 33));
  Must(queue_.Write(to.get(), 0, buffer));
  Await(queue_);
  // The pool keeps what it has reserved, so this is the most that it held.
  EXPECT_LE(device_.memory().host_reserved_bytes, 4 * kMiB);
  ExpectSameBytes(to.Contents(), std::span(contents).subspan(33, kBytes));
}

TEST_F(FileTest, HostMemoryNeedsNoStaging) {
  const Descriptor file = FileWith(Noise(2 * kMiB));
  const Buffer buffer = Must(device_.Allocate(2 * kMiB, {.memory = Memory::kHost}));
  Must(queue_.Read(buffer, file.get(), 0));
  Must(queue_.Write(file.get(), 0, buffer));
  Await(queue_);
  EXPECT_EQ(device_.memory().host_reserved_bytes, 2 * kMiB);
  ExpectSameBytes({buffer.data(), buffer.size_bytes()}, Noise(2 * kMiB));
}

TEST_F(FileTest, OffsetsPastFourGibibytesAreExact) {
  const Descriptor file = FileWith({});
  const Buffer result = MakeWords({9, 9, 9});
  Must(queue_.Write(file.get(), 4 * kGiB + 1, MakeWords({1, 2})));
  Must(queue_.Read(result, file.get(), 4 * kGiB - 3));
  ExpectWords(result, {0, 1, 2});
}

TEST_F(FileTest, KeepsItsPlaceAmongDispatchesAndSemaphores) {
  const Descriptor file = FileWith(AsBytes(Words{0}));
  const Buffer word = MakeWords({5});
  const Buffer other = MakeWords({0});
  const Semaphore turn;
  const Queue reader = NewQueue();
  Must(reader.Read(other, file.get(), 0, {.wait = {turn.At(2)}}));
  Must(reader.Dispatch(Find("mix"), {}, {other, other, 1}, {.signal = {turn.At(3)}}));
  Must(queue_.Dispatch(Find("churn"), {}, {word, word, kChurnRounds}, {.wait = {turn.At(1)}}));
  Must(queue_.Write(file.get(), 0, word, {.signal = {turn.At(2)}}));
  Must(queue_.Fill(word, 0));
  ExpectPending(turn.At(2));
  Must(turn.Signal(1));
  Await(turn.At(3));
  ExpectWords(other, AfterMix({AfterChurn(5)}, 1));
}

TEST_F(FileTest, WorksOnAQueueOrderedAllocation) {
  const Descriptor file = FileWith(AsBytes(Words{1, 2}));
  const Semaphore gate;
  const Buffer scratch = Must(queue_.Allocate(8, {.wait = {gate.At(1)}}));
  Must(queue_.Read(scratch, file.get(), 0));
  Must(queue_.Write(file.get(), 8, scratch));
  Must(queue_.Free(scratch));
  ExpectError(queue_.Read(scratch, file.get(), 0), kFailedPrecondition);
  Must(gate.Signal(1));
  Await(queue_);
  ExpectSameBytes(file.Contents(), AsBytes(Words{1, 2, 1, 2}));
}

TEST_F(FileTest, ManyHeldReadsShareOneDuplicateThatOutlivesTheCallersDescriptor) {
  constexpr uint32_t kCount = 2000;
  const Buffer words = MakeWords(Words(kCount), Memory::kHost);
  const Semaphore gate;
  Must(queue_.Barrier({.wait = {gate.At(1)}}));
  const ptrdiff_t before = CountEntries("/proc/self/fd");
  {
    const Descriptor file = FileWith(AsBytes(Iota(kCount)));
    for (uint64_t i = 0; i < kCount; ++i) {
      Must(queue_.Read(words.Slice(4 * i, 4), file.get(), 4 * i));
    }
  }
  const Descriptor successor = FileWith({});  // It gets the number that was closed.
  EXPECT_EQ(CountEntries("/proc/self/fd"), before + 2);
  Must(gate.Signal(1));
  Await(queue_);
  EXPECT_EQ(CountEntries("/proc/self/fd"), before + 1);
  ExpectWords(words, Iota(kCount));
}

TEST_F(FileTest, ShortFileFailsTheSignalsAndWhatFollows) {
  const Descriptor file = FileWith(Noise(100));
  const Buffer word = MakeWords({1});
  const Semaphore gate;
  const Semaphore done;
  Must(queue_.Read(MakeBytes(Data(64)), file.get(), 50,
                   {.wait = {gate.At(1)}, .signal = {done.At(1)}}));
  Must(queue_.Fill(word, 2));
  Must(gate.Signal(1));
  ExpectError(done.Wait(1, kPatience), kOutOfRange, {"weights", "64", "50", "100"});
  ExpectError(queue_.Finish(kPatience), kOutOfRange);
  queue_ = NewQueue();
  ExpectWords(word, {1});
}

TEST_F(FileTest, FullDiskFailsTheQueueAndNamesTheFileAndTheBuffer) {
  const Descriptor full(open("/dev/full", O_WRONLY));
  const Buffer cache = Must(device_.Allocate(6 * kMiB, {.label = "cache"}));
  Must(queue_.Fill(cache, 0));
  Must(queue_.Write(full.get(), 0, cache));
  ExpectError(queue_.Finish(kPatience), kResourceExhausted, {"/dev/full", "No space", "\"cache\""});
}

TEST_F(FileTest, UnsuitableDescriptorOrRangeIsRefusedAtOnce) {
  const Descriptor file = FileWith(AsBytes(Words{7}));
  const Buffer word = MakeWords({1});
  int ends[2] = {-1, -1};
  ASSERT_EQ(pipe(ends), 0);
  const Descriptor pipe_out(ends[0]);
  const Descriptor pipe_in(ends[1]);
  const auto read = [&](const Descriptor& from) { return queue_.Read(word, from.get(), 0); };
  const auto write = [&](const Descriptor& to) { return queue_.Write(to.get(), 0, word); };

  ExpectError(queue_.Read(word, -1, 0), kInvalidArgument, {"-1", "not open"});
  ExpectError(read(pipe_out), kInvalidArgument, {"pipe"});
  ExpectError(write(pipe_in), kInvalidArgument, {"pipe"});
  ExpectError(read(Descriptor(open("/", O_RDONLY))), kInvalidArgument, {"directory"});
  ExpectError(read(file.Reopened(O_WRONLY)), kInvalidArgument, {"weights", "reading"});
  ExpectError(read(file.Reopened(O_PATH)), kInvalidArgument, {"reading"});
  ExpectError(write(file.Reopened(O_RDONLY)), kInvalidArgument, {"weights", "writing"});
  ExpectError(write(file.Reopened(O_WRONLY | O_APPEND)), kInvalidArgument, {"O_APPEND"});
  ExpectError(queue_.Read(word, file.get(), INT64_MAX - 3), kOutOfRange);
  ExpectError(queue_.Write(file.get(), kToEnd, word), kOutOfRange);
  ExpectError(queue_.Read(word.Slice(2, 4), file.get(), 0), kOutOfRange);
  for (const Ref& ref : {ReadOnly(word), Slot(0), Ref(nullptr)}) {
    ExpectError(queue_.Read(ref, file.get(), 0), kInvalidArgument);
  }
  ExpectError(Queue().Read(word, file.get(), 0), kInvalidArgument);
  ExpectWords(word, {1});
  ExpectSameBytes(file.Contents(), AsBytes(Words{7}));
}

// Even where the range happens to be whole blocks, so that an engine cannot come to depend on it.
TEST_F(FileTest, DescriptorWithODirectIsRefused) {
  int opened = -1;
  // Many a temporary folder is on a file system without O_DIRECT.
  for (const char* folder : {"/tmp", "/var/tmp", "."}) {
    if (opened < 0) opened = open(folder, O_TMPFILE | O_RDWR | O_DIRECT, S_IRUSR | S_IWUSR);
  }
  if (opened < 0) GTEST_SKIP() << "no file system at hand has O_DIRECT";
  const Descriptor file(opened);
  const Buffer block = MakeBytes(Noise(4 * kKiB), Memory::kHost);
  ExpectError(queue_.Write(file.get(), 0, block), kInvalidArgument, {"O_DIRECT"});
  ExpectError(queue_.Read(block, file.get(), 0), kInvalidArgument, {"O_DIRECT"});
  ExpectBytes(block, Noise(4 * kKiB));
  EXPECT_EQ(lseek(file.get(), 0, SEEK_END), 0);
}

TEST_F(FileTest, TransfersLeaveRecordLocksInPlace) {
  const Descriptor file = FileWith(Noise(64));
  const Buffer buffer = MakeBytes(Data(64));
  const ptrdiff_t descriptors = CountEntries("/proc/self/fd");
  ASSERT_EQ(lockf(file.get(), F_LOCK, 0), 0);
  for (int i = 0; i < 5; ++i) {
    Must(queue_.Read(buffer, file.get(), 0));
    Await(queue_);
  }
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  ASSERT_EQ(fcntl(file.get(), F_OFD_GETLK, &lock), 0);
  EXPECT_EQ(lock.l_pid, getpid());
  EXPECT_LE(CountEntries("/proc/self/fd"), descriptors + 1);

  ASSERT_EQ(lockf(file.get(), F_ULOCK, 0), 0);
  Must(queue_.Write(file.get(), 0, buffer));
  Await(queue_);
  EXPECT_EQ(CountEntries("/proc/self/fd"), descriptors);
}

}  // namespace
}  // namespace halyard::cts
