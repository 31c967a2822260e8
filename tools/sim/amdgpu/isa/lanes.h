// The 64 lanes of a wave, and masks of them.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_LANES_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_LANES_H_

#include <array>
#include <bit>
#include <cstdint>

namespace halyard::sim::amdgpu::isa {

inline constexpr unsigned kLanes = 64;
inline constexpr uint64_t kAllLanes = ~uint64_t{0};

// One vector register.
using Lanes = std::array<uint32_t, kLanes>;

// What registers, LDS and scratch hold until they are written: a NaN in every floating-point
// format, and an address that is never mapped. Reading it is no fault, since compilers copy
// undefined values.
inline constexpr uint32_t kPoison = 0x7ffb'7ffb;

constexpr uint64_t Join(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }
constexpr uint32_t Low(uint64_t bits) { return static_cast<uint32_t>(bits); }
constexpr uint32_t High(uint64_t bits) { return static_cast<uint32_t>(bits >> 32); }

constexpr bool Bit(uint64_t bits, unsigned index) { return (bits >> index & 1) != 0; }

constexpr uint32_t Field(uint64_t bits, unsigned first, unsigned width) {
  return static_cast<uint32_t>(bits >> first & ((uint64_t{1} << width) - 1));
}

constexpr int32_t SignedField(uint64_t bits, unsigned first, unsigned width) {
  return static_cast<int32_t>(static_cast<int64_t>(bits << (64 - first - width)) >> (64 - width));
}

// For `for (const unsigned lane : LanesOf(mask))`.
class LanesOf {
 public:
  explicit LanesOf(uint64_t mask) : left_(mask) {}

  LanesOf begin() const { return *this; }
  static LanesOf end() { return LanesOf(0); }
  unsigned operator*() const { return std::countr_zero(left_); }
  void operator++() { left_ &= left_ - 1; }
  bool operator==(const LanesOf&) const = default;

 private:
  uint64_t left_;
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_LANES_H_
