// The 16-bit floats, wide loads and dot products of <halyard/kernel.h>.

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "cts/cases/kernel_library/fixture.h"

namespace halyard::cts::library {
namespace {

using KernelNumbersTest = LibraryTest;

// A 16-bit float, by its definition.
struct ShortFormat {
  int fraction_bits;

  uint32_t infinity() const { return 0x7fffU >> fraction_bits << fraction_bits; }

  // The value of bits without a sign, as if the greatest exponent were an ordinary one.
  double Magnitude(uint32_t bits) const {
    const int bias = (1 << (14 - fraction_bits)) - 1;
    const auto exponent = static_cast<int>(bits >> fraction_bits);
    const uint32_t one = 1U << fraction_bits;
    return std::ldexp(bits % one + (exponent == 0 ? 0 : one),
                      std::max(exponent, 1) - bias - fraction_bits);
  }

  float Decode(uint16_t bits) const {
    const uint32_t rest = bits & 0x7fff;
    const double size = rest < infinity() ? Magnitude(rest) : rest == infinity() ? INFINITY : NAN;
    return static_cast<float>(bits == rest ? size : -size);
  }

  // Searches for the nearest value, and takes the even one of two.
  uint16_t Encode(float x) const {
    if (std::isnan(x)) return 0x7fff;
    uint32_t bits = 0;
    for (uint32_t step = 0x4000; step != 0; step /= 2) {
      if (bits + step < infinity() && Magnitude(bits + step) <= std::abs(x)) bits += step;
    }
    const double middle = (Magnitude(bits) + Magnitude(bits + 1)) / 2;
    if (std::abs(x) > middle || (std::abs(x) == middle && bits % 2 == 1)) ++bits;
    return bits | (std::signbit(x) ? 0x8000 : 0);
  }
};

constexpr ShortFormat kHalfFormat = {10};
constexpr ShortFormat kBFloat16Format = {7};
// The columns of the kernels `narrow` and `widen`.
constexpr ShortFormat kColumnFormats[] = {kHalfFormat, kHalfFormat, kHalfFormat, kBFloat16Format};

bool Identical(float a, float b) {
  return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b) ||
         (std::isnan(a) && std::isnan(b));
}

TEST_F(KernelNumbersTest, ShortFloatsWidenExactly) {
  // Each sign and exponent of either format comes with its least and greatest fractions.
  std::vector<uint16_t> all;
  for (uint32_t bits = 0; bits < 0x10000; bits += 0x80) {
    for (const uint32_t low : {0x00, 0x01, 0x2a, 0x7f}) all.push_back(bits | low);
  }
  const auto count = static_cast<uint32_t>(all.size());
  const Buffer to = MakeRoom<float>(4 * count);
  Must(queue_.Dispatch(FindKernel("widen"), {.workgroups = {count / 512}, .workgroup_size = {64}},
                       {to, Make(all), count}));
  const std::vector<float> results = Read<float>(to);
  for (size_t i = 0; i < results.size(); ++i) {
    ASSERT_TRUE(Identical(results[i], kColumnFormats[i / count].Decode(all[i % count])))
        << "column " << i / count << " made " << results[i] << " of " << all[i % count];
  }
}

TEST_F(KernelNumbersTest, FloatsNarrowToTheNearestAndTiesToEven) {
  std::vector<float> values = {0, FLT_TRUE_MIN, FLT_MAX, INFINITY, NAN};
  // Plain rounding would make an infinity of the first of these NaNs, and a zero of the second.
  for (const uint32_t bits : {0x7f80'0001, 0x7fff'ffff}) {
    values.push_back(std::bit_cast<float>(bits));
  }
  std::mt19937 random(NoteSeed());
  for (const ShortFormat& format : {kHalfFormat, kBFloat16Format}) {
    const uint32_t least_normal = 1U << format.fraction_bits;
    Words lower = {0, 1, 2, least_normal - 1, least_normal, format.infinity() - 1};
    while (lower.size() < 80) lower.push_back(random() % format.infinity());
    for (const uint32_t bits : lower) {
      const auto tie =
          static_cast<float>((format.Magnitude(bits) + format.Magnitude(bits + 1)) / 2);
      values.insert(values.end(), {std::nextafter(tie, 0.0f), tie, std::nextafter(tie, INFINITY)});
    }
  }
  values.resize(512, 1);
  for (size_t i = 0; i < 512; ++i) values.push_back(-values[i]);

  constexpr uint32_t kCount = 1024;
  const Buffer to = MakeRoom<uint16_t>(4 * kCount);
  Must(queue_.Dispatch(FindKernel("narrow"), {.workgroups = {2}, .workgroup_size = {64}},
                       {to, Make(values), kCount}));
  const std::vector<uint16_t> results = Read<uint16_t>(to);
  for (size_t i = 0; i < results.size(); ++i) {
    const ShortFormat& format = kColumnFormats[i / kCount];
    ASSERT_TRUE(
        Identical(format.Decode(results[i]), format.Decode(format.Encode(values[i % kCount]))))
        << "column " << i / kCount << " made " << results[i] << " of " << values[i % kCount];
  }
}

TEST_F(KernelNumbersTest, ANumberThatIsNarrowedAndWidenedAgainHasBeenRounded) {
  const std::vector<float> numbers = {2049, 2051, 1 + 0x1p-12f, 0x1p20f};
  const Buffer to = MakeRoom<float>(2 * numbers.size());
  Must(queue_.Dispatch(FindKernel("round_and_widen"), {.workgroup_size = {numbers.size()}},
                       {to, Make(numbers)}));
  EXPECT_EQ(Read<float>(to), std::vector<float>({1, 1, -1, 3, 0x1p-12f, 0x1p-12f, -INFINITY, 0}));
}

TEST_F(KernelNumbersTest, ShortFloatsServeAsParametersAndInWorkgroupMemory) {
  const Buffer to = MakeRoom<float>(4);
  Must(queue_.Dispatch(FindKernel("swap_short_floats"), {.workgroup_size = {2}},
                       {to, kHalfFormat.Encode(1.5f), kBFloat16Format.Encode(-0x1p100f)}));
  EXPECT_EQ(Read<float>(to), std::vector<float>({2.5f, -0x1.8p100f, 1.5f, -0x1p100f}));
}

TEST_F(KernelNumbersTest, WideLoadsAndStoresMoveExactlyTheirBytesInBothMemories) {
  constexpr size_t kSizes[] = {1, 2, 4, 8, 16, 64};
  const Data from = Noise(6 * 256, 2);
  Data expected = Noise(6 * 256, 3);
  const Buffer to = MakeBytes(expected);
  Must(queue_.Dispatch(FindKernel("reverse_wide"), {.workgroup_size = {4}}, {to, MakeBytes(from)}));
  for (size_t area = 0; area < 6; ++area) {
    const size_t size = kSizes[area];
    for (size_t run = 0; run < 4; ++run) {
      Put(expected, 256 * area + size * (3 - run),
          std::span(from).subspan(256 * area + size * run, size));
    }
  }
  ExpectBytes(to, expected);
}

TEST_F(KernelNumbersTest, WideProductsCountEachElementOnce) {
  std::mt19937 random(NoteSeed());
  std::vector<uint16_t> halves, brains;
  std::vector<float> floats;
  float expected = 0;  // The numbers are small integers, so their order does not matter.
  for (int i = 0; i < 64; ++i) {
    const float weight = static_cast<float>(random() % 200) - 100;
    halves.push_back(kHalfFormat.Encode(weight));
    brains.push_back(kBFloat16Format.Encode(weight));
    floats.push_back(static_cast<float>(1 + random() % 1000));
    expected += weight * floats.back();
  }
  const Buffer to = MakeRoom<float>(4);
  Must(queue_.Dispatch(FindKernel("multiply_wide"), {},
                       {to, Make(halves), Make(brains), Make(floats)}));
  EXPECT_EQ(Read<float>(to), std::vector<float>(4, expected));
}

TEST_F(KernelNumbersTest, PartsOfAComputedFloatAreStoredAsBits) {
  const float x = 1234.567F;
  const Buffer bytes = MakeRoom<float>(1), shorts = MakeRoom<float>(1), words = MakeRoom<float>(1);
  Must(queue_.Dispatch(FindKernel("store_unaligned"), {}, {bytes, shorts, words, x}));
  ExpectWords(bytes, {std::bit_cast<uint32_t>(x * 3)});
  ExpectWords(shorts, {std::bit_cast<uint32_t>(x * 3)});
  ExpectWords(words, {static_cast<uint32_t>(std::bit_cast<uint64_t>(double{x} * 5))});
}

TEST_F(KernelNumbersTest, LeastShortWrapsWhenItsSignChanges) {
  const Buffer to = MakeRoom<int32_t>(4);
  Must(queue_.Dispatch(FindKernel("change_signs"), {.workgroup_size = {2}},
                       {to, Make<int16_t>({INT16_MIN, INT16_MIN, 7, -7})}));
  EXPECT_EQ(Read<int32_t>(to), (std::vector<int32_t>{INT16_MIN, INT16_MIN, -7, 7}));
}

TEST_F(KernelNumbersTest, WideMemberOfASharedRecordKeepsItsHighHalf) {
  std::vector<uint64_t> values(10), expected(4);
  std::ranges::generate(values, std::mt19937_64(NoteSeed()));
  for (size_t lane = 0; lane < expected.size(); ++lane) {
    for (size_t i = 0; i < 7; ++i) {
      expected[lane] = expected[lane] * 33 + values[lane + i] + 3 * (values[i] & 0xffff);
    }
  }
  const Buffer to = MakeRoom<uint64_t>(4);
  Must(queue_.Dispatch(FindKernel("hash_shared_records"), {.workgroup_size = {4}},
                       {to, Make(values)}));
  EXPECT_EQ(Read<uint64_t>(to), expected);
}

TEST_F(KernelNumbersTest, KernelMayDivideWideIntegersBesideOrderingAndCheckingOthers) {
  const Buffer to = MakeRoom<uint64_t>(3);
  Must(queue_.Dispatch(FindKernel("divide_and_compare"), {},
                       {to, Make<uint64_t>({21ULL << 40, 7}), Make<uint8_t>({16, 16, 0, 0})}));
  EXPECT_EQ(Read<uint64_t>(to), (std::vector<uint64_t>{3ULL << 40, 1, 1}));
}

TEST_F(KernelNumbersTest, IntegersSaturateCountAndWrapAtTheirOwnWidth) {
  const Buffer to = MakeRoom<int64_t>(4);
  Must(queue_.Dispatch(
      FindKernel("saturate_and_count"), {},
      {to, Make<uint64_t>({5ULL << 40, 3ULL << 40}), Make<uint8_t>({0x80, 0x83, 0, 0})}));
  EXPECT_EQ(Read<int64_t>(to), (std::vector<int64_t>{8LL << 40, 2LL << 40, 3, INT8_MIN}));
}

TEST_F(KernelNumbersTest, BitsOfAHalfKeepTheSignExtensionOfAByte) {
  const Buffer to = MakeRoom<float>(4);
  Must(queue_.Dispatch(FindKernel("widen_signed_bytes"), {.workgroup_size = {2}},
                       {to, Make<uint16_t>({0x0080, 0x3c00})}));
  const std::vector<float> results = Read<float>(to);
  EXPECT_TRUE(std::isnan(results[0])) << results[0];
  EXPECT_EQ(results[2], 0);
}

TEST_F(KernelNumbersTest, AtomicsTakeTheBitsOfComputedFloats) {
  const Buffer values = Make<float>({3, 0});
  Must(queue_.Dispatch(FindKernel("exchange_computed"), {}, {values, 1.5F}));
  EXPECT_EQ(Read<float>(values), (std::vector<float>{4.5F, 7.5F}));
}

TEST_F(KernelNumbersTest, DotProductTakesSignedBytesAndWraps) {
  Words a = {0x8080'8080, 0x8080'8080, 0x7f7f'7f7f};
  Words b = {0x8080'8080, 0x7f7f'7f7f, 0x7f7f'7f7f};
  Words sums = {0x7fff'ffff, 0x8000'0000, 0};
  std::mt19937 random(NoteSeed());
  while (sums.size() < 64) {
    for (Words* words : {&a, &b, &sums}) words->push_back(random());
  }
  const Buffer to = MakeWords(sums);
  Must(queue_.Dispatch(FindKernel("dot_bytes"), {.workgroup_size = {64}},
                       {to, MakeWords(a), MakeWords(b)}));
  for (size_t i = 0; i < 4 * sums.size(); ++i) {
    sums[i / 4] += static_cast<int8_t>(AsBytes(a)[i]) * static_cast<int8_t>(AsBytes(b)[i]);
  }
  ExpectWords(to, sums);
}

}  // namespace
}  // namespace halyard::cts::library
