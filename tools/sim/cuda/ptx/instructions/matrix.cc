// The instructions of tensor cores, which a whole warp executes at once.

#include "tools/sim/cuda/ptx/instructions/matrix.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/ptx/instructions/form.h"
#include "tools/sim/cuda/ptx/instructions/word.h"
#include "tools/sim/cuda/ptx/workgroup.h"

namespace halyard::sim::cuda::ptx {
namespace {

template <WarpHandler Function>
const Instruction* Together(Thread& thread, const Instruction& in) {
  return thread.workgroup->JoinWholeWarp(thread, in, Function);
}

struct Position {
  uint32_t row;
  uint32_t column;
};

// Says which element of the matrix is a lane's `item`. Items count from the low bits of the
// fragment's first register.
using Layout = Position (*)(const Fragment& fragment, uint32_t lane, uint32_t item);

uint32_t ItemsPerRegister(Type type) { return std::max(32 / BitsOf(type), 1U); }

// The PTX manual's fragments for `mma` are all made of tiles with eight rows. Four lanes share a
// row, each with a run of neighbours. Tiles go down the matrix first, and then across.
Position MmaLayout(const Fragment& fragment, uint32_t lane, uint32_t item) {
  const uint32_t run = fragment.is_accumulator ? 2 : ItemsPerRegister(fragment.type);
  const uint32_t tile = item / run;
  const uint32_t tiles_down = fragment.rows / 8;
  return {tile % tiles_down * 8 + lane / 4, (tile / tiles_down * 4 + lane % 4) * run + item % run};
}

// PTX leaves the layout of `wmma` open. This one is no card's, so a kernel that assumes one fails,
// as does a product whose `.row` and `.col` differ from those of its loads.
Position WmmaLayout(const Fragment& fragment, uint32_t lane, uint32_t item) {
  const uint32_t n = (item * kWarpSize + lane) % (fragment.rows * fragment.columns);
  if (fragment.column_major && !fragment.is_accumulator) {
    return {n % fragment.rows, n / fragment.rows};
  }
  return {n / fragment.columns, n % fragment.columns};
}

// Calls `visit(position, register, first_bit)` for each element that the warp holds.
template <Layout Locate, typename Visit>
void ForEachElement(const WholeWarp& warp, const Fragment& fragment, Visit visit) {
  const uint32_t per_register = ItemsPerRegister(fragment.type);
  for (uint32_t item = 0; item < fragment.slots.size() * per_register; ++item) {
    const uint32_t slot = fragment.slots[item / per_register];
    const uint32_t first_bit = item % per_register * BitsOf(fragment.type);
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      visit(Locate(fragment, lane, item), (*warp[lane])[slot], first_bit);
    }
  }
}

// The elements of a register are written from the lowest up.
void Deposit(uint64_t& bits, uint32_t first_bit, uint64_t element) {
  bits = (first_bit == 0 ? 0 : bits) | element << first_bit;
}

const Fragment* FragmentsOf(const WholeWarp& warp, const Instruction& in) {
  return &warp[0]->frames.back().function->fragments[in.slots[kFragmentsSlot]];
}

// Row after row. A double holds every element exactly, and every sum of integer products.
using Elements = std::array<double, 512>;

template <Layout Locate>
void ReadElements(const WholeWarp& warp, const Fragment& fragment, Elements& elements) {
  const Type type = fragment.type;
  ForEachElement<Locate>(warp, fragment, [&](Position at, uint64_t bits, uint32_t first_bit) {
    elements[at.row * fragment.columns + at.column] =
        IsFloat(type) ? Widen(bits >> first_bit, type)
                      : static_cast<double>(static_cast<int64_t>(Extend(bits >> first_bit, type)));
  });
}

// PTX leaves the rounding of an f32 sum open. Tensor cores truncate it, which is the less accurate.
uint64_t EncodeSum(double sum, Type type, bool saturates) {
  if (type == Type::kS32) {
    const auto exact = static_cast<int64_t>(sum);
    return ZeroExtend(saturates ? Saturate(exact, type) : exact, type);
  }
  const bool truncates = type == Type::kF32 && std::abs(sum) < 0x1p128;
  return Narrow(sum, type, truncates ? Rounding::kZero : Rounding::kNearest);
}

template <Layout Locate>
void MultiplyAdd(const WholeWarp& warp, const Instruction& in) {
  const Fragment* fragments = FragmentsOf(warp, in);
  const Fragment& result = fragments[0];
  const uint32_t depth = fragments[1].columns;
  Elements a, b, c;
  ReadElements<Locate>(warp, fragments[1], a);
  ReadElements<Locate>(warp, fragments[2], b);
  ReadElements<Locate>(warp, fragments[3], c);
  ForEachElement<Locate>(warp, result, [&](Position at, uint64_t& bits, uint32_t first_bit) {
    double sum = c[at.row * result.columns + at.column];
    for (uint32_t k = 0; k < depth; ++k) {
      const double x = a[at.row * depth + k];
      const double y = b[at.column * depth + k];
      sum = result.type == Type::kF64 ? std::fma(x, y, sum) : x * y + sum;
    }
    Deposit(bits, first_bit, EncodeSum(sum, result.type, in.finite));
  });
}

// PTX wants every row aligned to the size of a thread's fragment. CUDA C++ asks no more than 32
// bytes of the address and 16 of the stride, so only what breaks both rules is a fault.
void CheckPlacement(const Fragment& fragment, uint64_t address, uint32_t stride) {
  if (stride < PackedStride(fragment)) {
    throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION, "the stride of a matrix is ", stride,
                ", and must be at least ", PackedStride(fragment));
  }
  const uint64_t fragment_bytes = fragment.slots.size() * std::max(BytesOf(fragment.type), 4U);
  const uint64_t stride_bytes = uint64_t{stride} * BytesOf(fragment.type);
  const uint64_t address_unit = std::min<uint64_t>(fragment_bytes, 32);
  const uint64_t stride_unit = std::min<uint64_t>(fragment_bytes, 16);
  if (address % address_unit != 0 || stride_bytes % stride_unit != 0) {
    throw Error(CUDA_ERROR_MISALIGNED_ADDRESS, "a matrix at ", Hex{address}, " with a stride of ",
                stride_bytes, " bytes, which must be multiples of ", address_unit, " and ",
                stride_unit);
  }
}

enum class Move { kLoad, kStore };

template <Move Way>
void MoveFragment(const WholeWarp& warp, const Instruction& in) {
  const auto placement = [&](const Thread* thread) {
    return std::pair(AddressOf(*thread, in, kAddressSlot),
                     static_cast<uint32_t>((*thread)[in.slots[kStrideSlot]]));
  };
  const uint64_t address = placement(warp[0]).first;
  const uint32_t stride = placement(warp[0]).second;
  if (std::ranges::count(warp, std::pair(address, stride), placement) != kWarpSize) {
    throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION, "the warp's threads name different matrices");
  }
  const Space space = Resolve(in.space, address);
  if (space != Space::kGlobal && space != Space::kShared) {
    throw Error(CUDA_ERROR_INVALID_ADDRESS_SPACE, "a matrix must be in global or shared memory");
  }
  const Fragment& fragment = *FragmentsOf(warp, in);
  CheckPlacement(fragment, address, stride);
  const uint32_t size = BytesOf(fragment.type);
  ForEachElement<WmmaLayout>(warp, fragment, [&](Position at, uint64_t& bits, uint32_t first_bit) {
    if (fragment.column_major) std::swap(at.row, at.column);
    const uint64_t offset = (uint64_t{at.row} * stride + at.column) * size;
    std::byte* element = warp[0]->Access(space, address + offset, size, in, Way == Move::kStore);
    if constexpr (Way == Move::kStore) {
      StoreWord(element, size, bits >> first_bit);
    } else {
      Deposit(bits, first_bit, LoadWord(element, size));
    }
  });
}

// In the 8 by 8 matrices of `ldmatrix` and its kin, each lane holds two neighbours of one row.
Position HalfOf(uint32_t lane, uint32_t half, bool transposed) {
  const uint32_t along = lane % 4 * 2 + half;
  return transposed ? Position{along, lane / 4} : Position{lane / 4, along};
}

// Eight lanes name the rows of each matrix. Before sm_80 the other lanes' addresses must be valid.
template <Move Way, bool Transposed>
void MoveTiles(const WholeWarp& warp, const Instruction& in) {
  constexpr bool kStoring = Way == Move::kStore;
  const bool checks_all = warp[0]->workgroup->launch().program->target < 80;
  std::array<std::byte*, kWarpSize> rows;
  for (uint32_t lane = 0; lane < (checks_all ? kWarpSize : 8U * in.count); ++lane) {
    const uint64_t address = AddressOf(*warp[lane], in, kStoring ? 0 : in.count);
    if (Resolve(in.space, address) != Space::kShared) {
      throw Error(CUDA_ERROR_INVALID_ADDRESS_SPACE, "a matrix's row is not in shared memory");
    }
    rows[lane] = warp[lane]->Access(Space::kShared, address, 16, in, kStoring);
  }
  for (uint32_t matrix = 0; matrix < in.count; ++matrix) {
    for (uint32_t item = 0; item < 2 * kWarpSize; ++item) {
      const auto [row, column] = HalfOf(item / 2, item % 2, Transposed);
      std::byte* element = rows[8 * matrix + row] + 2 * column;
      uint64_t& pair = (*warp[item / 2])[in.slots[kStoring ? 1 + matrix : matrix]];
      if constexpr (kStoring) {
        StoreWord(element, 2, pair >> (item % 2 * 16));
      } else {
        Deposit(pair, item % 2 * 16, LoadWord(element, 2));
      }
    }
  }
}

void TransposeTile(const WholeWarp& warp, const Instruction& in) {
  std::array<uint16_t, 2 * kWarpSize> elements;
  for (uint32_t item = 0; item < elements.size(); ++item) {
    elements[item] = (*warp[item / 2])[in.slots[1]] >> (item % 2 * 16);
  }
  for (uint32_t item = 0; item < elements.size(); ++item) {
    const auto [row, column] = HalfOf(item / 2, item % 2, /*transposed=*/true);
    Deposit((*warp[item / 2])[in.slots[0]], item % 2 * 16, elements[8 * row + column]);
  }
}

template <bool Transposed>
constexpr Handler kLoadTiles = Together<MoveTiles<Move::kLoad, Transposed>>;
template <bool Transposed>
constexpr Handler kStoreTiles = Together<MoveTiles<Move::kStore, Transposed>>;

constexpr Form kForms[] = {
    {"ldmatrix.sync.aligned.m8n8", kB16, "vm", kLoadTiles<false>, kSpace | kVector},
    {"ldmatrix.sync.aligned.m8n8.trans", kB16, "vm", kLoadTiles<true>, kSpace | kVector},
    {"stmatrix.sync.aligned.m8n8", kB16, "mw", kStoreTiles<false>, kSpace | kVector},
    {"stmatrix.sync.aligned.m8n8.trans", kB16, "mw", kStoreTiles<true>, kSpace | kVector},
    {"movmatrix.sync.aligned.m8n8.trans", kB16, "da", Together<TransposeTile>},
};

}  // namespace

const Instruction* Mma(Thread& thread, const Instruction& in) {
  return Together<MultiplyAdd<MmaLayout>>(thread, in);
}

const Instruction* WmmaMma(Thread& thread, const Instruction& in) {
  return Together<MultiplyAdd<WmmaLayout>>(thread, in);
}

const Instruction* WmmaLoad(Thread& thread, const Instruction& in) {
  return Together<MoveFragment<Move::kLoad>>(thread, in);
}

const Instruction* WmmaStore(Thread& thread, const Instruction& in) {
  return Together<MoveFragment<Move::kStore>>(thread, in);
}

std::span<const Form> MatrixMoveForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
