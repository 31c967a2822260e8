// The spellings of `mma` and `wmma` that the interpreter accepts.

#include <algorithm>
#include <set>
#include <string>

#include "tools/sim/cuda/ptx/instructions/form.h"
#include "tools/sim/cuda/ptx/instructions/matrix.h"
#include "tools/sim/text.h"

namespace halyard::sim::cuda::ptx {
namespace {

// A shape, with the types that its factors and its accumulators may have together.
struct Product {
  uint32_t m, n, k;
  TypeSet factors;
  TypeSet sums;
};

constexpr TypeSet kF16 = SetOf(Type::kF16);
constexpr TypeSet kBf16 = SetOf(Type::kBf16);

// clang-format off
constexpr Product kMmaProducts[] = {
    {16, 8, 8, kF16, kF16 | kF32},
    {16, 8, 16, kF16, kF16 | kF32},
    {16, 8, 8, kBf16, kF32},
    {16, 8, 16, kBf16, kF32},
    {16, 8, 4, kTf32, kF32},
    {16, 8, 8, kTf32, kF32},
    {8, 8, 16, kInt8, kS32},
    {16, 8, 16, kInt8, kS32},
    {16, 8, 32, kInt8, kS32},
    {8, 8, 4, kF64, kF64},
    {16, 8, 4, kF64, kF64},
    {16, 8, 8, kF64, kF64},
    {16, 8, 16, kF64, kF64},
};

constexpr Product kWmmaProducts[] = {
    {16, 16, 16, kF16, kF16 | kF32},
    {32, 8, 16, kF16, kF16 | kF32},
    {8, 32, 16, kF16, kF16 | kF32},
    {16, 16, 16, kBf16, kF32},
    {32, 8, 16, kBf16, kF32},
    {8, 32, 16, kBf16, kF32},
    {16, 16, 16, kInt8, kS32},
    {32, 8, 16, kInt8, kS32},
    {8, 32, 16, kInt8, kS32},
    {16, 16, 8, kTf32, kF32},
    {8, 8, 4, kF64, kF64},
};
// clang-format on

enum class Role { kA, kB, kAccumulator };

// Sorts the words of one instruction, and takes from them what a form needs.
class Spelling {
 public:
  explicit Spelling(std::span<const std::string_view> words) : is_wmma_(words[0] == "wmma") {
    for (const std::string_view word : words.subspan(1)) {
      if (const std::optional<Type> type = FindType(word)) {
        types_.push_back(*type);
      } else if (word == "row" || word == "col") {
        by_columns_.push_back(word == "col");
      } else {
        others_.insert(word);
      }
    }
  }

  std::optional<MatrixForm> Find(Instruction& instruction) {
    if (!Take("sync") || !Take("aligned")) return std::nullopt;
    const bool multiplies = !is_wmma_ || Take("mma");
    std::optional<MatrixForm> form =
        multiplies ? Multiplication(instruction) : Transfer(instruction);
    return others_.empty() ? form : std::nullopt;
  }

 private:
  bool Take(std::string_view word) { return others_.erase(word) == 1; }

  // The first product with the instruction's shape that has all the given types.
  const Product* TakeProduct(TypeSet factors, TypeSet sums) {
    using Products = std::span<const Product>;
    for (const Product& product : is_wmma_ ? Products(kWmmaProducts) : Products(kMmaProducts)) {
      if ((factors & ~product.factors) != 0 || (sums & ~product.sums) != 0) continue;
      if (Take(Text("m", product.m, "n", product.n, "k", product.k))) return &product;
    }
    return nullptr;
  }

  Fragment FragmentOf(const Product& product, Role role, Type type, bool by_columns) const {
    Fragment fragment;
    fragment.type = type;
    fragment.is_accumulator = role == Role::kAccumulator;
    fragment.rows = role == Role::kB ? product.n : product.m;
    fragment.columns = fragment.is_accumulator ? product.n : product.k;
    fragment.column_major = by_columns != (role == Role::kB);
    const uint32_t elements = fragment.rows * fragment.columns / kWarpSize;
    // The f16 factors of `wmma` always have eight registers, and so hold elements several times.
    const bool repeats = is_wmma_ && type == Type::kF16 && !fragment.is_accumulator;
    fragment.slots.resize(repeats ? 8 : elements * std::min(BitsOf(type), 32U) / 32);
    return fragment;
  }

  std::optional<MatrixForm> Multiplication(Instruction& instruction) {
    if (is_wmma_ && types_.size() == 2) types_.insert(types_.begin() + 1, 2, Type::kF16);
    if (types_.size() != 4 || by_columns_.size() != 2) return std::nullopt;
    const Type d = types_[0], a = types_[1], b = types_[2], c = types_[3];
    const bool allowed = is_wmma_ ? a == b : d == c && !by_columns_[0] && by_columns_[1];
    const Product* product = TakeProduct(SetOf(a, b), SetOf(d, c));
    if (!allowed || product == nullptr) return std::nullopt;
    instruction.run = is_wmma_ ? WmmaMma : Mma;
    if (d == Type::kS32) instruction.finite = Take("satfinite");
    if (d == Type::kF64) Take("rn");
    return MatrixForm{"vwww",
                      {FragmentOf(*product, Role::kAccumulator, d, false),
                       FragmentOf(*product, Role::kA, a, by_columns_[0]),
                       FragmentOf(*product, Role::kB, b, by_columns_[1]),
                       FragmentOf(*product, Role::kAccumulator, c, false)}};
  }

  std::optional<MatrixForm> Transfer(Instruction& instruction) {
    if (types_.size() != 1 || by_columns_.size() != 1) return std::nullopt;
    const bool loads = Take("load");
    Role role = Role::kAccumulator;
    if (loads && Take("a")) {
      role = Role::kA;
    } else if (loads && Take("b")) {
      role = Role::kB;
    } else if (!(loads ? Take("c") : Take("store") && Take("d"))) {
      return std::nullopt;
    }
    const TypeSet type = SetOf(types_[0]);
    const Product* product =
        role == Role::kAccumulator ? TakeProduct(0, type) : TakeProduct(type, 0);
    if (product == nullptr) return std::nullopt;
    instruction.run = loads ? WmmaLoad : WmmaStore;
    if (Take("global")) {
      instruction.space = Space::kGlobal;
    } else if (Take("shared") || Take("shared::cta")) {
      instruction.space = Space::kShared;
    }
    return MatrixForm{loads ? "vma" : "mwa",
                      {FragmentOf(*product, role, types_[0], by_columns_[0])}};
  }

  bool is_wmma_;
  std::vector<Type> types_;
  std::vector<bool> by_columns_;  // For each `.row` or `.col`.
  std::multiset<std::string_view> others_;
};

}  // namespace

std::optional<MatrixForm> FindMatrixForm(std::span<const std::string_view> words,
                                         Instruction& instruction) {
  return Spelling(words).Find(instruction);
}

}  // namespace halyard::sim::cuda::ptx
