// Branches, calls and workgroup barriers.

#include "tools/sim/cuda/ptx/instructions/control.h"

#include <algorithm>

#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/ptx/instructions/form.h"
#include "tools/sim/cuda/ptx/workgroup.h"

namespace halyard::sim::cuda::ptx {
namespace {

// Copies parameters between two frames, which are given by their local addresses.
void Pass(Thread& thread, std::span<const Extent> from, uint64_t from_frame,
          std::span<const Extent> to, uint64_t to_frame) {
  if (!std::ranges::equal(from, to, {}, &Extent::size, &Extent::size)) {
    throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a call does not match its function's parameters");
  }
  for (size_t i = 0; i < from.size(); ++i) {
    std::copy_n(&thread.local[from_frame + from[i].offset], from[i].size,
                &thread.local[to_frame + to[i].offset]);
  }
}

// A table of targets is a branch over as many branches.
const Instruction* BranchByIndex(Thread& thread, const Instruction& in) {
  const Instruction* table = &in + in.offset;
  const auto index = static_cast<uint32_t>(thread[in.slots[0]]);
  if (index + int64_t{1} >= table->offset) {
    throw Error(CUDA_ERROR_INVALID_PC, "brx.idx has no target ", index);
  }
  return thread.workgroup->Loop(thread, table + 1 + index);
}

const Instruction* Exit(Thread& thread, const Instruction& /*in*/) {
  return thread.workgroup->Exit(thread);
}

const Instruction* Trap(Thread& /*thread*/, const Instruction& /*in*/) {
  throw Error(CUDA_ERROR_LAUNCH_FAILED, "trap");
}

// Whom a barrier expects: the whole workgroup, or as many threads as an operand says.
enum Quorum { kEveryone, kCounted };

template <Quorum Expects, bool Waits = true>
const Instruction* Meet(Thread& thread, const Instruction& in) {
  const auto barrier = static_cast<uint32_t>(thread[in.slots[0]]);
  const auto expected = static_cast<uint32_t>(Expects == kCounted ? thread[in.slots[1]] : 0);
  return thread.workgroup->Arrive(thread, in, {barrier, expected, Waits});
}

uint64_t Count(Tally tally) { return tally.ayes; }
uint64_t All(Tally tally) { return tally.ayes == tally.arrived; }
uint64_t Any(Tally tally) { return tally.ayes != 0; }

template <Quorum Expects, Workgroup::Reduction Reduction>
const Instruction* Reduce(Thread& thread, const Instruction& in) {
  const auto barrier = static_cast<uint32_t>(thread[in.slots[1]]);
  const auto expected = static_cast<uint32_t>(Expects == kCounted ? thread[in.slots[2]] : 0);
  const bool vote = (thread[in.slots[Expects == kCounted ? 3 : 2]] & 1) != 0;
  return thread.workgroup->Arrive(thread, in, {barrier, expected, true, vote, Reduction});
}

// The decoder reads `barrier` as `bar`.
constexpr Form kForms[] = {
    {"bra", kUntyped, "l", Branch, kUniform},
    {"brx.idx", kUntyped, "al", BranchByIndex, kUniform},
    {"ret", kUntyped, "", Return, kUniform},
    {"exit", kUntyped, "", Exit},
    {"trap", kUntyped, "", Trap},
    {"nanosleep", kU32, "a", Nothing},
    {"bar.sync", kUntyped, "a", Meet<kEveryone>, kScope | kUniform},
    {"bar.sync", kUntyped, "aa", Meet<kCounted>, kScope | kUniform},
    {"bar.arrive", kUntyped, "aa", Meet<kCounted, /*Waits=*/false>, kScope | kUniform},
    {"bar.red.popc", kU32, "daa", Reduce<kEveryone, Count>, kScope | kUniform},
    {"bar.red.popc", kU32, "daaa", Reduce<kCounted, Count>, kScope | kUniform},
    {"bar.red.and", kPred, "daa", Reduce<kEveryone, All>, kScope | kUniform},
    {"bar.red.and", kPred, "daaa", Reduce<kCounted, All>, kScope | kUniform},
    {"bar.red.or", kPred, "daa", Reduce<kEveryone, Any>, kScope | kUniform},
    {"bar.red.or", kPred, "daaa", Reduce<kCounted, Any>, kScope | kUniform},
};

}  // namespace

std::span<const Form> ControlForms() { return kForms; }

const Instruction* Branch(Thread& thread, const Instruction& in) {
  return in.offset > 0 ? &in + in.offset : thread.workgroup->Loop(thread, &in + in.offset);
}

const Instruction* BranchIf(Thread& thread, const Instruction& in) {
  return (thread[in.slots[0]] & 1) != 0 ? Branch(thread, in) : &in + 1;
}

const Instruction* BranchUnless(Thread& thread, const Instruction& in) {
  return (thread[in.slots[0]] & 1) == 0 ? Branch(thread, in) : &in + 1;
}

const Instruction* Call(Thread& thread, const Instruction& in) {
  const std::deque<Function>& functions = thread.workgroup->launch().program->functions;
  const uint64_t index = thread[in.slots[0]] - kFunctionWindow;
  if (index >= functions.size() || functions[index].is_kernel || functions[index].code.empty()) {
    throw Error(CUDA_ERROR_INVALID_PC, "call of ", Hex{thread[in.slots[0]]});
  }
  const Function& callee = functions[index];
  const Signature& site = thread.frames.back().function->calls[in.offset];
  const uint64_t caller_frame = thread[kFrameSlot];
  thread.PushFrame(callee, &in);
  Pass(thread, site.parameters, caller_frame, callee.signature.parameters, thread[kFrameSlot]);
  return callee.code.data();
}

const Instruction* Return(Thread& thread, const Instruction& in) {
  const auto [callee, call] = thread.frames.back();
  if (call == nullptr) return Exit(thread, in);
  const Function& caller = *thread.frames[thread.frames.size() - 2].function;
  const uint64_t* caller_registers = thread.registers - caller.initial_registers.size();
  Pass(thread, callee->signature.results, thread[kFrameSlot], caller.calls[call->offset].results,
       caller_registers[kFrameSlot]);
  thread.PopFrame();
  return call + 1;
}

}  // namespace halyard::sim::cuda::ptx
