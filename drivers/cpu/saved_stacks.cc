#include "drivers/cpu/saved_stacks.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "halyard/driver/align.h"

// It is null unless the process has AddressSanitizer.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* addr, size_t size);

namespace halyard::cpu {

bool SavedStacks::Save(uint32_t invocation, std::span<const std::byte> stack) {
  if (stack.size() > slot_bytes_ && !Widen(stack.size())) return false;
  // A sanitized kernel poisons the gaps between its locals, where the next fiber's locals may lie.
  if (__asan_unpoison_memory_region != nullptr) {
    __asan_unpoison_memory_region(stack.data(), stack.size());
  }
  std::memcpy(slots_ + invocation * slot_bytes_, stack.data(), stack.size());
  used_bytes_[invocation] = stack.size();
  return true;
}

std::byte* SavedStacks::Restore(uint32_t invocation, std::byte* top) {
  const size_t size_bytes = std::exchange(used_bytes_[invocation], 0);
  std::memcpy(top - size_bytes, slots_ + invocation * slot_bytes_, size_bytes);
  return top - size_bytes;
}

bool SavedStacks::Widen(size_t stack_bytes) {
  // The margin keeps a recursion with a barrier at each level from widening the slots every time.
  const size_t slot_bytes = driver::AlignUp(stack_bytes + stack_bytes / 8, 64);
  const size_t size_bytes = slot_bytes * slot_count_;
  std::byte* const slots = size_bytes > mapped_bytes_ ? Map(size_bytes) : slots_;
  if (slots == nullptr) return false;
  for (uint32_t slot = slot_count_; slot-- > 0;) {
    if (used_bytes_[slot] == 0) continue;
    std::memmove(slots + slot * slot_bytes, slots_ + slot * slot_bytes_, used_bytes_[slot]);
  }
  slot_bytes_ = slot_bytes;
  if (slots != slots_) {
    Unmap();
    slots_ = slots;
    mapped_bytes_ = size_bytes;
  }
  return true;
}

std::byte* SavedStacks::Map(size_t size_bytes) {
  const auto fail = [&](const std::string& reason) {
    group_.fault.Report(absl::StrCat("a workgroup of ", slot_count_, " invocations needs ",
                                     size_bytes,
                                     " bytes to keep its stacks at a barrier: ", reason));
    return nullptr;
  };
  // The system would grant more than it has, and then kill the process that touches it.
  constexpr size_t kUncheckedBytes = 1 << 20;
  const auto available_bytes = [this] { return group_.machine.FreeBytes().value_or(UINT64_MAX); };
  if (size_bytes > kUncheckedBytes && size_bytes > available_bytes() / 2 / group_.size) {
    if (!large_lock_.owns_lock()) large_lock_.lock();
    if (const uint64_t free_bytes = available_bytes(); size_bytes > free_bytes) {
      return fail(absl::StrCat("only ", free_bytes, " are free"));
    }
  }
  void* start = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return fail(std::generic_category().message(errno));
  return static_cast<std::byte*>(start);
}

void SavedStacks::Unmap() {
  if (slots_ != nullptr) munmap(std::exchange(slots_, nullptr), std::exchange(mapped_bytes_, 0));
}

}  // namespace halyard::cpu
