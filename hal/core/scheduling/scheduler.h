// Moves one device's operations from its logical queues to its hardware queues, and retires them.
//
// An operation is held until each of its waits is reached or has its signal issued to this device.
// No thread is set aside for that: whoever submits or unblocks an operation issues it, unless other
// threads keep adding more, and whoever learns that it is complete retires it.

#ifndef HAL_CORE_SCHEDULING_SCHEDULER_H_
#define HAL_CORE_SCHEDULING_SCHEDULER_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hal/core/device/physical_device.h"
#include "hal/core/scheduling/hardware_queue.h"
#include "hal/core/scheduling/host_workers.h"
#include "hal/core/scheduling/logical_queue.h"
#include "hal/core/scheduling/operation.h"
#include "hal/core/scheduling/scheduler_lock.h"
#include "halyard/driver/driver.h"
#include "halyard/queue.h"

namespace halyard::internal {

// Where and when an operation is to run, and who follows it.
struct Request {
  LogicalQueue& queue;
  const Order& order;
  Observers* observers = nullptr;  // The operation takes these over once it is accepted.
};

class Scheduler : public std::enable_shared_from_this<Scheduler> {
 public:
  struct Recycler {
    void operator()(Operation* operation) const;
    Scheduler* scheduler;
  };
  // An operation that has not been submitted.
  using Draft = std::unique_ptr<Operation, Recycler>;

  // What a submission may have to wait for.
  enum class Admission : uint8_t {
    kAny,
    // Only issued work and the core's own host steps. An operation that would wait for more is not
    // submitted, and gets the sequence number 0.
    kOnlyIssuedWork,
  };

  // The schedulers of one `Device`.
  using Siblings = std::span<const std::shared_ptr<Scheduler>>;

  static std::shared_ptr<Scheduler> Create(std::shared_ptr<PhysicalDevice> device,
                                           driver::WaitPolicy policy);
  // For a host step that works on a buffer's own device, of which only buffers may be left. It may
  // have no watchers, so the caller has to wait for all that it submits.
  static absl::StatusOr<std::shared_ptr<Scheduler>> Of(
      const std::shared_ptr<PhysicalDevice>& device);

  Scheduler(std::shared_ptr<PhysicalDevice> device, driver::WaitPolicy policy);
  ~Scheduler();

  const std::shared_ptr<PhysicalDevice>& device() const { return device_; }

  // Starts the hardware queue and its watcher, if the new queue is the first to need them.
  absl::StatusOr<std::shared_ptr<LogicalQueue>> CreateQueue(const QueueOptions& options,
                                                            LogicalQueue::Owner owner);
  Draft NewOperation();

  // Gives the operation's value on the queue's `progress`. If the queue or the device has failed,
  // the operation is taken all the same, to fail its signals, and the result is that error.
  absl::StatusOr<uint64_t> Submit(const Request& request, Draft draft,
                                  Admission admission = Admission::kAny);

  // Whether an operation submitted now would wait for nothing but issued work.
  static bool IsUnheld(const LogicalQueue& queue, const Order& order) HALYARD_SCHEDULING;

  // FailedPrecondition if the calling thread is inside a host step of `queue`, or releasing work.
  static absl::Status CheckMayBlock(const LogicalQueue& queue, const char* call);

  // Issues what it can of a queue that `guard` has claimed.
  void Advance(SchedulerLock& guard, LogicalQueue& queue) HALYARD_SCHEDULING;

  // Polls for a ticket during `spin`, then sleeps for at most `sleep`, and retires all that is
  // complete by then. The caller keeps the scheduler alive.
  void Await(SchedulerLock& guard, HardwareQueue& hardware, uint64_t ticket,
             driver::Clock::duration spin, driver::Clock::duration sleep) HALYARD_SCHEDULING;

  // Gives the vendor the open batch of a hardware queue.
  void SubmitBatch(SchedulerLock& guard, HardwareQueue& hardware) HALYARD_SCHEDULING;

  // Retires what is complete, without blocking.
  void Poll();

  // Refuses the user's new work, but for that of `Call`s submitted before the grace period ends.
  void BeginClosing() HALYARD_SCHEDULING;
  // Fails the operation that a blocked queue is waiting with.
  void CancelHead(SchedulerLock& guard, LogicalQueue& queue) HALYARD_SCHEDULING;
  const absl::Status& lost() const HALYARD_SCHEDULING { return lost_; }

  // Runs a task that may block on a thread of its own.
  absl::Status RunInBackground(absl::AnyInvocable<void()> task) {
    return workers(Lane::kOwnThread).RunIfFree(std::move(task));
  }

  // The user has dropped the last handle by which to submit. False if work is left.
  static bool Abandon(Siblings siblings);
  // Whether it has been abandoned, and all its work has ended.
  bool is_spent() const HALYARD_SCHEDULING { return abandoned_ && completed_.Reached(submitted_); }

 private:
  // Each thread of a bounded lane pins up to 4 MiB on each device that it moves bytes to or from.
  static constexpr size_t kThreadsInBoundedLane = 8;

  HostWorkers& workers(Lane lane) const { return *workers_[static_cast<size_t>(lane)]; }

  absl::Status StartWatcher(const std::shared_ptr<HardwareQueue>& hardware);
  // Refuses what the queue cannot take. Gives false if `admission` keeps the operation out.
  absl::StatusOr<bool> Admit(const Request& request, Operation& operation,
                             Admission admission) HALYARD_SCHEDULING;
  // Passes the claim on a queue to a worker. False if none is free and none can be started.
  bool HandOver(LogicalQueue& queue) HALYARD_SCHEDULING;
  // Whether the head of a queue can go on, to run or to fail. If not, the queue is left blocked.
  bool Unblock(SchedulerLock& guard, LogicalQueue& queue, Operation& operation) HALYARD_SCHEDULING;
  void SubscribeToWaits(SchedulerLock& guard, LogicalQueue& queue,
                        Operation& operation) HALYARD_SCHEDULING;
  void Issue(SchedulerLock& guard, Operation& operation) HALYARD_SCHEDULING;
  void RunHostStep(Operation& operation);
  // Takes the head off its queue.
  void Dequeue(Operation& operation) HALYARD_SCHEDULING;

  void Retire(SchedulerLock& guard) HALYARD_SCHEDULING;
  void CollectComplete(HardwareQueue& hardware, uint64_t ticket,
                       IntrusiveQueue<Operation>& batch) HALYARD_SCHEDULING;
  // Gives an operation that has an error its `failure`: that of its queue or of a wait if the error
  // comes from there, and otherwise a new one.
  void AssignFailure(Operation& operation) HALYARD_SCHEDULING;
  // Comes before the release of an operation's work, once its status is known.
  void BeginRelease(Operation& operation) HALYARD_SCHEDULING;
  // Signals or fails for an operation whose work has been released.
  void Complete(SchedulerLock& guard, Operation& operation) HALYARD_SCHEDULING;
  void Recycle(Operation* operation) HALYARD_SCHEDULING;
  Operation* TakeSpare() HALYARD_SCHEDULING;  // Null if there is none.

  void Lose(SchedulerLock& guard, const absl::Status& cause) HALYARD_SCHEDULING;
  // Waits for work that has started, but not for a user's `Call`.
  void Drain();
  // Once the last work of an abandoned device has ended, stops the threads after `guard` ends.
  void StopIfDone(SchedulerLock& guard) HALYARD_SCHEDULING;
  void StopThreads();

  const std::shared_ptr<PhysicalDevice> device_;
  std::vector<std::shared_ptr<HardwareQueue>> hardware_;
  driver::Mutex watchers_mutex_;  // Taken before the scheduler's lock.
  bool starts_watchers_ ABSL_GUARDED_BY(watchers_mutex_) = false;
  std::vector<driver::Thread> watchers_ ABSL_GUARDED_BY(watchers_mutex_);
  const std::array<std::shared_ptr<HostWorkers>, 3> workers_ = {
      // By `Lane`.
      std::make_shared<HostWorkers>(), std::make_shared<HostWorkers>(kThreadsInBoundedLane),
      std::make_shared<HostWorkers>(kThreadsInBoundedLane)};

  std::vector<std::unique_ptr<Operation>> spare_operations_ HALYARD_SCHEDULED;
  // Each submission leaves a spare operation here, which the next takes without the lock.
  std::atomic<Operation*> offered_spare_ = nullptr;
  uint64_t submitted_ HALYARD_SCHEDULED = 0;
  Timeline completed_;  // Counts the operations of all queues that have ended.
  absl::Status lost_ HALYARD_SCHEDULED;
  bool closed_ HALYARD_SCHEDULED = false;
  driver::Clock::time_point end_of_grace_ HALYARD_SCHEDULED;  // Set when it closes.
  bool abandoned_ HALYARD_SCHEDULED = false;
  bool stops_when_done_ HALYARD_SCHEDULED = false;

  // One thread retires at a time, so that signals keep their order while it is without the lock.
  bool retiring_ HALYARD_SCHEDULED = false;
  driver::Condition retired_;
  int advancing_threads_ HALYARD_SCHEDULED = 0;
  int own_host_steps_ HALYARD_SCHEDULED = 0;  // Those that are running, but for users' calls.
};

// Refuses the state of an empty `Queue`, one from before a fork, and any inside `Queue::Native`.
inline absl::Status CheckQueue(const LogicalQueue* queue) {
  HALYARD_RETURN_IF_ERROR(NativeScope::CheckOutside());
  return queue != nullptr ? queue->scheduler->device()->CheckProcess() : EmptyHandle("Queue");
}

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_SCHEDULER_H_
