#include "tools/sim/amdgpu/cache.h"

#include <linux/kfd_ioctl.h>
#include <sys/mman.h>

#include <cstring>

#include "tools/sim/text.h"

namespace halyard::sim::amdgpu {
namespace {

std::shared_ptr<std::byte> Reserve(uint64_t size) {
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, kFlags, -1, 0);
  if (start == MAP_FAILED) Abort("cannot reserve ", size, " bytes for a card's cache");
  return {static_cast<std::byte*>(start), [size](std::byte* bytes) { munmap(bytes, size); }};
}

}  // namespace

isa::Region Cache::Reach(int gpu, const Allocation& allocation, uint64_t address) {
  constexpr uint32_t kNotCached =
      KFD_IOC_ALLOC_MEM_FLAGS_COHERENT | KFD_IOC_ALLOC_MEM_FLAGS_UNCACHED;
  isa::Region region = allocation.region;
  const bool is_own = allocation.is_card_memory() && allocation.gpu == gpu;
  if (is_own || allocation.has_alias || (allocation.flags & kNotCached) != 0) return region;
  if (bypassed_.contains(&allocation)) return region;

  Copy& copy = copies_[&allocation];
  if (copy.home == nullptr) {
    copy = {region.bytes.get(), Reserve(region.size), Reserve(region.size), {}};
  }
  const uint64_t page = (address - region.address) / kPageBytes * kPageBytes;
  if (copy.pages.insert(page).second) {
    std::memcpy(copy.bytes.get() + page, copy.home + page, kPageBytes);
    std::memcpy(copy.clean.get() + page, copy.bytes.get() + page, kPageBytes);
    ++filled_pages_;
  }
  region.address += page;
  region.size = kPageBytes;
  region.bytes = {copy.bytes, copy.bytes.get() + page};
  return region;
}

void Cache::Acquire() {
  Release();
  for (auto& [allocation, copy] : copies_) copy.pages.clear();
}

void Cache::Release() {
  for (auto& [allocation, copy] : copies_) copy.WriteBack();
}

void Cache::Evict(const Allocation& allocation) {
  if (auto entry = copies_.extract(&allocation)) entry.mapped().WriteBack();
  bypassed_.erase(&allocation);
}

void Cache::Bypass(const Allocation& allocation) {
  if (bypassed_.contains(&allocation)) return;
  Evict(allocation);
  bypassed_.insert(&allocation);
}

void Cache::Trim() {
  constexpr uint64_t kMostPages = 8192;
  if (filled_pages_ < kMostPages) return;
  Release();
  copies_.clear();
  filled_pages_ = 0;
}

// Only the bytes that changed are written, since the others may be another agent's.
void Cache::Copy::WriteBack() {
  for (const uint64_t page : pages) {
    const std::byte* now = bytes.get() + page;
    std::byte* before = clean.get() + page;
    if (std::memcmp(now, before, kPageBytes) == 0) continue;
    for (uint64_t i = 0; i < kPageBytes; ++i) {
      if (now[i] != before[i]) home[page + i] = before[i] = now[i];
    }
  }
}

}  // namespace halyard::sim::amdgpu
