#include "drivers/cpu/buffer.h"

#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace halyard::cpu {
namespace {

// The bytes that all devices have allocated, since they share the process's memory.
constinit std::atomic<uint64_t> allocated_bytes = 0;

class Mapping final : public driver::Buffer {
 public:
  Mapping(void* start, size_t mapped_bytes, std::byte* data, uint64_t counted_bytes)
      : Buffer(reinterpret_cast<uintptr_t>(data), data),
        start_(start),
        mapped_bytes_(mapped_bytes),
        counted_bytes_(counted_bytes) {}
  ~Mapping() override {
    munmap(start_, mapped_bytes_);
    allocated_bytes -= counted_bytes_;
  }

 private:
  void* const start_;
  const size_t mapped_bytes_;
  const uint64_t counted_bytes_;
};

// `huge` is set for allocations, which the caller has already added to `allocated_bytes`.
absl::StatusOr<std::unique_ptr<driver::Buffer>> MapPages(uint64_t size_bytes, bool huge) {
  // Only a range that is aligned to the huge page size can use huge pages.
  constexpr size_t kHugePageBytes = 2 << 20;
  const size_t mapped_bytes = size_bytes + (huge ? kHugePageBytes : 0);
  void* start = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | (huge ? 0 : MAP_NORESERVE), -1, 0);
  if (start == MAP_FAILED) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "mmap of ", mapped_bytes, " bytes failed: ", std::generic_category().message(errno)));
  }
  void* data = start;
  if (size_t space_bytes = mapped_bytes; huge)
    std::align(kHugePageBytes, size_bytes, data, space_bytes);
  madvise(data, size_bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return std::make_unique<Mapping>(start, mapped_bytes, static_cast<std::byte*>(data),
                                   huge ? size_bytes : 0);
}

}  // namespace

absl::StatusOr<std::unique_ptr<driver::Buffer>> AllocatePages(uint64_t size_bytes,
                                                              uint64_t limit_bytes) {
  uint64_t taken_bytes = allocated_bytes;
  do {
    if (size_bytes > limit_bytes || taken_bytes > limit_bytes - size_bytes) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the process's cgroup allows ", limit_bytes,
                       " bytes, of which its cpu devices have taken ", taken_bytes));
    }
  } while (!allocated_bytes.compare_exchange_weak(taken_bytes, taken_bytes + size_bytes));
  absl::StatusOr<std::unique_ptr<driver::Buffer>> buffer = MapPages(size_bytes, /*huge=*/true);
  if (!buffer.ok()) allocated_bytes -= size_bytes;
  return buffer;
}

absl::StatusOr<std::unique_ptr<driver::Buffer>> ReservePages(uint64_t size_bytes) {
  return MapPages(size_bytes, /*huge=*/false);
}

std::unique_ptr<driver::Buffer> ViewOf(void* data) {
  return std::make_unique<driver::Buffer>(reinterpret_cast<uintptr_t>(data),
                                          static_cast<std::byte*>(data));
}

}  // namespace halyard::cpu
