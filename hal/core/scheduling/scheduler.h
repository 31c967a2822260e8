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

// The queue that an operation goes to, its waits and signals, and its observers.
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

  // Limits what a submitted operation may have to wait for.
  enum class Admission : uint8_t {
    kAny,
    // The operation may wait only for issued work and the core's own host steps. One that would
    // wait for more is not submitted, and gets the sequence number 0.
    kOnlyIssuedWork,
  };

  // The schedulers of one `Device`.
  using Siblings = std::span<const std::shared_ptr<Scheduler>>;

  static std::shared_ptr<Scheduler> Create(std::shared_ptr<PhysicalDevice> device,
                                           driver::WaitPolicy policy);
  // Returns the scheduler of `device` for a host step that copies one of its buffers. If the user
  // has dropped the `Device`, this makes a scheduler without watchers, so the caller has to wait
  // for all that it submits.
  static absl::StatusOr<std::shared_ptr<Scheduler>> Of(
      const std::shared_ptr<PhysicalDevice>& device);

  Scheduler(std::shared_ptr<PhysicalDevice> device, driver::WaitPolicy policy);
  ~Scheduler();

  const std::shared_ptr<PhysicalDevice>& device() const { return device_; }

  // Creates a queue. Starts its hardware queue and watcher if no queue has used them yet.
  absl::StatusOr<std::shared_ptr<LogicalQueue>> CreateQueue(const QueueOptions& options,
                                                            LogicalQueue::Owner owner);
  Draft NewOperation();

  // Submits `draft` and returns its sequence number, which is its value on the queue's `progress`.
  // If the queue or the device has failed, the result is that error, but the operation is still
  // accepted so that its signals fail.
  absl::StatusOr<uint64_t> Submit(const Request& request, Draft draft,
                                  Admission admission = Admission::kAny);

  // Whether an operation submitted now would wait for nothing but issued work.
  static bool IsUnheld(const LogicalQueue& queue, const Order& order) HALYARD_SCHEDULING;

  // Returns FailedPrecondition if the calling thread is in a host step of `queue` or is releasing
  // work, where blocking would deadlock.
  static absl::Status CheckMayBlock(const LogicalQueue& queue, const char* call);

  // Issues the operations of `queue` until one is blocked. `guard` must have claimed the queue.
  void Advance(SchedulerLock& guard, LogicalQueue& queue) HALYARD_SCHEDULING;

  // Polls for `ticket` during `spin`, then sleeps for at most `sleep`, and retires all operations
  // that are complete by then. The caller keeps the scheduler alive.
  void Await(SchedulerLock& guard, HardwareQueue& hardware, uint64_t ticket,
             driver::Clock::duration spin, driver::Clock::duration sleep) HALYARD_SCHEDULING;

  // Submits the open batch of `hardware` to the vendor.
  void SubmitBatch(SchedulerLock& guard, HardwareQueue& hardware) HALYARD_SCHEDULING;

  // Retires the operations that are complete, without blocking.
  void Poll();

  // Makes the device refuse new work from users. A `Call` that is submitted before the grace period
  // ends may still submit.
  void BeginClosing() HALYARD_SCHEDULING;
  // Cancels the first held operation of a blocked queue.
  void CancelHead(SchedulerLock& guard, LogicalQueue& queue) HALYARD_SCHEDULING;
  const absl::Status& lost() const HALYARD_SCHEDULING { return lost_; }

  // Runs a task that may block on a thread of its own.
  absl::Status RunInBackground(absl::AnyInvocable<void()> task) {
    return workers(WorkerPool::kOwnThread).RunIfFree(std::move(task));
  }

  // Called when the user drops the last `Device` or `Queue` handle. Waits for issued work, and
  // returns false if held work is left.
  static bool Abandon(Siblings siblings);
  // Whether the scheduler has been abandoned and all its work has ended.
  bool is_finished() const HALYARD_SCHEDULING {
    return abandoned_ && completed_.Reached(submitted_);
  }

 private:
  // Each thread of a bounded pool pins up to 4 MiB on each device that it moves bytes to or from.
  static constexpr size_t kThreadsInBoundedPool = 8;

  HostWorkers& workers(WorkerPool pool) const { return *workers_[static_cast<size_t>(pool)]; }

  absl::Status StartWatcher(const std::shared_ptr<HardwareQueue>& hardware);
  // Checks `operation` against the queue and shows it to the observers. Returns false if
  // `admission` keeps it out.
  absl::StatusOr<bool> Admit(const Request& request, Operation& operation,
                             Admission admission) HALYARD_SCHEDULING;
  // Passes the claim on `queue` to a worker. Returns false if no worker is free or can be started.
  bool HandOver(LogicalQueue& queue) HALYARD_SCHEDULING;
  // Returns true if `operation`, the head of `queue`, is ready to run or to fail. Otherwise
  // subscribes the queue to the points that block it.
  bool Unblock(SchedulerLock& guard, LogicalQueue& queue, Operation& operation) HALYARD_SCHEDULING;
  void SubscribeToWaits(SchedulerLock& guard, LogicalQueue& queue,
                        Operation& operation) HALYARD_SCHEDULING;
  void Issue(SchedulerLock& guard, Operation& operation) HALYARD_SCHEDULING;
  void RunHostStep(Operation& operation);
  // Removes `operation` from the head of its queue's held list.
  void Dequeue(Operation& operation) HALYARD_SCHEDULING;

  void Retire(SchedulerLock& guard) HALYARD_SCHEDULING;
  void CollectComplete(HardwareQueue& hardware, uint64_t ticket,
                       IntrusiveQueue<Operation>& batch) HALYARD_SCHEDULING;
  // Sets the `failure` of an operation that has an error. An error that came from its queue or from
  // a wait shares that failure, and any other gets a new one.
  void AssignFailure(Operation& operation) HALYARD_SCHEDULING;
  // Records the outcome of `operation`. It is called once the status is final, before the work is
  // released.
  void BeginRelease(Operation& operation) HALYARD_SCHEDULING;
  // Raises or fails the signals of an operation whose work has been released, and recycles it.
  void Complete(SchedulerLock& guard, Operation& operation) HALYARD_SCHEDULING;
  void Recycle(Operation* operation) HALYARD_SCHEDULING;
  Operation* TakeSpare() HALYARD_SCHEDULING;  // Returns null if there is no spare.

  void OnDeviceLost(SchedulerLock& guard, const absl::Status& cause) HALYARD_SCHEDULING;
  // Waits for all work that has started, except users' `Call`s.
  void Drain();
  // If the scheduler is abandoned and has no work left, stops its threads once `guard` unlocks.
  void StopIfDone(SchedulerLock& guard) HALYARD_SCHEDULING;
  void StopThreads();

  const std::shared_ptr<PhysicalDevice> device_;
  std::vector<std::shared_ptr<HardwareQueue>> hardware_;
  driver::Mutex watchers_mutex_;  // Taken before the scheduler's lock.
  bool starts_watchers_ ABSL_GUARDED_BY(watchers_mutex_) = false;
  std::vector<driver::Thread> watchers_ ABSL_GUARDED_BY(watchers_mutex_);
  const std::array<std::shared_ptr<HostWorkers>, 3> workers_ = {
      // Indexed by `WorkerPool`.
      std::make_shared<HostWorkers>(), std::make_shared<HostWorkers>(kThreadsInBoundedPool),
      std::make_shared<HostWorkers>(kThreadsInBoundedPool)};

  std::vector<std::unique_ptr<Operation>> spare_operations_ HALYARD_SCHEDULED;
  // Each submission leaves a spare operation here, which the next takes without the lock.
  std::atomic<Operation*> offered_spare_ = nullptr;
  uint64_t submitted_ HALYARD_SCHEDULED = 0;
  Timeline completed_;  // Counts the operations of all queues that have ended.
  absl::Status lost_ HALYARD_SCHEDULED;
  bool closed_ HALYARD_SCHEDULED = false;
  driver::Clock::time_point end_of_grace_ HALYARD_SCHEDULED;  // Set by `BeginClosing`.
  bool abandoned_ HALYARD_SCHEDULED = false;
  bool stops_when_done_ HALYARD_SCHEDULED = false;

  // Only one thread retires at a time. That keeps signals in order although the thread unlocks to
  // release work.
  bool retiring_ HALYARD_SCHEDULED = false;
  driver::Condition retired_;
  int advancing_threads_ HALYARD_SCHEDULED = 0;
  int own_host_steps_ HALYARD_SCHEDULED = 0;  // Counts the running host steps other than `Call`s.
};

// Refuses an empty `Queue`, a queue from before a fork, and any call from inside `Queue::Native`.
inline absl::Status CheckQueue(const LogicalQueue* queue) {
  HALYARD_RETURN_IF_ERROR(NativeScope::CheckOutside());
  return queue != nullptr ? queue->scheduler->device()->CheckProcess() : EmptyHandle("Queue");
}

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_SCHEDULER_H_
