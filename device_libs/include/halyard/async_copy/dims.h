// A number for each dimension of a tile, outermost first: a shape, a position or strides.

#ifndef HALYARD_ASYNC_COPY_DIMS_H_
#define HALYARD_ASYNC_COPY_DIMS_H_

#include <cstddef>
#include <cstdint>

namespace halyard::kernel {
namespace internal {

template <typename Item>
concept Integer = requires(Item value) { value % 2; };

}  // namespace internal

template <size_t Rank>
struct Dims {
  static constexpr size_t kRank = Rank;

  constexpr Dims() = default;

  // Takes integers of any type, modulo 2^32.
  template <internal::Integer... Integers>
    requires(sizeof...(Integers) == Rank)
  constexpr Dims(Integers... integers) : values{static_cast<uint32_t>(integers)...} {}

  constexpr uint32_t& operator[](size_t dimension) { return values[dimension]; }
  constexpr uint32_t operator[](size_t dimension) const { return values[dimension]; }
  constexpr bool operator==(const Dims&) const = default;

  constexpr uint32_t Product() const {
    uint32_t product = 1;
    for (const uint32_t value : values) product *= value;
    return product;
  }

  uint32_t values[Rank] = {};
};

template <internal::Integer... Integers>
Dims(Integers...) -> Dims<sizeof...(Integers)>;

namespace internal {

// The strides of an array of this shape without gaps.
template <size_t Rank>
constexpr Dims<Rank> DenseStrides(const Dims<Rank>& shape) {
  Dims<Rank> strides;
  uint32_t stride = 1;
  for (size_t d = Rank; d-- > 0;) {
    strides[d] = stride;
    stride *= shape[d];
  }
  return strides;
}

// The position of element number `index` in an array of this shape.
template <size_t Rank>
constexpr Dims<Rank> Unflatten(uint32_t index, const Dims<Rank>& shape) {
  Dims<Rank> position;
  for (size_t d = Rank; d-- > 0;) {
    position[d] = index % shape[d];
    index /= shape[d];
  }
  return position;
}

}  // namespace internal
}  // namespace halyard::kernel

#endif  // HALYARD_ASYNC_COPY_DIMS_H_
