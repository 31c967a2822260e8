// `cp.async`. A copy spoils its destination at once, and fills it only when it is waited for: both
// a read that comes too early and a copy that starts too early then give wrong results.

#include <algorithm>
#include <cstring>

#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/ptx/instructions/form.h"
#include "tools/sim/cuda/ptx/workgroup.h"

namespace halyard::sim::cuda::ptx {
namespace {

// What the operand after the size says about the source. What is not read becomes zeros.
enum class Limit { kNone, kSourceSize, kIgnoreSource };

uint32_t BytesToRead(Limit limit, uint32_t size, uint64_t operand) {
  if (limit == Limit::kSourceSize) return static_cast<uint32_t>(operand);
  return limit == Limit::kIgnoreSource && (operand & 1) != 0 ? 0 : size;
}

template <uint32_t MinSize, Limit SourceLimit>
const Instruction* StartCopy(Thread& thread, const Instruction& in) {
  const auto size = static_cast<uint32_t>(thread[in.slots[2]]);
  const uint32_t read = BytesToRead(SourceLimit, size, thread[in.slots[3]]);
  if (size < MinSize || 16 % size != 0 || read > size) {
    throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION, "cp.async of ", read, " of ", size, " bytes");
  }
  const uint64_t from = thread[in.slots[1]];
  if (from % size != 0) throw Error(CUDA_ERROR_MISALIGNED_ADDRESS, "cp.async from ", Hex{from});
  std::byte* to =
      thread.Access(Space::kShared, AddressOf(thread, in, 0), size, in, /*writing=*/true);

  PendingCopy copy = {to, {}, size, thread.committed_groups};
  if (read != 0) {
    const std::byte* source = thread.workgroup->AccessGlobal(from, read, in, /*writing=*/false);
    std::copy_n(source, read, copy.bytes.begin());
  }
  thread.copies.push_back(copy);
  std::memset(to, kPoisonByte, size);
  return &in + 1;
}

const Instruction* CommitCopies(Thread& thread, const Instruction& in) {
  ++thread.committed_groups;
  return &in + 1;
}

void LandCopies(Thread& thread, uint32_t groups_left) {
  std::erase_if(thread.copies, [&](const PendingCopy& copy) {
    if (copy.group + groups_left >= thread.committed_groups) return false;
    std::memcpy(copy.destination, copy.bytes.data(), copy.size);
    return true;
  });
}

const Instruction* AwaitCopyGroups(Thread& thread, const Instruction& in) {
  LandCopies(thread, thread[in.slots[0]]);
  return &in + 1;
}

const Instruction* AwaitAllCopies(Thread& thread, const Instruction& in) {
  ++thread.committed_groups;
  LandCopies(thread, 0);
  return &in + 1;
}

using enum Limit;
constexpr uint32_t kHints = kSpace | kCache;

// The first form that fits is taken, and a predicate also fits `a`.
constexpr Form kForms[] = {
    {"cp.async.ca.global", kUntyped, "mma", StartCopy<4, kNone>, kHints},
    {"cp.async.ca.global", kUntyped, "mmap", StartCopy<4, kIgnoreSource>, kHints},
    {"cp.async.ca.global", kUntyped, "mmaa", StartCopy<4, kSourceSize>, kHints},
    {"cp.async.ca.global.L2::cache_hint", kUntyped, "mmaa", StartCopy<4, kNone>, kHints},
    {"cp.async.ca.global.L2::cache_hint", kUntyped, "mmapa", StartCopy<4, kIgnoreSource>, kHints},
    {"cp.async.ca.global.L2::cache_hint", kUntyped, "mmaaa", StartCopy<4, kSourceSize>, kHints},
    {"cp.async.cg.global", kUntyped, "mma", StartCopy<16, kNone>, kHints},
    {"cp.async.cg.global", kUntyped, "mmap", StartCopy<16, kIgnoreSource>, kHints},
    {"cp.async.cg.global", kUntyped, "mmaa", StartCopy<16, kSourceSize>, kHints},
    {"cp.async.cg.global.L2::cache_hint", kUntyped, "mmaa", StartCopy<16, kNone>, kHints},
    {"cp.async.cg.global.L2::cache_hint", kUntyped, "mmapa", StartCopy<16, kIgnoreSource>, kHints},
    {"cp.async.cg.global.L2::cache_hint", kUntyped, "mmaaa", StartCopy<16, kSourceSize>, kHints},
    {"cp.async.commit_group", kUntyped, "", CommitCopies},
    {"cp.async.wait_group", kUntyped, "a", AwaitCopyGroups},
    {"cp.async.wait_all", kUntyped, "", AwaitAllCopies},
};

}  // namespace

std::span<const Form> AsyncCopyForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
