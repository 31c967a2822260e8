// `DotBlock` of <halyard/kernel.h>. All the sums are exact in any order.

#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "cts/cases/kernel_library/fixture.h"

namespace halyard::cts::library {
namespace {

class KernelDotBlockTest : public LibraryTest {
 protected:
  struct Block {
    std::array<uint8_t, 32> bytes;
    uint16_t scale;
  };

  // `value(bytes, i)` is what a block's element `i` stands for.
  void ExpectDots(const char* name, int (*value)(const uint8_t* bytes, int i)) {
    SCOPED_TRACE(name);
    constexpr uint32_t kSums = 12;
    constexpr std::pair<uint16_t, float> kHalves[] = {{0x3c00, 1}, {0xbc00, -1}, {0x3800, 0.5f}};
    std::minstd_rand random(18);  // NOLINT(bugprone-random-generator-seed)
    std::vector<Block> a(8 * kSums);
    std::vector<int8_t> b;
    std::vector<float> scales;
    std::vector<float> expected(kSums);
    for (uint32_t block = 0; block < a.size(); ++block) {
      // The first sums have each pair of extreme bytes.
      const uint32_t sum = block / 8;
      for (uint8_t& byte : a[block].bytes) {
        byte = sum < 8 ? std::array{0x80, 0x7f, 0xff, 0}[sum % 4] : random();
        b.push_back(static_cast<int8_t>((sum < 8 ? sum / 4 * 254 : random() % 255) - 127));
      }
      const auto [bits, half] = kHalves[random() % 3];
      a[block].scale = bits;
      scales.push_back(static_cast<float>(1 + random() % 2));
      int dot = 0;
      for (int i = 0; i < 32; ++i) dot += value(a[block].bytes.data(), i) * b[32 * block + i];
      expected[sum] += static_cast<float>(dot) * half * scales[block] * scales[block];
    }
    const Buffer sums = MakeRoom<float>(kSums);
    Must(queue_.Dispatch(FindKernel(name), {.workgroups = {kSums}},
                         {Make(a), Make(b), Make(scales), sums}));
    EXPECT_EQ(Read<float>(sums), expected);
  }

  static int Nibble(const uint8_t* bytes, int i) {
    return i < 16 ? bytes[i] % 16 : bytes[i - 16] / 16;
  }
};

TEST_F(KernelDotBlockTest, SignedBytesMayHaveAnyValue) {
  for (const char* name : {"dot_bytes_signed_1", "dot_bytes_signed_2"}) {
    ExpectDots(name, [](const uint8_t* bytes, int i) { return bytes[i] - bytes[i] / 128 * 256; });
  }
}

TEST_F(KernelDotBlockTest, NibblesAreLessTheirZeroPoint) {
  for (const char* name : {"dot_bytes_nibbles_1", "dot_bytes_nibbles_2"}) {
    ExpectDots(name, [](const uint8_t* bytes, int i) { return Nibble(bytes, i) - 8; });
  }
  ExpectDots("dot_bytes_unsigned_4", Nibble);
}

TEST_F(KernelDotBlockTest, AKernelMayUnpackItsOwnFormat) {
  ExpectDots("dot_bytes_own_2", [](const uint8_t* bytes, int i) { return bytes[i] % 128 - 100; });
}

TEST_F(KernelDotBlockTest, FloatsMayBeFewerOrMoreThanAVector) {
  std::vector<float> a;
  std::vector<float> b;
  float expected = 0;
  for (int i = 0; i < 160; ++i) {
    a.push_back(static_cast<float>(i - 50));
    b.push_back(static_cast<float>(i * i % 13));
    expected += a.back() * b.back();
  }
  for (const char* name : {"dot_floats_2", "dot_floats_32"}) {
    const Buffer total = MakeRoom<float>(1);
    Must(queue_.Dispatch(FindKernel(name), {}, {Make(a), Make(b), 160U, total}));
    EXPECT_EQ(Read<float>(total)[0], expected) << name;
  }
}

}  // namespace
}  // namespace halyard::cts::library
