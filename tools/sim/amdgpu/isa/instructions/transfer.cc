#include "tools/sim/amdgpu/isa/instructions/transfer.h"

#include <atomic>
#include <cstring>

#include "tools/sim/amdgpu/isa/fail.h"

namespace halyard::sim::amdgpu::isa {
namespace {

template <typename T>
void Gather(const Places& places, unsigned dword, Lanes& to) {
  for (const unsigned lane : LanesOf(places.in_range[dword])) {
    T value;
    std::memcpy(&value, places.bytes[lane] + 4 * dword, sizeof(T));
    to[lane] = static_cast<U32>(I64{value});
  }
  for (const unsigned lane : LanesOf(places.lanes & ~places.in_range[dword])) to[lane] = 0;
}

void Gather(const Access& access, const Places& places, unsigned dword, Lanes& to) {
  if (access.bytes == 1) {
    (access.sign_extend ? Gather<int8_t> : Gather<uint8_t>)(places, dword, to);
  } else if (access.bytes == 2) {
    (access.sign_extend ? Gather<I16> : Gather<U16>)(places, dword, to);
  } else {
    Gather<U32>(places, dword, to);
  }
}

template <typename T>
void Scatter(const Places& places, unsigned dword, const Lanes& from, unsigned shift) {
  for (const unsigned lane : LanesOf(places.in_range[dword])) {
    const auto value = static_cast<T>(from[lane] >> shift);
    std::memcpy(places.bytes[lane] + 4 * dword, &value, sizeof(T));
  }
}

// Atomic on the host too, whose threads and other simulated GPUs may share the memory.
template <typename T>
U64 Combine(const Access& access, std::byte* bytes, U64 first, U64 second) {
  if (reinterpret_cast<uintptr_t>(bytes) % sizeof(T) != 0) Violation("an atomic is misaligned");
  const std::atomic_ref<T> value(*reinterpret_cast<T*>(bytes));
  T old = value.load();
  while (!value.compare_exchange_weak(old, access.combine(old, first, second))) {
  }
  return old;
}

}  // namespace

void Load(Wave& wave, const Access& access, const Places& places, unsigned to, Ticket ticket) {
  if (access.half == Access::Half::kNeither) {
    for (unsigned i = 0; i < access.dwords(); ++i) {
      Gather(access, places, i, wave.LoadVector(to + i, ticket));
    }
    return;
  }
  Lanes loaded;
  Gather(access, places, 0, loaded);
  Lanes& lanes = wave.LoadVector(to, ticket);
  for (const unsigned lane : LanesOf(places.lanes)) {
    lanes[lane] = access.half == Access::Half::kLow ? Pack(loaded[lane], lanes[lane] >> 16)
                                                    : Pack(lanes[lane], loaded[lane]);
  }
}

void LoadToLds(Wave& wave, const Access& access, const Places& places, uint32_t offset,
               Ticket ticket) {
  LdsCopy copy = {.address = wave.Scalar(kM0) + offset,
                  .dwords = access.bytes > 4 ? 4U : 1U,
                  .lanes = places.lanes,
                  .data = {}};
  copy.data[3].fill(kPoison);  // Twelve bytes take the room of sixteen.
  for (unsigned i = 0; i < access.dwords(); ++i) Gather(access, places, i, copy.data[i]);
  wave.LoadLds(copy, ticket);
}

void Store(Wave& wave, const Access& access, const Places& places, unsigned from) {
  const unsigned shift = access.half == Access::Half::kHigh ? 16 : 0;
  auto* scatter = Scatter<U32>;
  if (access.bytes < 4) scatter = access.bytes == 1 ? Scatter<uint8_t> : Scatter<U16>;
  for (unsigned i = 0; i < access.dwords(); ++i) scatter(places, i, wave.Vector(from + i), shift);
}

OldValues Update(Wave& wave, const Access& access, const Places& places,
                 std::array<unsigned, 2> operands) {
  const bool wide = access.bytes == 8;
  const auto read = [&](unsigned code, unsigned lane) {
    return Join(wave.Vector(code)[lane], wide ? wave.Vector(code + 1)[lane] : 0);
  };
  OldValues old = {};
  for (const unsigned lane : LanesOf(places.in_range[access.dwords() - 1])) {
    const U64 first = read(operands[0], lane);
    const U64 second = access.two_operands ? read(operands[1], lane) : 0;
    const U64 value =
        (wide ? Combine<U64> : Combine<U32>)(access, places.bytes[lane], first, second);
    old[0][lane] = Low(value);
    old[1][lane] = High(value);
  }
  return old;
}

void Return(Wave& wave, const Access& access, const OldValues& old, unsigned to, Ticket ticket) {
  for (unsigned i = 0; i < access.dwords(); ++i) {
    Lanes& lanes = wave.LoadVector(to + i, ticket);
    for (const unsigned lane : LanesOf(wave.exec())) lanes[lane] = old[i][lane];
  }
}

}  // namespace halyard::sim::amdgpu::isa
