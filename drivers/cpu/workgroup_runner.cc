#include "drivers/cpu/workgroup_runner.h"

#include <cfenv>
#include <exception>
#include <numeric>
#include <string>

namespace halyard::cpu {

using boost::context::detail::jump_fcontext;
using boost::context::detail::make_fcontext;

WorkgroupRunner::WorkgroupRunner(WorkerGroup& group, std::byte* scratch)
    : Invocations{&workgroup_, nullptr, 0, 0, nullptr},
      fault_(group.fault),
      scheduler_stack_top_(scratch + kSchedulerStackBytes),
      saved_(group) {
  workgroup_.shared_memory = scratch + kSchedulerStackBytes;
}

void WorkgroupRunner::Run(const Grid& grid, uint64_t first, uint64_t last) {
  if (grid.epoch != epoch_) [[unlikely]] {
    if (failed_) return;
    fesetmode(FE_DFL_MODE);
    epoch_ = grid.epoch;
    entry_ = grid.entry;
  }
  const kernel::Uint3 count = workgroup_.count = grid.workgroups;
  const kernel::Uint3 size = workgroup_.size = grid.workgroup_size;
  workgroup_.id = {static_cast<uint32_t>(first), 0, 0};
  if (first >= count.x) {
    const uint64_t row = first / count.x;
    workgroup_.id = {static_cast<uint32_t>(first % count.x), static_cast<uint32_t>(row % count.y),
                     static_cast<uint32_t>(row / count.y)};
  }
  arguments = grid.arguments;
  barrier = LoopBarrier;
  end = size.x * size.y * size.z;
  // A single invocation never becomes a fiber.
  if (end == 1) return RunWorkgroups(last - first);
  RunUntilFailure(last - first);
}

// This is not inlined, so that data that the caller shares with other workers lies above its frame.
[[gnu::noinline]] void WorkgroupRunner::RunUntilFailure(uint64_t count) {
  stack_top_ = static_cast<std::byte*>(__builtin_frame_address(0));
  // A failure uses longjmp, since a barrier cannot return an error and a kernel may be noexcept.
  if (setjmp(on_failure_) == 0) RunWorkgroups(count);
  saved_.Trim();
}

void WorkgroupRunner::RunWorkgroups(uint64_t count) try {
  const uint32_t invocations = end;
  for (kernel::Uint3& id = workgroup_.id; count > 0; --count) {
    next = 0;
    end = invocations;
    entry_(this);
    while (fiber_count_ != 0) Round();
    if (++id.x != workgroup_.count.x) continue;
    id = {0, id.y + 1, id.z};
    if (id.y == workgroup_.count.y) id = {0, 0, id.z + 1};
  }
} catch (...) {
  ReportException();
}

void WorkgroupRunner::LoopBarrier(Invocations* loop) {
  WorkgroupRunner& self = *static_cast<WorkgroupRunner*>(loop);
  if (self.next < self.end) {
    self.saved_.Reset(self.end);
    self.fiber_count_ = self.end - self.next;
    std::iota(self.fibers_.begin(), self.fibers_.begin() + self.fiber_count_, self.next);
    self.fibers_are_new_ = true;
    self.end = self.next;
  }
  if (self.fiber_count_ != 0) self.Round();
}

void WorkgroupRunner::FiberBarrier(Invocations* fiber) {
  Context& scheduler = static_cast<Fiber*>(fiber)->scheduler;
  scheduler = jump_fcontext(scheduler, fiber).fctx;
}

// A fiber tells the scheduler that it has ended by passing it null.
void WorkgroupRunner::FiberMain(Transfer from) {
  WorkgroupRunner& self = *static_cast<WorkgroupRunner*>(from.data);
  Fiber fiber{{self.workgroup, self.arguments, self.starting_, self.starting_ + 1, FiberBarrier},
              from.fctx};
  try {
    self.entry_(&fiber);
  } catch (...) {
    self.ReportException();
  }
  jump_fcontext(fiber.scheduler, nullptr);
}

void WorkgroupRunner::Round() {
  jump_fcontext(make_fcontext(scheduler_stack_top_, kSchedulerStackBytes, SchedulerMain), this);
  if (failed_) std::longjmp(on_failure_, 1);
}

// Everything is inlined, since the processor mispredicts each return after a switch of stacks.
[[gnu::flatten]] void WorkgroupRunner::SchedulerMain(Transfer from) {
  WorkgroupRunner& self = *static_cast<WorkgroupRunner*>(from.data);
  // The loop's stack takes the slot of invocation 0, which is never a fiber.
  if (self.Save(0, from.fctx)) {
    uint32_t waiting = 0;
    for (uint32_t i = 0; i < self.fiber_count_ && !self.failed_; ++i) {
      if (self.Resume(self.fibers_[i])) self.fibers_[waiting++] = self.fibers_[i];
    }
    self.fiber_count_ = waiting;
    self.fibers_are_new_ = false;
    self.saved_.Restore(0, self.stack_top_);
  }
  jump_fcontext(from.fctx, nullptr);
}

bool WorkgroupRunner::Resume(uint32_t invocation) {
  starting_ = invocation;
  const Transfer from =
      jump_fcontext(fibers_are_new_ ? make_fcontext(stack_top_, kMaxLocalsBytes, FiberMain)
                                    : saved_.Restore(invocation, stack_top_),
                    this);
  return from.data != nullptr && Save(invocation, from.fctx);
}

// A context is the stack pointer of a fiber that waits, with its registers pushed.
bool WorkgroupRunner::Save(uint32_t invocation, Context context) {
  if (!saved_.Save(invocation, {static_cast<std::byte*>(context), stack_top_})) Stop();
  return !failed_;
}

void WorkgroupRunner::ReportException() {
  try {
    throw;
  } catch (const std::exception& exception) {
    fault_.Report(std::string("a kernel threw an exception: ") + exception.what());
  } catch (...) {
    fault_.Report("a kernel threw an exception");
  }
  Stop();
}

void WorkgroupRunner::Stop() {
  failed_ = true;
  epoch_ = 0;
}

}  // namespace halyard::cpu
