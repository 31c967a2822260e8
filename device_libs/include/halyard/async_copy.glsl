// <halyard/async_copy.h> for GLSL: the same results, with ordinary loads. docs/async-copy.md is the
// guide.
//
//   #version 460
//   #include <halyard/async_copy.glsl>
//
//   layout(local_size_x = 128) in;
//   HALYARD_TILES(tiles, 2, float, FloatPtr, 4, uvec2(16, 64), HALYARD_SWIZZLE(16));
//   ...
//   HALYARD_START_COPY(tiles, stage, args.x, uvec2(m, k), uvec2(k, 1), uvec2(row, column));
//   HalyardWaitForCopies();
//   ... HALYARD_TILE_AT(tiles, stage, uvec2(i, j)) ...
//
// Shapes, extents, strides and positions are a uvec2, uvec3 or uvec4, outermost first. A load moves
// one element, so a tile of vec4 or uvec4 is the fastest.

#ifndef HALYARD_ASYNC_COPY_GLSL_
#define HALYARD_ASYNC_COPY_GLSL_

#include <halyard/kernel.glsl>

// How the rows of a tile lie in workgroup memory, as in `TileOptions`.
#define HALYARD_DENSE uvec2(0, 0)
#define HALYARD_SWIZZLE(bytes) uvec2(bytes, 0)
#define HALYARD_ROW_PADDING(elements) uvec2(0, elements)

// Declares `count` tiles in workgroup memory, after the workgroup's size. Their elements are of the
// scalar or vector `Type`, which takes `bytes` in the array that the type `Pointer` addresses.
#define HALYARD_TILES(name, count, Type, Pointer, bytes, dims, rows)                           \
  const HalyardTile name##_tile =                                                              \
      HalyardTile(uvec4(HALYARD_INTERNAL_SIZE(dims, 4), HALYARD_INTERNAL_SIZE(dims, 3),        \
                        HALYARD_INTERNAL_SIZE(dims, 2), HALYARD_INTERNAL_SIZE(dims, 1)),       \
                  4 - dims.length(), bytes, rows.x, rows.y);                                   \
  void name##_check() {                                                                        \
    HALYARD_INTERNAL_REQUIRE((rows.x & (rows.x - 1)) == 0, the_swizzle_is_not_a_power_of_two); \
    HALYARD_INTERNAL_REQUIRE(rows.x % (bytes) == 0, the_swizzle_is_narrower_than_an_element);  \
    HALYARD_INTERNAL_REQUIRE(name##_tile.shape.w * (bytes) % max(2 * rows.x, 1) == 0,          \
                             the_last_dimension_is_not_an_even_number_of_swizzled_pieces);     \
  }                                                                                            \
  Type name##_load(bool inside, Pointer data, uvec4 position, uvec4 strides) {                 \
    if (!inside) return Type(0);                                                               \
    return Pointer(HalyardLocate(uvec2(data), position, strides, bytes)).at[0];                \
  }                                                                                            \
  shared Type name[count][name##_tile.shape.x * name##_tile.shape.y * name##_tile.shape.z *    \
                          (name##_tile.shape.w + rows.y)]

// The element at `position` of tile number `stage`, to read or to assign to.
#define HALYARD_TILE_AT(name, stage, position) \
  name[stage][HalyardTileIndex(name##_tile, HalyardWiden(position, 0))]

// As `Tile::StartCopy`, to tile number `stage`.
#define HALYARD_START_COPY(name, stage, data, extent, strides, origin) \
  HALYARD_START_GATHER(name, stage, data, extent, strides, origin, uint)

// As `Tile::StartGather`. `RowOf` names a function from uint to uint.
#define HALYARD_START_GATHER(name, stage, data, extent, strides, origin, RowOf)                  \
  do {                                                                                           \
    const uvec4 halyard_shape = name##_tile.shape;                                               \
    const uint halyard_count =                                                                   \
        halyard_shape.x * halyard_shape.y * halyard_shape.z * halyard_shape.w;                   \
    const uint halyard_step = gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z;      \
    for (uint halyard_first = 0; halyard_first < halyard_count; halyard_first += halyard_step) { \
      const uint halyard_index = halyard_first + gl_LocalInvocationIndex;                        \
      if (halyard_count % halyard_step != 0 && halyard_index >= halyard_count) break;            \
      const uvec4 halyard_to = HalyardUnflatten(halyard_index, halyard_shape);                   \
      uvec4 halyard_from = halyard_to + HalyardWiden(origin, 0);                                 \
      const bool halyard_inside = all(lessThan(halyard_from, HalyardWiden(extent, 1)));          \
      if (halyard_inside) {                                                                      \
        halyard_from[name##_tile.first] = RowOf(halyard_from[name##_tile.first]);                \
      }                                                                                          \
      HALYARD_TILE_AT(name, stage, halyard_to) =                                                 \
          name##_load(halyard_inside, data, halyard_from, HalyardWiden(strides, 0));             \
    }                                                                                            \
  } while (false)

// As `WaitForCopies`. No copy is ever left in flight.
void HalyardWaitForCopies() { barrier(); }

// The rest is not for kernel authors.

// The size of the dimension that is `place` from the end, as a constant expression.
#define HALYARD_INTERNAL_SIZE(shape, place) \
  (shape.length() < place ? 1 : shape[max(shape.length() - place, 0)])

// GLSL has no static_assert, but the error for arrays of two sizes shows their members' names.
#define HALYARD_INTERNAL_REQUIRE(condition, complaint) \
  {                                                    \
    struct Check {                                     \
      bool complaint;                                  \
    } expected[1], actual[(condition) ? 1 : 2];        \
    expected = actual;                                 \
  }

struct HalyardTile {
  uvec4 shape;  // With ones before dimension 0, which is at `first`.
  uint first;
  uint element_bytes;
  uint swizzle_bytes;
  uint row_padding;
};

uvec4 HalyardWiden(uvec2 dims, uint fill) { return uvec4(fill, fill, dims); }
uvec4 HalyardWiden(uvec3 dims, uint fill) { return uvec4(fill, dims); }
uvec4 HalyardWiden(uvec4 dims, uint fill) { return dims; }

uvec4 HalyardUnflatten(uint index, uvec4 shape) {
  return index / uvec4(shape.y * shape.z * shape.w, shape.z * shape.w, shape.w, 1) % shape;
}

// The swizzle is that of async_copy/layout.h.
uint HalyardTileIndex(HalyardTile tile, uvec4 position) {
  const uint row = (position.x * tile.shape.y + position.y) * tile.shape.z + position.z;
  uint column = position.w;
  if (tile.swizzle_bytes != 0) {
    const uint row_bytes = tile.shape.w * tile.element_bytes;
    const uint span_bytes = row_bytes & -row_bytes;
    const uint phase = row / max(128 / span_bytes, 1) % (span_bytes / tile.swizzle_bytes);
    column ^= phase * (tile.swizzle_bytes / tile.element_bytes);
  }
  return row * (tile.shape.w + tile.row_padding) + column;
}

// `sum + a * b`, in 64 bits.
uvec2 HalyardMultiplyAdd(uvec2 sum, uint a, uint b) {
  uint high;
  uint low;
  umulExtended(a, b, high, low);
  return HalyardAdvance(sum, low) + uvec2(0, high);
}

// The address of an element, however far into the array it is.
uvec2 HalyardLocate(uvec2 address, uvec4 position, uvec4 strides, uint element_bytes) {
  uvec2 offset = HalyardMultiplyAdd(uvec2(0), position.x, strides.x);
  offset = HalyardMultiplyAdd(offset, position.y, strides.y);
  offset = HalyardMultiplyAdd(offset, position.z, strides.z);
  offset = HalyardMultiplyAdd(offset, position.w, strides.w);
  return HalyardMultiplyAdd(address, offset.x, element_bytes) + uvec2(0, offset.y * element_bytes);
}

#endif  // HALYARD_ASYNC_COPY_GLSL_
