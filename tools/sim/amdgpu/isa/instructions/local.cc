// Loads, stores and atomics on LDS.

#include <string>
#include <type_traits>

#include "tools/sim/amdgpu/isa/instructions/table.h"
#include "tools/sim/amdgpu/isa/instructions/transfer.h"

namespace halyard::sim::amdgpu::isa {
namespace {

Places Locate(Wave& wave, const Access& access, const Lanes& addresses, U32 offset) {
  Places places(wave.exec());
  for (const unsigned lane : LanesOf(places.lanes)) {
    places.bytes[lane] = wave.lds().Locate(addresses[lane] + offset, access.bytes, wave.index());
  }
  return places;
}

void ExecuteDs(Wave& wave, const Instruction& instruction) {
  const Access& access = instruction.opcode->access;
  const DsFields fields(wave, instruction);
  const Lanes addresses = wave.Vector(fields.address);  // A copy, since a load may overwrite it.
  const Ticket ticket = wave.IssueToLds();
  const bool pair = access.pair_stride != 0;
  for (unsigned i = 0; i < (pair ? 2 : 1); ++i) {
    const U32 offset =
        pair ? Field(fields.offset, 8 * i, 8) * access.pair_stride * access.bytes : fields.offset;
    const Places places = Locate(wave, access, addresses, offset);
    if (access.kind == Access::Kind::kLoad) {
      Load(wave, access, places, fields.destination + i * access.dwords(), ticket);
    } else if (access.kind == Access::Kind::kStore) {
      Store(wave, access, places, fields.data[i]);
    } else {
      const OldValues old = Update(wave, access, places, fields.data);
      if (access.returns) Return(wave, access, old, fields.destination, ticket);
    }
  }
}

class DsSection : public MemorySection {
 public:
  explicit DsSection(Table& table) : MemorySection(table, Encoding::kDs, "", ExecuteDs) {}

  // With two addresses, whose offsets count elements or 64 of them.
  void AddPairs(unsigned number, const std::string& name, const char* type, Access access) const {
    Add(number, name + "2" + type, access).access.pair_stride = 1;
    Add(number + 1, name + "2st64" + type, access).access.pair_stride = 64;
  }

  // With its twin that returns the old value.
  void AddAtomic(unsigned number, const std::string& name, const std::string& type,
                 const Access& access, Target since = Target::kGfx908) const {
    Add(number, name + type, access).Since(since);
    Add(number + 32, name + "_rtn" + type, access).Since(since).access.returns = true;
  }
};

constexpr auto kCompareAndStore = [](auto old, auto expected, auto value) {
  return old == expected ? value : old;
};
constexpr auto kMaskAndOr = [](auto old, auto mask, auto value) { return (old & ~mask) | value; };

template <typename T, typename Real>
void AddAtomics(const DsSection& ds, unsigned first) {
  using Signed = std::make_signed_t<T>;
  const std::string width = std::to_string(kWidth<T>);
  ds.AddAtomic(first + 0, "ds_add", "_u" + width, Atomic<T>(kAdd));
  ds.AddAtomic(first + 1, "ds_sub", "_u" + width, Atomic<T>(kSubtract));
  ds.AddAtomic(first + 2, "ds_rsub", "_u" + width, Atomic<T>(kSubtractFrom));
  ds.AddAtomic(first + 3, "ds_inc", "_u" + width, Atomic<T>(kIncrement));
  ds.AddAtomic(first + 4, "ds_dec", "_u" + width, Atomic<T>(kDecrement));
  ds.AddAtomic(first + 5, "ds_min", "_i" + width, Atomic<Signed>(kMin));
  ds.AddAtomic(first + 6, "ds_max", "_i" + width, Atomic<Signed>(kMax));
  ds.AddAtomic(first + 7, "ds_min", "_u" + width, Atomic<T>(kMin));
  ds.AddAtomic(first + 8, "ds_max", "_u" + width, Atomic<T>(kMax));
  ds.AddAtomic(first + 9, "ds_and", "_b" + width, Atomic<T>(kAnd));
  ds.AddAtomic(first + 10, "ds_or", "_b" + width, Atomic<T>(kOr));
  ds.AddAtomic(first + 11, "ds_xor", "_b" + width, Atomic<T>(kXor));
  ds.AddAtomic(first + 12, "ds_mskor", "_b" + width, Atomic<T>(kMaskAndOr));
  ds.AddAtomic(first + 16, "ds_cmpst", "_b" + width, Atomic<T>(kCompareAndStore));
  ds.AddAtomic(first + 17, "ds_cmpst", "_f" + width, Atomic<Real>(kCompareAndStore));
  ds.AddAtomic(first + 18, "ds_min", "_f" + width, Atomic<Real>(kMin));
  ds.AddAtomic(first + 19, "ds_max", "_f" + width, Atomic<Real>(kMax));
  ds.Add(first + 45, "ds_wrxchg_rtn_b" + width, Atomic<T>(kExchange)).access.returns = true;
}

}  // namespace

void AddLds(Table& table) {
  using enum Access::Half;
  const DsSection ds(table);
  ds.Add(58, "ds_read_u8", Loads(1));
  ds.Add(57, "ds_read_i8", LoadsSigned(1));
  ds.Add(60, "ds_read_u16", Loads(2));
  ds.Add(59, "ds_read_i16", LoadsSigned(2));
  ds.Add(54, "ds_read_b32", Loads(4));
  ds.Add(118, "ds_read_b64", Loads(8));
  ds.Add(254, "ds_read_b96", Loads(12));
  ds.Add(255, "ds_read_b128", Loads(16));
  ds.Add(86, "ds_read_u8_d16", Loads(1, kLow));
  ds.Add(87, "ds_read_u8_d16_hi", Loads(1, kHigh));
  ds.Add(88, "ds_read_i8_d16", LoadsSigned(1, kLow));
  ds.Add(89, "ds_read_i8_d16_hi", LoadsSigned(1, kHigh));
  ds.Add(90, "ds_read_u16_d16", Loads(2, kLow));
  ds.Add(91, "ds_read_u16_d16_hi", Loads(2, kHigh));
  ds.AddPairs(55, "ds_read", "_b32", Loads(4));
  ds.AddPairs(119, "ds_read", "_b64", Loads(8));

  ds.Add(30, "ds_write_b8", Stores(1));
  ds.Add(31, "ds_write_b16", Stores(2));
  ds.Add(13, "ds_write_b32", Stores(4));
  ds.Add(77, "ds_write_b64", Stores(8));
  ds.Add(222, "ds_write_b96", Stores(12));
  ds.Add(223, "ds_write_b128", Stores(16));
  ds.Add(84, "ds_write_b8_d16_hi", Stores(1, kHigh));
  ds.Add(85, "ds_write_b16_d16_hi", Stores(2, kHigh));
  ds.AddPairs(14, "ds_write", "_b32", Stores(4));
  ds.AddPairs(78, "ds_write", "_b64", Stores(8));

  AddAtomics<U32, F32>(ds, 0);
  AddAtomics<U64, F64>(ds, 64);
  ds.AddAtomic(21, "ds_add", "_f32", Atomic<F32>(kAdd));
  ds.AddAtomic(92, "ds_add", "_f64", Atomic<F64>(kAdd), Target::kGfx90a);
  const Access halves = Atomic<U32>(kAddHalves);
  ds.Add(23, "ds_pk_add_f16", halves).Since(Target::kGfx942);
  ds.Add(183, "ds_pk_add_rtn_f16", halves).Since(Target::kGfx942).access.returns = true;
  const Access brain_floats = Atomic<U32>(kAddBrainFloats);
  ds.Add(24, "ds_pk_add_bf16", brain_floats).Since(Target::kGfx942);
  ds.Add(184, "ds_pk_add_rtn_bf16", brain_floats).Since(Target::kGfx942).access.returns = true;
}

}  // namespace halyard::sim::amdgpu::isa
