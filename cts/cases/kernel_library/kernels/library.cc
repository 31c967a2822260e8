// Kernels that call each function of the kernel library.

#include <halyard/kernel.h>

#include <cstdint>

#include "evaluate.h"
#include "records.h"

namespace hk = halyard::kernel;
using namespace halyard::cts::library;  // NOLINT(google-build-namespaces)

namespace {

uint32_t InvocationIndex() {
  const hk::Uint3 size = hk::WorkgroupSize();
  const hk::Uint3 id = hk::LocalId();
  return id.x + size.x * (id.y + size.y * id.z);
}

template <typename T>
void ReduceSubgroup(Reduced<T>& to, T value) {
  to = {hk::SubgroupSum(value), hk::SubgroupMin(value), hk::SubgroupMax(value)};
}

template <typename T>
void ReduceWorkgroup(Reduced<T>& to, T value) {
  to = {hk::WorkgroupSum(value), hk::WorkgroupMin(value), hk::WorkgroupMax(value)};
}

// `cells` may be in workgroup memory.
template <typename T>
[[gnu::always_inline]] inline AtomicCells<T> Contend(auto* cells, T value) {
  return {hk::AtomicAdd(&cells->sum, value), hk::AtomicMin(&cells->least, value),
          hk::AtomicMax(&cells->greatest, value), hk::AtomicExchange(&cells->exchanged, value),
          hk::AtomicCompareExchange(&cells->claimed, 0, value)};
}

// The first `kContenders` workgroups meet at `cells[0]` with one invocation each. The invocations
// of the last one meet at a copy of `cells[1]` in workgroup memory.
template <typename T>
void ContendInBothMemories(AtomicCells<T>* cells, AtomicCells<T>* olds, const T* values) {
  HALYARD_SHARED AtomicCells<T> shared;
  const uint32_t group = hk::WorkgroupId().x;
  const uint32_t i = hk::LocalId().x;
  if (group < kContenders) {
    if (i == 0) olds[group] = Contend(cells, values[group]);
    return;
  }
  if (i == 0) shared = cells[1];
  hk::Barrier();
  olds[kContenders + i] = Contend(&shared, values[i]);
  hk::Barrier();
  if (i == 0) cells[1] = shared;
}

// Moves `N` elements for each invocation, through the place of another in workgroup memory.
template <uint32_t N, typename T>
void ReverseWide(T* to, const T* from) {
  alignas(16) HALYARD_SHARED T staged[4 * N];
  const uint32_t i = hk::LocalId().x;
  hk::StoreWide(&staged[N * (3 - i)], hk::LoadWide<N>(from + N * i));
  hk::Barrier();
  hk::StoreWide(to + N * i, hk::LoadWide<N>(&staged[N * i]));
}

template <uint32_t N, typename T>
float SumOfProducts(const T* a, const float* b) {
  hk::Wide<float, N> sums = {};
  for (uint32_t i = 0; i < 64; i += N) {
    sums = hk::Fma(hk::LoadFloats<N>(a + i), hk::LoadFloats<N>(b + i), sums);
  }
  return hk::Sum(sums);
}

}  // namespace

HALYARD_KERNEL(evaluate, float* to, const float* xs, const float* ys, uint32_t count) {
  Evaluate(to, xs, ys, count, hk::LocalId().x, hk::WorkgroupSize().x);
}

// Only the CPU compiles a strided kernel's arithmetic differently.
#ifndef HALYARD_INTERNAL_GPU
HALYARD_STRIDED_KERNEL(64, evaluate_strided, float* to, const float* xs, const float* ys,
                       uint32_t count) {
  Evaluate(to, xs, ys, count, hk::LocalId().x, hk::WorkgroupSize().x);
}
#endif

// Writes four columns: by `Half`, by `FloatToHalf`, by `StoreFloats`, and by `BFloat16`.
HALYARD_KERNEL(narrow, uint16_t* to, const float* from, uint32_t count) {
  const uint32_t first = 8 * hk::GlobalId().x;
  for (uint32_t i = first; i < first + 8; ++i) {
    to[i] = hk::Half(from[i]).bits;
    to[count + i] = hk::FloatToHalf(from[i]);
    to[3 * count + i] = hk::BFloat16(from[i]).bits;
  }
  hk::StoreFloats(reinterpret_cast<hk::Half*>(to + 2 * count + first),
                  hk::LoadFloats<8>(from + first));
}

// The same columns the other way.
HALYARD_KERNEL(widen, float* to, const hk::Half* from, uint32_t count) {
  const uint32_t first = 8 * hk::GlobalId().x;
  for (uint32_t i = first; i < first + 8; ++i) {
    to[i] = from[i];
    to[count + i] = hk::HalfToFloat(from[i].bits);
    to[3 * count + i] = hk::BFloat16::FromBits(from[i].bits);
  }
  hk::StoreFloats(to + 2 * count + first, hk::LoadFloats<8>(from + first));
}

// Two invocations each write what the other has computed.
HALYARD_KERNEL(swap_short_floats, float* to, hk::Half half, hk::BFloat16 brain) {
  HALYARD_SHARED hk::Half halves[2];
  HALYARD_SHARED hk::BFloat16 brains[2];
  const uint32_t i = hk::LocalId().x;
  halves[i] = hk::Half(half + static_cast<float>(i));
  brains[i] = i == 0 ? brain : hk::BFloat16(brain * half);
  hk::Barrier();
  const hk::Half other = halves[1 - i];
  to[2 * i] = other;
  to[2 * i + 1] = brains[1 - i];
}

// Reverses four runs of 1, 2, 4, 8, 16 and 64 bytes. Each size has 256 bytes to itself.
HALYARD_KERNEL(reverse_wide, uint8_t* to, const uint8_t* from) {
  ReverseWide<1>(to, from);
  ReverseWide<2>(to + 256, from + 256);
  ReverseWide<4>(to + 512, from + 512);
  ReverseWide<4>(reinterpret_cast<hk::Half*>(to + 768),
                 reinterpret_cast<const hk::Half*>(from + 768));
  ReverseWide<4>(reinterpret_cast<float*>(to + 1024), reinterpret_cast<const float*>(from + 1024));
  ReverseWide<8>(reinterpret_cast<uint64_t*>(to + 1280),
                 reinterpret_cast<const uint64_t*>(from + 1280));
}

HALYARD_KERNEL(multiply_wide, float* to, const hk::Half* halves, const hk::BFloat16* brains,
               const float* floats) {
  to[0] = SumOfProducts<2>(halves, floats);
  to[1] = SumOfProducts<32>(halves, floats);
  to[2] = SumOfProducts<8>(brains, floats);
  to[3] = SumOfProducts<16>(brains, floats);
}

HALYARD_KERNEL(dot_bytes, int32_t* sums, const uint32_t* a, const uint32_t* b) {
  const uint32_t i = hk::GlobalId().x;
  sums[i] = hk::Dot4(a[i], b[i], sums[i]);
}

HALYARD_KERNEL(compare_integers, int64_t* to, int32_t a, int32_t b) {
  to[0] = hk::Min(a, b);
  to[1] = hk::Max(a, b);
  to[2] = hk::Min(static_cast<uint32_t>(a), static_cast<uint32_t>(b));
  to[3] = hk::Max(static_cast<uint32_t>(a), static_cast<uint32_t>(b));
  to[4] = hk::Abs(a);
  to[5] = hk::Abs(int64_t{a} * b);
}

// Each invocation offers its word, and asks for the lane that the word's top bits name.
HALYARD_KERNEL(exchange_lanes, LaneRecord* records, const uint32_t* words, uint32_t mask) {
  const uint32_t word = words[InvocationIndex()];
  const uint32_t source = (word >> 24) % hk::SubgroupSize();
  LaneRecord& record = records[InvocationIndex()];
  record.size = hk::SubgroupSize();
  record.lane = hk::LaneId();
  record.subgroup = hk::SubgroupId();
  record.count = hk::SubgroupCount();
  record.ballot = hk::Ballot(word % 2 == 1);
  record.shuffled = hk::Shuffle(word, source);
  record.shuffled_byte = hk::Shuffle(static_cast<uint8_t>(word), source);
  record.shuffled_wide = hk::Shuffle(uint64_t{word} * word, source);
  record.from_lane_2 = hk::Shuffle(word, 2);
  record.flipped = hk::ShuffleXor(word, mask);
#pragma GCC unroll 6
  for (uint32_t bit = 0; bit < 6; ++bit) record.butterfly[bit] = hk::ShuffleXor(word, 1U << bit);
}

// In each round, each invocation takes one number of each type and writes two results.
HALYARD_KERNEL(reduce_lanes, ReducedNumbers* to, uint32_t* subgroups, const float* reals,
               const uint32_t* words, uint32_t rounds) {
  const hk::Uint3 size = hk::WorkgroupSize();
  subgroups[InvocationIndex()] = hk::SubgroupId();
  for (uint32_t round = 0; round < rounds; ++round) {
    const uint32_t i = round * size.x * size.y * size.z + InvocationIndex();
    ReduceSubgroup(to[2 * i].real, reals[i]);
    ReduceSubgroup(to[2 * i].integer, static_cast<int32_t>(words[i]));
    ReduceSubgroup(to[2 * i].natural, words[i]);
    ReduceWorkgroup(to[2 * i + 1].real, reals[i]);
    ReduceWorkgroup(to[2 * i + 1].integer, static_cast<int32_t>(words[i]));
    ReduceWorkgroup(to[2 * i + 1].natural, words[i]);
  }
}

// Writes the sum, the least and the greatest of `count` numbers.
HALYARD_STRIDED_KERNEL(128, reduce_strided, Reduced<float>* to, const float* from, uint32_t count) {
  Reduced<float> own = {0, from[0], from[0]};
  for (uint32_t i = hk::LocalId().x; i < count; i += hk::WorkgroupSize().x) {
    own = {own.sum + from[i], hk::Min(own.least, from[i]), hk::Max(own.greatest, from[i])};
  }
  own = {hk::WorkgroupSum(own.sum), hk::WorkgroupMin(own.least), hk::WorkgroupMax(own.greatest)};
  if (hk::LocalId().x == 0) *to = own;
}

HALYARD_KERNEL(contend_i32, AtomicCells<int32_t>* cells, AtomicCells<int32_t>* olds,
               const int32_t* values) {
  ContendInBothMemories(cells, olds, values);
}
HALYARD_KERNEL(contend_u32, AtomicCells<uint32_t>* cells, AtomicCells<uint32_t>* olds,
               const uint32_t* values) {
  ContendInBothMemories(cells, olds, values);
}
HALYARD_KERNEL(contend_i64, AtomicCells<int64_t>* cells, AtomicCells<int64_t>* olds,
               const int64_t* values) {
  ContendInBothMemories(cells, olds, values);
}
HALYARD_KERNEL(contend_u64, AtomicCells<uint64_t>* cells, AtomicCells<uint64_t>* olds,
               const uint64_t* values) {
  ContendInBothMemories(cells, olds, values);
}
HALYARD_KERNEL(contend_f32, AtomicCells<float>* cells, AtomicCells<float>* olds,
               const float* values) {
  ContendInBothMemories(cells, olds, values);
}

// The lanes leave the inner loop at different times. An optimizer that merged the two loops would
// have them reach the sum apart.
HALYARD_FIXED_KERNEL(64, sum_after_inner_loop, uint32_t* words, uint32_t* ids, uint32_t least) {
  uint32_t word = words[hk::LocalId().x];
  uint32_t sum;
  do {
    do word = word * 5 + 1;
    while ((word & 48) != 0);
    sum = hk::SubgroupSum(word);
    word += sum >> 3;
  } while (sum % 251 > least);
  words[hk::LocalId().x] = word;
  ids[hk::LocalId().x] = hk::SubgroupId();
}

// Narrows and widens in registers, where an optimizer might drop both. The guard has the optimizer
// know the ids' ranges, which must not make it take this for a strided kernel.
HALYARD_KERNEL(round_and_widen, float* to, const float* from) {
  if (hk::WorkgroupId().z != 0) return;
  const uint32_t i = hk::GlobalId().x;
  to[2 * i] = from[i] - hk::Half(from[i]);
  to[2 * i + 1] = from[i] - hk::BFloat16(from[i]);
}

// Stores computed floats in parts, at addresses that are not aligned for them. `bytes` may become
// a pointer to workgroup memory, so its stores name no address space.
HALYARD_KERNEL(store_unaligned, uint8_t* bytes, uint16_t* shorts, uint32_t* words, float x) {
  HALYARD_SHARED uint8_t elsewhere[sizeof(float)];
  if (x == 0) bytes = elsewhere;
  const float single = x * 3;
  const double twice = double{x} * 5;
  __builtin_memcpy(bytes, &single, sizeof(single));
  __builtin_memcpy(shorts, &single, sizeof(single));
  *words = static_cast<uint32_t>(__builtin_bit_cast(uint64_t, twice));
}

HALYARD_KERNEL(change_signs, int32_t* to, const int16_t* from) {
  const uint32_t i = 2 * hk::GlobalId().x;
  to[i] = static_cast<int16_t>(-from[i]);
  to[i + 1] = static_cast<int16_t>(from[i + 1] < 0 ? -from[i + 1] : from[i + 1]);
}

// The records' 16-bit members may make the array one of 16-bit elements.
HALYARD_KERNEL(hash_shared_records, uint64_t* to, const uint64_t* from) {
  struct Record {
    uint64_t wide;
    uint16_t narrow;
  };
  HALYARD_SHARED Record all[4][7];
  const uint32_t lane = hk::LocalId().x;
  uint64_t hash = 0;
#pragma GCC unroll 1
  for (uint32_t i = 0; i < 7; ++i) {
    all[lane][i].wide = from[lane + i];
    all[lane][i].narrow = static_cast<uint16_t>(from[i]);
  }
#pragma GCC unroll 1
  for (uint32_t i = 0; i < 7; ++i) hash = hash * 33 + all[lane][i].wide + 3 * all[lane][i].narrow;
  to[lane] = hash;
}

HALYARD_KERNEL(divide_and_compare, uint64_t* to, const uint64_t* wide, const uint8_t* narrow) {
  uint8_t product = 0;
  to[0] = wide[0] / wide[1];
  to[1] = int{wide[0] > wide[1]} - int{wide[0] < wide[1]};
  to[2] = __builtin_mul_overflow(narrow[0], narrow[1], &product);
}

// The operands are the bits of floats that the kernel has computed.
HALYARD_KERNEL(exchange_computed, float* values, float x) {
  hk::AtomicCompareExchange(values, x * 2, x * 3);
  hk::AtomicAdd(reinterpret_cast<uint32_t*>(values + 1), __builtin_bit_cast(uint32_t, x * 5));
}

HALYARD_KERNEL(saturate_and_count, uint64_t* to, const uint64_t* wide, const uint8_t* narrow) {
  const uint64_t a = wide[0], b = wide[1];
  const auto byte = static_cast<int8_t>(narrow[0]);
  to[0] = a + b < a ? ~uint64_t{0} : a + b;
  to[1] = a > b ? a - b : 0;
  to[2] = __builtin_popcount(narrow[1]);
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): the sign is what the case looks at.
  to[3] = static_cast<int8_t>(byte < 0 ? -byte : byte);
}

HALYARD_KERNEL(widen_signed_bytes, float* to, const uint16_t* from) {
  const uint32_t i = hk::GlobalId().x;
  const uint16_t bits = from[i];
  to[2 * i] = hk::HalfToFloat(static_cast<uint16_t>(static_cast<int8_t>(bits)));
  to[2 * i + 1] = bits;
}
