// What a card's dispatches may not see of each other, so that a missing agent-scope fence shows.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_FENCES_H_
#define HALYARD_TOOLS_SIM_AMDGPU_FENCES_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "tools/sim/amdgpu/isa/byte_ranges.h"

namespace halyard::sim::amdgpu {

// A kernel's writes reach a later one through a release and then an acquire. Those of any packet on
// the card count, since they act on its caches as a whole. Needs the machine's lock.
class Fences {
 public:
  void Acquire();
  void Release();

  // Takes note of what a dispatch has written, before its own release.
  void NoteWrites(const isa::ByteRanges& written) { unreleased_.Add(written); }

  // What completed dispatches have written, and one that starts now may not see.
  isa::ByteRanges Unfenced() const;

  // Takes note of a kernel's arguments. Says whether, with no acquire since, an earlier kernel read
  // other ones at that address, which the scalar cache may still hold.
  bool AreKernargsStale(uint64_t address, std::span<const std::byte> kernargs);

 private:
  isa::ByteRanges unreleased_;
  isa::ByteRanges unacquired_;
  std::map<uint64_t, std::vector<std::byte>> kernargs_;
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_FENCES_H_
