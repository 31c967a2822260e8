// The unified address space.

#ifndef HALYARD_TOOLS_SIM_CUDA_DRIVER_MEMORY_H_
#define HALYARD_TOOLS_SIM_CUDA_DRIVER_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "tools/sim/cuda/driver/context.h"
#include "tools/sim/cuda/ptx/launch.h"

namespace halyard::sim::cuda {

struct Allocation {
  enum class Kind { kDevice, kVariable, kPooled, kPinned, kRegistered };

  bool on_host() const { return kind == Kind::kPinned || kind == Kind::kRegistered; }

  // A pool's memory has access rules of its own, which are not simulated.
  bool IsReachableFrom(const Context& user) const {
    if (&user == context) return true;
    return on_host() ? portable : kind != Kind::kPooled && user.peers.contains(context);
  }

  Kind kind;
  Context* context;
  ptx::Region region;
  bool portable = false;
  bool freeing = false;  // A stream will free it.
};

// Device addresses are none of the host's, so touching one is a segmentation fault. They are never
// reused, and have gaps between them.
class Memory {
 public:
  Memory(int gpus, uint64_t bytes_per_gpu) : capacity_(bytes_per_gpu), used_(gpus) {}

  // New memory holds poison. These throw CUDA's error.
  const Allocation& AllocateDevice(Context& context, Allocation::Kind kind, uint64_t size,
                                   uint32_t alignment, bool writable);
  const Allocation& AllocatePinned(Context& context, uint64_t size, bool portable);
  void Register(Context& context, void* pointer, uint64_t size, bool writable, bool portable);

  void BeginFree(uint64_t address) { allocations_.at(address).freeing = true; }
  void Free(uint64_t address);
  void FreeAll(const Context& context);

  // The allocation that holds `address`, or null.
  const Allocation* Find(uint64_t address) const;

  const std::map<uint64_t, Allocation>& allocations() const { return allocations_; }
  uint64_t used_bytes(int gpu) const { return used_[gpu]; }

  static bool IsDeviceAddress(uint64_t address) { return address >= kFirstDeviceAddress; }

 private:
  static constexpr uint64_t kFirstDeviceAddress = uint64_t{1} << 48;

  const Allocation& Add(const Allocation& allocation);

  uint64_t capacity_;
  std::vector<uint64_t> used_;
  uint64_t next_address_ = kFirstDeviceAddress;
  std::map<uint64_t, Allocation> allocations_;
};

// Whether the process can read, and if asked write, all of a range.
bool IsMapped(uint64_t address, uint64_t size, bool writable);

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_DRIVER_MEMORY_H_
