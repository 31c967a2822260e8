// The kernel library's plain code, which the devices here would not all reach, or not so densely.

#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "cts/cases/kernel_library/kernels/records.h"
#include "cts/cases/kernel_library/math_promises.h"
#include "device_libs/testing/reassociated.h"
#include "gtest/gtest.h"
#include "halyard/kernel.h"

namespace halyard::kernel {
namespace {

using internal::BitsOf;
using internal::FloatOf;
using internal::NativeHalf;

TEST(PlainCodeTest, MathsKeepsItsPromisesWhenReassociated) {
  const cts::library::MathArguments arguments = cts::library::MakeMathArguments(20'000, /*seed=*/1);
  std::vector<float> results(cts::library::kMathColumns * arguments.xs.size());
  reassociated::Evaluate(results.data(), arguments.xs.data(), arguments.ys.data(),
                         arguments.xs.size());
  EXPECT_EQ(
      FindBrokenPromises(arguments, results, {.fma_rounds_twice = true, .loses_zero_signs = true}),
      "");
}

TEST(PlainCodeTest, EveryHalfAndEveryTieBetweenTwoConvertAsTheCompilersDo) {
  std::vector<uint16_t> halves(0x10000);
  std::iota(halves.begin(), halves.end(), 0);
  std::vector<float> floats(halves.size());
  reassociated::Widen(floats.data(), halves.data(), halves.size());
  std::vector<float> near_ties;
  for (const uint16_t bits : halves) {
    const float exact = __builtin_bit_cast(NativeHalf, bits);
    ASSERT_TRUE(std::isnan(exact) ? std::isnan(floats[bits])
                                  : BitsOf(floats[bits]) == BitsOf(exact))
        << bits;
    if (!std::isfinite(exact)) continue;
    const float spacing = std::ldexp(1.0f, std::ilogb(std::fmax(std::abs(exact), 0x1p-14f)) - 10);
    const uint32_t tie = BitsOf(exact + std::copysign(spacing / 2, exact));
    near_ties.insert(near_ties.end(), {exact, FloatOf(tie - 1), FloatOf(tie), FloatOf(tie + 1)});
  }

  halves.resize(near_ties.size());
  reassociated::Narrow(halves.data(), near_ties.data(), near_ties.size());
  for (size_t i = 0; i < halves.size(); ++i) {
    ASSERT_EQ(halves[i], __builtin_bit_cast(uint16_t, static_cast<NativeHalf>(near_ties[i])))
        << near_ties[i];
  }
}

template <int Ulps>
float WrongRsqrt(float x) {
  return FloatOf(BitsOf(1 / std::sqrt(x)) + Ulps);
}

TEST(PlainCodeTest, RootIsCorrectlyRoundedFromAPoorEstimate) {
  std::vector<uint32_t> arguments;
  for (uint32_t bits = 0; bits < BitsOf(INFINITY); bits += 30'011) arguments.push_back(bits);
  // The roots of the neighbours of a power of two are the closest to ties.
  for (int exponent = -149; exponent < 128; ++exponent) {
    const uint32_t bits = BitsOf(std::ldexp(1.0f, exponent));
    arguments.insert(arguments.end(), {bits - 1, bits, bits + 1});
  }
  for (const uint32_t bits : arguments) {
    const float x = FloatOf(bits);
    ASSERT_EQ(internal::CorrectedSqrt<WrongRsqrt<-16>>(x), std::sqrt(x)) << x;
    ASSERT_EQ(internal::CorrectedSqrt<WrongRsqrt<0>>(x), std::sqrt(x)) << x;
    ASSERT_EQ(internal::CorrectedSqrt<WrongRsqrt<16>>(x), std::sqrt(x)) << x;
  }
}

}  // namespace
}  // namespace halyard::kernel

using namespace halyard::kernel;  // NOLINT(google-build-namespaces)

namespace {

constexpr int kOwn = 12345;
float Log(float /*x*/) { return kOwn; }
float Max(float /*a*/, float /*b*/) { return kOwn; }
uint32_t LaneId() { return kOwn; }
template <typename T>
T Min(T /*a*/, T /*b*/) {
  return kOwn;
}

TEST(PlainCodeTest, ProgramsOwnFunctionsArePreferred) {
  EXPECT_EQ(::Log(1.0f), kOwn);
  EXPECT_EQ(::Max(1.0f, 2.0f), kOwn);
  EXPECT_EQ(::Min(1, 2), kOwn);
  EXPECT_EQ(::LaneId(), kOwn);
  EXPECT_EQ(::Max(1, 2), 2);
}

}  // namespace
