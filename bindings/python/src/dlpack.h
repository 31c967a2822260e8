// DLPack's capsules. nanobind declares the tensor inside them. Its own conversions are of no use
// here: they may copy, and cannot pass a stream or say why they refuse.

#ifndef BINDINGS_PYTHON_SRC_DLPACK_H_
#define BINDINGS_PYTHON_SRC_DLPACK_H_

#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>

#include "halyard/device_info.h"

namespace halyard::python::dlpack {

using Tensor = nanobind::dlpack::dltensor;
using Place = nanobind::dlpack::device;

inline constexpr int32_t kCpu = nanobind::device::cpu::value;
inline constexpr int32_t kCuda = nanobind::device::cuda::value;
inline constexpr int32_t kCudaHost = nanobind::device::cuda_host::value;
inline constexpr int32_t kRocm = nanobind::device::rocm::value;
inline constexpr int32_t kRocmHost = nanobind::device::rocm_host::value;

inline constexpr int kNoStream = -1;  // As a stream: the producer is not to synchronize.

inline constexpr uint32_t kMajorVersion = 1;
inline constexpr uint32_t kMinorVersion = 1;

inline constexpr uint64_t kReadOnlyFlag = 1 << 0;
inline constexpr uint64_t kPaddedFlag = 1 << 2;  // Elements of under a byte each take a whole one.

struct Legacy {
  static constexpr char kName[] = "dltensor";
  static constexpr char kUsedName[] = "used_dltensor";

  Tensor tensor = {};
  void* context = nullptr;
  void (*deleter)(Legacy*) = nullptr;
};

struct Versioned {
  static constexpr char kName[] = "dltensor_versioned";
  static constexpr char kUsedName[] = "used_dltensor_versioned";

  uint32_t major_version = kMajorVersion;
  uint32_t minor_version = kMinorVersion;
  void* context = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  uint64_t flags = 0;
  Tensor tensor = {};
};

// Where DLPack would say that a device's own memory is. None if it has no word for it that other
// libraries share. Raises where the number would be another GPU's.
std::optional<Place> PlaceOf(const DeviceInfo& info);

}  // namespace halyard::python::dlpack

#endif  // BINDINGS_PYTHON_SRC_DLPACK_H_
