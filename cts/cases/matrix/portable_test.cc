// `Matrix` of <halyard/kernel.h>, on every driver.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "cts/cases/matrix/kernels/slots.h"
#include "cts/support/fixture.h"
#include "cts_portable_matrix_kernels.h"

namespace halyard::cts {
namespace {

class PortableMatrixTest : public DeviceTest {
 protected:
  using enum ElementType;
  static constexpr uint32_t kSide = 16;
  static constexpr uint32_t kSeed = 18;

  // A matrix in one slot of the memory, with the numbers that were put there.
  struct Operand {
    size_t Offset(uint32_t row, uint32_t column) const {
      const uint32_t stride =
          element_bytes == 4 ? slots::kSumStrideBytes : slots::kFactorStrideBytes;
      return slot * slots::kSlotBytes + (column_major ? column : row) * stride +
             (column_major ? row : column) * element_bytes;
    }

    size_t slot;
    size_t element_bytes;
    bool column_major;
    std::vector<std::vector<double>> numbers = {};
  };

  // What one element of a result must be, and the sum of the magnitudes of its terms.
  struct Expected {
    size_t offset;
    double sum;
    double magnitude;
  };

  void SetUp() override {
    DeviceTest::SetUp();
    if (!Takes(cts_portable_matrix_kernels())) GTEST_SKIP() << "the target was not built";
  }

  Kernel Load(std::string_view name) {
    return Must(Must(device_.LoadExecutable(cts_portable_matrix_kernels())).FindKernel(name));
  }

  // Writes a random number, and returns it. A float is within a factor of 16 above 2^`exponent`.
  double Draw(ElementType type, int exponent, std::byte* to) {
    const uint32_t bits = random_();
    if (type == kInt8 || type == kInt32) {
      // These addends are near the ends of their range, so that many sums wrap around.
      const uint32_t number = type == kInt8 ? bits : 0x7FFF0000 + bits % 0x20000;
      std::memcpy(to, &number, type == kInt8 ? 1 : 4);
      return type == kInt8 ? static_cast<int8_t>(number) : static_cast<int32_t>(number);
    }
    const int width = type == kFloat32 ? 32 : 16;
    const int fraction_bits = type == kFloat32 ? 23 : type == kFloat16 ? 10 : 7;
    const uint32_t fraction = (bits >> 3) % (1 << fraction_bits);
    const uint32_t sign = bits >> 2 & 1;
    exponent += static_cast<int>(bits % 4);
    const uint32_t biased = exponent + (type == kFloat16 ? 15 : 127);
    const uint32_t number = sign << (width - 1) | biased << fraction_bits | fraction;
    std::memcpy(to, &number, width / 8);
    return std::ldexp((sign != 0 ? -1 : 1) * (1 + std::ldexp(fraction, -fraction_bits)), exponent);
  }

  void Fill(Operand& operand, uint32_t rows, uint32_t columns, ElementType type, int exponent) {
    operand.numbers.resize(rows);
    for (uint32_t i = 0; i < rows; ++i) {
      for (uint32_t j = 0; j < columns; ++j) {
        operand.numbers[i].push_back(Draw(type, exponent, &memory_[operand.Offset(i, j)]));
      }
    }
  }

  // Fills the slots of one workgroup. Its factors are anywhere in the range of halves, or far
  // outside it for bfloat16.
  void Prepare(uint32_t id, ElementType type) {
    const size_t first = size_t{id} * slots::kSlots;
    const size_t bytes = type == kInt8 ? 1 : 2;
    const uint32_t depth = 32 / bytes;
    std::uniform_int_distribution<int> exponents(type == kFloat16 ? -14 : -50,
                                                 type == kFloat16 ? 12 : 50);
    const int a_exponent = exponents(random_);
    const int b_exponent = exponents(random_);

    Operand addend = {first + slots::kAddend, 4, (id & slots::kColumnsOfAddend) != 0};
    Fill(addend, kSide, kSide, type == kInt8 ? kInt32 : kFloat32, a_exponent + b_exponent);
    const Operand result = {first + slots::kResult, 4, (id & slots::kColumnsOfResult) != 0};
    std::vector<Expected> sums;
    for (uint32_t i = 0; i < kSide * kSide; ++i) {
      const double start =
          (id & slots::kWithoutAddend) != 0 ? 0 : addend.numbers[i / kSide][i % kSide];
      sums.push_back({result.Offset(i / kSide, i % kSide), start, std::abs(start)});
    }

    for (uint32_t step = 0; step < slots::kSteps; ++step) {
      Operand a = {first + slots::kFirstA + step, bytes, (id & slots::kColumnsOfA) != 0};
      Operand b = {first + slots::kFirstB + step, bytes, (id & slots::kColumnsOfB) != 0};
      Fill(a, kSide, depth, type, a_exponent);
      Fill(b, depth, kSide, type, b_exponent);
      for (uint32_t i = 0; step > 0 && i < kSide * kSide; ++i) {
        for (uint32_t k = 0; k < depth; ++k) {
          const double term = a.numbers[i / kSide][k] * b.numbers[k][i % kSide];
          sums[i].sum += term;
          sums[i].magnitude += std::abs(term);
        }
      }
    }
    expected_.insert(expected_.end(), sums.begin(), sums.end());
  }

  // Expects the results, and no change to any other byte.
  void ExpectResults(const std::string& kernel, ElementType type) {
    SCOPED_TRACE(absl::StrCat(kernel, ", seed ", kSeed));
    const Buffer buffer = MakeBytes(memory_);
    Must(queue_.Dispatch(
        Load(kernel), {.workgroups = {slots::kWorkgroups}, .workgroup_size = {slots::kInvocations}},
        {buffer, slots::kSteps}));
    const Data actual = ReadBytes(buffer);

    Data untouched = memory_;
    for (const Expected& expected : expected_) {
      uint32_t bits = 0;
      std::memcpy(&bits, &actual[expected.offset], 4);
      std::memcpy(&untouched[expected.offset], &bits, 4);
      const size_t workgroup = expected.offset / slots::kSlotBytes / slots::kSlots;
      if (type == kInt8) {
        ASSERT_EQ(bits, static_cast<uint32_t>(static_cast<int64_t>(expected.sum))) << workgroup;
      } else {
        // Two steps have a product, and each may have the stated error.
        ASSERT_NEAR(std::bit_cast<float>(bits), expected.sum, 2 * 0x1p-18 * expected.magnitude)
            << workgroup;
      }
    }
    ExpectSameBytes(actual, untouched);
  }

  // Multiplies in every combination of row-major and column-major operands.
  void ExpectProducts(const std::string& name, ElementType type) {
    for (uint32_t id = 0; id < slots::kWorkgroups; ++id) Prepare(id, type);
    ExpectResults(name + "_in_buffer", type);
    ExpectResults(name + "_in_workgroup", type);
  }

  // Whether the device lists a shape that a `Matrix` of this type can be made of.
  bool Lists(ElementType type) const {
    return std::ranges::any_of(
        device_.info().features.matrix_shapes, [&](const MatrixShape& shape) {
          const bool fits = kSide % shape.m == 0 && kSide % shape.n == 0 && shape.k >= 8 &&
                            (type == kInt8 ? 32 : 16) % shape.k == 0;
          return fits && shape.a == type && shape.b == type &&
                 shape.result == (type == kInt8 ? kInt32 : kFloat32);
        });
  }

  std::mt19937 random_{kSeed};  // NOLINT(bugprone-random-generator-seed): runs are to be alike.
  Data memory_ = Noise(size_t{slots::kWorkgroups} * slots::kSlots * slots::kSlotBytes);
  std::vector<Expected> expected_;
};

TEST_F(PortableMatrixTest, ProductOfHalvesKeepsItsStatedError) {
  ExpectProducts("halves", kFloat16);
}

TEST_F(PortableMatrixTest, ProductOfBfloatsKeepsItsStatedError) {
  ExpectProducts("bfloats", kBFloat16);
}

TEST_F(PortableMatrixTest, ProductOfBytesIsExactAndWrapsAround) { ExpectProducts("bytes", kInt8); }

TEST_F(PortableMatrixTest, GuidesKernelMultiplies) {
  constexpr uint32_t kM = 64;
  constexpr uint32_t kN = 80;  // Not all subgroups have as many turns.
  constexpr uint32_t kK = 48;
  Data a(size_t{2} * kM * kK);
  Data b(size_t{2} * kK * kN);
  std::vector<double> left;
  std::vector<double> right;
  for (size_t i = 0; i < a.size(); i += 2) left.push_back(Draw(kFloat16, -4, &a[i]));
  for (size_t i = 0; i < b.size(); i += 2) right.push_back(Draw(kFloat16, -4, &b[i]));
  const Buffer c = MakeBytes(Noise(size_t{4} * kM * kN));
  Must(queue_.Dispatch(Load("matmul"), {.workgroups = {kM / 32}},
                       {MakeBytes(a), MakeBytes(b), c, kN, kK}));

  const Data actual = ReadBytes(c);
  for (size_t i = 0; i < size_t{kM} * kN; ++i) {
    double expected = 0;
    for (size_t k = 0; k < kK; ++k) expected += left[i / kN * kK + k] * right[k * kN + i % kN];
    float element = 0;
    std::memcpy(&element, &actual[4 * i], 4);
    // Each term is under 1, and there are three steps.
    ASSERT_NEAR(element, expected, 3 * 0x1p-18 * kK) << "element " << i << ", seed " << kSeed;
  }
}

TEST_F(PortableMatrixTest, MatrixUnitsAreUsedWhereTheDeviceListsThem) {
  Words expected = {Lists(kFloat16), Lists(kBFloat16), Lists(kInt8)};
  if (device_.info().driver == "vulkan") {
    // One variant has both kinds of matrix and the dot product, and none has bfloat16.
    const bool all = Lists(kFloat16) && Lists(kInt8) && device_.info().features.integer_dot_product;
    expected = {all, false, all};
  }
  const Buffer report = MakeWords({9, 9, 9});
  Must(queue_.Dispatch(Load("report_units"), {}, {report}));
  ExpectWords(report, expected);
}

}  // namespace
}  // namespace halyard::cts
