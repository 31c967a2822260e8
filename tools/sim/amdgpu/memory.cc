#include "tools/sim/amdgpu/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "tools/sim/amdgpu/error.h"
#include "tools/sim/amdgpu/seam.h"

// NOLINTBEGIN(bugprone-reserved-identifier): LeakSanitizer's, where the process has it.
extern "C" [[gnu::weak]] void __lsan_register_root_region(const void* start, size_t size);
extern "C" [[gnu::weak]] void __lsan_unregister_root_region(const void* start, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

namespace halyard::sim::amdgpu {
namespace {

constexpr uint64_t kFileBytes = uint64_t{1} << 62;  // So that no offset is ever used twice.
constexpr uint64_t kPoisonedBytes = 256 * 1024;     // More would make large allocations slow.

// The kernel pins the pages for writing. Only the ends are touched here, to keep the rest free.
void CheckPinnable(std::byte* start, uint64_t size) {
  if (msync(start, size, MS_ASYNC) != 0 || madvise(start, kPageBytes, MADV_POPULATE_WRITE) != 0 ||
      madvise(start + size - kPageBytes, kPageBytes, MADV_POPULATE_WRITE) != 0) {
    throw Refusal{EFAULT};
  }
}

// ROCr keeps its only pointers to signals and queues in blocks of host memory of 2 MiB, where a
// leak checker does not look by itself.
bool IsLeakCheckersRoot(const Allocation& allocation) {
  return __lsan_register_root_region != nullptr && allocation.is_host_memory() &&
         allocation.region.size <= 2 << 20;
}

uint64_t EndOf(const Allocation& allocation) {
  return allocation.region.address + allocation.region.size;
}

}  // namespace

Memory::Memory(const Settings& settings)
    : settings_(settings),
      file_(memfd_create(kDeviceFile, MFD_CLOEXEC)),
      next_offset_(DoorbellOffset(kMostGpus, 0)),
      page_tables_(settings.gpus),
      card_usage_(settings.gpus) {
  if (file_ < 0 || ftruncate(file_, kFileBytes) != 0 || fstat(file_, &identity_) != 0) {
    Abort("cannot make the file of the cards' memory: ", std::strerror(errno));
  }
  doorbells_ = MapFile(0, next_offset_);
}

int Memory::Open() const { return fcntl(file_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

bool Memory::IsFile(int descriptor) const {
  struct stat other = {};
  return fstat(descriptor, &other) == 0 && other.st_dev == identity_.st_dev &&
         other.st_ino == identity_.st_ino;
}

uint64_t Memory::Allocate(int gpu, uint64_t address, uint64_t size, uint32_t flags,
                          uint64_t host_address) {
  if (size == 0 || size >= uint64_t{1} << 47 || address % kPageBytes != 0) throw Refusal{EINVAL};
  size = (size + kPageBytes - 1) / kPageBytes * kPageBytes;
  Allocation allocation = {
      .region = {.address = address,
                 .size = size,
                 .bytes = nullptr,
                 .writable = (flags & KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE) != 0,
                 .executable = (flags & KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE) != 0},
      .gpu = gpu,
      .flags = flags,
      .offset = next_offset_,
      .has_alias = false,
  };
  Usage* const usage = UsageOf(allocation);
  if (usage != nullptr && allocations_left_ == 0) throw Refusal{ENOMEM};
  if (allocation.is_card_memory()) {
    if ((flags & KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC) != 0 && !settings_.large_bar) {
      throw Refusal{EINVAL};
    }
    if (size > settings_.memory_bytes - usage->bytes) throw Refusal{ENOMEM};
  }

  std::shared_ptr<std::byte>& bytes = allocation.region.bytes;
  if ((flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) != 0) {
    bytes = {std::shared_ptr<void>(), reinterpret_cast<std::byte*>(host_address)};
    CheckPinnable(bytes.get(), size);
  } else if ((flags & KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL) != 0) {
    bytes = {doorbells_, doorbells_.get() + DoorbellOffset(gpu, 0)};
  } else {
    bytes = MapFile(next_offset_, size);
    next_offset_ += size;
  }
  if (allocation.is_card_memory()) std::memset(bytes.get(), 0xff, std::min(size, kPoisonedBytes));

  if (usage != nullptr) {
    ++usage->allocations;
    usage->bytes += size;
    if (allocations_left_ > 0) --allocations_left_;
  }
  if (IsLeakCheckersRoot(allocation)) __lsan_register_root_region(bytes.get(), size);
  allocations_.emplace(next_handle_, std::move(allocation));
  return next_handle_++;
}

void Memory::Free(uint64_t handle) {
  const Allocation& allocation = Get(handle);
  if (Usage* usage = UsageOf(allocation)) usage->bytes -= allocation.region.size;
  if (IsLeakCheckersRoot(allocation)) {
    __lsan_unregister_root_region(allocation.region.bytes.get(), allocation.region.size);
  }
  allocations_.erase(handle);
}

void Memory::Map(uint64_t handle, int gpu) {
  const Allocation& allocation = Get(handle);
  if (allocation.is_card_memory() && gpu != allocation.gpu && !settings_.peers) {
    throw Refusal{EINVAL};
  }
  page_tables_[gpu][EndOf(allocation)] = &allocation;
}

void Memory::Unmap(uint64_t handle, int gpu) {
  const Allocation& allocation = Get(handle);
  if (Find(gpu, allocation.region.address) == &allocation) {
    page_tables_[gpu].erase(EndOf(allocation));
  }
}

const Allocation& Memory::Get(uint64_t handle) const {
  const auto found = allocations_.find(handle);
  if (found == allocations_.end()) throw Refusal{EINVAL};
  return found->second;
}

std::vector<const Allocation*> Memory::MarkAliases(uint64_t handle) {
  Allocation& allocation = allocations_.at(handle);
  const std::byte* start = allocation.region.bytes.get();
  std::vector<const Allocation*> aliases;
  for (auto& [other_handle, other] : allocations_) {
    const std::byte* other_start = other.region.bytes.get();
    if (other_handle != handle && start < other_start + other.region.size &&
        other_start < start + allocation.region.size) {
      allocation.has_alias = other.has_alias = true;
      aliases.push_back(&other);
    }
  }
  return aliases;
}

const Allocation* Memory::Find(int gpu, uint64_t address) const {
  const auto next = page_tables_[gpu].upper_bound(address);
  if (next == page_tables_[gpu].end() || next->second->region.address > address) return nullptr;
  return next->second;
}

// As in the kernel, the card is in the upper half, which is all that ROCr 5 keeps of it.
uint64_t Memory::DoorbellOffset(int gpu, uint32_t index) {
  return (static_cast<uint64_t>(gpu) << 32) + index * sizeof(uint64_t);
}

uint64_t& Memory::Doorbell(int gpu, uint32_t index) const {
  return *reinterpret_cast<uint64_t*>(doorbells_.get() + DoorbellOffset(gpu, index));
}

std::shared_ptr<std::byte> Memory::MapFile(uint64_t offset, uint64_t size) const {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file_,
                     static_cast<off_t>(offset));
  if (start == MAP_FAILED) throw Refusal{ENOMEM};
  madvise(start, size, MADV_DONTFORK);
  madvise(start, size, MADV_DONTDUMP);
  return {static_cast<std::byte*>(start), [size](std::byte* bytes) {
            madvise(bytes, size, MADV_REMOVE);
            munmap(bytes, size);
          }};
}

std::byte* Memory::Translate(int gpu, uint64_t address, uint64_t size) const {
  const Allocation* allocation = Find(gpu, address);
  if (allocation == nullptr || size > EndOf(*allocation) - address) {
    const uint64_t missing = allocation == nullptr ? address : EndOf(*allocation);
    throw isa::Fault(isa::Fault::Kind::kRead,
                     Text("the packet processor needs ", Hex{missing}, ", which is not mapped"),
                     missing);
  }
  return allocation->region.bytes.get() + (address - allocation->region.address);
}

Memory::Usage* Memory::UsageOf(const Allocation& allocation) {
  if (allocation.is_card_memory()) return &card_usage_[allocation.gpu];
  return allocation.is_host_memory() ? &host_usage_ : nullptr;
}

}  // namespace halyard::sim::amdgpu
