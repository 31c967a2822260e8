#include "drivers/hip/driver.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "drivers/amd/code_object.h"
#include "drivers/amd/features.h"
#include "drivers/amd/targets.h"
#include "drivers/common/identity.h"
#include "drivers/hip/context.h"
#include "drivers/stream/driver.h"
#include "halyard/status_macros.h"

namespace halyard::hip {
namespace {

// Returns "" if the device has no UUID of its own.
absl::StatusOr<std::string> ReadUuid(const Library& hip, int device) {
  // The bytes are the digits of ROCr's name for the card, or "XX" if it has no unique number.
  HALYARD_ASSIGN_OR_RETURN(const hipUUID uuid, hip.Get(hip.device_get_uuid, device));
  if (!std::ranges::all_of(uuid.bytes, absl::ascii_isxdigit)) return "";

  // The partitions of an MI300 may all report their board's UUID.
  HALYARD_ASSIGN_OR_RETURN(const int count, hip.Get(hip.device_get_count));
  for (int other = 0; other < count; ++other) {
    if (other == device) continue;
    HALYARD_ASSIGN_OR_RETURN(const hipUUID others, hip.Get(hip.device_get_uuid, other));
    if (std::ranges::equal(others.bytes, uuid.bytes)) return "";
  }
  return common::UuidText(uuid.bytes);
}

absl::Status ReadIdentity(const Library& hip, int device, DeviceInfo& info) {
  HALYARD_ASSIGN_OR_RETURN(info.uuid, ReadUuid(hip, device));
  constexpr int kLongestAddress = 32;
  std::array<char, kLongestAddress + 1> address = {};
  HALYARD_RETURN_IF_ERROR(
      hip.Call(hip.device_get_pci_address, address.data(), kLongestAddress, device));
  info.pci_address = address.data();
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> ReadTargets(const Library& hip, int device) {
  HALYARD_ASSIGN_OR_RETURN(const DeviceProperties properties,
                           hip.Get(hip.abi.get_properties, device));
  std::vector<std::string> isas = {properties.bytes + hip.abi.isa_offset};
  const std::optional<std::string> generic = amd::GenericIsaOf(isas.front());
  if (generic && hip.abi.loads_generic_code) isas.push_back(*generic);
  return amd::TargetsOf(isas);
}

}  // namespace

absl::Status Context::Describe(const Library& hip, int device, DeviceInfo& info) {
  HALYARD_RETURN_IF_ERROR(ReadIdentity(hip, device, info));
  HALYARD_ASSIGN_OR_RETURN(info.targets, ReadTargets(hip, device));
  info.features = amd::FeaturesOf(info.targets);

  // A packet counts invocations in 32 bits, and HIP does not check that for every axis.
  info.limits.max_grid_size.fill(UINT32_MAX);

  stream::AttributeReader<Api> get(hip, device);
  const uint32_t kilohertz = hip.abi.clock_rate ? get(*hip.abi.clock_rate) : 0;
  info.capabilities.timestamps = kilohertz != 0;
  if (kilohertz != 0) info.timestamp_period_ns = 1e6 / kilohertz;
  return get.status();
}

driver::DriverEntry Entry() {
  return {.name = "hip",
          .create = &stream::Driver<Context>::Create,
          .formats = amd::kFormats,
          .reflect = &amd::Reflect,
          .name_target = &amd::NameTarget};
}

}  // namespace halyard::hip
