// Loads, stores and atomics on global memory and scratch, and the clocks.

#include <atomic>
#include <string>
#include <type_traits>

#include "tools/sim/amdgpu/isa/instructions/addressing.h"
#include "tools/sim/amdgpu/isa/instructions/table.h"
#include "tools/sim/amdgpu/isa/instructions/transfer.h"

namespace halyard::sim::amdgpu::isa {
namespace {

// The four encodings number their loads, stores and atomics alike.
void AddLoadsAndStores(const MemorySection& section) {
  using enum Access::Half;
  section.Add(16, "load_ubyte", Loads(1));
  section.Add(17, "load_sbyte", LoadsSigned(1));
  section.Add(18, "load_ushort", Loads(2));
  section.Add(19, "load_sshort", LoadsSigned(2));
  section.Add(20, "load_dword", Loads(4));
  section.Add(21, "load_dwordx2", Loads(8));
  section.Add(22, "load_dwordx3", Loads(12));
  section.Add(23, "load_dwordx4", Loads(16));
  section.Add(24, "store_byte", Stores(1));
  section.Add(25, "store_byte_d16_hi", Stores(1, kHigh));
  section.Add(26, "store_short", Stores(2));
  section.Add(27, "store_short_d16_hi", Stores(2, kHigh));
  section.Add(28, "store_dword", Stores(4));
  section.Add(29, "store_dwordx2", Stores(8));
  section.Add(30, "store_dwordx3", Stores(12));
  section.Add(31, "store_dwordx4", Stores(16));
  section.Add(32, "load_ubyte_d16", Loads(1, kLow));
  section.Add(33, "load_ubyte_d16_hi", Loads(1, kHigh));
  section.Add(34, "load_sbyte_d16", LoadsSigned(1, kLow));
  section.Add(35, "load_sbyte_d16_hi", LoadsSigned(1, kHigh));
  section.Add(36, "load_short_d16", Loads(2, kLow));
  section.Add(37, "load_short_d16_hi", Loads(2, kHigh));
}

// Before gfx942, these are the ordinary loads with a bit set.
void AddLoadsToLds(const MemorySection& global) {
  const auto to_lds = [](Access access) {
    access.kind = Access::Kind::kLoadToLds;
    return access;
  };
  global.Add(38, "load_lds_ubyte", to_lds(Loads(1))).Since(Target::kGfx942);
  global.Add(39, "load_lds_sbyte", to_lds(LoadsSigned(1))).Since(Target::kGfx942);
  global.Add(40, "load_lds_ushort", to_lds(Loads(2))).Since(Target::kGfx942);
  global.Add(41, "load_lds_sshort", to_lds(LoadsSigned(2))).Since(Target::kGfx942);
  global.Add(42, "load_lds_dword", to_lds(Loads(4))).Since(Target::kGfx942);
  global.Add(125, "load_lds_dwordx4", to_lds(Loads(16))).Since(Target::kGfx950);
  global.Add(126, "load_lds_dwordx3", to_lds(Loads(12))).Since(Target::kGfx950);
}

constexpr auto kCompareAndSwap = [](auto old, auto value, auto expected) {
  return old == expected ? value : old;
};

template <typename T>
void AddIntegerAtomics(const MemorySection& section, unsigned first, const std::string& suffix) {
  using Signed = std::make_signed_t<T>;
  section.Add(first + 0, "atomic_swap" + suffix, Atomic<T>(kExchange));
  section.Add(first + 1, "atomic_cmpswap" + suffix, Atomic<T>(kCompareAndSwap));
  section.Add(first + 2, "atomic_add" + suffix, Atomic<T>(kAdd));
  section.Add(first + 3, "atomic_sub" + suffix, Atomic<T>(kSubtract));
  section.Add(first + 4, "atomic_smin" + suffix, Atomic<Signed>(kMin));
  section.Add(first + 5, "atomic_umin" + suffix, Atomic<T>(kMin));
  section.Add(first + 6, "atomic_smax" + suffix, Atomic<Signed>(kMax));
  section.Add(first + 7, "atomic_umax" + suffix, Atomic<T>(kMax));
  section.Add(first + 8, "atomic_and" + suffix, Atomic<T>(kAnd));
  section.Add(first + 9, "atomic_or" + suffix, Atomic<T>(kOr));
  section.Add(first + 10, "atomic_xor" + suffix, Atomic<T>(kXor));
  section.Add(first + 11, "atomic_inc" + suffix, Atomic<T>(kIncrement));
  section.Add(first + 12, "atomic_dec" + suffix, Atomic<T>(kDecrement));
}

void AddAtomics(const MemorySection& section, Target floats_since, Target brain_floats_since) {
  AddIntegerAtomics<U32>(section, 64, "");
  AddIntegerAtomics<U64>(section, 96, "_x2");
  section.Add(77, "atomic_add_f32", Atomic<F32>(kAdd)).Since(floats_since);
  section.Add(78, "atomic_pk_add_f16", Atomic<U32>(kAddHalves)).Since(floats_since);
  section.Add(79, "atomic_add_f64", Atomic<F64>(kAdd)).Since(Target::kGfx90a);
  section.Add(80, "atomic_min_f64", Atomic<F64>(kMin)).Since(Target::kGfx90a);
  section.Add(81, "atomic_max_f64", Atomic<F64>(kMax)).Since(Target::kGfx90a);
  section.Add(82, "atomic_pk_add_bf16", Atomic<U32>(kAddBrainFloats)).Since(brain_floats_since);
}

// The host's caches stand for the GPU's, so the host's fence stands for their upkeep.
void Fence(Wave& wave, const Instruction& /*instruction*/) {
  static std::atomic<unsigned> fences;  // ThreadSanitizer understands this, and no bare fence.
  ++fences;
  wave.IssueToMemory();
}

template <unsigned kTicksPerRealTimeTick>
void ReadClock(Wave& wave, const Instruction& instruction) {
  const U64 ticks = RealTimeTicks() * kTicksPerRealTimeTick;
  wave.LoadScalar(ScalarData(instruction), Low(ticks));
  wave.LoadScalar(ScalarData(instruction) + 1, High(ticks));
}

void AddScalarMemory(Table& table) {
  const MemorySection loads(table, Encoding::kSmem, "s_load_", ExecuteScalarLoad);
  const MemorySection buffers(table, Encoding::kSmem, "s_buffer_load_", ExecuteScalarBufferLoad);
  unsigned number = 0;
  for (const char* name : {"dword", "dwordx2", "dwordx4", "dwordx8", "dwordx16"}) {
    loads.Add(number, name, Loads(4 << number));
    buffers.Add(number + 8, name, Loads(4 << number));
    ++number;
  }

  const Section smem(table, Encoding::kSmem);
  smem.Add(32, "s_dcache_inv", Nothing);
  smem.Add(33, "s_dcache_wb", Nothing);
  smem.Add(34, "s_dcache_inv_vol", Nothing);
  smem.Add(35, "s_dcache_wb_vol", Nothing);
  smem.Add(36, "s_memtime", ReadClock<10>);
  smem.Add(37, "s_memrealtime", ReadClock<1>);
}

}  // namespace

void AddMemory(Table& table) {
  const MemorySection flat(table, Encoding::kFlat, "flat_", ExecuteFlat);
  const MemorySection global(table, Encoding::kGlobal, "global_", ExecuteGlobal);
  const MemorySection scratch(table, Encoding::kScratch, "scratch_", ExecuteScratch);
  const MemorySection buffer(table, Encoding::kMubuf, "buffer_", ExecuteBuffer);
  for (const MemorySection& section : {flat, global, scratch, buffer}) AddLoadsAndStores(section);
  AddLoadsToLds(global);
  AddAtomics(flat, Target::kGfx942, Target::kGfx942);
  AddAtomics(global, Target::kGfx908, Target::kGfx942);
  AddAtomics(buffer, Target::kGfx908, Target::kGfx950);
  AddScalarMemory(table);

  const Section mubuf(table, Encoding::kMubuf);
  mubuf.Add(40, "buffer_wbl2", Fence).Since(Target::kGfx90a);
  mubuf.Add(41, "buffer_invl2", Fence).Since(Target::kGfx90a).Until(Target::kGfx90a);
  mubuf.Add(41, "buffer_inv", Fence).Since(Target::kGfx942);
  mubuf.Add(62, "buffer_wbinvl1", Fence).Until(Target::kGfx90a);
  mubuf.Add(63, "buffer_wbinvl1_vol", Fence).Until(Target::kGfx90a);
}

}  // namespace halyard::sim::amdgpu::isa
