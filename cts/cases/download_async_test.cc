// `Queue::DownloadAsync`.

#include <memory>
#include <span>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using DownloadAsyncTest = DeviceTest;

TEST_F(DownloadAsyncTest, ReturnsWhileItIsHeldAndHasTheBytesOfItsTurnAtItsSignal) {
  for (const Memory memory : kBothMemories) {
    for (const size_t count : {size_t{0}, size_t{3}, size_t{kMiB + 1}}) {
      const Buffer buffer = MakeWords(Words(count), memory);
      Words received(count, 1);
      const Semaphore step;
      Must(queue_.Fill(buffer, 7, {.wait = {step.At(1)}}));
      Must(queue_.DownloadAsync(std::as_writable_bytes(std::span(received)), buffer,
                                {.signal = {step.At(2)}}));
      Must(queue_.Fill(buffer, 9));
      EXPECT_TRUE(received == Words(count, 1));
      Must(step.Signal(1));
      Must(step.Wait(2, kPatience));
      EXPECT_TRUE(received == Words(count, 7));
      Await(queue_);
    }
  }
}

TEST_F(DownloadAsyncTest, CountsAsAWriterOfTheBufferThatHasItsDestination) {
  const Buffer to = MakeWords({0}, Memory::kHost);
  const Buffer from = MakeWords({5});
  const Semaphore gate;
  Must(queue_.Finish());
  Must(queue_.DownloadAsync({to.data(), to.size_bytes()}, from, {.wait = {gate.At(1)}}));
  EXPECT_TRUE(absl::IsFailedPrecondition(to.WaitForWrites()));
  Must(gate.Signal(1));
  Must(to.WaitForWrites());
  EXPECT_EQ(*reinterpret_cast<const uint32_t*>(to.data()), 5);
}

TEST_F(DownloadAsyncTest, KeepsItsOwnerUntilItHasEndedHoweverItEnds) {
  const Buffer word = MakeWords({5});
  for (const bool fails : {false, true}) {
    const Queue queue = NewQueue();
    const auto received = std::make_shared<uint32_t>(1);
    const Semaphore gate;
    Must(queue.DownloadAsync(std::as_writable_bytes(std::span(received.get(), 1)), word,
                             {.wait = {gate.At(1)}}, received));
    EXPECT_EQ(received.use_count(), 2);
    Must(fails ? gate.Fail(absl::AbortedError("stop")) : gate.Signal(1));
    EXPECT_EQ(queue.Finish(kPatience).ok(), !fails);
    EXPECT_EQ(received.use_count(), 1);
    EXPECT_EQ(*received, fails ? 1 : 5);
  }
}

TEST_F(DownloadAsyncTest, MayBeCalledInsideACallOfItsOwnQueue) {
  const Buffer word = MakeWords({5});
  uint32_t received = 0;
  const Semaphore done;
  Must(queue_.Call([&] {
    return queue_.DownloadAsync(std::as_writable_bytes(std::span(&received, 1)), word,
                                {.signal = {done.At(1)}});
  }));
  Must(done.Wait(1, kPatience));
  EXPECT_EQ(received, 5);
}

TEST_F(DownloadAsyncTest, ASourceThatIsTooSmallIsRefused) {
  Data received(8);
  ExpectError(queue_.DownloadAsync(received, MakeWords({1})), kOutOfRange, {"DownloadAsync"});
}

}  // namespace
}  // namespace halyard::cts
