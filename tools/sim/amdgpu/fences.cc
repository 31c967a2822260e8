#include "tools/sim/amdgpu/fences.h"

#include <algorithm>
#include <utility>

namespace halyard::sim::amdgpu {

void Fences::Acquire() {
  unacquired_ = {};
  kernargs_.clear();
}

void Fences::Release() { unacquired_.Add(std::exchange(unreleased_, {})); }

isa::ByteRanges Fences::Unfenced() const {
  isa::ByteRanges unfenced = unacquired_;
  unfenced.Add(unreleased_);
  unfenced.Compact();
  return unfenced;
}

bool Fences::AreKernargsStale(uint64_t address, std::span<const std::byte> kernargs) {
  std::vector<std::byte>& known = kernargs_[address];
  const auto [mine, theirs] = std::ranges::mismatch(kernargs, known);
  const bool stale = mine != kernargs.end() && theirs != known.end();
  known.assign(kernargs.begin(), kernargs.end());
  return stale;
}

}  // namespace halyard::sim::amdgpu
