// An open vendor device with its memory. Everything that holds a vendor's object holds this too.

#ifndef HAL_SRC_DEVICE_PHYSICAL_DEVICE_H_
#define HAL_SRC_DEVICE_PHYSICAL_DEVICE_H_

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "hal/src/base/errors.h"
#include "hal/src/commands/spare_list.h"
#include "hal/src/memory/pool.h"
#include "halyard/device_info.h"
#include "halyard/driver/driver.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

class PhysicalDevice {
 public:
  PhysicalDevice(std::unique_ptr<driver::Driver> driver, std::unique_ptr<driver::Device> device,
                 DeviceInfo info, uint64_t budget_bytes)
      : driver_(std::move(driver)),
        device_(std::move(device)),
        info_(std::move(info)),
        device_pool_(*device_, Memory::kDevice, budget_bytes, info_.limits.max_allocation_bytes),
        host_pool_(*device_, Memory::kHost, std::numeric_limits<uint64_t>::max(),
                   info_.limits.max_allocation_bytes) {}

  driver::Device& vendor() const { return *device_; }
  const DeviceInfo& info() const { return info_; }
  Pool& pool(Memory memory) { return memory == Memory::kHost ? host_pool_ : device_pool_; }
  SpareList& spare_list() { return spare_list_; }

  // OK, FailedPrecondition once closed, or DataLoss once lost.
  absl::Status status() const {
    if (usable_.load(std::memory_order_acquire)) return absl::OkStatus();
    driver::MutexLock lock(mutex_);
    return status_;
  }

  void MarkClosed() {
    Disable(Error(absl::StatusCode::kFailedPrecondition, "the device ", info_.uri, " is closed"));
  }
  void MarkLost(const absl::Status& cause) {
    Disable(Error(absl::StatusCode::kDataLoss, "the device ", info_.uri,
                  " is lost: ", cause.message()));
  }

  // OK if `capability` is present.
  absl::Status Require(bool Capabilities::* capability, const char* what) const {
    if (info_.capabilities.*capability) return absl::OkStatus();
    return Error(absl::StatusCode::kUnimplemented, "the device ", info_.uri, " has no ", what);
  }

 private:
  void Disable(absl::Status status) {
    driver::MutexLock lock(mutex_);
    if (!absl::IsDataLoss(status_)) status_ = std::move(status);
    usable_.store(false, std::memory_order_release);
  }

  const std::unique_ptr<driver::Driver> driver_;
  const std::unique_ptr<driver::Device> device_;
  const DeviceInfo info_;
  Pool device_pool_;
  Pool host_pool_;
  SpareList spare_list_;

  std::atomic<bool> usable_ = true;
  mutable driver::Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal

#endif  // HAL_SRC_DEVICE_PHYSICAL_DEVICE_H_
