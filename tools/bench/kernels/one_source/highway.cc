// The kernels of portable.cc, tuned by hand for the CPU. The file is compiled for each host
// variant, so both sides have the same instruction set.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "halyard/kernel.h"
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "kernels/one_source/interface.h"

using namespace halyard::bench;

namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;

constexpr Tag kFloats;
constexpr size_t kLanes = hn::MaxLanes(kFloats);

// What `ForEachVector` moves a whole vector with.
struct Whole {
  Vector Load(const float* from) const { return hn::LoadU(kFloats, from); }
  void Store(Vector vector, float* to) const { hn::StoreU(vector, kFloats, to); }
  Vector Keep(Vector vector, Vector /*other*/) const { return vector; }
};

// The same for the last `count` values of a row. Only AVX2 and AVX-512 mask a load's faults, so
// the inputs have room after their end.
struct Part {
  Vector Load(const float* from) const { return hn::MaskedLoad(mask, kFloats, from); }
  void Store(Vector vector, float* to) const {
    if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
      // There `BlendedStore` would write to the next row too, which another thread has.
      float lanes[kLanes];
      hn::StoreU(vector, kFloats, lanes);
      std::copy_n(lanes, hn::CountTrue(kFloats, mask), to);
    } else {
      hn::BlendedStore(vector, mask, kFloats, to);
    }
  }
  Vector Keep(Vector vector, Vector other) const { return hn::IfThenElse(mask, vector, other); }

  hn::Mask<Tag> mask;
};

// Calls `step(i, accumulator, access)` for each vector of a row, on four accumulators in turn, and
// returns what `combine` makes of those.
HWY_INLINE Vector ForEachVector(size_t n, Vector start, auto combine, auto step) {
  Vector a = start, b = start, c = start, d = start;
  size_t i = 0;
  for (; i + 4 * kLanes <= n; i += 4 * kLanes) {
    step(i, a, Whole());
    step(i + kLanes, b, Whole());
    step(i + 2 * kLanes, c, Whole());
    step(i + 3 * kLanes, d, Whole());
  }
  for (; i + kLanes <= n; i += kLanes) step(i, a, Whole());
  if (i < n) step(i, b, Part{hn::FirstN(kFloats, n - i)});
  return combine(combine(a, b), combine(c, d));
}

HWY_INLINE float Total(Vector vector) { return hn::GetLane(hn::SumOfLanes(kFloats, vector)); }

HWY_INLINE float SumOverVectors(size_t n, auto step) {
  return Total(
      ForEachVector(n, hn::Zero(kFloats), [](Vector a, Vector b) { return hn::Add(a, b); }, step));
}

HWY_INLINE void MapVectors(size_t n, float* out, auto function) {
  SumOverVectors(n, [&](size_t i, Vector& /*sum*/, auto access) {
    access.Store(function(i, access), out + i);
  });
}

// For arguments up to 0. This has half the instructions of Highway's own function.
HWY_INLINE Vector Exp(Vector x) {
  const auto splat = [](float value) { return hn::Set(kFloats, value); };
  const Vector rounder = splat(0x1.8p23f + 127);
  x = hn::Max(x, splat(-88));
  const Vector shifted = hn::MulAdd(x, splat(1.442695f), rounder);
  const Vector rest = hn::MulAdd(hn::Sub(shifted, rounder), splat(-0.6931472f), x);
  Vector series = splat(1.0f / 120);
  for (const float term : {1.0f / 24, 1.0f / 6, 0.5f, 1.0f, 1.0f}) {
    series = hn::MulAdd(series, rest, splat(term));
  }
  const auto bits = hn::BitCast(hn::RebindToSigned<Tag>(), shifted);
  return hn::Mul(series, hn::BitCast(kFloats, hn::ShiftLeft<23>(bits)));
}

HWY_INLINE Vector LoadHalves(const uint16_t* from) {
  const auto bits = hn::LoadU(hn::Rebind<uint16_t, Tag>(), from);
  return hn::PromoteTo(kFloats, hn::BitCast(hn::Rebind<hwy::float16_t, Tag>(), bits));
}

}  // namespace

HALYARD_WORKGROUP_KERNEL(scale_add, const float* x, const float* y, float* out, uint32_t n) {
  const size_t row = size_t{workgroup.id.x} * n;
  MapVectors(n, out + row, [x = x + row, y = y + row](size_t i, auto access) {
    return hn::MulAdd(access.Load(y + i), hn::Set(kFloats, kAddendScale), access.Load(x + i));
  });
}

HALYARD_WORKGROUP_KERNEL(rms_norm, const float* x, const float* gain, float* out, uint32_t n) {
  const size_t row = size_t{workgroup.id.x} * n;
  x += row;
  const float squares = SumOverVectors(n, [x](size_t i, Vector& sum, auto access) {
    const Vector value = access.Load(x + i);
    sum = hn::MulAdd(value, value, sum);
  });
  const Vector scale =
      hn::Set(kFloats, 1 / std::sqrt(squares / static_cast<float>(n) + kNormEpsilon));
  MapVectors(n, out + row, [=](size_t i, auto access) {
    return hn::Mul(hn::Mul(access.Load(x + i), scale), access.Load(gain + i));
  });
}

HALYARD_WORKGROUP_KERNEL(softmax, const float* x, const float* mask, float* out, uint32_t n) {
  x += size_t{workgroup.id.x} * n;
  out += size_t{workgroup.id.x} * n;
  const auto logits = [=](size_t i, auto access) {
    return hn::Add(access.Load(x + i), access.Load(mask + i));
  };
  const Vector greatest = ForEachVector(
      n, hn::Set(kFloats, -std::numeric_limits<float>::infinity()),
      [](Vector a, Vector b) { return hn::Max(a, b); },
      [=](size_t i, Vector& most, auto access) {
        most = access.Keep(hn::Max(most, logits(i, access)), most);
      });
  const Vector most = hn::MaxOfLanes(kFloats, greatest);
  const float total = SumOverVectors(n, [=](size_t i, Vector& sum, auto access) {
    const Vector powers = Exp(hn::Sub(logits(i, access), most));
    access.Store(powers, out + i);
    sum = access.Keep(hn::Add(sum, powers), sum);
  });
  const Vector scale = hn::Set(kFloats, 1 / total);
  MapVectors(n, out, [=](size_t i, auto access) { return hn::Mul(access.Load(out + i), scale); });
}

HALYARD_WORKGROUP_KERNEL(matvec_f16, const uint16_t* matrix, const float* x, float* out,
                         uint32_t n) {
  matrix += size_t{workgroup.id.x} * kProductRows * n;
  Vector sums[kProductRows][2];
  for (auto& pair : sums) pair[0] = pair[1] = hn::Zero(kFloats);
  for (size_t i = 0; i < n; i += 2 * kLanes) {
    for (size_t row = kProductRows; row < 2 * kProductRows; ++row) {
      hwy::Prefetch(matrix + row * n + i);
    }
    for (size_t half = 0; half < 2; ++half) {
      const size_t column = i + half * kLanes;
      const Vector inputs = hn::LoadU(kFloats, x + column);
      for (size_t row = 0; row < kProductRows; ++row) {
        sums[row][half] =
            hn::MulAdd(LoadHalves(matrix + row * n + column), inputs, sums[row][half]);
      }
    }
  }
  for (size_t row = 0; row < kProductRows; ++row) {
    out[workgroup.id.x * kProductRows + row] = Total(hn::Add(sums[row][0], sums[row][1]));
  }
}

// Highway 1.0.3 has no product of bytes, so this kernel has intrinsics, and exists only for x86.
#if defined(__AVX2__) && HWY_TARGET <= HWY_AVX2

namespace {

constexpr hn::RebindToSigned<Tag> kWords;
using Words = hn::Vec<decltype(kWords)>;

#ifdef __AVX512VNNI__

// A vector holds two blocks.
struct Inputs {
  explicit Inputs(const InputBlock* in)
      : bytes(_mm512_inserti64x4(_mm512_loadu_si512(in[0].bytes),
                                 _mm256_loadu_si256(reinterpret_cast<const __m256i*>(in[1].bytes)),
                                 1)),
        offset(_mm512_sub_epi32(
            _mm512_setzero_si512(),
            _mm512_dpbusd_epi32(_mm512_setzero_si512(), _mm512_set1_epi8(8), bytes))),
        scales{_mm512_mask_broadcastss_ps(_mm512_set1_ps(in[0].scale), 0xff00,
                                          _mm_load_ss(&in[1].scale))} {}

  Words Dot(const WeightBlock* w) const {
    const auto nibbles = [](const WeightBlock& block) {
      return _mm_loadu_si128(reinterpret_cast<const __m128i*>(block.nibbles));
    };
    const __m512i packed =
        _mm512_mask_broadcast_i32x4(_mm512_broadcast_i32x4(nibbles(w[0])), 0xff00, nibbles(w[1]));
    const __m512i shifted = _mm512_srlv_epi64(packed, _mm512_setr_epi64(0, 0, 4, 4, 0, 0, 4, 4));
    return {_mm512_dpbusd_epi32(offset, _mm512_and_si512(shifted, _mm512_set1_epi8(0xf)), bytes)};
  }

  // One load has both halves, which are its words 0 and 9.
  Vector Scales(const WeightBlock* w) const {
    const __m256i places = _mm256_setr_epi16(0, 0, 0, 0, 0, 0, 0, 0, 9, 9, 9, 9, 9, 9, 9, 9);
    const __m256i words = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(w));
    return hn::Mul(Vector{_mm512_cvtph_ps(_mm256_permutexvar_epi16(places, words))}, scales);
  }

  __m512i bytes;
  __m512i offset;
  Vector scales;
};

#else

struct Inputs {
  explicit Inputs(const InputBlock* in)
      : bytes(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(in->bytes))),
        offset(_mm256_maddubs_epi16(_mm256_set1_epi8(8), bytes)),
        scales(hn::Set(kFloats, in->scale)) {}

  Words Dot(const WeightBlock* w) const {
    const __m256i packed =
        _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(w->nibbles)));
    const __m256i shifted = _mm256_srlv_epi64(packed, _mm256_setr_epi64x(0, 0, 4, 4));
    const __m256i pairs =
        _mm256_maddubs_epi16(_mm256_and_si256(shifted, _mm256_set1_epi8(0xf)), bytes);
    return {_mm256_madd_epi16(_mm256_sub_epi16(pairs, offset), _mm256_set1_epi16(1))};
  }

  Vector Scales(const WeightBlock* w) const {
    return hn::Mul(Vector{_mm256_cvtph_ps(_mm_set1_epi16(static_cast<int16_t>(w->scale.bits)))},
                   scales);
  }

  __m256i bytes;
  __m256i offset;
  Vector scales;
};

#endif

}  // namespace

HALYARD_WORKGROUP_KERNEL(matvec_q4, const WeightBlock* matrix, const InputBlock* x, float* out,
                         uint32_t n) {
  const size_t blocks = n / 32;
  matrix += size_t{workgroup.id.x} * kProductRows * blocks;
  Vector sums[kProductRows];
  for (Vector& sum : sums) sum = hn::Zero(kFloats);
  for (size_t i = 0; i < blocks; i += kLanes / 8) {
    const Inputs inputs(x + i);
    for (size_t row = 0; row < kProductRows; ++row) {
      const WeightBlock* w = matrix + row * blocks + i;
      hwy::Prefetch(w + kProductRows * blocks);
      sums[row] = hn::MulAdd(hn::ConvertTo(kFloats, inputs.Dot(w)), inputs.Scales(w), sums[row]);
    }
  }
  for (size_t row = 0; row < kProductRows; ++row) {
    out[workgroup.id.x * kProductRows + row] = Total(sums[row]);
  }
}

#endif
