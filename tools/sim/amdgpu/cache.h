// What a card's caches may hold, so that a missing system-scope fence shows.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_CACHE_H_
#define HALYARD_TOOLS_SIM_AMDGPU_CACHE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>

#include "tools/sim/amdgpu/isa/grid.h"
#include "tools/sim/amdgpu/memory.h"

namespace halyard::sim::amdgpu {

// Kernels reach coarse-grained memory of the host or of a peer only through copies of its pages.
// A system-scope release writes their changes back, and a system-scope acquire also forgets them.
// HSA allows all of that, so a correct program cannot tell.
//
// Needs the machine's lock. Only `Reach` may be called while a kernel runs.
class Cache {
 public:
  // What a kernel on `gpu` gets for `address`, which is in `allocation`.
  isa::Region Reach(int gpu, const Allocation& allocation, uint64_t address);

  void Acquire();
  void Release();

  // Writes back and forgets an allocation, which is about to be unmapped.
  void Evict(const Allocation& allocation);

  // Stops caching an allocation that holds kernargs. HIP writes them, with no system-scope fence,
  // to lines that the card has not read yet, and whole pages are too coarse to tell.
  void Bypass(const Allocation& allocation);

  // Bounds the memory that the copies take.
  void Trim();

 private:
  // Of one allocation. Only the pages that have been used cost anything.
  struct Copy {
    void WriteBack();

    std::byte* home = nullptr;
    std::shared_ptr<std::byte> bytes;
    std::shared_ptr<std::byte> clean;  // `bytes` when they last agreed with `home`.
    std::set<uint64_t> pages;          // The offsets of those that are cached.
  };

  std::map<const Allocation*, Copy> copies_;
  std::set<const Allocation*> bypassed_;
  uint64_t filled_pages_ = 0;  // Since `copies_` was last empty.
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_CACHE_H_
