#include "tools/sim/cuda/ptx/thread.h"

#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/ptx/cluster.h"
#include "tools/sim/cuda/ptx/workgroup.h"

namespace halyard::sim::cuda::ptx {
namespace {

constexpr size_t kMaxCallDepth = 1024;

std::byte* Within(std::span<std::byte> memory, const char* name, uint64_t address, uint32_t size) {
  const uint64_t offset = static_cast<uint32_t>(address);
  if (offset + size > memory.size()) {
    throw Error(CUDA_ERROR_ILLEGAL_ADDRESS, "access of ", size, " bytes at offset ", offset, " of ",
                memory.size(), " bytes of ", name, " memory");
  }
  return memory.data() + offset;
}

}  // namespace

Space Resolve(Space space, uint64_t address) {
  if (space != Space::kGeneric) return space;
  for (const Space windowed : {Space::kShared, Space::kLocal, Space::kParam}) {
    if (address >> 32 == WindowOf(windowed) >> 32) return windowed;
  }
  return Space::kGlobal;
}

void Thread::PushFrame(const Function& function, const Instruction* call) {
  if (frames.size() == kMaxCallDepth) {
    throw Error(CUDA_ERROR_HARDWARE_STACK_ERROR, "calls are nested ", kMaxCallDepth, " deep");
  }
  frames.push_back({&function, call});
  const std::vector<uint64_t>& initial = function.initial_registers;
  registers = &*register_stack.insert(register_stack.end(), initial.begin(), initial.end());
  registers[kFrameSlot] = AlignUp(local.size(), kFrameAlignment);
  local.resize(registers[kFrameSlot] + function.frame_bytes, std::byte{kPoisonByte});
}

void Thread::PopFrame() {
  register_stack.resize(registers - register_stack.data());
  frames.pop_back();
  const Function& caller = *frames.back().function;
  registers = &register_stack[register_stack.size() - caller.initial_registers.size()];
  local.resize(registers[kFrameSlot] + caller.frame_bytes);
}

std::byte* Thread::Access(Space space, uint64_t address, uint32_t size, const Instruction& site,
                          bool writing) {
  if ((address & (size - 1)) != 0) {
    throw Error(CUDA_ERROR_MISALIGNED_ADDRESS, "access of ", size, " bytes at ", Hex{address});
  }
  switch (Resolve(space, address)) {
    case Space::kShared:
      if (const uint32_t rank = static_cast<uint32_t>(address) >> kRankShift;
          rank != 0 && workgroup->launch().cluster) {
        return Within(workgroup->cluster().SharedOf(rank - 1), "shared",
                      address % (1 << kRankShift), size);
      }
      return Within(workgroup->shared(), "shared", address, size);
    case Space::kLocal:
      return Within(local, "local", address, size);
    case Space::kParam:
      if (writing) throw Error(CUDA_ERROR_ILLEGAL_ADDRESS, "write to a kernel's parameter");
      return Within(workgroup->arguments(), "parameter", address, size);
    default:
      return workgroup->AccessGlobal(address, size, site, writing);
  }
}

}  // namespace halyard::sim::cuda::ptx
