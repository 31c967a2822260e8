// Waits for many points at once, which wake only when they may be over.

#include <thread>

#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

class WaiterTest : public FakeDeviceTest {
 protected:
  static constexpr size_t kMany = 200;

  // Value 1 of each of `kMany` new semaphores.
  static Order WaitingForMany() {
    Order order;
    for (size_t i = 0; i < kMany; ++i) order.wait.push_back(Semaphore().At(1));
    return order;
  }
};

TEST_F(WaiterTest, WorkIsIssuedWithTheLastOfItsWaitsAndNoSooner) {
  const Buffer word = NewWord();
  const Order order = WaitingForMany();
  ASSERT_OK(a.Fill(word, 7, order));
  world.paused[1] = true;
  for (size_t i = 0; i < kMany; ++i) {
    EXPECT_EQ(world.calls(Hook::kSubmit), i / 2);
    const Point& point = order.wait[i * 7 % kMany];
    ASSERT_OK(i % 2 == 0 ? point.semaphore.Signal(1) : b.Fill(NewWord(), 1, {.signal = {point}}));
  }
  EXPECT_EQ(world.calls(Hook::kSubmit), kMany / 2 + 1);
  world.paused[1] = false;
  ASSERT_OK(a.Finish(kPatience));
  EXPECT_EQ(Word(word), 7);
}

TEST_F(WaiterTest, OneFailureAmongManyWaitsEndsThemAtOnce) {
  const Order order = WaitingForMany();
  ASSERT_OK(a.Barrier(order));
  std::thread host([&] { EXPECT_EQ(WaitAll(order.wait, kPatience), absl::AbortedError("no")); });
  EXPECT_OK(order.wait.front().semaphore.Signal(1));
  EXPECT_OK(order.wait.back().semaphore.Fail(absl::AbortedError("no")));
  host.join();
  EXPECT_EQ(a.Finish(kPatience), absl::AbortedError("no"));
}

TEST_F(WaiterTest, OfManyDroppedSemaphoresOnlyOneWithoutASignalCancels) {
  const Semaphore gate;
  Order order = WaitingForMany();
  ASSERT_OK(a.Barrier(order));
  while (order.wait.size() > 1) {
    ASSERT_OK(b.Barrier({.wait = {gate.At(1)}, .signal = {order.wait.back()}}));
    order.wait.pop_back();
  }
  EXPECT_TRUE(absl::IsDeadlineExceeded(a.Finish(absl::ZeroDuration())));
  order.wait.clear();
  EXPECT_TRUE(absl::IsCancelled(a.Finish(kPatience)));
}

TEST_F(WaiterTest, ACycleIsCancelledOnceTheWaitsThatHidItAreOver) {
  for (const bool a_is_dropped_first : {false, true}) {
    Open("fake");
    const Semaphore gate_of_a, gate_of_b;
    Semaphore from_a, from_b;
    ASSERT_OK(a.Barrier({.wait = {gate_of_a.At(1), from_b.At(1)}, .signal = {from_a.At(1)}}));
    ASSERT_OK(b.Barrier({.wait = {gate_of_b.At(1), from_a.At(1)}, .signal = {from_b.At(1)}}));
    (a_is_dropped_first ? from_a : from_b) = Semaphore();
    (a_is_dropped_first ? from_b : from_a) = Semaphore();
    ASSERT_OK(gate_of_a.Signal(1));
    ASSERT_OK(gate_of_b.Signal(1));
    EXPECT_TRUE(absl::IsCancelled(a.Finish(kPatience)));
    EXPECT_TRUE(absl::IsCancelled(b.Finish(kPatience)));
  }
}

TEST_F(WaiterTest, ACycleIsCancelledOnceTheHandleThatHidItIsDropped) {
  const Semaphore kept;
  Semaphore from_a, from_b, from_c;
  ASSERT_OK(a.Barrier({.wait = {from_b.At(1)}, .signal = {from_a.At(1)}}));
  ASSERT_OK(b.Barrier({.wait = {from_c.At(1), from_a.At(1)}, .signal = {from_b.At(1)}}));
  ASSERT_OK(c.Barrier({.wait = {kept.At(1)}, .signal = {from_c.At(1)}}));
  for (Semaphore* dropped : {&from_a, &from_b, &from_c}) *dropped = Semaphore();
  EXPECT_TRUE(absl::IsCancelled(a.Finish(kPatience)));
}

TEST_F(WaiterTest, TheHostWaitsForAllOfManySignalsInFlight) {
  const Buffer word = NewWord();
  const Order order = WaitingForMany();
  world.paused[0] = true;
  for (const Point& point : order.wait) {
    ASSERT_OK(a.Dispatch(add, {}, {word, 1}, {.signal = {point}}));
  }
  EXPECT_TRUE(absl::IsDeadlineExceeded(WaitAll(order.wait, kMoment)));
  world.paused[0] = false;
  ASSERT_OK(WaitAll(order.wait, kPatience));
  EXPECT_EQ(Word(word), kMany);
}

TEST_F(WaiterTest, AWaitLastsAsLongAsOneOfManyQueuesPromisesItsValue) {
  const Order gates = WaitingForMany();
  {
    const Semaphore shared;
    for (size_t i = 0; i < kMany; ++i) {
      const Queue queue = device.CreateQueue().value();
      ASSERT_OK(queue.Barrier({.wait = {gates.wait[i]}, .signal = {shared.At(i == 5 ? 2 : 1)}}));
    }
    ASSERT_OK(a.Barrier({.wait = {gates.wait[9], shared.At(2)}}));
  }
  for (size_t i = 0; i < kMany; ++i) {
    if (i == 5) continue;
    ASSERT_OK(gates.wait[i].semaphore.Signal(1));
  }
  EXPECT_TRUE(absl::IsDeadlineExceeded(a.Finish(absl::ZeroDuration())));
  ASSERT_OK(gates.wait[5].semaphore.Signal(1));
  EXPECT_OK(a.Finish(kPatience));
}

TEST_F(WaiterTest, ASignalOfOneOfItsOwnManyWaitsIsRefused) {
  Order order = WaitingForMany();
  order.signal = WaitingForMany().wait;
  order.signal.push_back(order.wait[kMany / 2]);
  EXPECT_TRUE(IsError(a.Barrier(order), absl::StatusCode::kInvalidArgument, "that same point"));
  order.signal.back().value = 2;
  EXPECT_OK(a.Barrier(order));
}

}  // namespace
}  // namespace halyard::fake
