#include "cts/sim/amdgpu/cache.h"

#include <hsa/hsa.h>
#include <linux/kfd_ioctl.h>

#include <algorithm>
#include <cstring>

namespace halyard::sim::amdgpu {

isa::Region Cache::Reach(int gpu, const Allocation& allocation, uint64_t address) {
  constexpr uint32_t kNotCached =
      KFD_IOC_ALLOC_MEM_FLAGS_COHERENT | KFD_IOC_ALLOC_MEM_FLAGS_UNCACHED;
  isa::Region region = allocation.region;
  const bool is_own = allocation.is_card_memory() && allocation.gpu == gpu;
  if (is_own || (allocation.flags & kNotCached) != 0) return region;

  const uint64_t start = address - address % kPageBytes;
  std::byte* const home = region.bytes.get() + (start - region.address);
  const auto [entry, is_new] = pages_.try_emplace(home);
  Page& page = entry->second;
  if (is_new) {
    std::memcpy(page.bytes.data(), home, kPageBytes);
    page.clean = page.bytes;
  }
  region.address = start;
  region.size = kPageBytes;
  region.bytes = {std::shared_ptr<void>(), page.bytes.data()};
  return region;
}

void Cache::Acquire(uint32_t scope) {
  if (scope != HSA_FENCE_SCOPE_NONE) kernargs_.clear();
  if (scope != HSA_FENCE_SCOPE_SYSTEM) return;
  Release(scope);
  pages_.clear();
}

void Cache::Release(uint32_t scope) {
  if (scope != HSA_FENCE_SCOPE_SYSTEM) return;
  for (auto& [home, page] : pages_) WriteBack(home, page);
}

void Cache::Evict(const isa::Region& region) {
  const auto first = pages_.lower_bound(region.bytes.get());
  const auto last = pages_.lower_bound(region.bytes.get() + region.size);
  for (auto entry = first; entry != last; ++entry) WriteBack(entry->first, entry->second);
  pages_.erase(first, last);
}

void Cache::Trim() {
  constexpr size_t kMostEntries = 1024;
  if (std::max(pages_.size(), kernargs_.size()) > kMostEntries) Acquire(HSA_FENCE_SCOPE_SYSTEM);
}

bool Cache::AreKernargsStale(uint64_t address, std::span<const std::byte> kernargs) {
  std::vector<std::byte>& known = kernargs_[address];
  const auto [mine, theirs] = std::ranges::mismatch(kernargs, known);
  const bool stale = mine != kernargs.end() && theirs != known.end();
  known.assign(kernargs.begin(), kernargs.end());
  return stale;
}

// Only the bytes that changed are written, since the others may be another agent's.
void Cache::WriteBack(std::byte* home, Page& page) {
  if (std::memcmp(page.bytes.data(), page.clean.data(), kPageBytes) == 0) return;
  for (size_t i = 0; i < kPageBytes; ++i) {
    if (page.bytes[i] != page.clean[i]) home[i] = page.bytes[i];
  }
  page.clean = page.bytes;
}

}  // namespace halyard::sim::amdgpu
