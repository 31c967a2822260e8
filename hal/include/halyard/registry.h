// Finding and opening devices.

#ifndef HALYARD_REGISTRY_H_
#define HALYARD_REGISTRY_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/device.h"
#include "halyard/device_info.h"

namespace halyard {

struct DriverInfo {
  std::string name = {};
  absl::Status status = {};  // Why it is unavailable, if it is.
  std::vector<DeviceInfo> devices = {};
};

// Every driver with its devices, and then, under its path, each plugin of HALYARD_DRIVER_PATH that
// did not load. Creates no context on any device.
std::vector<DriverInfo> ListDevices();

// Opens `driver[://device[,device...]][?key=value&...]`, where a device is an ordinal, a UUID or a
// PCI address, and none means the driver's best. Up to 64 may be listed, also the same one twice.
// The driver `auto` is the first hardware GPU that opens, or else the CPU. Each call gives an
// independent device. Every driver has these keys:
//
//   wait=hybrid|spin|block   how the host waits for the device; hybrid spins briefly, then blocks
//   memory_limit=SIZE        each physical device's budget: bytes, or a number of KiB, MiB or GiB
//   queues=N                 the most hardware queues on each physical device
//   peer=1|0                 0 keeps physical devices out of each other's memory
//   trace=FILE               writes a trace for Perfetto; or set HALYARD_TRACE
//   check=0|1                1 refuses races and reads of unwritten memory; or set HALYARD_CHECK
//   capture=FILE             records the run for `halyard replay`; or set HALYARD_CAPTURE
//
// InvalidArgument for a malformed URI or an unknown driver, key or value; Unavailable for a missing
// library or device.
absl::StatusOr<Device> OpenDevice(std::string_view uri);

// Blocks until the work of every device has ended, or waits for a signal that nobody has submitted.
// Of what is submitted meanwhile, it waits only for what the functions of earlier `Call`s submit.
// Gives a failure that no call has returned yet, as `Device::Close` does, and closes nothing.
// FailedPrecondition inside a callback. The process does the same when it exits.
absl::Status FinishAll();

// Adds the driver in a shared object to the process, for good. The path must be absolute. NotFound
// for a missing file; InvalidArgument if it is no plugin; FailedPrecondition if it was built for
// another release or another Abseil; AlreadyExists if its URI scheme is taken.
//
// HALYARD_DRIVER_PATH lists plugins, or folders of them, between colons, to be loaded on first use.
absl::Status LoadDriverPlugin(std::string_view path);

}  // namespace halyard

#endif  // HALYARD_REGISTRY_H_
