// The kernels that each vendor supplies, for what its own commands cannot do. Every parameter has
// eight bytes, and any one-dimensional grid of `kBuiltinWorkgroupSize` does the whole job.
//
//   halyard_fill(to, pattern, size)     Gives address `a` byte `a % 8` of the pattern.
//   halyard_copy(to, from, size)        The two may have any alignment.
//   halyard_timestamp(to)               Writes the device's clock.
//
// The arguments lie side by side, so a kernel may take them as one struct.

#ifndef HALYARD_DRIVERS_STREAM_BUILTINS_H_
#define HALYARD_DRIVERS_STREAM_BUILTINS_H_

#include <atomic>
#include <cstdint>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "drivers/stream/vendor.h"
#include "halyard/driver/commands.h"
#include "halyard/driver/process.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

inline constexpr uint32_t kBuiltinWorkgroupSize = 256;
inline constexpr uint64_t kWidestUnitBytes = 16;

template <typename Vendor>
class Builtins {
 public:
  using Function = typename Vendor::Function;

  Builtins(const Vendor& vendor, uint32_t compute_units)
      : vendor_(vendor), max_workgroups_(compute_units * kWorkgroupsPerComputeUnit) {}

  // Loads the builtin module, unless that has already succeeded. Loading may wait for the whole
  // device, so all the functions are looked up at once. The caller must hold a `Vendor::Scope`.
  absl::Status Load() {
    if (is_loaded_) return absl::OkStatus();
    driver::MutexLock lock(mutex_);
    if (is_loaded_) return absl::OkStatus();
    const driver::DefaultFloatMode float_mode;
    HALYARD_ASSIGN_OR_RETURN(auto module, vendor_.LoadBuiltins());
    HALYARD_ASSIGN_OR_RETURN(fill_, vendor_.FindFunction(module.get(), "halyard_fill"));
    HALYARD_ASSIGN_OR_RETURN(copy_, vendor_.FindFunction(module.get(), "halyard_copy"));
    HALYARD_ASSIGN_OR_RETURN(timestamp_, vendor_.FindFunction(module.get(), "halyard_timestamp"));
    module_ = std::move(module);
    is_loaded_ = true;
    return absl::OkStatus();
  }

  // These handles are valid once `Load` has succeeded.
  Function fill() const { return fill_; }
  Function copy() const { return copy_; }
  Function timestamp() const { return timestamp_; }

  // The grid size that keeps the device busy.
  uint32_t max_workgroups() const { return max_workgroups_; }

 private:
  static constexpr uint32_t kWorkgroupsPerComputeUnit = 32;

  const Vendor& vendor_;
  const uint32_t max_workgroups_;
  driver::Mutex mutex_;  // Held while loading, the only time that the members below change.
  std::atomic<bool> is_loaded_ = false;
  Owned<Vendor, typename Vendor::Module> module_;
  Function fill_ = nullptr;
  Function copy_ = nullptr;
  Function timestamp_ = nullptr;
};

// Returns true if running `command` as a kernel takes one of the builtin kernels.
inline bool IsBuiltin(const driver::Command& command) {
  return !std::holds_alternative<driver::DispatchCommand>(command.action);
}

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_BUILTINS_H_
