// The driver `serial`, whose device is one thread of the host. This file finds and describes it.

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "device.h"
#include "halyard/driver/plugin.h"
#include "workgroup.h"

namespace serial {
namespace {

namespace driver = halyard::driver;

class Driver final : public driver::Driver {
 public:
  absl::StatusOr<std::vector<halyard::DeviceInfo>> Enumerate() override {
    utsname system = {};
    uname(&system);
    const auto memory_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * getpagesize());
    return std::vector<halyard::DeviceInfo>{{
        .name = "One thread",
        .kind = halyard::DeviceKind::kCpu,
        // The core picks the variant of a bundle by this name, which host objects have.
        .targets = {system.machine},
        .memory_bytes = memory_bytes,
        .compute_units = 1,
        // The core refuses what goes past these, so the driver checks nothing.
        .limits = {.max_allocation_bytes = memory_bytes,
                   .max_workgroups = {0xffff, 0xffff, 0xffff},
                   .max_workgroup_size = {kMaxInvocations, kMaxInvocations, kMaxInvocations},
                   .max_workgroup_invocations = kMaxInvocations,
                   .max_shared_memory_bytes = kMaxSharedMemoryBytes},
        // For the rest, such as `globals`, the core answers Unimplemented or stands in.
        .capabilities = {.timestamps = true, .host_import = true},
        // These only inform programs. Host kernels have the types of their compiler.
        .features = {.int8 = true, .int16 = true, .int64 = true, .float16 = true, .float64 = true},
    }};
  }

  absl::StatusOr<std::unique_ptr<driver::Device>> Open(
      const halyard::DeviceInfo& /*info*/, const driver::OpenOptions& /*options*/) override {
    return OpenDevice();
  }
};

// It names no `formats`, since the built-in CPU driver already inspects host objects.
driver::DriverEntry Entry() {
  return {.name = "serial", .create = []() -> absl::StatusOr<std::unique_ptr<driver::Driver>> {
            return std::make_unique<Driver>();
          }};
}

}  // namespace
}  // namespace serial

HALYARD_DRIVER_PLUGIN({.entry = serial::Entry})
