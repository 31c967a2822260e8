// Allocations, and each card's page table.
//
// /dev/kfd and the render nodes are one sparse file. ROCr maps an allocation from its offset there,
// with no access where the host has none, and the cards use a second mapping of their own.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_MEMORY_H_
#define HALYARD_TOOLS_SIM_AMDGPU_MEMORY_H_

#include <linux/kfd_ioctl.h>
#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "tools/sim/amdgpu/isa/grid.h"
#include "tools/sim/amdgpu/settings.h"

namespace halyard::sim::amdgpu {

inline constexpr uint64_t kPageBytes = 4096;

struct Allocation {
  bool is_card_memory() const { return (flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) != 0; }
  bool is_host_memory() const {
    return (flags & (KFD_IOC_ALLOC_MEM_FLAGS_GTT | KFD_IOC_ALLOC_MEM_FLAGS_USERPTR)) != 0;
  }

  isa::Region region;
  int gpu;          // The card that it was asked of.
  uint32_t flags;   // KFD_IOC_ALLOC_MEM_FLAGS_*.
  uint64_t offset;  // In the file.
  bool has_alias;   // Some of its pages have been registered twice.
};

// Needs the machine's lock, but for `Open` and `IsFile`. Failures throw `Refusal`.
class Memory {
 public:
  static constexpr uint32_t kDoorbellsPerGpu = 1024;

  explicit Memory(const Settings& settings);

  int Open() const;
  bool IsFile(int descriptor) const;

  // Gives a handle. `host_address` is that of the pages to register, if the flags ask for it.
  uint64_t Allocate(int gpu, uint64_t address, uint64_t size, uint32_t flags,
                    uint64_t host_address);
  void Free(uint64_t handle);  // After it has been unmapped everywhere.
  void Map(uint64_t handle, int gpu);
  void Unmap(uint64_t handle, int gpu);
  const Allocation& Get(uint64_t handle) const;

  // Marks and gives the other registrations that share a page with `handle`.
  std::vector<const Allocation*> MarkAliases(uint64_t handle);

  // What `gpu` has at `address`, or null.
  const Allocation* Find(int gpu, uint64_t address) const;

  // Where the host finds `count` objects that `gpu` has at `address`. Throws `isa::Fault`.
  template <typename T>
  T* At(int gpu, uint64_t address, uint64_t count = 1) const {
    return reinterpret_cast<T*>(Translate(gpu, address, sizeof(T) * count));
  }

  static uint64_t DoorbellOffset(int gpu, uint32_t index);
  uint64_t& Doorbell(int gpu, uint32_t index) const;

  struct Usage {
    uint64_t allocations = 0;
    uint64_t bytes = 0;
  };
  const Usage& card_usage(int gpu) const { return card_usage_[gpu]; }
  const Usage& host_usage() const { return host_usage_; }
  void LimitAllocations(int64_t count) { allocations_left_ = count; }

 private:
  std::shared_ptr<std::byte> MapFile(uint64_t offset, uint64_t size) const;
  std::byte* Translate(int gpu, uint64_t address, uint64_t size) const;
  Usage* UsageOf(const Allocation& allocation);

  const Settings& settings_;
  int file_;
  struct stat identity_ = {};
  std::shared_ptr<std::byte> doorbells_;  // The start of the file.
  uint64_t next_offset_;
  uint64_t next_handle_ = 1;
  std::map<uint64_t, Allocation> allocations_;
  std::vector<std::map<uint64_t, const Allocation*>> page_tables_;  // By end address.
  std::vector<Usage> card_usage_;
  Usage host_usage_;
  int64_t allocations_left_ = -1;
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_MEMORY_H_
