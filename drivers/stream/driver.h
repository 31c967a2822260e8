// The stream driver starts here: `driver::Driver` for any vendor that vendor.h describes.

#ifndef HALYARD_DRIVERS_STREAM_DRIVER_H_
#define HALYARD_DRIVERS_STREAM_DRIVER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/stream/device.h"
#include "drivers/stream/library.h"
#include "halyard/device_info.h"
#include "halyard/driver/driver.h"
#include "halyard/driver/errors.h"
#include "halyard/driver/process.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

// Reads a device's attributes as plain numbers, and keeps the first error.
template <typename Api>
class AttributeReader {
 public:
  AttributeReader(const Library<Api>& api, int device) : api_(api), device_(device) {}

  template <typename Attribute>
  uint32_t operator()(Attribute attribute) {
    const absl::StatusOr<int> value = api_.Get(api_.device_get_attribute, attribute, device_);
    status_.Update(value.status());
    return value.value_or(0);
  }

  const absl::Status& status() const { return status_; }

 private:
  const Library<Api>& api_;
  const int device_;
  absl::Status status_;
};

inline absl::StatusOr<Switches> ReadSwitches(const driver::OpenOptions& options) {
  Switches read;
  auto& [a, b, c, d, e, f] = read;
  const std::array<bool*, std::size(Switches::kKeys)> members = {&a, &b, &c, &d, &e, &f};
  for (size_t i = 0; i < members.size(); ++i) {
    const auto given = options.values.find(Switches::kKeys[i]);
    if (given == options.values.end()) continue;
    if (given->second != "0" && given->second != "1") {
      return driver::Invalid(Switches::kKeys[i], " is ", driver::Quoted(given->second),
                             "; it takes 0 or 1");
    }
    *members[i] = given->second == "1";
  }
  return read;
}

template <StreamVendor Vendor>
class Driver final : public driver::Driver {
 public:
  using Api = typename Vendor::Api;

  // Implements `DriverEntry::create`.
  static absl::StatusOr<std::unique_ptr<driver::Driver>> Create() {
    const driver::DefaultFloatMode float_mode;
    const driver::ForkDelay fork_delay;
    const absl::StatusOr<Library<Api>> api = Vendor::Start();
    if (!api.ok()) return absl::UnavailableError(api.status().message());
    return std::make_unique<Driver>(*api);
  }

  explicit Driver(const Library<Api>& api) : api_(api) {}

  absl::StatusOr<std::vector<DeviceInfo>> Enumerate() override {
    absl::StatusOr<std::vector<DeviceInfo>> devices = DescribeAll();
    if (!devices.ok()) return absl::UnavailableError(devices.status().message());
    if (devices->empty()) return absl::UnavailableError("there is no GPU");
    return devices;
  }

  absl::StatusOr<std::unique_ptr<driver::Device>> Open(
      const DeviceInfo& info, const driver::OpenOptions& options) override {
    HALYARD_ASSIGN_OR_RETURN(const Switches switches, ReadSwitches(options));
    const driver::DefaultFloatMode float_mode;
    HALYARD_ASSIGN_OR_RETURN(const int device,
                             api_.Get(api_.device_get, static_cast<int>(info.ordinal)));
    HALYARD_ASSIGN_OR_RETURN(auto vendor, Vendor::Open(api_, device, info, switches));
    return Device<Vendor>::Open(std::move(vendor), info);
  }

 private:
  absl::StatusOr<std::vector<DeviceInfo>> DescribeAll() const {
    HALYARD_ASSIGN_OR_RETURN(const int count, api_.Get(api_.device_get_count));
    std::vector<DeviceInfo> devices(count);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      HALYARD_ASSIGN_OR_RETURN(const int device, api_.Get(api_.device_get, ordinal));
      HALYARD_RETURN_IF_ERROR(Describe(device, devices[ordinal]));
      HALYARD_RETURN_IF_ERROR(Vendor::Describe(api_, device, devices[ordinal]));
    }
    return devices;
  }

  absl::Status Describe(int device, DeviceInfo& info) const {
    constexpr int kLongestName = 256;
    std::array<char, kLongestName + 1> name = {};
    HALYARD_RETURN_IF_ERROR(api_.Call(api_.device_get_name, name.data(), kLongestName, device));
    info.name = name.data();
    HALYARD_ASSIGN_OR_RETURN(info.memory_bytes, api_.Get(api_.device_total_mem, device));

    AttributeReader<Api> get(api_, device);
    const auto& attributes = Api::kDeviceAttributes;
    const bool is_integrated = get(attributes.integrated) != 0;
    info.kind = is_integrated ? DeviceKind::kIntegratedGpu : DeviceKind::kDiscreteGpu;
    info.compute_units = get(attributes.compute_units);
    info.subgroup_size = get(attributes.subgroup_size);
    info.limits.max_allocation_bytes = info.memory_bytes;
    for (size_t axis = 0; axis < info.limits.max_workgroups.size(); ++axis) {
      info.limits.max_workgroups[axis] = get(attributes.max_workgroups[axis]);
      info.limits.max_workgroup_size[axis] = get(attributes.max_workgroup_size[axis]);
    }
    info.limits.max_workgroup_invocations = get(attributes.max_workgroup_invocations);
    info.limits.max_shared_memory_bytes = get(attributes.max_shared_memory_bytes);
    info.capabilities = {.globals = true,
                         .timestamps = true,
                         .host_import = api_.has(Feature::kImport),
                         .device_import = true,
                         .native_stream = true,
                         .device_indirect_dispatch = false};
    return get.status();
  }

  const Library<Api> api_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_DRIVER_H_
