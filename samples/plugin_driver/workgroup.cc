#include "workgroup.h"

#include <memory>
#include <utility>

namespace serial {
namespace {

using boost::context::fiber;
using halyard::kernel::host_abi::Invocations;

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
  while (first_left < end) Resume(fiber(std::allocator_arg, stacks_, run_share));
  // They take turns, so none passes a barrier before all have reached it.
  for (; !paused_.empty(); paused_.pop_front()) Resume(std::move(paused_.front()));
}

void WorkgroupRunner::Resume(fiber fiber) {
  if (auto paused = std::move(fiber).resume()) paused_.push_back(std::move(paused));
}

}  // namespace serial
