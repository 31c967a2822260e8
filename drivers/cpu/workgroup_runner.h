// Runs workgroups on one thread.

#ifndef DRIVERS_CPU_WORKGROUP_RUNNER_H_
#define DRIVERS_CPU_WORKGROUP_RUNNER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "halyard/kernel/host_abi.h"

namespace halyard::cpu {

// At least what any GPU allows, so that a launch that works on one works here.
inline constexpr std::array<uint32_t, 3> kMaxWorkgroups = {0x7fffffff, 0xffff, 0xffff};
inline constexpr uint32_t kMaxInvocations = 1024;
inline constexpr uint32_t kMaxSharedMemoryBytes = 256 << 10;

struct Grid {
  kernel::host_abi::Entry entry;
  const std::byte* arguments;
  kernel::Uint3 workgroups;
  kernel::Uint3 workgroup_size;
};

// A workgroup's invocations run as a plain loop until one of them meets a barrier. Only then do the
// remaining ones become fibers, so a kernel without barriers pays nothing for them.
class WorkgroupRunner {
 public:
  // An odd number of cache lines apart, or the tops of all the stacks would share one cache set.
  static constexpr size_t kStackBytes = (64 << 10) + 64 * 5;
  static constexpr size_t kScratchBytes = kMaxSharedMemoryBytes + kMaxInvocations * kStackBytes;

  // `scratch` is page-aligned, and holds the workgroup memory and the fibers' stacks.
  explicit WorkgroupRunner(std::byte* scratch);
  WorkgroupRunner(WorkgroupRunner&&) noexcept;
  ~WorkgroupRunner();

  // Workgroups are numbered with x fastest.
  void Run(const Grid& grid, uint64_t begin, uint64_t end);

 private:
  class Fibers;

  std::byte* shared_memory_;
  std::unique_ptr<Fibers> fibers_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_WORKGROUP_RUNNER_H_
