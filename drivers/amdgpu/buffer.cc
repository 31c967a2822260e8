#include "drivers/amdgpu/buffer.h"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::amdgpu {
namespace {

class OwningBuffer final : public driver::Buffer {
 public:
  OwningBuffer(Owned<void*> memory, std::byte* data)
      : driver::Buffer(AddressOf(memory.get()), data), memory_(std::move(memory)) {}

 private:
  Owned<void*> memory_;
};

absl::Status Allow(const Library& hsa, std::span<const hsa_agent_t> users, const void* pages) {
  return hsa.Check(hsa.amd_agents_allow_access(users.size(), users.data(), nullptr, pages),
                   "hsa_amd_agents_allow_access");
}

// If ROCr itself allocated `memory`, perhaps for HIP, gives `agent` access to it and returns true.
// Such memory cannot be locked. Returns false for any other memory.
absl::StatusOr<bool> ShareAllocation(const Library& hsa, hsa_agent_t agent,
                                     std::span<std::byte> memory) {
  hsa_amd_pointer_info_t info = {};
  info.size = sizeof(info);
  uint32_t count = 0;
  hsa_agent_t* listed = nullptr;
  const absl::Cleanup free_list = [&listed] { std::free(listed); };
  HALYARD_RETURN_IF_ERROR(
      hsa.Check(hsa.amd_pointer_info(memory.data(), &info, &std::malloc, &count, &listed),
                "hsa_amd_pointer_info"));
  if (info.type != HSA_EXT_POINTER_TYPE_HSA ||
      AddressOf(memory.data()) + memory.size() >
          AddressOf(info.agentBaseAddress) + info.sizeInBytes) {
    return false;
  }
  hsa_device_type_t owner = HSA_DEVICE_TYPE_CPU;
  HALYARD_RETURN_IF_ERROR(hsa.Check(
      hsa.agent_get_info(info.agentOwner, HSA_AGENT_INFO_DEVICE, &owner), "hsa_agent_get_info"));
  if (owner != HSA_DEVICE_TYPE_CPU) {
    return driver::Invalid("the memory is a GPU's and not the host's; use ImportNative");
  }
  std::vector<hsa_agent_t> users(listed, listed + count);
  if (std::ranges::count(users, agent.handle, &hsa_agent_t::handle) == 0) {
    users.push_back(agent);  // The new list replaces the old.
    HALYARD_RETURN_IF_ERROR(Allow(hsa, users, info.agentBaseAddress));
  }
  return true;
}

}  // namespace

absl::StatusOr<Owned<void*>> AllocatePages(const Library& hsa, hsa_amd_memory_pool_t pool,
                                           uint64_t size_bytes,
                                           std::span<const hsa_agent_t> users) {
  void* pointer = nullptr;
  HALYARD_RETURN_IF_ERROR(hsa.Check(hsa.amd_memory_pool_allocate(pool, size_bytes, 0, &pointer),
                                    "hsa_amd_memory_pool_allocate"));
  Owned<void*> pages(pointer, hsa.amd_memory_pool_free);
  HALYARD_RETURN_IF_ERROR(Allow(hsa, users, pointer));
  return pages;
}

absl::StatusOr<std::unique_ptr<driver::Buffer>> AllocateBuffer(const Library& hsa,
                                                               hsa_amd_memory_pool_t pool,
                                                               uint64_t size_bytes,
                                                               std::span<const hsa_agent_t> users,
                                                               bool mapped) {
  HALYARD_ASSIGN_OR_RETURN(Owned<void*> pages, AllocatePages(hsa, pool, size_bytes, users));
  auto* data = mapped ? static_cast<std::byte*>(pages.get()) : nullptr;
  return std::make_unique<OwningBuffer>(std::move(pages), data);
}

absl::StatusOr<std::unique_ptr<driver::Buffer>> ImportBuffer(const Library& hsa, const Agent& agent,
                                                             std::span<std::byte> memory) {
  HALYARD_ASSIGN_OR_RETURN(const bool shared, ShareAllocation(hsa, agent.handle, memory));
  if (shared) return std::make_unique<driver::Buffer>(AddressOf(memory.data()), memory.data());

  hsa_agent_t user = agent.handle;
  void* locked = nullptr;
  const absl::Status status =
      hsa.Check(hsa.amd_memory_lock_to_pool(memory.data(), memory.size(), &user, 1, agent.host_pool,
                                            0, &locked),
                "hsa_amd_memory_lock_to_pool");
  if (absl::IsInternal(status)) {
    return driver::Invalid("the memory cannot be pinned; all of it must be mapped and writable (",
                           status.message(), ")");
  }
  HALYARD_RETURN_IF_ERROR(status);
  // Locks may overlap in any way. Each is released by its GPU address, since ROCr cannot tell apart
  // two locks that begin at the same host address.
  return std::make_unique<OwningBuffer>(Owned<void*>(locked, hsa.amd_memory_unlock), memory.data());
}

absl::StatusOr<std::unique_ptr<driver::Buffer>> ImportDeviceBuffer(const Library& hsa,
                                                                   const Agent& agent,
                                                                   const NativeBuffer& memory) {
  // If the owner maps addresses itself, the two ends may lie in different allocations. ROCr does
  // not know such addresses, at least up to 7.0.
  for (const uint64_t address : {memory.address, memory.address + memory.size_bytes - 1}) {
    hsa_amd_pointer_info_t info = {};
    info.size = sizeof(info);
    HALYARD_RETURN_IF_ERROR(hsa.Check(
        hsa.amd_pointer_info(reinterpret_cast<void*>(address), &info, nullptr, nullptr, nullptr),
        "hsa_amd_pointer_info"));
    if (info.type == HSA_EXT_POINTER_TYPE_UNKNOWN ||
        info.agentOwner.handle != agent.handle.handle) {
      return driver::Invalid("ROCr does not know address 0x", absl::Hex(address),
                             " as this GPU's memory");
    }
  }
  return std::make_unique<driver::Buffer>(memory.address, nullptr);
}

}  // namespace halyard::amdgpu
