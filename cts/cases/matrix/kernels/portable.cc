// Products by `Matrix`, of each type, in a buffer and in workgroup memory.

#include <cstdint>

#include "halyard/kernel.h"
#include "kernels/slots.h"

namespace hk = halyard::kernel;
using namespace halyard::cts::slots;

namespace {

constexpr uint32_t kSlotWords = kSlotBytes / 4;
constexpr uint32_t kWords = kSlots * kSlotWords;

hk::MatrixOrder Order(uint32_t bit) {
  using enum hk::MatrixOrder;
  return (hk::WorkgroupId().x & bit) != 0 ? kColumnMajor : kRowMajor;
}

// The last subgroup adds up the products of the steps. The first A is zero instead of its slot.
template <typename T>
[[gnu::always_inline]] inline void Multiply(uint32_t* slots, uint32_t steps) {
  using A = hk::Matrix<T, hk::MatrixUse::kA>;
  using B = hk::Matrix<T, hk::MatrixUse::kB>;
  using Sum = hk::Matrix<T, hk::MatrixUse::kSum>;
  constexpr uint32_t kStride = kFactorStrideBytes / sizeof(T);
  constexpr uint32_t kSumStride = kSumStrideBytes / 4;
  const auto factor = [&](uint32_t slot) {
    return reinterpret_cast<T*>(slots + slot * kSlotWords);
  };
  const auto sums = [&](uint32_t slot) {
    return reinterpret_cast<typename Sum::Element*>(slots + slot * kSlotWords);
  };
  if (hk::SubgroupId() != hk::SubgroupCount() - 1) return;

  // A struct may hold matrices of several kinds, beside other data.
  struct {
    uint32_t step = 0;
    A a = A::Zero();
    Sum sum = Sum::Zero();
  } state;
  auto& [step, a, sum] = state;
  if ((hk::WorkgroupId().x & kWithoutAddend) == 0) {
    sum = Sum::Load(sums(kAddend), kSumStride, Order(kColumnsOfAddend));
  }
  for (; step < steps; ++step) {
    if (step > 0) a = A::Load(factor(kFirstA + step), kStride, Order(kColumnsOfA));
    sum.MulAdd(a, B::Load(factor(kFirstB + step), kStride, Order(kColumnsOfB)));
  }
  Sum result = sum;
  sum = Sum::Zero();  // The copy must not follow.
  result.Store(sums(kResult), kSumStride, Order(kColumnsOfResult));
}

template <typename T>
[[gnu::always_inline]] inline void MultiplyInBuffer(uint32_t* memory, uint32_t steps) {
  Multiply<T>(memory + hk::WorkgroupId().x * kWords, steps);
}

template <typename T>
[[gnu::always_inline]] inline void MultiplyInWorkgroup(uint32_t* memory, uint32_t steps) {
  alignas(16) HALYARD_SHARED uint32_t slots[kWords];
  uint32_t* own = memory + hk::WorkgroupId().x * kWords;
  for (uint32_t i = hk::LocalId().x; i < kWords; i += kInvocations) slots[i] = own[i];
  hk::Barrier();
  Multiply<T>(slots, steps);
  hk::Barrier();
  for (uint32_t i = hk::LocalId().x; i < kWords; i += kInvocations) own[i] = slots[i];
}

}  // namespace

#define PRODUCTS(name, T)                                                                       \
  HALYARD_BOUNDED_KERNEL(kInvocations, name##_in_buffer, uint32_t* memory, uint32_t steps) {    \
    MultiplyInBuffer<T>(memory, steps);                                                         \
  }                                                                                             \
  HALYARD_BOUNDED_KERNEL(kInvocations, name##_in_workgroup, uint32_t* memory, uint32_t steps) { \
    MultiplyInWorkgroup<T>(memory, steps);                                                      \
  }

PRODUCTS(halves, hk::Half)
PRODUCTS(bfloats, hk::BFloat16)
PRODUCTS(bytes, int8_t)

HALYARD_KERNEL(report_units, uint32_t* out) {
  out[0] = hk::kHasMatrixUnits<hk::Half>;
  out[1] = hk::kHasMatrixUnits<hk::BFloat16>;
  out[2] = hk::kHasMatrixUnits<int8_t>;
}
