// A kernel or more of each form.

#include "halyard/kernel.h"

namespace hk = halyard::kernel;

namespace {

uint32_t Digits(hk::Uint3 value) { return 10'000 * value.z + 100 * value.y + value.x; }

// The optimizer cannot know which kernel calls this.
[[gnu::noinline]] uint32_t SizeFromAfar() {
  hk::Barrier();
  return Digits(hk::WorkgroupSize());
}

float SumOfShare(const float* values, uint32_t count) {
  float sum = 0;
  for (uint32_t i = hk::LocalId().x; i < count; i += hk::WorkgroupSize().x) sum += values[i];
  return sum;
}

struct Add {
  static auto Apply(auto a, auto b) { return a + b; }
};

struct Multiply {
  static auto Apply(auto a, auto b) { return a * b; }
};

}  // namespace

struct Step {
  uint8_t tag;
  uint32_t amounts[3];
};

// Each invocation stores the size, and the id of the invocation at the workgroup's other end.
HALYARD_FIXED_KERNEL((4, 2, 3), fixed_box, uint32_t* to) {
  HALYARD_SHARED uint32_t ids[24];
  const hk::Uint3 id = hk::LocalId();
  const uint32_t index = id.x + 4 * (id.y + 2 * id.z);
  ids[index] = Digits(id);
  hk::Barrier();
  to += 2 * (24 * hk::WorkgroupId().x + index);
  to[0] = Digits(hk::WorkgroupSize());
  to[1] = ids[23 - index];
}

HALYARD_FIXED_KERNEL((8, 2), fixed_plane) {}
HALYARD_FIXED_KERNEL((1 + 2) * 4, fixed_row, uint32_t* to) { to[hk::GlobalId().x] = 7; }

// Each workgroup counts its invocations, and stores what it knows.
HALYARD_STRIDED_KERNEL(96, strided_report, uint32_t* to) {
  const hk::Uint3 group = hk::WorkgroupId();
  to += 5 * (group.x + hk::WorkgroupCount().x * group.y);
  hk::AtomicAdd(&to[0], 1U);
  if (hk::LocalId().x == 0) *hk::DynamicShared<uint32_t>() = Digits(group);
  const uint32_t size_from_afar = SizeFromAfar();
  if (hk::LocalId().x != hk::WorkgroupSize().x - 1) return;
  to[1] = Digits(hk::WorkgroupSize());
  to[2] = size_from_afar;
  to[3] = *hk::DynamicShared<uint32_t>();
  to[4] = Digits(hk::WorkgroupCount());
}

HALYARD_STRIDED_KERNEL(128, normalize, const hk::Half* x, float* y, uint32_t n) {
  const uint32_t row = hk::WorkgroupId().x * n;
  float sum = 0;
  for (uint32_t i = hk::LocalId().x; i < n; i += hk::WorkgroupSize().x)
    sum += static_cast<float>(x[row + i]);
  const float mean = hk::WorkgroupSum(sum) / static_cast<float>(n);
  for (uint32_t i = hk::LocalId().x; i < n; i += hk::WorkgroupSize().x) {
    y[row + i] = static_cast<float>(x[row + i]) - mean;
  }
}

HALYARD_STRIDED_KERNEL(32, strided_sum, const float* values, uint32_t count, float* sum) {
  const float total = hk::WorkgroupSum(SumOfShare(values, count));
  if (hk::LocalId().x == 0) *sum = total;
}

// It follows a strided kernel, and shares a function with that.
HALYARD_KERNEL(ordered_sum, const float* values, uint32_t count, float* sum) {
  *sum = SumOfShare(values, count);
}

template <typename Op, typename T>
HALYARD_STRIDED_TEMPLATE(8 * sizeof(T), apply, const T* from, T* to, T operand, uint32_t count) {
  for (uint32_t i = hk::LocalId().x; i < count; i += hk::WorkgroupSize().x) {
    to[i] = Op::Apply(from[i], operand);
  }
}

#define TYPES ((f32, float), (u32, uint32_t), (u8, uint8_t))
HALYARD_INSTANTIATE_TABLE(apply, ((add, Add), (mul, Multiply)), TYPES);

// Each instance must have a variable of its own size.
template <uint32_t Size, uint32_t Base>
HALYARD_FIXED_TEMPLATE(Size, reverse, uint32_t* to) {
  HALYARD_SHARED uint32_t ids[Size];
  ids[hk::LocalId().x] = Base + hk::LocalId().x;
  hk::Barrier();
  to[hk::LocalId().x] = ids[Size - 1 - hk::LocalId().x];
}

HALYARD_INSTANTIATE_TABLE(reverse, ((short, 2, 10), (long, 5, 20)));

template <uint32_t Times>
HALYARD_KERNEL_TEMPLATE(step, uint32_t* to, Step step) {
  const uint32_t i = hk::GlobalId().x;
  to[i] = step.tag + Times * step.amounts[i];
}

HALYARD_INSTANTIATE(step_twice, step<2>);

HALYARD_KERNEL(report_features, uint32_t* to) {
  to[0] = hk::kHasDotProduct;
  to[1] = hk::kHasMatrixUnits<hk::Half>;
}

template <bool Wanted, bool Has>
HALYARD_FIXED_TEMPLATE(1, feature, uint32_t* to)
HALYARD_REQUIRES(Has == Wanted) {
  static_assert(Has == Wanted, "the body of an absent kernel is not instantiated");
  *to = Has;
}

HALYARD_INSTANTIATE_TABLE(feature, ((without, false), (with, true)),
                          ((dot, hk::kHasDotProduct), (matrix, hk::kHasMatrixUnits<hk::Half>)));

HALYARD_KERNEL_TEMPLATE(never, uint32_t* to) HALYARD_REQUIRES(false) { *to = 1; }
HALYARD_INSTANTIATE(never, never);
