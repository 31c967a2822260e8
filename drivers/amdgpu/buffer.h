// Memory from ROCr's pools, and the host's own.

#ifndef HALYARD_DRIVERS_AMDGPU_BUFFER_H_
#define HALYARD_DRIVERS_AMDGPU_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "drivers/amdgpu/agent.h"
#include "drivers/amdgpu/library.h"
#include "drivers/amdgpu/owned.h"
#include "halyard/driver/buffer.h"
#include "halyard/native.h"

namespace halyard::amdgpu {

// Allocates whole pages, which each of `users` reaches at the same address. So does the host,
// unless `pool` is a GPU's.
absl::StatusOr<Owned<void*>> AllocatePages(const Library& hsa, hsa_amd_memory_pool_t pool,
                                           uint64_t size_bytes, std::span<const hsa_agent_t> users);

// Like `AllocatePages`, but returns a buffer, which has `data()` only if `mapped` is set.
absl::StatusOr<std::unique_ptr<driver::Buffer>> AllocateBuffer(const Library& hsa,
                                                               hsa_amd_memory_pool_t pool,
                                                               uint64_t size_bytes,
                                                               std::span<const hsa_agent_t> users,
                                                               bool mapped);

// Implements `driver::Device::Import`. The GPU's address may differ from the host's.
absl::StatusOr<std::unique_ptr<driver::Buffer>> ImportBuffer(const Library& hsa, const Agent& agent,
                                                             std::span<std::byte> memory);

// Implements `driver::Device::ImportNative`.
absl::StatusOr<std::unique_ptr<driver::Buffer>> ImportDeviceBuffer(const Library& hsa,
                                                                   const Agent& agent,
                                                                   const NativeBuffer& memory);

inline uint64_t AddressOf(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_BUFFER_H_
