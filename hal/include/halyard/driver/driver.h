// The driver contract starts here: finding, describing and opening one vendor's devices.
//
// The core owns validation, timelines, failure, lifetimes, pooling and staging. A driver reports
// only what cannot be foreseen: ResourceExhausted, DataLoss for a lost device, and code that the
// vendor refuses, each with the vendor's own name for the error. Unless stated, every hook may be
// called from any thread at any time. The core destroys an object only when no submitted work uses
// it, and always before the object that made it.

#ifndef HALYARD_DRIVER_DRIVER_H_
#define HALYARD_DRIVER_DRIVER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "halyard/device_info.h"
#include "halyard/driver/device.h"
#include "halyard/driver/executable.h"
#include "halyard/reflection.h"

namespace halyard::driver {

enum class WaitPolicy : uint8_t { kHybrid, kSpin, kBlock };

struct OpenOptions {
  // The core applies this policy to host waits. A driver needs it only for threads of its own.
  WaitPolicy wait = WaitPolicy::kHybrid;
  // The URI's values for `DriverEntry::keys`, in lower case and unchecked.
  std::map<std::string, std::string> values = {};
};

// A vendor's library, loaded and started. Each listing and each open device has its own.
class Driver {
 public:
  virtual ~Driver() = default;

  // Lists the usable devices in the vendor's order, without creating a context. The core fills in
  // `driver`, `ordinal` and `uri`. Returns Unavailable, with the reason, if there is no device.
  //
  // Portable kernels count on at least 65,535 workgroups and a size of 64 along each axis, 128
  // invocations and 16 KiB in a workgroup, and allocations of 128 MiB.
  virtual absl::StatusOr<std::vector<DeviceInfo>> Enumerate() = 0;

  // Opens one of the devices that `Enumerate` gave.
  virtual absl::StatusOr<std::unique_ptr<Device>> Open(const DeviceInfo& info,
                                                       const OpenOptions& options) = 0;
};

struct DriverEntry {
  const char* name = nullptr;  // The URI scheme.
  // The URI keys that the driver accepts in addition to the core's.
  std::span<const char* const> keys = {};
  // Starts the driver. Returns Unavailable, with the reason, if the vendor's library is missing or
  // does not start.
  absl::StatusOr<std::unique_ptr<Driver>> (*create)() = nullptr;

  // The formats that `reflect` reads. A plugin's are tried before the built-in ones.
  std::span<const Format* const> formats = {};
  // Reads the `kernels` and `globals` of `variant`, without the vendor's library and without
  // running any code. Past their magic number the bytes may be damaged in any way, which must give
  // InvalidArgument.
  absl::StatusOr<ExecutableInfo> (*reflect)(const Variant& variant) = nullptr;
  // Returns the `Variant::target` of `image`, which has one of `formats` and may also be damaged.
  // If this hook is null, the name from `Format::identify` is kept.
  std::string (*name_target)(std::span<const std::byte> image) = nullptr;

  bool automatic = true;  // If true, `auto` tries this driver, unless it is a plugin.

  // Called in the child of a fork before any driver starts, and so before Halyard starts a thread.
  void (*prepare_forked_child)() = nullptr;

  // For a variant that holds code for several targets, describes each in full. For any other it
  // returns nothing, and `InspectExecutable` then uses `reflect`.
  absl::StatusOr<std::vector<ExecutableInfo>> (*reflect_each_target)(const Variant& variant) =
      nullptr;
};

// The next two functions are defined outside the core, and plugins must not call them.

// The drivers of this build, in the order that `auto` tries them.
std::span<const DriverEntry> BuiltinDrivers();
// The formats of all of Halyard's drivers, in the order in which they are tried. A build without a
// driver still has its formats, since a bundle must mean the same to every build.
std::span<const Format* const> BuiltinFormats();

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_DRIVER_H_
