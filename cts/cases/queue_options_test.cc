// Roles, priorities and exclusive queues, and `?queues=N`.

#include <vector>

#include "absl/time/clock.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using QueueOptionsTest = DeviceTest;

TEST_F(QueueOptionsTest, WorkPassesThroughQueuesOfEveryRoleAndPriority) {
  const Buffer word = MakeWords({1});
  const Semaphore step;
  std::vector<Queue> queues;
  uint32_t expected = 1;
  for (const QueueRole role : {QueueRole::kCompute, QueueRole::kTransfer}) {
    for (const QueuePriority priority :
         {QueuePriority::kHigh, QueuePriority::kLow, QueuePriority::kNormal}) {
      const auto place = static_cast<uint32_t>(queues.size());
      queues.push_back(Must(device_.CreateQueue({.role = role, .priority = priority})));
      Must(queues.back().Dispatch(Find("mix"), {}, {word, word, place},
                                  {.wait = {step.At(place)}, .signal = {step.At(place + 1)}}));
      expected = 3 * expected + place;
    }
  }
  Must(step.Wait(queues.size(), kPatience));
  ExpectWords(word, {expected});
}

TEST_F(QueueOptionsTest, ExclusiveQueuesRunOutAndLeaveTheOthersWorking) {
  std::vector<Queue> own;
  absl::StatusOr<Queue> next;
  while ((next = device_.CreateQueue({.label = "own", .exclusive = true})).ok()) {
    own.push_back(*std::move(next));
    ASSERT_LT(own.size(), 1000);
  }
  ExpectError(next, kResourceExhausted, {"\"own\"", "exclusive"});
  const bool has_any = !own.empty();
  own.push_back(NewQueue());
  const Words many = Iota(kMiB);
  const Buffer buffer = Must(device_.Allocate(4 * many.size()));
  for (const Queue& queue : own) {
    Must(queue.Upload(buffer, AsBytes(many)));
    Await(queue);
    ExpectWords(buffer, many);
  }
  own.clear();
  if (!has_any) return;
  // A queue is released by the thread that retires its last work, perhaps a moment later.
  const absl::Time deadline = absl::Now() + kPatience;
  while (!device_.CreateQueue({.exclusive = true}).ok()) ASSERT_LT(absl::Now(), deadline);
}

TEST_F(QueueOptionsTest, OneHardwareQueueServesAllButAnExclusiveQueue) {
  Reopen("queues=1");
  ExpectError(device_.CreateQueue({.exclusive = true}), kResourceExhausted, {"has 1"});
  const Buffer word = MakeWords({0});
  const Semaphore filled;
  Must(queue_.Barrier({.wait = {filled.At(1)}}));
  Must(Must(device_.CreateQueue({.role = QueueRole::kTransfer}))
           .Fill(word, 7, {.signal = {filled.At(1)}}));
  ExpectWords(word, {7});
}

TEST_F(QueueOptionsTest, NonsenseIsRefused) {
  for (const char* option : {"queues=0", "queues=-1", "queues=many"}) {
    ExpectError(OpenDevice(UriWith(option)), kInvalidArgument, {"queues", "from 1 up"});
  }
  ExpectError(device_.CreateQueue({.role = QueueRole{9}}), kInvalidArgument, {"role"});
}

}  // namespace
}  // namespace halyard::cts
