#include "drivers/hip/abi.h"

#include <hip/hip_version.h>

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "halyard/status_macros.h"

namespace halyard::hip {
namespace {

struct PropertiesLayout {
  const char* symbol;
  size_t isa_offset;  // The offset of `gcnArchName`.
};

constexpr PropertiesLayout kPropertiesOf5 = {"hipGetDeviceProperties", 396};
constexpr PropertiesLayout kPropertiesOf6 = {"hipGetDevicePropertiesR0600", 1160};

constexpr int kDeviceMemoryOf5 = 1;
constexpr int kDeviceMemoryOf6 = 2;

// hipDeviceAttributeWallClockRate, which older headers lack.
constexpr auto kWallClockRate = static_cast<hipDeviceAttribute_t>(10017);

// Check the constants for whichever version of the headers this build uses.
static_assert(offsetof(hipDeviceProp_t, gcnArchName) ==
              (HIP_VERSION_MAJOR < 6 ? kPropertiesOf5 : kPropertiesOf6).isa_offset);
static_assert(sizeof(hipDeviceProp_t) <= sizeof(DeviceProperties));
static_assert(hipMemoryTypeDevice == (HIP_VERSION_MAJOR < 6 ? kDeviceMemoryOf5 : kDeviceMemoryOf6));
#if HIP_VERSION_MAJOR >= 6
static_assert(kWallClockRate == hipDeviceAttributeWallClockRate);
#endif

// docs/hip.md gives the reasons for these.
constexpr stream::GraphRules kGraphRules = {.min_commands = 16, .max_commands = 4096};

}  // namespace

bool Abi::IsDeviceMemory(const hipPointerAttribute_t& attributes) const {
  // The first member's name varies by version, and it may hold a value that these headers lack.
  int type = 0;
  std::memcpy(&type, &attributes, sizeof(type));
  return type == device_memory_type;
}

absl::StatusOr<Abi> FindAbi(const common::SharedLibrary& file, int version) {
  const std::pair release = {version / 10'000'000, version / 100'000 % 100};
  const auto since = [release](int major, int minor) { return release >= std::pair(major, minor); };
  Abi abi = {.version = absl::StrCat(release.first, ".", release.second)};
  if (!since(5, 2) || since(8, 0)) {
    return absl::UnavailableError(
        absl::StrCat(file.name(), " is HIP ", abi.version,
                     ", but 5.2 to 7 is needed (hipErrorInsufficientDriver)"));
  }

  const PropertiesLayout& layout = since(6, 0) ? kPropertiesOf6 : kPropertiesOf5;
  abi.get_properties.name = layout.symbol;
  HALYARD_RETURN_IF_ERROR(file.Require(layout.symbol, abi.get_properties.function));
  abi.isa_offset = layout.isa_offset;
  abi.device_memory_type = since(6, 0) ? kDeviceMemoryOf6 : kDeviceMemoryOf5;

  if (since(5, 4)) abi.clock_rate = kWallClockRate;
  abi.newest_code_object = 4;
  if (since(5, 3)) abi.newest_code_object = 5;
  if (since(6, 2)) abi.newest_code_object = 6;
  abi.loads_generic_code = since(6, 4);
  if (since(6, 3)) abi.graph_rules = kGraphRules;
  return abi;
}

}  // namespace halyard::hip
