#include "workgroup.h"

#include <sys/mman.h>

#include <cerrno>
#include <memory>
#include <utility>

namespace serial {
namespace {

using boost::context::fiber;
using halyard::kernel::host_abi::Invocations;

// Below each stack lies a guard, which is too large for any frame that was accepted to step over.
constexpr size_t kGuardBytes = kMaxLocalsBytes;
constexpr size_t kStackBytes = 2 * kMaxLocalsBytes;
constexpr size_t kSlotBytes = kGuardBytes + kStackBytes;

// Gives a fiber one of those stacks.
struct LentStack {
  boost::context::stack_context allocate() const {
    boost::context::stack_context stack;
    stack.size = kStackBytes;
    stack.sp = slot + kSlotBytes;
    return stack;
  }
  void deallocate(boost::context::stack_context& /*stack*/) const {}

  std::byte* slot;
};

// A fiber starts with all the invocations that are left, and gives the rest back when one of them
// meets a barrier. So a kernel without barriers needs only one.
struct Share : Invocations {
  uint32_t* first_left;
  fiber caller;
};

void Barrier(Invocations* invocations) {
  Share& share = *static_cast<Share*>(invocations);
  if (share.next < share.end) *share.first_left = share.next;
  share.end = share.next;
  share.caller = std::move(share.caller).resume();
}

}  // namespace

WorkgroupRunner::~WorkgroupRunner() {
  if (stacks_ != nullptr) munmap(stacks_, kMaxInvocations * kSlotBytes);
}

absl::Status WorkgroupRunner::Reserve() {
  void* start = mmap(nullptr, kMaxInvocations * kSlotBytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return absl::ErrnoToStatus(errno, "cannot map the stacks");
  stacks_ = static_cast<std::byte*>(start);
  for (uint32_t i = 0; i < kMaxInvocations; ++i) {
    if (mprotect(stacks_ + i * kSlotBytes + kGuardBytes, kStackBytes, PROT_READ | PROT_WRITE) !=
        0) {
      return absl::ErrnoToStatus(errno, "cannot map the stacks");
    }
  }
  return absl::OkStatus();
}

void WorkgroupRunner::Run(KernelEntry entry, const void* arguments, Uint3 id, Uint3 count,
                          Uint3 size) {
  const halyard::kernel::Workgroup workgroup = {id, count, size, shared_memory_.data()};
  const uint32_t end = size.x * size.y * size.z;
  uint32_t first_left = 0;
  const auto run_share = [&](fiber&& caller) {
    Share share = {{&workgroup, arguments, std::exchange(first_left, end), end, Barrier},
                   &first_left,
                   std::move(caller)};
    entry(&share);
    return std::move(share.caller);
  };
  while (first_left < end) {
    Resume(fiber(std::allocator_arg, LentStack{stacks_ + first_left * kSlotBytes}, run_share));
  }
  // They take turns, so none passes a barrier before all have reached it.
  for (; !paused_.empty(); paused_.pop_front()) Resume(std::move(paused_.front()));
}

void WorkgroupRunner::Resume(fiber fiber) {
  if (auto paused = std::move(fiber).resume()) paused_.push_back(std::move(paused));
}

}  // namespace serial
