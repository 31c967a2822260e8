// Loads, stores and asynchronous copies.

#include <algorithm>
#include <cstring>

#include "cts/sim/cuda/error.h"
#include "cts/sim/cuda/ptx/instructions/form.h"
#include "cts/sim/cuda/ptx/instructions/word.h"

namespace halyard::sim::cuda::ptx {
namespace {

const Instruction* Load(Thread& thread, const Instruction& in) {
  const uint32_t size = BytesOf(in.type);
  const uint64_t address = AddressOf(thread, in, in.count);
  const std::byte* from = thread.Access(in.space, address, size * in.count, in, /*writing=*/false);
  for (uint32_t i = 0; i < in.count; ++i) {
    thread[in.slots[i]] = Extend(LoadWord(from + i * size, size, in.ordered), in.type);
  }
  return &in + 1;
}

const Instruction* Store(Thread& thread, const Instruction& in) {
  const uint32_t size = BytesOf(in.type);
  const uint64_t address = AddressOf(thread, in, 0);
  std::byte* to = thread.Access(in.space, address, size * in.count, in, /*writing=*/true);
  for (uint32_t i = 0; i < in.count; ++i) {
    StoreWord(to + i * size, size, thread[in.slots[1 + i]], in.ordered);
  }
  return &in + 1;
}

// With `Padded`, a last operand says how many bytes to read, and the rest are zeros.
template <bool Padded>
const Instruction* StartCopy(Thread& thread, const Instruction& in) {
  const auto size = static_cast<uint32_t>(thread[in.slots[2]]);
  const auto read = Padded ? static_cast<uint32_t>(thread[in.slots[3]]) : size;
  if ((size != 4 && size != 8 && size != 16) || read > size) {
    throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION, "cp.async of ", read, " of ", size, " bytes");
  }
  std::byte* to = thread.Access(Space::kShared, AddressOf(thread, in, 0), size, in, true);
  PendingCopy copy = {to, {}, size, thread.committed_groups};
  const uint64_t from = thread[in.slots[1]];
  if (from % size != 0) throw Error(CUDA_ERROR_MISALIGNED_ADDRESS, "cp.async from ", Hex{from});
  for (uint32_t i = 0; i < read; ++i) {
    copy.bytes[i] = *thread.Access(Space::kGlobal, from + i, 1, in, /*writing=*/false);
  }
  thread.copies.push_back(copy);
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

constexpr TypeSet kStorable = kWords | kInt8 | SetOf(Type::kB8);
constexpr uint32_t kAccess = kSpace | kVector | kOrder | kScope | kCache;

constexpr Form kForms[] = {
    {"ld", kStorable, "vm", Load, kAccess},
    {"ld.L2::cache_hint", kStorable, "vma", Load, kAccess},
    {"ldu", kStorable, "vm", Load, kSpace | kVector},
    {"st", kStorable, "mw", Store, kAccess},
    {"st.L2::cache_hint", kStorable, "mwa", Store, kAccess},
    {"createpolicy.fractional", kB64, "d", Nothing, kCache},
    {"createpolicy.fractional", kB64, "da", Nothing, kCache},
    {"prefetch", kUntyped, "m", Nothing, kSpace | kCache},
    {"cp.async", kUntyped, "mma", StartCopy<false>, kSpace | kCache},
    {"cp.async", kUntyped, "mmaa", StartCopy<true>, kSpace | kCache},
    {"cp.async.commit_group", kUntyped, "", CommitCopies},
    {"cp.async.wait_group", kUntyped, "a", AwaitCopyGroups},
    {"cp.async.wait_all", kUntyped, "", AwaitAllCopies},
    {"membar", kUntyped, "", Nothing, kScope},
    {"fence", kUntyped, "", Nothing, kOrder | kScope},
};

}  // namespace

std::span<const Form> MemoryForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
