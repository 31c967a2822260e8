#include "tools/sim/amdgpu/isa/lds.h"

#include <algorithm>

#include "tools/sim/amdgpu/isa/fail.h"

namespace halyard::sim::amdgpu::isa {
namespace {

[[noreturn]] void Race(uint64_t word, const char* what) {
  Violation("LDS at ", Hex{4 * word}, what);
}

}  // namespace

void Lds::Waves::Add(uint64_t now, unsigned wave) {
  mask = (phase == now ? mask : 0) | 1U << wave;
  phase = now;
}

bool Lds::Waves::HasOther(uint64_t now, unsigned wave) const {
  return phase == now && (mask & ~(1U << wave)) != 0;
}

void Lds::Reset() {
  std::ranges::fill(words_, kPoison);
  std::ranges::fill(history_, History{});
}

void Lds::CheckRange(uint64_t address, unsigned size) const {
  if (address + size <= 4 * words_.size()) return;
  Violation("LDS at ", Hex{address}, " is outside the workgroup's ", 4 * words_.size(), " bytes");
}

void Lds::Check(uint32_t address, unsigned size, unsigned wave) {
  CheckRange(address, size);
  for (uint32_t word = address / 4; 4 * word < address + size; ++word) {
    History& history = history_[word];
    if (history.copies_in_flight > 0) {
      Race(word, " is used before the s_waitcnt for the copy into it");
    }
    if (history.copiers.HasOther(phase_, wave)) {
      Race(word, " is used with no barrier after another wave's s_waitcnt for the copy into it");
    }
    history.users.Add(phase_, wave);
  }
}

void Lds::Begin(const LdsCopy& copy, unsigned wave) {
  if (copy.address % 4 != 0) Violation("a copy to LDS at ", Hex{copy.address}, " is misaligned");
  history_.resize(words_.size());
  for (const unsigned lane : LanesOf(copy.lanes)) {
    const uint64_t first = copy.address / 4 + lane * copy.dwords;
    CheckRange(4 * first, 4 * copy.dwords);
    for (uint64_t word = first; word < first + copy.dwords; ++word) {
      if (history_[word].users.HasOther(phase_, wave)) {
        Race(word, " is copied into with no barrier after another wave's use of it");
      }
      ++history_[word].copies_in_flight;
    }
  }
}

void Lds::Finish(const LdsCopy& copy, unsigned wave) {
  for (const unsigned lane : LanesOf(copy.lanes)) {
    for (unsigned i = 0; i < copy.dwords; ++i) {
      const uint32_t word = copy.address / 4 + lane * copy.dwords + i;
      words_[word] = copy.data[i][lane];
      --history_[word].copies_in_flight;
      history_[word].copiers.Add(phase_, wave);
    }
  }
}

}  // namespace halyard::sim::amdgpu::isa
