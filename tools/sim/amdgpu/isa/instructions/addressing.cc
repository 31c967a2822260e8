#include "tools/sim/amdgpu/isa/instructions/addressing.h"

#include <algorithm>
#include <cstring>

#include "tools/sim/amdgpu/isa/fail.h"
#include "tools/sim/amdgpu/isa/instructions/transfer.h"

namespace halyard::sim::amdgpu::isa {
namespace {

constexpr unsigned kNoScalarAddress = 0x7f;
constexpr Lanes kZeros = {};

// The four scalar registers that describe a buffer.
struct Resource {
  Resource(const Wave& wave, unsigned code) {
    const U64 low = wave.Pair(code);
    base = low & kBitMask<U64>(48, 0);
    stride = Field(low, 48, 14);
    swizzled = Bit(low, 63);
    records = wave.Scalar(code + 2);
    adds_lane = Bit(wave.Scalar(code + 3), 23);
  }

  U64 base;
  U32 stride;
  bool swizzled;
  U32 records;  // Bytes, if there is no stride.
  bool adds_lane;
};

unsigned ScalarBase(const Instruction& instruction) { return 2 * Field(instruction.bits, 0, 6); }

U64 ScalarOffset(const Wave& wave, const Instruction& instruction) {
  const U64 bits = instruction.bits;
  const bool immediate = Bit(bits, 17);
  const U64 offset = immediate ? SignedField(bits, 32, 21) : 0;
  if (Bit(bits, 14)) return offset + wave.Scalar(Field(bits, 57, 7));
  return immediate ? offset : wave.Scalar(Field(bits, 32, 7));
}

void LoadScalars(Wave& wave, const Instruction& instruction, U64 address, U64 bytes_in_range) {
  // Hardware would drop the low bits.
  if (address % 4 != 0) Violation("a scalar load from ", Hex{address}, " is misaligned");
  const Access& access = instruction.opcode->access;
  std::array<U32, 16> words = {};
  const U64 size = std::min<U64>(access.bytes, bytes_in_range / 4 * 4);
  if (size != 0) std::memcpy(words.data(), wave.memory().Read(address, size), size);
  for (unsigned i = 0; i < access.dwords(); ++i) {
    wave.LoadScalar(ScalarData(instruction) + i, words[i]);
  }
}

Fault::Kind UseOf(const Access& access) {
  const bool writes = access.kind == Access::Kind::kStore || access.kind == Access::Kind::kAtomic;
  return writes ? Fault::Kind::kWrite : Fault::Kind::kRead;
}

struct DataFields {
  unsigned source;
  unsigned destination;
  bool returns;
  bool to_lds;
  U32 offset;  // Which also moves the destination in LDS.
};

void Transfer(Wave& wave, const Access& access, const Places& places, DataFields fields,
              Ticket ticket) {
  if (access.kind == Access::Kind::kStore) {
    Store(wave, access, places, fields.source);
  } else if (access.kind == Access::Kind::kAtomic) {
    const OldValues old =
        Update(wave, access, places, {fields.source, fields.source + access.dwords()});
    if (fields.returns) Return(wave, access, old, fields.destination, ticket);
  } else if (access.kind == Access::Kind::kLoadToLds || fields.to_lds) {
    if (access.bytes == 8 || (access.bytes > 8 && wave.target() != Target::kGfx950)) {
      Illegal("this target has no copy to LDS of this width");
    }
    LoadToLds(wave, access, places, fields.offset, ticket);
  } else {
    Load(wave, access, places, fields.destination, ticket);
  }
  wave.memory().Commit();
}

// The fields that flat, global and scratch instructions share.
struct FlatFields {
  FlatFields(const Wave& wave, const Instruction& instruction) {
    const U64 bits = instruction.bits;
    const unsigned registers = DataRegisters(wave, Bit(bits, 55));
    offset = SignedField(bits, 0, 13);
    vector_address = kV0 + Field(bits, 32, 8);
    scalar_address = Field(bits, 48, 7);
    data = {.source = registers + Field(bits, 40, 8),
            .destination = registers + Field(bits, 56, 8),
            .returns = Bit(bits, 16),
            .to_lds = Bit(bits, 13) && wave.target() < Target::kGfx942,
            .offset = static_cast<U32>(offset)};
  }

  I64 offset;
  unsigned vector_address;
  unsigned scalar_address;
  DataFields data;
};

void CheckFlatScratch(const Wave& wave) {
  if (wave.Pair(kFlatScratch) != wave.scratch_address()) Violation("FLAT_SCRATCH is not set up");
}

// A wave's scratch is swizzled, so an offset in it is 64 times one in a lane's.
Places LocateInScratchBuffer(Wave& wave, const Access& access, U64 base, const Lanes& offsets,
                             U32 offset) {
  const U64 in_wave = base - wave.scratch_address();
  if (in_wave > U64{kLanes} * wave.kernel().scratch_bytes) {
    Violation("a swizzled buffer at ", Hex{base}, " is outside the wave's scratch");
  }
  Places places(wave.exec());
  for (const unsigned lane : LanesOf(places.lanes)) {
    places.bytes[lane] =
        wave.Scratch(lane, in_wave / kLanes + offsets[lane] + offset, access.bytes);
  }
  return places;
}

}  // namespace

void ExecuteScalarLoad(Wave& wave, const Instruction& instruction) {
  const U64 address = wave.Pair(ScalarBase(instruction)) + ScalarOffset(wave, instruction);
  LoadScalars(wave, instruction, address, instruction.opcode->access.bytes);
}

void ExecuteScalarBufferLoad(Wave& wave, const Instruction& instruction) {
  const Resource buffer(wave, ScalarBase(instruction));
  const U64 offset = ScalarOffset(wave, instruction);
  const U64 size = U64{buffer.records} * std::max(buffer.stride, 1U);
  LoadScalars(wave, instruction, buffer.base + offset, size - std::min(size, offset));
}

void ExecuteFlat(Wave& wave, const Instruction& instruction) {
  const Access& access = instruction.opcode->access;
  const FlatFields fields(wave, instruction);
  const Lanes& low = wave.Vector(fields.vector_address);
  const Lanes& high = wave.Vector(fields.vector_address + 1);
  Places places(wave.exec());
  AddressSpace::Window window;
  U64 in_lds = 0;
  for (const unsigned lane : LanesOf(places.lanes)) {
    const U64 address = Join(low[lane], high[lane]) + Field(fields.offset, 0, 12);
    if (high[lane] == kLdsAperture >> 32) {
      places.bytes[lane] = wave.lds().Locate(address, access.bytes, wave.index());
      in_lds |= U64{1} << lane;
    } else if (high[lane] == kScratchAperture >> 32) {
      CheckFlatScratch(wave);
      places.bytes[lane] = wave.Scratch(lane, address, access.bytes);
    } else {
      places.bytes[lane] = wave.memory().Locate(address, access.bytes, UseOf(access), window);
    }
  }
  // It raises both counters, but the one that it does not need falls at once, out of order.
  Ticket ticket;
  if (in_lds == 0 || in_lds != places.lanes) ticket.memory = wave.IssueToMemory().memory;
  if (in_lds != 0) ticket.lds = wave.IssueToLds().lds;
  Transfer(wave, access, places, fields.data, ticket);
}

void ExecuteGlobal(Wave& wave, const Instruction& instruction) {
  const Access& access = instruction.opcode->access;
  const FlatFields fields(wave, instruction);
  const bool has_base = fields.scalar_address != kNoScalarAddress;
  const U64 base = (has_base ? wave.Pair(fields.scalar_address) : 0) + fields.offset;
  const Lanes& low = wave.Vector(fields.vector_address);
  const Lanes& high = has_base ? kZeros : wave.Vector(fields.vector_address + 1);
  const Fault::Kind use = UseOf(access);
  Places places(wave.exec());
  AddressSpace::Window window;
  for (const unsigned lane : LanesOf(places.lanes)) {
    places.bytes[lane] =
        wave.memory().Locate(base + Join(low[lane], high[lane]), access.bytes, use, window);
  }
  Transfer(wave, access, places, fields.data, wave.IssueToMemory());
}

void ExecuteScratch(Wave& wave, const Instruction& instruction) {
  const Access& access = instruction.opcode->access;
  const FlatFields fields(wave, instruction);
  CheckFlatScratch(wave);
  const bool has_base = fields.scalar_address != kNoScalarAddress;
  const bool has_vector = wave.target() >= Target::kGfx942 ? Bit(instruction.bits, 13) : !has_base;
  const U32 base = (has_base ? wave.Scalar(fields.scalar_address) : 0) + fields.offset;
  const Lanes& offsets = has_vector ? wave.Vector(fields.vector_address) : kZeros;
  Places places(wave.exec());
  for (const unsigned lane : LanesOf(places.lanes)) {
    places.bytes[lane] = wave.Scratch(lane, base + offsets[lane], access.bytes);
  }
  Transfer(wave, access, places, fields.data, wave.IssueToMemory());
}

void ExecuteBuffer(Wave& wave, const Instruction& instruction) {
  const Access& access = instruction.opcode->access;
  const U64 bits = instruction.bits;
  const Resource buffer(wave, 4 * Field(bits, 48, 5));
  const U64 base = buffer.base + static_cast<U32>(wave.Uniform(Field(bits, 56, 8), Type::kInt32));
  const bool indexed = Bit(bits, 13);
  const unsigned address = kV0 + Field(bits, 32, 8);
  const Lanes& indices = indexed ? wave.Vector(address) : kZeros;
  const Lanes& offsets = Bit(bits, 12) ? wave.Vector(address + (indexed ? 1 : 0)) : kZeros;
  const unsigned data = DataRegisters(wave, Bit(bits, 55)) + Field(bits, 40, 8);
  const DataFields fields = {.source = data,
                             .destination = data,
                             .returns = Bit(bits, 14),
                             .to_lds = Bit(bits, 16),
                             .offset = Field(bits, 0, 12)};
  const Ticket ticket = wave.IssueToMemory();
  if (buffer.swizzled || buffer.adds_lane) {
    if (buffer.swizzled != buffer.adds_lane || indexed) {
      Illegal("the interpreter knows no swizzled buffer but scratch");
    }
    Transfer(wave, access, LocateInScratchBuffer(wave, access, base, offsets, fields.offset),
             fields, ticket);
    return;
  }

  Places places(wave.exec());
  AddressSpace::Window window;
  for (const unsigned lane : LanesOf(places.lanes)) {
    const U32 offset = offsets[lane] + fields.offset;
    U32 size = indices[lane] < buffer.records ? access.bytes : 0;
    if (!indexed || buffer.stride == 0) {
      size = std::min<U32>(access.bytes, buffer.records - std::min(buffer.records, offset));
      if (size < access.bytes) size -= size % 4;
    }
    for (unsigned i = (size + 3) / 4; i < 4; ++i) places.in_range[i] &= ~(U64{1} << lane);
    if (size == 0) continue;
    const U64 place = base + U64{indices[lane]} * buffer.stride + offset;
    places.bytes[lane] = wave.memory().Locate(place, size, UseOf(access), window);
  }
  Transfer(wave, access, places, fields, ticket);
}

}  // namespace halyard::sim::amdgpu::isa
