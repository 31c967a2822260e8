// Loads and stores the rows of float tensors in pieces. A piece is one vector on the CPU, and one
// wide access on a GPU. Types and strides are run-time values, so one kernel serves them all.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_PIECES_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_PIECES_H_

#include <cstdint>

#include "integrations/ggml/kernels/tiles.h"
#include "integrations/ggml/kernels/workgroup.h"

namespace halyard::ggml {

#if defined(__AVX512F__)
inline constexpr uint32_t kPieceSize = 16;
#elif defined(__AVX__)
inline constexpr uint32_t kPieceSize = 8;
#else
inline constexpr uint32_t kPieceSize = kGpuPieceSize;
#endif

inline constexpr float kInfinity = __builtin_inff();

using Floats = float __attribute__((vector_size(4 * kPieceSize)));
using Integers = int32_t __attribute__((vector_size(4 * kPieceSize)));

// Returns the vector whose element `i` is `element(i)`.
template <typename Vector = Floats, typename Function>
Vector Generate(Function element) {
  Vector result = {};
#pragma GCC unroll 16
  for (uint32_t i = 0; i < kPieceSize; ++i) result[i] = element(i);
  return result;
}

using FloatArray = hk::Wide<float, kPieceSize>;

// Calls `use(i)` for each place of a piece. On the CPU this stays a loop, which is vectorized more
// reliably than its unrolled steps.
template <typename Use>
void ForEachPlace(Use use) {
  if constexpr (kIsCpu) {
#pragma GCC unroll 1
    for (uint32_t i = 0; i < kPieceSize; ++i) use(i);
  } else {
    HALYARD_UNROLL
    for (uint32_t i = 0; i < kPieceSize; ++i) use(i);
  }
}

// Applies a function of floats at each place of the vectors.
template <typename Function, typename... Vectors>
Floats Map(Function function, Vectors... arguments) {
  FloatArray result;
  const auto apply = [&](const auto&... arrays) {
    ForEachPlace([&](uint32_t i) { result[i] = function(arrays[i]...); });
  };
  apply(__builtin_bit_cast(FloatArray, arguments)...);
  return __builtin_bit_cast(Floats, result);
}

inline Floats Splat(float value) {
  return Generate([&](uint32_t) { return value; });
}

inline Integers CountFrom(int32_t first) {
  return Generate<Integers>([](int32_t i) { return i; }) + first;
}

// Combines the elements of a vector as a tree.
template <typename Vector, typename Function>
auto Fold(Vector values, Function combine) {
#pragma GCC unroll 4
  for (uint32_t half = kPieceSize / 2; half > 0; half /= 2) {
    values = combine(values, Generate<Vector>([&](uint32_t i) { return values[i ^ half]; }));
  }
  return values[0];
}

inline float Sum(Floats values) {
  return Fold(values, [](Floats a, Floats b) { return a + b; });
}

// These move a whole piece of adjacent elements. On a GPU it must be aligned to its size.
template <typename T>
Floats LoadPiece(const T* from) {
  FloatArray array;
  if constexpr (kIsCpu) {
    ForEachPlace([&](uint32_t i) { array[i] = from[i]; });
  } else {
    array = hk::LoadFloats<kPieceSize>(from);
  }
  return __builtin_bit_cast(Floats, array);
}

template <typename T>
void StorePiece(T* to, Floats values) {
  const auto array = __builtin_bit_cast(FloatArray, values);
  if constexpr (kIsCpu) {
    ForEachPlace([&](uint32_t i) { to[i] = T(array[i]); });
  } else {
    hk::StoreFloats(to, array);
  }
}

// The `kPieceSize` columns from `column`, less any from `end` on.
struct Piece {
  uint32_t column;
  uint32_t end;

  bool is_whole() const { return column + kPieceSize <= end; }
  Integers is_inside() const {
    return CountFrom(0) < static_cast<int32_t>(end - column);  // The difference may be negative.
  }
};

// A piece that is known to be whole, and to be used only with rows of adjacent 32-bit floats.
struct PlainPiece : Piece {};

// These replace the elements past the piece's end.
inline Floats Padded(Piece piece, Floats values, float padding) {
  return piece.is_inside() ? values : Splat(padding);
}
inline Floats Padded(PlainPiece /*piece*/, Floats values, float /*padding*/) { return values; }

// One row of an operand. `Void` is `const void` for a source.
template <typename Void>
class Row {
 public:
  Row(Void* data, const Operand& operand, RowIndex index)
      : type_(operand.type),
        step_(operand.strides[0]),
        start_(static_cast<const char*>(data) + BytesOf(operand.OffsetOf(index))) {}

  float operator[](uint32_t column) const {
    float value = 0;
    WithType(start_ + BytesOf(uint64_t{column} * step_), [&](auto* element) { value = *element; });
    return value;
  }

  // The elements past the piece's end are zeros.
  Floats Load(Piece piece) const {
    Floats values = {};
    if (WithWholePiece(piece, [&](auto* first) { values = LoadPiece(first); })) return values;
    return Gather(piece, [](uint32_t column) { return column; });
  }

  Floats Load(PlainPiece piece) const { return LoadPiece(floats() + piece.column); }

  // Loads the element at `source_of(column)` for each column of the piece.
  template <typename Function>
  Floats Gather(Piece piece, Function source_of) const {
    // Each element also fills the places after its own, so a broadcast row takes one load.
    const uint32_t end = hk::Min(piece.end, piece.column + (step_ == 0 ? 1 : kPieceSize));
    Floats values = {};
#pragma GCC unroll 1
    for (uint32_t column = piece.column; column < end; ++column) {
      const auto place = static_cast<int32_t>(column - piece.column);
      values = CountFrom(0) >= place ? Splat((*this)[source_of(column)]) : values;
    }
    return Padded(piece, values, 0);
  }

  void Store(Piece piece, Floats values) const {
    static_assert(__is_same(Void, void), "the row is a source");
    if (WithWholePiece(piece, [&](auto* first) { StorePiece(Mutable(first), values); })) return;
    const uint32_t end = hk::Min(piece.end, piece.column + kPieceSize);
#pragma GCC unroll 1
    for (uint32_t column = piece.column; column < end; ++column) {
      WithType(start_ + BytesOf(uint64_t{column} * step_),
               [&]<typename T>(const T* element) { *Mutable(element) = T(values[0]); });
      // A GPU would index a vector through memory, so the next element moves to the front.
      values = Generate([&](uint32_t i) { return values[(i + 1) % kPieceSize]; });
    }
  }

  void Store(PlainPiece piece, Floats values) const {
    static_assert(__is_same(Void, void), "the row is a source");
    StorePiece(Mutable(floats()) + piece.column, values);
  }

 private:
  uint64_t BytesOf(uint64_t count) const { return count << (type_ == FloatType::kF32 ? 2 : 1); }
  const float* floats() const { return reinterpret_cast<const float*>(start_); }

  template <typename T>
  static T* Mutable(const T* element) {
    return const_cast<T*>(element);
  }

  template <typename Use>
  void WithType(const char* address, Use use) const {
    if (type_ == FloatType::kF32) {
      use(reinterpret_cast<const float*>(address));
    } else if (type_ == FloatType::kF16) {
      use(reinterpret_cast<const hk::Half*>(address));
    } else {
      use(reinterpret_cast<const hk::BFloat16*>(address));
    }
  }

  // Calls `use` with the piece's first element, and returns true, if it can be moved at once.
  template <typename Use>
  bool WithWholePiece(Piece piece, Use use) const {
    const char* address = start_ + BytesOf(piece.column);
    const auto low_bits = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address));
    const bool is_aligned = (low_bits & static_cast<uint32_t>(BytesOf(kPieceSize) - 1)) == 0;
    if (step_ != 1 || !piece.is_whole() || !(kIsCpu || is_aligned)) [[unlikely]] {
      return false;
    }
    WithType(address, use);
    return true;
  }

  FloatType type_;
  uint32_t step_;
  const char* start_;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_PIECES_H_
