#include "drivers/cpu/buffer.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace halyard::cpu {
namespace {

class Mapping final : public driver::Buffer {
 public:
  Mapping(void* start, size_t mapped_bytes, std::byte* data)
      : Buffer(reinterpret_cast<uintptr_t>(data), data),
        start_(start),
        mapped_bytes_(mapped_bytes) {}
  ~Mapping() override { munmap(start_, mapped_bytes_); }

 private:
  void* const start_;
  const size_t mapped_bytes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<driver::Buffer>> MapPages(uint64_t size_bytes, Pages pages) {
  // Only a range that is aligned to a huge page can be one.
  constexpr size_t kHugePageBytes = 2 << 20;
  const bool huge = pages == Pages::kHuge;
  const size_t mapped_bytes = size_bytes + (huge ? kHugePageBytes : 0);
  void* start = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | (huge ? 0 : MAP_NORESERVE), -1, 0);
  if (start == MAP_FAILED) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "mmap of ", mapped_bytes, " bytes failed: ", std::generic_category().message(errno)));
  }
  void* data = start;
  if (size_t room = mapped_bytes; huge) std::align(kHugePageBytes, size_bytes, data, room);
  madvise(data, size_bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return std::make_unique<Mapping>(start, mapped_bytes, static_cast<std::byte*>(data));
}

std::unique_ptr<driver::Buffer> ViewOf(void* data) {
  return std::make_unique<driver::Buffer>(reinterpret_cast<uintptr_t>(data),
                                          static_cast<std::byte*>(data));
}

}  // namespace halyard::cpu
