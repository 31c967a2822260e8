// The identity, limits and capabilities of a physical device.

#ifndef HALYARD_DEVICE_INFO_H_
#define HALYARD_DEVICE_INFO_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace halyard {

enum class DeviceKind : uint8_t {
  kDiscreteGpu,
  kIntegratedGpu,
  kSoftwareGpu,  // A GPU API implemented on the CPU, such as lavapipe.
  kCpu,
};

// Queues of different roles, or priorities, are kept on different hardware queues as far as there
// are enough. A queue of either role takes every operation.
enum class QueueRole : uint8_t { kCompute, kTransfer };

// A hint to the vendor's scheduler. It never changes a result.
enum class QueuePriority : uint8_t { kLow, kNormal, kHigh };

// A call that goes past one of these is OutOfRange.
struct Limits {
  uint64_t max_allocation_bytes = 0;
  // The most that a `ParameterKind::kDescriptor` argument can cover. Pointers have no such limit.
  uint64_t max_descriptor_bytes = 0;
  std::array<uint32_t, 3> max_workgroups = {};
  std::array<uint32_t, 3> max_workgroup_size = {};
  // Of the workgroups times their size, along each axis.
  std::array<uint64_t, 3> max_grid_size = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
  uint32_t max_workgroup_invocations = 0;
  // What the kernel declares and what the launch asks for, together.
  uint32_t max_shared_memory_bytes = 0;
};

// A call that needs an absent capability is Unimplemented.
struct Capabilities {
  bool globals = false;        // `Executable::FindGlobal`
  bool timestamps = false;     // `Queue::Timestamp`
  bool host_import = false;    // `Device::Import`
  bool device_import = false;  // `Device::ImportNative`
  // `Queue::Native` always works. Without this its function is a host step and gets no stream.
  bool native_stream = false;
  // Indirect dispatch always works. Without this it takes a round trip through the host.
  bool device_indirect_dispatch = false;
  bool cooperative_launch = false;  // `Launch::cooperative`
  bool clusters = false;            // `Launch::cluster_size`
};

enum class ElementType : uint8_t {
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat8E4M3,
  kFloat8E5M2,
  kBFloat16,
  kFloat16,
  kFloat32,
  kFloat64,
};

// A product that one subgroup computes in the device's matrix units: `result = a * b + c`, where
// `a` has `m` rows and `k` columns, and `b` has `k` rows and `n` columns.
struct MatrixShape {
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t k = 0;
  ElementType a = ElementType::kFloat16;
  ElementType b = ElementType::kFloat16;
  ElementType c = ElementType::kFloat32;
  ElementType result = ElementType::kFloat32;

  friend bool operator==(const MatrixShape&, const MatrixShape&) = default;
};

// What a kernel may use on the device.
struct Features {
  // Kernels can compute with these types, and keep them in buffers.
  bool int8 = false;
  bool int16 = false;
  bool int64 = false;
  bool float16 = false;
  bool float64 = false;
  // Kernels can keep these types in buffers, and convert them.
  bool bfloat16 = false;
  bool float8 = false;
  bool integer_dot_product = false;  // Of four packed bytes.

  // `KernelOptions::subgroup_size` may be a power of two in this range.
  uint32_t min_subgroup_size = 1;
  uint32_t max_subgroup_size = 1;
  bool subgroup_vote = false;
  bool subgroup_ballot = false;
  bool subgroup_shuffle = false;
  bool subgroup_arithmetic = false;

  std::vector<MatrixShape> matrix_shapes = {};
};

struct DeviceInfo {
  std::string driver = {};  // The URI scheme.
  uint32_t ordinal = 0;
  std::string uri = {};  // Such as "vulkan://0".
  std::string name = {};
  std::string uuid = {};         // Lower case, as 8-4-4-4-12; empty if it has none.
  std::string pci_address = {};  // Such as "0000:65:00.0"; empty if it has none.
  DeviceKind kind = DeviceKind::kCpu;
  // The code that it runs, best first, named as in `ExecutableInfo::target`.
  std::vector<std::string> targets = {};
  uint64_t memory_bytes = 0;
  // Workers, multiprocessors or compute units; 0 if the vendor does not say.
  uint32_t compute_units = 0;
  uint32_t subgroup_size = 1;
  double timestamp_period_ns = 1;
  Limits limits = {};
  Capabilities capabilities = {};
  Features features = {};
};

}  // namespace halyard

#endif  // HALYARD_DEVICE_INFO_H_
