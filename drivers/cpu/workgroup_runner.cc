#include "drivers/cpu/workgroup_runner.h"

#include <boost/context/fiber.hpp>
#include <utility>

namespace halyard::cpu {

using boost::context::fiber;
using kernel::host_abi::Invocations;

class WorkgroupRunner::Fibers {
 public:
  // The invocations that run on the thread's own stack.
  struct Loop : Invocations {
    Fibers* fibers;
    kernel::host_abi::Entry entry;
  };

  explicit Fibers(std::byte* stacks) : stacks_(stacks) {}

  // The looping invocation is at a barrier: brings all the others there.
  static void LoopBarrier(Invocations* invocations) {
    Loop& loop = *static_cast<Loop*>(invocations);
    for (uint32_t i = loop.next; i < loop.end; ++i) loop.fibers->Spawn(loop, i);
    loop.end = loop.next;
    loop.fibers->Round();
  }

  // Runs the fibers to their ends.
  void Finish() {
    while (count_ != 0) Round();
  }

 private:
  struct Single : Invocations {
    fiber caller;
  };

  struct FixedStack {
    boost::context::stack_context allocate() const {
      boost::context::stack_context stack;
      stack.size = kStackBytes;
      stack.sp = top;
      return stack;
    }
    void deallocate(boost::context::stack_context& /*stack*/) const {}

    std::byte* top;
  };

  static void FiberBarrier(Invocations* invocations) {
    fiber& caller = static_cast<Single*>(invocations)->caller;
    caller = std::move(caller).resume();
  }

  void Spawn(const Loop& loop, uint32_t invocation) {
    fibers_[count_++] = fiber(
        std::allocator_arg, FixedStack{stacks_ + (invocation + 1) * kStackBytes},
        [&loop, invocation](fiber&& caller) {
          Single single{{loop.workgroup, loop.arguments, invocation, invocation + 1, FiberBarrier},
                        std::move(caller)};
          loop.entry(&single);
          return std::move(single.caller);
        });
  }

  // Runs each fiber to its next barrier or to its end.
  void Round() {
    size_t alive = 0;
    for (size_t i = 0; i < count_; ++i) {
      if (fiber paused = std::move(fibers_[i]).resume()) fibers_[alive++] = std::move(paused);
    }
    count_ = alive;
  }

  std::byte* const stacks_;
  std::array<fiber, kMaxInvocations> fibers_;
  size_t count_ = 0;
};

WorkgroupRunner::WorkgroupRunner(std::byte* scratch)
    : shared_memory_(scratch), fibers_(std::make_unique<Fibers>(scratch + kMaxSharedMemoryBytes)) {}

WorkgroupRunner::WorkgroupRunner(WorkgroupRunner&&) noexcept = default;
WorkgroupRunner::~WorkgroupRunner() = default;

void WorkgroupRunner::Run(const Grid& grid, uint64_t begin, uint64_t end) {
  const kernel::Uint3 count = grid.workgroups;
  const kernel::Uint3 size = grid.workgroup_size;
  kernel::Workgroup workgroup{{static_cast<uint32_t>(begin), 0, 0}, count, size, shared_memory_};
  kernel::Uint3& id = workgroup.id;
  if (begin >= count.x) {
    const uint64_t row = begin / count.x;
    id = {static_cast<uint32_t>(begin % count.x), static_cast<uint32_t>(row % count.y),
          static_cast<uint32_t>(row / count.y)};
  }
  for (uint64_t i = begin; i < end; ++i) {
    Fibers::Loop loop{
        {&workgroup, grid.arguments, 0, size.x * size.y * size.z, Fibers::LoopBarrier},
        fibers_.get(),
        grid.entry};
    grid.entry(&loop);
    fibers_->Finish();
    if (++id.x == count.x) id = {0, id.y + 1, id.z};
    if (id.y == count.y) id = {0, 0, id.z + 1};
  }
}

}  // namespace halyard::cpu
