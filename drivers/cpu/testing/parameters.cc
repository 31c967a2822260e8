// Kernels that are only reflected.

#include <halyard/kernel.h>

#include <array>
#include <cstddef>
#include <cstdint>

enum class Mode : uint16_t { kOn };
enum Plain { kPlain };
using Real = float;
using Frozen = const float;
using Floats = float*;
using Lanes = float __attribute__((vector_size(8)));
using Half = halyard::kernel::internal::NativeHalf;

struct Wrapped {
  constexpr explicit Wrapped(double value) : value(value) {}
  constexpr explicit operator double() const { return value; }
  double value;
};

// NOLINTBEGIN(misc-unused-parameters, readability-named-parameter)

HALYARD_KERNEL(integers, int, unsigned long long, const std::int8_t, int16_t, bool, size_t,
               enum Plain, std::byte) {}
HALYARD_KERNEL(integer_aliases, Mode, decltype(0)) {}

HALYARD_KERNEL(floats, float, double const, long double) {}
HALYARD_WORKGROUP_KERNEL(float_aliases, Real, Half) {}

HALYARD_KERNEL(other_values, uint16_t, unsigned short, Wrapped, Lanes, std::array<float, 1>,
               void (*)(float*)) {}

HALYARD_KERNEL(const_pointers, const float*, Real const* __restrict, const void*, float* const*,
               const std::array<float*, 2>*, const int[4]) {}
HALYARD_KERNEL(const_aliases, Frozen*, const float (*)[4]) {}

HALYARD_KERNEL(mutable_pointers, float*, void*, uint16_t* const, const float**, volatile int*,
               struct Wrapped*, const float* [2]) {}
HALYARD_KERNEL(mutable_aliases, Real*, const Floats, std::array<const float, 2>*) {}

// NOLINTEND(misc-unused-parameters, readability-named-parameter)
