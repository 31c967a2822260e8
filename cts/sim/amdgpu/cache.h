// What a card's caches may hold, so that a missing fence shows.

#ifndef HALYARD_CTS_SIM_AMDGPU_CACHE_H_
#define HALYARD_CTS_SIM_AMDGPU_CACHE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "cts/sim/amdgpu/isa/grid.h"
#include "cts/sim/amdgpu/memory.h"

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

  void Acquire(uint32_t scope);
  void Release(uint32_t scope);

  // Writes back and forgets the pages of `region`, which is about to be unmapped.
  void Evict(const isa::Region& region);

  // Bounds the memory that the copies take.
  void Trim();

  // Takes note of a kernel's arguments. Says whether, with no acquire since, an earlier kernel read
  // other ones at that address, which the scalar cache may still hold.
  bool AreKernargsStale(uint64_t address, std::span<const std::byte> kernargs);

 private:
  struct Page {
    alignas(16) std::array<std::byte, kPageBytes> bytes;
    std::array<std::byte, kPageBytes> clean;  // `bytes` when it last agreed with memory.
  };

  static void WriteBack(std::byte* home, Page& page);

  std::map<std::byte*, Page> pages_;  // By the host's address, which aliases share.
  std::map<uint64_t, std::vector<std::byte>> kernargs_;
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_CTS_SIM_AMDGPU_CACHE_H_
