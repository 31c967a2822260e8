// An open vendor device with its memory pools. Every owner of a vendor's object keeps this alive.

#ifndef HAL_CORE_DEVICE_PHYSICAL_DEVICE_H_
#define HAL_CORE_DEVICE_PHYSICAL_DEVICE_H_

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/fork.h"
#include "hal/core/device/pool.h"
#include "hal/core/device/queue_table.h"
#include "halyard/affinity.h"
#include "halyard/device_info.h"
#include "halyard/driver/driver.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::internal {

class Scheduler;

// A physical device's position in its group. Devices that were opened together are siblings.
struct Membership {
  uint64_t group = 0;  // A group id is never reused within the process.
  uint32_t index = 0;
  QueueAffinity peers = 0;  // The siblings whose allocations this device can access.
};

class PhysicalDevice {
 public:
  // The group that the calling thread may use while it is closing, or 0. It is set inside a `Call`
  // that was submitted before `Close`.
  static constinit inline thread_local uint64_t usable_while_closing = 0;

  PhysicalDevice(std::unique_ptr<driver::Driver> driver, std::unique_ptr<driver::Device> device,
                 DeviceInfo info, Membership membership, uint64_t budget_bytes, size_t max_queues)
      : driver_(std::move(driver)),
        device_(std::move(device)),
        queues_(device_->queues(), max_queues),
        info_(std::move(info)),
        membership_(membership),
        estimates_work_(device_->estimates_work()),
        calls_native_functions_(device_->calls_native_functions()),
        device_pool_(*device_, Memory::kDevice, budget_bytes, info_.limits.max_allocation_bytes),
        host_pool_(*device_, Memory::kHost, std::numeric_limits<uint64_t>::max(),
                   info_.limits.max_allocation_bytes) {}

  driver::Device& vendor() const { return *device_; }
  QueueTable& queues() { return queues_; }
  const DeviceInfo& info() const { return info_; }
  bool estimates_work() const { return estimates_work_; }
  bool calls_native_functions() const { return calls_native_functions_; }
  Pool& pool(Memory memory) { return memory == Memory::kHost ? host_pool_ : device_pool_; }

  uint64_t group() const { return membership_.group; }
  uint32_t index() const { return membership_.index; }
  QueueAffinity affinity() const { return AffinityOf(index()); }
  QueueAffinity peers() const { return membership_.peers; }
  bool Reaches(const PhysicalDevice& other) const {
    return membership_.group == other.membership_.group && (peers() & other.affinity()) != 0;
  }
  std::string Describe() const {
    return absl::StrCat("physical device ", index(), " (", info_.uri, ")");
  }

  // Returns InvalidArgument unless `owner`, the device of `what`, is this device or a sibling.
  absl::Status CheckSibling(const PhysicalDevice& owner, const char* what) const {
    if (owner.membership_.group == membership_.group) return absl::OkStatus();
    return Invalid(what, " belongs to another device, opened as ", owner.info_.uri);
  }
  // Returns InvalidArgument unless `owner`, the device of `what`, is this device.
  absl::Status CheckSameDevice(const PhysicalDevice& owner, const char* what) const {
    if (&owner == this) return absl::OkStatus();
    HALYARD_RETURN_IF_ERROR(CheckSibling(owner, what));
    return Invalid(what, " belongs to ", owner.Describe(), ", and the queue to ", Describe());
  }

  // Returns FailedPrecondition in a forked child, which must take none of the device's locks.
  absl::Status CheckProcess() const { return stamp_.Check("the device"); }

  // Returns FailedPrecondition once closed or in a forked child, DataLoss once lost, or else OK.
  absl::Status status() const {
    HALYARD_RETURN_IF_ERROR(CheckProcess());
    if (usable_.load(std::memory_order_acquire)) return absl::OkStatus();
    driver::MutexLock lock(mutex_);
    const bool is_exempt = usable_while_closing == group() && !absl::IsDataLoss(status_);
    return is_exempt ? absl::OkStatus() : status_;
  }

  void MarkClosed() {
    Disable(Error(absl::StatusCode::kFailedPrecondition, "the device ", info_.uri, " is closed"));
  }
  void MarkLost(const absl::Status& cause) {
    Disable(Error(absl::StatusCode::kDataLoss, "the device ", info_.uri,
                  " is lost: ", cause.message()));
  }

  // Returns Unimplemented, naming `what`, if the device lacks `capability`.
  absl::Status Require(bool Capabilities::* capability, const char* what) const {
    if (info_.capabilities.*capability) return absl::OkStatus();
    return Error(absl::StatusCode::kUnimplemented, "the device ", info_.uri, " has no ", what);
  }

 private:
  friend class Scheduler;

  void Disable(absl::Status status) {
    driver::MutexLock lock(mutex_);
    if (!absl::IsDataLoss(status_)) status_ = std::move(status);
    usable_.store(false, std::memory_order_release);
  }

  const std::unique_ptr<driver::Driver> driver_;
  const std::unique_ptr<driver::Device> device_;
  QueueTable queues_;
  const DeviceInfo info_;
  const Membership membership_;
  const bool estimates_work_;
  const bool calls_native_functions_;
  const ProcessStamp stamp_;
  Pool device_pool_;
  Pool host_pool_;

  std::atomic<bool> usable_ = true;
  mutable driver::Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);

  driver::Mutex scheduler_mutex_;
  std::weak_ptr<Scheduler> scheduler_ ABSL_GUARDED_BY(scheduler_mutex_);
};

}  // namespace halyard::internal

#endif  // HAL_CORE_DEVICE_PHYSICAL_DEVICE_H_
