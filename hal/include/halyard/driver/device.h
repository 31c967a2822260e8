// The driver contract: one open physical device.

#ifndef HALYARD_DRIVER_DEVICE_H_
#define HALYARD_DRIVER_DEVICE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/buffer.h"
#include "halyard/device_info.h"
#include "halyard/driver/buffer.h"
#include "halyard/driver/commands.h"
#include "halyard/driver/executable.h"
#include "halyard/driver/queue.h"

namespace halyard::driver {

class Device {
 public:
  virtual ~Device() = default;

  // Updates the fields of `info`, as `Driver::Enumerate` gave it, that the URI's keys have changed.
  virtual void AmendInfo(DeviceInfo& /*info*/) const {}

  // Returns the hardware queues, of which there is at least one. The device owns them. The core
  // calls this once, and starts only the queues that it needs.
  virtual std::vector<Queue*> queues() = 0;

  // Makes one vendor allocation, which the core's pool divides. `size_bytes` is a nonzero multiple
  // of 256 within the device's limit. The address must be a multiple of 256.
  virtual absl::StatusOr<std::unique_ptr<Buffer>> Allocate(uint64_t size_bytes, Memory memory) = 0;

  // Returns the free device memory, if the vendor reports it.
  virtual std::optional<uint64_t> FreeBytes() { return std::nullopt; }

  // Lets the commands of `peer` use all later allocations of this device, of both kinds of memory,
  // at the same addresses. Returns false if that is impossible. `peer` is another device of this
  // driver, perhaps on the same card, and may be destroyed first. Called at most once for each
  // peer, before any `Allocate`.
  virtual bool GrantAccess(Device& /*peer*/) { return false; }

  // Makes host memory reachable by the device until the result is destroyed. The range is not empty
  // and within the allocation limit; it has any alignment and may overlap other imports. Called
  // only with `Capabilities::host_import`.
  virtual absl::StatusOr<std::unique_ptr<Buffer>> Import(std::span<std::byte> /*memory*/) {
    return absl::UnimplementedError("the driver cannot import host memory");
  }

  // Wraps device memory that the caller owns: a range that is not empty and not at 0. Called only
  // with `Capabilities::device_import`.
  virtual absl::StatusOr<std::unique_ptr<Buffer>> ImportNative(const NativeBuffer& /*memory*/) {
    return absl::UnimplementedError("the driver cannot import device memory");
  }

  virtual NativeDevice native() const { return {}; }

  // Loads a variant whose target is in `DeviceInfo::targets`, and reflects it as
  // `DriverEntry::reflect` does. The variant's bytes outlive the result.
  virtual absl::StatusOr<std::unique_ptr<Executable>> Load(const Variant& variant) = 0;

  // Returns the vendor's name for the error "no code for this device", or null if it has none.
  virtual const char* no_code_error() const { return nullptr; }

  // Returns true if the driver reads `DispatchCommand::direct_buffers_kib`. Called once.
  virtual bool estimates_work() const { return false; }

  // Returns true if the driver's lists may have a `NativeFunction`. Otherwise the core cuts them at
  // each, and calls it in a host step. Called once.
  virtual bool calls_native_functions() const { return false; }

  // Prepares `list` for replay. The list is not empty, and outlives the result. A null result means
  // that the driver runs lists as they are.
  virtual absl::StatusOr<std::unique_ptr<CompiledCommands>> Compile(const CommandList& /*list*/) {
    return nullptr;
  }
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_DEVICE_H_
