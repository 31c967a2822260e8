// Host memory of the caller's as a buffer.

#include <span>
#include <utility>
#include <vector>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

class ImportTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!device_.info().capabilities.host_import) GTEST_SKIP() << "no host_import";
  }

  std::span<std::byte> Part(size_t offset_bytes, size_t size_bytes) {
    return std::span(memory_).subspan(offset_bytes, size_bytes);
  }

  // Outlives all work, since the fixture closes the device first.
  Data memory_ = Noise(20'000);
};

TEST_F(ImportTest, GivesAHostBufferOverTheSameBytes) {
  const Buffer buffer = Must(device_.Import(Part(16, 8)));
  EXPECT_TRUE(buffer.memory() == Memory::kHost);
  EXPECT_TRUE(buffer.data() == &memory_[16]);
  EXPECT_EQ(buffer.size_bytes(), 8U);
  EXPECT_EQ(buffer.offset_bytes(), 0U);
  Put(memory_, 16, AsBytes(Words{1, 2}));
  Must(queue_.Dispatch(Find("mix"), {.workgroups = {2}}, {buffer, buffer, 1}));
  Await(queue_);
  ExpectSameBytes(Part(16, 8), AsBytes(Words{4, 7}));
}

TEST_F(ImportTest, AnyAlignmentAndSizeChangesOnlyItsOwnBytes) {
  Data expected = memory_;
  uint8_t pattern = 0;
  for (const size_t offset : {0, 1, 7, 4095}) {
    for (const size_t size : {1, 13, 4096, 9001}) {
      Must(queue_.Fill(device_.Import(Part(offset, size)), ++pattern));
      Await(queue_);
      Put(expected, offset, Repeated(pattern, 1, size));
      ExpectSameBytes(memory_, expected);
    }
  }
}

TEST_F(ImportTest, CopiesToAndFromDeviceMemory) {
  Data expected = memory_;
  Put(expected, 10'003, Part(1, 5001));
  const Buffer middle = MakeBytes(Data(5001));
  Must(queue_.Copy(middle, device_.Import(Part(1, 5001))));
  Must(queue_.Copy(device_.Import(Part(10'003, 5001)), middle));
  Await(queue_);
  ExpectSameBytes(memory_, expected);
}

TEST_F(ImportTest, OverlappingImportsOutliveEachOther) {
  Buffer first = Must(device_.Import(Part(0, 6000)));
  const Buffer second = Must(device_.Import(Part(4000, 6000)));
  Must(queue_.Fill(first, uint8_t{1}));
  ExpectBytes(Must(second.Slice(0, 2000)), Repeated(1, 1, 2000));
  first = {};
  Must(queue_.Fill(second, uint8_t{2}));
  Await(queue_);
  ExpectSameBytes(Part(4000, 6000), Repeated(2, 1, 6000));
}

TEST_F(ImportTest, ImportWithinAnotherOrWithTheSameStartReachesItsOwnBytes) {
  Data expected = memory_;
  std::vector<Buffer> imports;
  const std::pair<size_t, size_t> ranges[] = {{100, 5000}, {3001, 10}, {100, 9000}};
  for (const auto& [offset, size] : ranges) {
    const Buffer& import = imports.emplace_back(Must(device_.Import(Part(offset, size))));
    Must(queue_.Fill(import.Slice(size - 5), uint8_t{7}));
    Put(expected, offset + size - 5, Repeated(7, 1, 5));
  }
  Await(queue_);
  ExpectSameBytes(memory_, expected);
}

// A device may see the same bytes at another address in each import.
TEST_F(ImportTest, CopyBetweenImportsOfTheSameBytesMayTouchButNotOverlap) {
  Data expected = memory_;
  const Buffer first = Must(device_.Import(Part(0, 6000)));
  const Buffer second = Must(device_.Import(Part(5000, 6000)));
  ExpectError(queue_.Copy(second, first.Slice(0, 5001)), kInvalidArgument, {"overlaps"});
  ExpectError(queue_.Copy(first, second), kInvalidArgument, {"overlaps"});
  Put(expected, 5000, Part(0, 5000));
  Must(queue_.Copy(second, first.Slice(0, 5000)));
  Await(queue_);
  ExpectSameBytes(memory_, expected);
}

TEST_F(ImportTest, ReleaseIsCalledOnceAfterTheLastHandleAndTheLastWork) {
  const Tally releases;
  const Semaphore gate;
  Buffer slice = Must(Must(device_.Import(memory_, releases.Release())).Slice(4, 4));
  EXPECT_EQ(releases.count(), 0);
  Must(queue_.Fill(slice, uint8_t{1}, {.wait = {gate.At(1)}}));
  slice = {};
  ExpectError(queue_.Finish(kMoment), kDeadlineExceeded);
  EXPECT_EQ(releases.count(), 0);
  Must(gate.Signal(1));
  ExpectSoon([&] { return releases.count() > 0; });
  ExpectSameBytes(Part(4, 4), Repeated(1, 1, 4));
  Must(device_.Close());
  EXPECT_EQ(releases.count(), 1);
}

TEST_F(ImportTest, ReleaseIsRefusedAWaitForTheWorkThatRunsIt) {
  Data host(4);
  const Semaphore gate;
  const Semaphore done;
  absl::Status waited;
  Must(queue_.Fill(Must(device_.Import(host, {.release = [&] { waited = done.Wait(1); }})), 0,
                   {.wait = {gate.At(1)}, .signal = {done.At(1)}}));
  Must(gate.Signal(1));
  Await(done.At(1));
  ExpectError(waited, kFailedPrecondition, {"release"});
}

TEST_F(ImportTest, ReleaseIsNotCalledIfTheImportFails) {
  const Tally releases;
  Must(device_.Close());
  ExpectError(device_.Import(memory_, releases.Release()), kFailedPrecondition);
  EXPECT_EQ(releases.count(), 0);
}

TEST_F(ImportTest, EmptyRangeIsAnEmptyBufferThatIsStillReleased) {
  const Tally releases;
  EXPECT_EQ(Must(device_.Import({}, releases.Release())).size_bytes(), 0U);
  ExpectSoon([&] { return releases.count() == 1; });
}

TEST_F(ImportTest, ReleaseMayDropTheLastHandleOfItsDevice) {
  const Semaphore gate;
  const Semaphore released;
  {
    Device device = Must(OpenDevice(DeviceUri()));
    Queue queue = Must(device.CreateQueue());
    auto release = [device, queue, released]() mutable {
      queue = {};
      device = {};
      released.Signal(1).IgnoreError();
    };
    Must(queue.Fill(device.Import(memory_, {.release = std::move(release)}), uint8_t{0},
                    {.wait = {gate.At(1)}}));
  }
  Must(gate.Signal(1));
  Await(released.At(1));
  ExpectSameBytes(memory_, Data(memory_.size()));
}

}  // namespace
}  // namespace halyard::cts
