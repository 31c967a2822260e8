// `DotBlock` on each kind of block, for each number of blocks at a time.

#include "halyard/kernel.h"

namespace hk = halyard::kernel;

// Its bytes are aligned to two, and its scale lies between them and those of the next block.
struct Block {
  uint16_t bytes[16];
  hk::Half scale;
};

struct Signed {
  template <uint32_t N>
  static auto Load(const Block* block) {
    return hk::LoadBytes<N>(block->bytes, sizeof(Block));
  }
};

template <int Zero>
struct Nibbles {
  template <uint32_t N>
  static auto Load(const Block* block) {
    return hk::LoadNibbles<N, Zero>(block->bytes, sizeof(Block));
  }
};

// A format that the kernel unpacks itself: seven bits of each byte, less 100.
struct Own {
  template <uint32_t N>
  static auto Load(const Block* block) {
    const auto bytes = Signed::Load<N>(block);
    hk::ByteBlocks<N, 100> blocks;
    for (uint32_t i = 0; i < 8 * N; ++i) blocks[i] = bytes[i] & 0x7f7f'7f7f;
    return blocks;
  }
};

// Each workgroup multiplies eight blocks. Each block's product also has two scales that are floats.
template <typename Format, uint32_t N>
HALYARD_STRIDED_TEMPLATE(2, dot_bytes, const Block* a, const uint32_t* b, const float* scales,
                         float* sums) {
  const uint32_t first = 8 * hk::WorkgroupId().x;
  hk::Partial sum;
  for (uint32_t i = first + N * hk::LocalId().x; i < first + 8; i += N * hk::WorkgroupSize().x) {
    const auto scale = hk::LoadScales<N>(&a[i].scale, sizeof(Block)) *
                       hk::LoadScales<N>(scales + i) * hk::LoadWide<N>(scales + i);
    sum = hk::DotBlock(Format::template Load<N>(a + i), hk::LoadBytes<N>(b + 8 * i), scale, sum);
  }
  const float total = hk::WorkgroupSum(hk::Sum(sum));
  if (hk::LocalId().x == 0) sums[hk::WorkgroupId().x] = total;
}

HALYARD_INSTANTIATE_TABLE(dot_bytes, ((signed, Signed), (nibbles, Nibbles<8>)), ((1, 1), (2, 2)));
HALYARD_INSTANTIATE(dot_bytes_unsigned_4, dot_bytes<Nibbles<0>, 4>);
HALYARD_INSTANTIATE(dot_bytes_own_2, dot_bytes<Own, 2>);

template <uint32_t N>
HALYARD_STRIDED_TEMPLATE(2, dot_floats, const float* a, const float* b, uint32_t n, float* total) {
  hk::Partial sum;
  for (uint32_t i = N * hk::LocalId().x; i < n; i += N * hk::WorkgroupSize().x) {
    sum = hk::DotBlock(hk::LoadFloats<N>(a + i), hk::LoadFloats<N>(b + i), sum);
  }
  const float all = hk::WorkgroupSum(hk::Sum(sum));
  if (hk::LocalId().x == 0) *total = all;
}

HALYARD_INSTANTIATE_TABLE(dot_floats, ((2, 2), (32, 32)));
