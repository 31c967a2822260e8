#include "tools/sim/cuda/driver/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <string>

#include "tools/sim/cuda/error.h"

namespace halyard::sim::cuda {
namespace {

constexpr uint64_t kPoisonFileBytes = 4 << 20;
constexpr uint64_t kGapBytes = 1 << 20;

uint64_t PageBytes() { return sysconf(_SC_PAGESIZE); }

int PoisonFile() {
  static const int file = [] {
    const int made = memfd_create("halyard-sim-poison", MFD_CLOEXEC);
    const std::vector<uint8_t> poison(kPoisonFileBytes, ptx::kPoisonByte);
    if (write(made, poison.data(), poison.size()) != std::ssize(poison)) {
      Abort("cannot make the file that fresh memory is mapped from");
    }
    return made;
  }();
  return file;
}

// Private views of one file, so that pages cost nothing until they are written. An inaccessible
// page follows.
std::shared_ptr<std::byte> MapPoison(uint64_t size) {
  const uint64_t total = ptx::AlignUp(size, PageBytes()) + PageBytes();
  void* start = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw Error(CUDA_ERROR_OUT_OF_MEMORY);
  std::shared_ptr<std::byte> bytes(static_cast<std::byte*>(start),
                                   [total](std::byte* mapped) { munmap(mapped, total); });
  for (uint64_t offset = 0; offset < size; offset += kPoisonFileBytes) {
    if (mmap(bytes.get() + offset, std::min(size - offset, kPoisonFileBytes),
             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, PoisonFile(),
             0) == MAP_FAILED) {
      throw Error(CUDA_ERROR_OUT_OF_MEMORY);
    }
  }
  return bytes;
}

// Small blocks come from the heap, since a process may have only so many mappings.
std::shared_ptr<std::byte> Poisoned(uint64_t size) {
  if (size > 16 * PageBytes()) return MapPoison(size);
  const auto block = std::make_shared<std::vector<std::byte>>(size, std::byte{ptx::kPoisonByte});
  return {block, block->data()};
}

}  // namespace

const Allocation& Memory::AllocateDevice(Context& context, Allocation::Kind kind, uint64_t size,
                                         uint32_t alignment, bool writable) {
  if (size > capacity_ - used_[context.gpu]) throw Error(CUDA_ERROR_OUT_OF_MEMORY);
  // No better aligned than was promised.
  const uint64_t address = ptx::AlignUp(next_address_, uint64_t{2} * alignment) + alignment;
  const ptx::Region region = {address, size, Poisoned(size), writable};
  next_address_ = address + size + kGapBytes;
  used_[context.gpu] += size;
  return Add({kind, &context, region});
}

const Allocation& Memory::AllocatePinned(Context& context, uint64_t size, bool portable) {
  if (size / PageBytes() >= static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES))) {
    throw Error(CUDA_ERROR_OUT_OF_MEMORY);
  }
  const std::shared_ptr<std::byte> bytes = MapPoison(size);
  const auto address = reinterpret_cast<uint64_t>(bytes.get());
  return Add({Allocation::Kind::kPinned, &context, {address, size, bytes, true}, portable});
}

void Memory::Register(Context& context, void* pointer, uint64_t size, bool writable,
                      bool portable) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  if (!IsMapped(address, size, writable)) throw Error(CUDA_ERROR_INVALID_VALUE);
  // Two ranges may share a page, but no byte.
  const auto after = allocations_.lower_bound(address + size);
  if (after != allocations_.begin()) {
    const Allocation& other = std::prev(after)->second;
    if (other.region.address + other.region.size > address) {
      const bool pinned = other.kind == Allocation::Kind::kPinned;
      throw Error(pinned ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    }
  }
  const std::shared_ptr<std::byte> borrowed(std::shared_ptr<void>(),
                                            static_cast<std::byte*>(pointer));
  Add({Allocation::Kind::kRegistered, &context, {address, size, borrowed, writable}, portable});
}

const Allocation& Memory::Add(const Allocation& allocation) {
  const auto [entry, added] = allocations_.emplace(allocation.region.address, allocation);
  if (!added) Abort("the memory at ", Hex{entry->first}, " was unmapped while it was registered");
  return entry->second;
}

void Memory::Free(uint64_t address) {
  const auto node = allocations_.extract(address);
  if (node.empty()) Abort("two threads freed ", Hex{address});
  const Allocation& allocation = node.mapped();
  if (!allocation.on_host()) used_[allocation.context->gpu] -= allocation.region.size;
}

void Memory::FreeAll(const Context& context) {
  for (auto next = allocations_.begin(); next != allocations_.end();) {
    const auto& [address, allocation] = *next++;
    if (allocation.context == &context) Free(address);
  }
}

const Allocation* Memory::Find(uint64_t address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  const Allocation& allocation = std::prev(after)->second;
  return address - allocation.region.address < allocation.region.size ? &allocation : nullptr;
}

bool IsMapped(uint64_t address, uint64_t size, bool writable) {
  if (size == 0 || size > UINT64_MAX - address) return false;
  const uint64_t end = address + size;
  std::ifstream maps("/proc/self/maps");
  uint64_t first = 0;
  uint64_t last = 0;
  char dash = 0;
  std::string rest;
  while (maps >> std::hex >> first >> dash >> last && std::getline(maps, rest)) {
    if (last <= address) continue;
    if (first > address || !rest.starts_with(writable ? " rw" : " r")) return false;
    if (last >= end) return true;
    address = last;
  }
  return false;
}

}  // namespace halyard::sim::cuda
