// Loads and stores.

#include "tools/sim/cuda/ptx/instructions/form.h"
#include "tools/sim/cuda/ptx/instructions/word.h"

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
    {"membar", kUntyped, "", Nothing, kScope},
    {"fence", kUntyped, "", Nothing, kOrder | kScope},
};

}  // namespace

std::span<const Form> MemoryForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
