// Runs workgroups on one thread.

#ifndef DRIVERS_CPU_WORKGROUP_RUNNER_H_
#define DRIVERS_CPU_WORKGROUP_RUNNER_H_

#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <csetjmp>
#include <cstddef>
#include <cstdint>

#include "drivers/cpu/device_limits.h"
#include "drivers/cpu/saved_stacks.h"
#include "halyard/kernel/host_abi.h"

namespace halyard::cpu {

struct Grid {
  kernel::host_abi::Entry entry;
  const std::byte* arguments;
  kernel::Uint3 workgroups;
  kernel::Uint3 workgroup_size;
  // A kernel may change its thread's floating-point mode, and reading that is slow. So a worker
  // resets the mode when this number changes, as it does with the kernel and with the submission.
  // It is never 0.
  uint64_t epoch;
};

// A workgroup's invocations run as a plain loop until one of them meets a barrier. Only then do the
// remaining ones become fibers, so a kernel without barriers pays nothing for them.
//
// All of them take turns on the thread's own stack: the part that one uses is copied out while it
// waits. So each has the whole stack and its guard. A guarded stack for each would take two of the
// 65,530 mappings that Linux allows a process, 1,024 times on each worker.
class alignas(64) WorkgroupRunner : private kernel::host_abi::Invocations {
 public:
  static constexpr size_t kSchedulerStackBytes = 256 << 10;
  static constexpr size_t kScratchBytes = kSchedulerStackBytes + kMaxSharedMemoryBytes;

  // `scratch` is page-aligned, and holds the scheduler's stack and the workgroup memory.
  WorkgroupRunner(WorkerGroup& group, std::byte* scratch);

  // Runs workgroups [`first`, `last`), numbered with x fastest. Failures go to the group's fault.
  void Run(const Grid& grid, uint64_t first, uint64_t last);

 private:
  using Context = boost::context::detail::fcontext_t;
  using Transfer = boost::context::detail::transfer_t;

  struct Fiber : Invocations {
    Context scheduler;
  };

  void RunUntilFailure(uint64_t count);
  void RunWorkgroups(uint64_t count);

  // The barrier for the invocation that runs in the plain loop. It runs all the others up to there.
  static void LoopBarrier(Invocations* loop);
  static void FiberBarrier(Invocations* fiber);
  static void FiberMain(Transfer from);

  // Runs each fiber to its next barrier or to its end.
  void Round();
  // Does the work of `Round`, on the scheduler's stack.
  static void SchedulerMain(Transfer from);
  // Runs a fiber. Returns true if it stopped at a barrier, and false if it ended or failed.
  bool Resume(uint32_t invocation);
  bool Save(uint32_t invocation, Context context);

  // Reports the exception that is being handled, and stops.
  void ReportException();
  // Makes this and every later `Run` return.
  void Stop();

  Fault& fault_;
  std::byte* const scheduler_stack_top_;
  kernel::Workgroup workgroup_ = {};
  kernel::host_abi::Entry entry_ = nullptr;
  uint64_t epoch_ = 0;

  // The invocations take turns on the thread's stack from here down.
  std::byte* stack_top_ = nullptr;
  uint32_t fiber_count_ = 0;
  uint32_t starting_ = 0;  // The invocation of the fiber that is about to start.
  bool fibers_are_new_ = false;
  bool failed_ = false;
  std::jmp_buf on_failure_ = {};
  std::array<uint16_t, kMaxInvocations> fibers_ = {};  // The invocations still running.
  SavedStacks saved_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_WORKGROUP_RUNNER_H_
