// The open device, and its memory.

#ifndef SAMPLES_PLUGIN_DRIVER_DEVICE_H_
#define SAMPLES_PLUGIN_DRIVER_DEVICE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "halyard/driver/device.h"

namespace serial {

absl::StatusOr<std::unique_ptr<halyard::driver::Device>> OpenDevice();

}  // namespace serial

#endif  // SAMPLES_PLUGIN_DRIVER_DEVICE_H_
