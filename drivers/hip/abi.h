// The differences between versions of HIP, selected by the runtime's version and not the headers'.
// Halyard does not use `hipMemsetParams`, which version 7 reordered.

#ifndef HALYARD_DRIVERS_HIP_ABI_H_
#define HALYARD_DRIVERS_HIP_ABI_H_

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "drivers/common/shared_library.h"
#include "drivers/stream/library.h"
#include "drivers/stream/vendor.h"

namespace halyard::hip {

inline constexpr const char* kSonames[] = {
    "libamdhip64.so.7",
    "libamdhip64.so.6",
    "libamdhip64.so.5",
    "/opt/rocm/lib/libamdhip64.so",  // AMD's packages leave that folder off the loader's path.
};

// Storage for either layout of `hipDeviceProp_t`, which is read only for the GPU's instruction set.
struct DeviceProperties {
  alignas(uint64_t) char bytes[2048];
};

struct Abi {
  bool IsDeviceMemory(const hipPointerAttribute_t& attributes) const;

  std::string version = {};  // Such as "6.3".

  stream::Symbol<hipError_t (*)(DeviceProperties*, int)> get_properties = {};
  size_t isa_offset = 0;

  int device_memory_type = 0;  // `hipMemoryTypeDevice`

  // The attribute that gives the rate, in kilohertz, of the clock that kernels read.
  std::optional<hipDeviceAttribute_t> clock_rate = {};

  uint32_t newest_code_object = 0;
  bool loads_generic_code = false;
  stream::GraphRules graph_rules = {};
};

// `version` comes from hipRuntimeGetVersion. Returns Unavailable if Halyard does not know it.
absl::StatusOr<Abi> FindAbi(const common::SharedLibrary& file, int version);

}  // namespace halyard::hip

#endif  // HALYARD_DRIVERS_HIP_ABI_H_
