// Comparison and selection.

#include <functional>

#include "tools/sim/cuda/ptx/instructions/form.h"

namespace halyard::sim::cuda::ptx {
namespace {

template <typename T>
Relation Relate(T a, T b) {
  if (a < b) return kLess;
  if (a == b) return kEqual;
  return a > b ? kGreater : kUnordered;
}

bool Holds(const Instruction& in, Type type, uint64_t a, uint64_t b) {
  const Relation relation = IsFloat(type)
                                ? Relate(Widen(a, type, in.flush), Widen(b, type, in.flush))
                                : Relate(ValueOf(a, type), ValueOf(b, type));
  return (in.relations & relation) != 0;
}

struct Alone {
  uint64_t operator()(uint64_t comparison, uint64_t /*predicate*/) const { return comparison; }
};

// The second result is the opposite of the first, or for pairs that of the upper halves.
template <typename Combine>
const Instruction* SetPredicate(Thread& thread, const Instruction& in) {
  const uint64_t a = thread[in.slots[2]];
  const uint64_t b = thread[in.slots[3]];
  const uint64_t c = thread[in.slots[4]];
  const bool first = Holds(in, ElementOf(in.type), a, b);
  const bool second = IsPair(in.type) ? Holds(in, ElementOf(in.type), a >> 16, b >> 16) : !first;
  thread[in.slots[0]] = Combine()(first, c);
  thread[in.slots[1]] = Combine()(second, c);
  return &in + 1;
}

uint64_t Set(const Instruction& in, uint64_t a, uint64_t b) {
  const Type source = ElementOf(in.source_type);
  const uint64_t truth = IsFloat(in.type) ? Narrow(1, ElementOf(in.type)) : ~uint64_t{0};
  const uint64_t low = Holds(in, source, a, b) ? truth : 0;
  if (!IsPair(in.source_type)) return low;
  return (low & 0xffff) | (Holds(in, source, a >> 16, b >> 16) ? truth << 16 : 0);
}

uint64_t Select(uint64_t a, uint64_t b, uint64_t predicate) { return (predicate & 1) != 0 ? a : b; }

uint64_t SelectBySign(const Instruction& in, uint64_t a, uint64_t b, uint32_t c) {
  if (in.source_type == Type::kF32) return Widen(c, Type::kF32, in.flush) >= 0 ? a : b;
  return static_cast<int32_t>(c) >= 0 ? a : b;
}

constexpr TypeSet kComparable = kWords | kFloats;

constexpr Form kForms[] = {
    {"setp", kComparable, "Daa", SetPredicate<Alone>, kCompare | kFlush},
    {"setp.and", kComparable, "Daaa", SetPredicate<std::bit_and<uint64_t>>, kCompare | kFlush},
    {"setp.or", kComparable, "Daaa", SetPredicate<std::bit_or<uint64_t>>, kCompare | kFlush},
    {"setp.xor", kComparable, "Daaa", SetPredicate<std::bit_xor<uint64_t>>, kCompare | kFlush},
    {"set", kInt16 | kInt32 | kFloats, "daa", Compute<Set>, kCompare | kFlush, kComparable},
    {"selp", kWords, "daaa", Compute<Select>},
    {"slct", kWords, "daaa", Compute<SelectBySign>, kFlush, kS32 | kF32},
};

}  // namespace

std::span<const Form> ComparisonForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
