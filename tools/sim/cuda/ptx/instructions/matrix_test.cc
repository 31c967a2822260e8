// `mma.sync` against plain products, laid out by the PTX manual's formulas for each shape, and the
// rules of all the instructions that need a whole warp.

#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/testing/fixture.h"

namespace halyard::sim::cuda::ptx {
namespace {

struct RowAndColumn {
  uint32_t row;
  uint32_t column;
};

// Where element `i` of a thread lies, given the thread's group of four and its place in the group.
using Formula = RowAndColumn (*)(uint32_t group, uint32_t place, uint32_t i);

#define SIM_AT(row, column) \
  [](uint32_t g, uint32_t t, [[maybe_unused]] uint32_t i) { return RowAndColumn{(row), (column)}; }

struct MmaShape {
  uint32_t m;
  uint32_t k;
  Formula a;
  Formula b;
};

constexpr Formula kAccumulator = SIM_AT(i < 2 ? g : g + 8, 2 * t + i % 2);
constexpr MmaShape kHalves16x8 = {16, 8, SIM_AT(i < 2 ? g : g + 8, 2 * t + i % 2),
                                  SIM_AT(2 * t + i, g)};
constexpr MmaShape kHalves16x16 = {16, 16,
                                   SIM_AT(i % 4 < 2 ? g : g + 8, 2 * t + i % 2 + (i < 4 ? 0 : 8)),
                                   SIM_AT(2 * t + i % 2 + (i < 2 ? 0 : 8), g)};
constexpr MmaShape kWords8x4 = {8, 4, SIM_AT(g, t), SIM_AT(t, g)};
constexpr MmaShape kWords16x4 = {16, 4, SIM_AT(i == 0 ? g : g + 8, t), SIM_AT(t, g)};
constexpr MmaShape kWords16x8 = {16, 8, SIM_AT(i % 2 == 0 ? g : g + 8, i < 2 ? t : t + 4),
                                 SIM_AT(i == 0 ? t : t + 4, g)};
constexpr MmaShape kWords16x16 = {16, 16, SIM_AT(i % 2 == 0 ? g : g + 8, t + 2 * (i - i % 2)),
                                  SIM_AT(t + 4 * i, g)};
constexpr MmaShape kBytes8x16 = {8, 16, SIM_AT(g, 4 * t + i), SIM_AT(4 * t + i, g)};
constexpr MmaShape kBytes16x16 = {16, 16, SIM_AT(i < 4 ? g : g + 8, 4 * t + i % 4),
                                  SIM_AT(4 * t + i, g)};
constexpr MmaShape kBytes16x32 = {16, 32,
                                  SIM_AT(i % 8 < 4 ? g : g + 8, 4 * t + i % 4 + (i < 8 ? 0 : 16)),
                                  SIM_AT(4 * t + i % 4 + (i < 4 ? 0 : 16), g)};

class MmaTest : public SimTest {
 protected:
  // An operand's fragment in one thread.
  using Bytes = std::array<std::byte, 64>;

  // Calls `function` with `value` in the format that PTX calls `type`.
  template <typename Function>
  static void WithFormat(const std::string& type, int value, Function function) {
    const auto single = static_cast<float>(value);
    if (type == "s8" || type == "u8") return function(static_cast<uint8_t>(value));
    if (type == "f16") return function(static_cast<_Float16>(single));
    if (type == "bf16")
      return function(static_cast<uint16_t>(std::bit_cast<uint32_t>(single) >> 16));
    if (type == "tf32") return function(std::bit_cast<uint32_t>(single) | 0x1fff);
    if (type == "s32") return function(value);
    return type == "f64" ? function(double{single}) : function(single);
  }

  static void Put(Bytes& bytes, uint32_t index, const std::string& type, int value) {
    WithFormat(type, value, [&](auto x) { std::memcpy(&bytes[index * sizeof(x)], &x, sizeof(x)); });
  }

  // Integers whose sums are exact in every format. Bytes use their whole range.
  static int Element(uint32_t operand, const std::string& type, uint32_t row, uint32_t column) {
    const uint64_t key = 1 + operand + 3 * (row + 32 * column);
    const auto byte = static_cast<int>(key * key * 0x9e37'79b9'7f4a'7c15 >> 56);
    if (type == "u8") return byte;
    return type == "s8" ? byte - 128 : byte % 19 - 9;
  }

  // The kernel's text. Each thread has the `Bytes` of A, B and C at %in, and D replaces C.
  static std::string Body(const MmaShape& shape, const std::array<std::string, 3>& types) {
    const int bits = types[0] == "f64" ? 64 : 32;
    const std::array counts = {shape.m * shape.k / 32, shape.k / 4, shape.m / 4};
    std::string text = Text(".reg .b", bits, " %m<24>; mad.wide.u32 %d1, %t, 192, %in;");
    std::string stores;
    std::array<std::string, 3> vectors;
    for (uint32_t operand = 0; operand < 3; ++operand) {
      uint32_t bytes = 0;
      WithFormat(types[operand], 0, [&](auto x) { bytes = counts[operand] * sizeof(x); });
      for (uint32_t i = 0; i < bytes * 8 / bits; ++i) {
        const std::string name = Text("%m", 8 * operand + i);
        const std::string address = Text("[%d1+", 64 * operand + i * bits / 8, "]");
        text += Text("ld.global.b", bits, " ", name, ", ", address, ";");
        if (operand == 2) stores += Text("st.global.b", bits, " ", address, ", ", name, ";");
        vectors[operand] += Text(i == 0 ? "" : ", ", name);
      }
    }
    return Text(text, "mma.sync.aligned.m", shape.m, "n8k", shape.k, ".row.col.", types[2], ".",
                types[0], ".", types[1], ".", types[2], " {", vectors[2], "}, {", vectors[0],
                "}, {", vectors[1], "}, {", vectors[2], "};", stores);
  }

  // `types` are those of A, B and the accumulators.
  void CheckProduct(const MmaShape& shape, const std::array<std::string, 3>& types) {
    std::vector<std::array<Bytes, 3>> lanes(32);
    std::vector<Bytes> expected(32);
    for (uint32_t lane = 0; lane < 32; ++lane) {
      const auto fill = [&](uint32_t operand, Formula formula, uint32_t count) {
        for (uint32_t i = 0; i < count; ++i) {
          const auto [row, column] = formula(lane / 4, lane % 4, i);
          Put(lanes[lane][operand], i, types[operand],
              Element(operand, types[operand], row, column));
        }
      };
      fill(0, shape.a, shape.m * shape.k / 32);
      fill(1, shape.b, shape.k / 4);
      fill(2, kAccumulator, shape.m / 4);
      for (uint32_t i = 0; i < shape.m / 4; ++i) {
        const auto [row, column] = kAccumulator(lane / 4, lane % 4, i);
        int sum = Element(2, types[2], row, column);
        for (uint32_t k = 0; k < shape.k; ++k) {
          sum += Element(0, types[0], row, k) * Element(1, types[1], k, column);
        }
        Put(expected[lane], i, types[2], sum);
      }
    }
    const CUdeviceptr data = Upload(lanes);
    Ok(Launch(Compile(Body(shape, types)), {.block = {32}}, 0, data));
    lanes = Download<std::array<Bytes, 3>>(data, 32);
    for (uint32_t lane = 0; lane < 32; ++lane) {
      ASSERT_TRUE(lanes[lane][2] == expected[lane]) << Text(
          "m", shape.m, "n8k", shape.k, " of ", types[0], " into ", types[2], ", lane ", lane);
    }
  }

  void ExpectFault(const std::string& body, CUresult code, const char* message,
                   uint32_t threads = 32, const char* target = "") {
    CUfunction kernel = Find(Load(KernelWith(body, ".shared .align 32 .b8 s[1024];", target)));
    testing::internal::CaptureStderr();
    Ok(Launch(kernel, {.block = {threads}}, 0, Allocate(1024)));
    EXPECT_EQ(cuCtxSynchronize(), code);
    EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr(message));
  }

  static constexpr char kSmallProduct[] =
      "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%r0, %r1}, {%t}, {%t}, {0, 0};";

  static std::string WmmaLoad(const char* operands) {
    return Text("wmma.load.c.sync.aligned.row.m16n16k16.f16 {%r0, %r1, %r2, %r3}, ", operands, ";");
  }
};

TEST_F(MmaTest, SixteenBitFloatsMultiply) {
  for (const MmaShape& shape : {kHalves16x8, kHalves16x16}) {
    CheckProduct(shape, {"f16", "f16", "f32"});
    CheckProduct(shape, {"f16", "f16", "f16"});
    CheckProduct(shape, {"bf16", "bf16", "f32"});
  }
}

TEST_F(MmaTest, BytesMultiplyWithEachSign) {
  for (const MmaShape& shape : {kBytes8x16, kBytes16x16, kBytes16x32}) {
    for (const char* a : {"s8", "u8"}) {
      for (const char* b : {"s8", "u8"}) CheckProduct(shape, {a, b, "s32"});
    }
  }
}

TEST_F(MmaTest, Tf32IgnoresTheLowBitsOfItsFactors) {
  CheckProduct(kWords16x4, {"tf32", "tf32", "f32"});
  CheckProduct(kWords16x8, {"tf32", "tf32", "f32"});
}

TEST_F(MmaTest, DoublesMultiply) { CheckProduct(kWords8x4, {"f64", "f64", "f64"}); }

TEST_F(MmaTest, IntegerSumWrapsUnlessItSaturates) {
  const auto sums = [&](const char* modifier) {
    return Evaluate(
        Text("mov.b32 %r2, 0x01010101; mov.b32 %r3, 0x7ffffff8;",
             "mma.sync.aligned.m8n8k16.row.col", modifier,
             ".s32.s8.s8.s32 {%r0, %r1}, {%r2}, {%r2}, {%r3, %r3}; cvt.u64.u32 %d0, %r1;"),
        32);
  };
  EXPECT_THAT(sums(""), testing::Each(0x8000'0008));
  EXPECT_THAT(sums(".satfinite"), testing::Each(0x7fff'ffff));
}

TEST_F(MmaTest, FloatSumIsTruncated) {
  // Eight products of 1.5 and 1 are three quarters of the unit in the last place of 2^27.
  EXPECT_THAT(Evaluate(R"(
      mov.b32 %r1, 0x3e003e00; mov.b32 %r2, 0x3c003c00; mov.f32 %f0, 0f4D000000;
      mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%f0, %f1, %f2, %f3}, {%r1, %r1}, {%r2},
          {%f0, %f0, %f0, %f0};
      mov.b32 %r0, %f3; cvt.u64.u32 %d0, %r0;)",
                       32),
              testing::Each(0x4d00'0000));
}

TEST_F(MmaTest, PartialWarpFaults) {
  ExpectFault(kSmallProduct, CUDA_ERROR_ILLEGAL_INSTRUCTION, "all 32 threads of the warp", 48);
}

TEST_F(MmaTest, ThreadThatSkipsTheProductFaults) {
  ExpectFault(Text("setp.ne.u32 %p1, %t, 7; @%p1 ", kSmallProduct), CUDA_ERROR_ILLEGAL_INSTRUCTION,
              "all 32 threads of the warp");
}

TEST_F(MmaTest, ThreadsAtTwoCopiesOfAProductFault) {
  ExpectFault(Text("setp.lt.u32 %p1, %t, 16; @%p1 ", kSmallProduct, "@!%p1 ", kSmallProduct),
              CUDA_ERROR_ILLEGAL_INSTRUCTION, "this thread is at another instruction");
}

TEST_F(MmaTest, RowOfAMatrixLoadIsAlignedToSixteenBytes) {
  ExpectFault("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [s+8];",
              CUDA_ERROR_MISALIGNED_ADDRESS, "access of 16 bytes");
}

TEST_F(MmaTest, RowOfAMatrixLoadIsInSharedMemory) {
  ExpectFault("ldmatrix.sync.aligned.m8n8.x1.b16 {%r0}, [%in];", CUDA_ERROR_INVALID_ADDRESS_SPACE,
              "not in shared memory");
}

TEST_F(MmaTest, UnusedRowsOfAMatrixLoadAreValidOnSm75) {
  const char* load = R"(mov.u32 %r1, s; mad.lo.u32 %r1, %t, 128, %r1;
                        ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r1];)";
  ExpectFault(load, CUDA_SUCCESS, "");
  ExpectFault(load, CUDA_ERROR_ILLEGAL_ADDRESS, "at offset 1024", 32, "sm_75");
}

TEST_F(MmaTest, WmmaMatrixIsAligned) {
  ExpectFault(WmmaLoad("[%in+32], 24"), CUDA_SUCCESS, "");
  ExpectFault(WmmaLoad("[%in+8]"), CUDA_ERROR_MISALIGNED_ADDRESS, "multiples of 16 and 16");
}

TEST_F(MmaTest, WmmaStrideIsAligned) {
  ExpectFault(WmmaLoad("[%in], 20"), CUDA_ERROR_MISALIGNED_ADDRESS, "a stride of 40 bytes");
}

TEST_F(MmaTest, WmmaRowsDoNotOverlap) {
  ExpectFault(WmmaLoad("[%in], 8"), CUDA_ERROR_ILLEGAL_INSTRUCTION, "must be at least 16");
}

TEST_F(MmaTest, WmmaThreadsNameOneMatrix) {
  ExpectFault("mad.wide.u32 %d1, %t, 16, %in;" + WmmaLoad("[%d1]"), CUDA_ERROR_ILLEGAL_INSTRUCTION,
              "name different matrices");
}

class Sm120MmaTest : public MmaTest {};

TEST_F(Sm120MmaTest, DoublesMultiplyInLargerShapes) {
  for (const MmaShape& shape : {kWords16x4, kWords16x8, kWords16x16}) {
    CheckProduct(shape, {"f64", "f64", "f64"});
  }
}

}  // namespace
}  // namespace halyard::sim::cuda::ptx
