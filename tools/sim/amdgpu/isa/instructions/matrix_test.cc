// Matrix instructions against plain products, laid out by the formulas of AMD's manuals.

#include <array>
#include <cstring>
#include <vector>

#include "gmock/gmock.h"
#include "tools/sim/amdgpu/isa/instructions/table.h"
#include "tools/sim/amdgpu/isa/instructions/values.h"
#include "tools/sim/amdgpu/isa/testing/built.h"
#include "tools/sim/text.h"

namespace halyard::sim::amdgpu::isa {
namespace {

// The operands of one instruction, as the kernels of testing/matrix.s keep them in memory.
class MatrixOperands {
 public:
  using enum MatrixShape::Factor;

  explicit MatrixOperands(MatrixShape shape) : shape_(shape) {}

  // `operand` is 0 for A, whose `line` is a row, and 1 for B, whose `line` is a column.
  void SetFactor(unsigned operand, unsigned block, unsigned line, unsigned k, double value) {
    const unsigned run = shape_.depth / (kLanes / (shape_.side * shape_.blocks));
    const unsigned lane = line + shape_.side * (block + shape_.blocks * (k / run));
    const auto put = [&](auto element) {
      std::memcpy(&lanes_[lane][16 * operand + k % run * sizeof(element)], &element,
                  sizeof(element));
    };
    if (shape_.factor == kI8) return put(static_cast<int8_t>(value));
    if (shape_.factor == kF16) return put(static_cast<_Float16>(value));
    if (shape_.factor == kBf16) return put(static_cast<U16>(ToBits(static_cast<F32>(value)) >> 16));
    return shape_.factor == kF64 ? put(value) : put(static_cast<F32>(value));
  }

  void SetSum(unsigned block, unsigned i, unsigned j, double value) {
    const auto put = [&](auto element) {
      std::memcpy(SumAt(block, i, j), &element, sizeof(element));
    };
    if (shape_.factor == kI8) return put(static_cast<I32>(value));
    return shape_.factor == kF64 ? put(value) : put(static_cast<F32>(value));
  }

  double Sum(unsigned block, unsigned i, unsigned j) {
    const auto get = [&](auto element) -> double {
      std::memcpy(&element, SumAt(block, i, j), sizeof(element));
      return element;
    };
    if (shape_.factor == kI8) return get(I32{});
    return shape_.factor == kF64 ? get(F64{}) : get(F32{});
  }

  void Run(Machine& machine, const char* kernel) { machine.Run(kernel, {}, machine.Map(lanes_)); }

 private:
  std::byte* SumAt(unsigned block, unsigned i, unsigned j) {
    const unsigned n = shape_.side;
    const unsigned height = shape_.factor == kF64 ? 1 : 4;
    const unsigned blocks_across = (kLanes * height + n * n - 1) / (n * n);
    const unsigned groups_across = kLanes / blocks_across / n;
    const unsigned groups_down = n / (height * groups_across);
    const unsigned item = i % height + height * (i / (height * groups_across) +
                                                 groups_down * (block / blocks_across));
    const unsigned lane =
        j + n * (i / height % groups_across + groups_across * (block % blocks_across));
    return &lanes_[lane][32 + item * (shape_.factor == kF64 ? 8 : 4)];
  }

  MatrixShape shape_;
  std::vector<std::array<std::byte, 160>> lanes_{kLanes};
};

class MfmaTest : public testing::TestWithParam<Build> {
 protected:
  // Integers that every format holds, with exact sums. `operand` is 0 to 2 for A, B and C.
  static int Element(unsigned operand, unsigned block, unsigned line, unsigned index) {
    const U64 key = 1 + operand + 3 * (block + 16 * (line + 32 * index));
    return static_cast<int>(key * key * 0x9e37'79b9'7f4a'7c15 >> 56) - 128;
  }

  static MatrixOperands Filled(MatrixShape shape) {
    MatrixOperands operands(shape);
    for (unsigned line = 0; line < shape.blocks * shape.side; ++line) {
      const unsigned block = line / shape.side;
      const unsigned i = line % shape.side;
      for (unsigned k = 0; k < shape.depth; ++k) {
        operands.SetFactor(0, block, i, k, Element(0, block, i, k));
        operands.SetFactor(1, block, i, k, Element(1, block, i, k));
      }
      for (unsigned j = 0; j < shape.side; ++j)
        operands.SetSum(block, i, j, Element(2, block, i, j));
    }
    return operands;
  }

  static int Product(MatrixShape shape, unsigned a_block, unsigned b_block, unsigned i,
                     unsigned j) {
    int sum = 0;
    for (unsigned k = 0; k < shape.depth; ++k) {
      sum += Element(0, a_block, i, k) * Element(1, b_block, j, k);
    }
    return sum;
  }

  // Compares each element of D with `expected(block, i, j)`.
  template <typename Expected>
  void Check(const char* kernel, MatrixShape shape, Expected expected) {
    MatrixOperands operands = Filled(shape);
    Machine machine = Patched();
    operands.Run(machine, kernel);
    for (unsigned n = 0; n < shape.blocks * shape.side * shape.side; ++n) {
      const unsigned block = n / shape.side / shape.side;
      const unsigned i = n / shape.side % shape.side;
      const unsigned j = n % shape.side;
      ASSERT_EQ(operands.Sum(block, i, j), expected(block, i, j)) << Text(block, ": ", i, ", ", j);
    }
  }

  Machine Patched() const {
    Machine machine = GetParam().Load("matrix");
    machine.Symbol("replaceable")[2] = static_cast<std::byte>(0x80 | opcode_number_);
    return machine;
  }

  unsigned opcode_number_ = 64;
};

TEST_P(MfmaTest, EveryShapeGivesTheProductOfItsFactors) {
  int checked = 0;
  for (const auto& [key, opcode] : Table::Get().rows()) {
    if (Table::Get().Find(key.first, key.second, GetParam().target) != &opcode) continue;
    if (opcode.operands != Operands::kMatrices) continue;
    SCOPED_TRACE(opcode.name);
    opcode_number_ = opcode.number;
    const MatrixShape shape = opcode.matrix;
    Check("Plain", shape, [&](unsigned block, unsigned i, unsigned j) {
      return Product(shape, block, block, i, j) + Element(2, block, i, j);
    });
    ++checked;
  }
  EXPECT_GE(checked, 20);
}

TEST_P(MfmaTest, BlocksTakeTheFactorsThatTheModifiersName) {
  const MatrixShape shape = {MatrixShape::Factor::kF32, 16, 1, 4};
  Check("Broadcast", shape, [&](unsigned block, unsigned i, unsigned j) {
    return Product(shape, block | 1, (block + 1) % 4, i, j) + Element(2, block, i, j);
  });
}

TEST_P(MfmaTest, OnlyGfx90aFlushesSubnormalHalves) {
  MatrixOperands operands({MatrixShape::Factor::kF16, 16, 16, 1});
  operands.SetFactor(0, 0, 3, 7, 0x1p-20);
  operands.SetFactor(1, 0, 5, 7, 1024);
  opcode_number_ = 77;
  Machine machine = Patched();
  operands.Run(machine, "Plain");
  EXPECT_EQ(operands.Sum(0, 3, 5), GetParam().target == Target::kGfx90a ? 0 : 0x1p-10);
}

INSTANTIATE_TEST_SUITE_P(Targets, MfmaTest,
                         testing::Values(Build{Target::kGfx908, "gfx908"}, kGfx90a, kGfx942,
                                         kGfx950));

class MfmaInVectorRegistersTest : public MfmaTest {};

TEST_P(MfmaInVectorRegistersTest, ConstantIsAddedToEveryElement) {
  const MatrixShape shape = {MatrixShape::Factor::kF32, 16, 4, 1};
  Check("ConstantAddend", shape,
        [&](unsigned /*block*/, unsigned i, unsigned j) { return Product(shape, 0, 0, i, j) + 2; });
}

INSTANTIATE_TEST_SUITE_P(Targets, MfmaInVectorRegistersTest,
                         testing::Values(kGfx90a, kGfx942, kGfx950));

}  // namespace
}  // namespace halyard::sim::amdgpu::isa
