#include "tools/sim/cuda/driver/work.h"

#include <algorithm>
#include <cstring>

#include "tools/sim/cuda/ptx/grid.h"

namespace halyard::sim::cuda {
namespace {

constexpr uint64_t kStepBytes = 1 << 20;

bool Overlap(const ptx::Region& a, const ptx::Region& b) {
  return a.address < b.address + b.size && b.address < a.address + a.size;
}

bool PointsInto(const ptx::Launch& launch, const ptx::Region& region) {
  for (size_t offset = 0; offset + 8 <= launch.arguments.size(); offset += 8) {
    uint64_t word = 0;
    std::memcpy(&word, &launch.arguments[offset], sizeof(word));
    if (word - region.address < region.size) return true;
  }
  return false;
}

// Calls `function` with the offset and size of one piece of `total` bytes at each step.
template <typename Function>
Stepper InPieces(uint64_t total, Function function) {
  return [total, function, offset = uint64_t{0}](bool /*is_early*/) mutable {
    const uint64_t size = std::min(total - offset, kStepBytes);
    function(offset, size);
    offset += size;
    return offset == total;
  };
}

void Repeat(uint32_t pattern, std::byte* to, uint64_t size) {
  std::memcpy(to, &pattern, std::min<uint64_t>(size, sizeof(pattern)));
  for (uint64_t done = sizeof(pattern); done < size; done *= 2) {
    std::memcpy(to + done, to, std::min(done, size - done));
  }
}

}  // namespace

bool Uses(const Work& work, const ptx::Region& region) {
  if (const auto* run = std::get_if<KernelRun>(&work)) return PointsInto(run->launch, region);
  if (const auto* fill = std::get_if<Fill>(&work)) return Overlap(fill->to, region);
  if (const auto* signal = std::get_if<Signal>(&work)) return Overlap(signal->to, region);
  const auto* copy = std::get_if<Copy>(&work);
  return copy != nullptr && (Overlap(copy->to, region) || Overlap(copy->from, region));
}

Stepper Begin(const Work& work, ptx::GlobalMemory& memory, uint32_t seed) {
  if (const auto* run = std::get_if<KernelRun>(&work)) {
    return [grid = std::make_shared<ptx::Grid>(run->launch, memory, seed)](bool is_early) {
      return grid->Step(is_early);
    };
  }
  if (const auto* copy = std::get_if<Copy>(&work)) {
    return InPieces(copy->to.size, [copy](uint64_t offset, uint64_t size) {
      std::memcpy(copy->to.bytes.get() + offset, copy->from.bytes.get() + offset, size);
    });
  }
  if (const auto* fill = std::get_if<Fill>(&work)) {
    return InPieces(fill->to.size, [fill](uint64_t offset, uint64_t size) {
      Repeat(fill->pattern, fill->to.bytes.get() + offset, size);
    });
  }
  if (const auto* signal = std::get_if<Signal>(&work)) {
    return [signal](bool /*is_early*/) {
      __atomic_store_n(reinterpret_cast<uint64_t*>(signal->to.bytes.get()), signal->value,
                       __ATOMIC_RELEASE);
      return true;
    };
  }
  return [call = std::get<HostCall>(work)](bool /*is_early*/) {
    call.function(call.data);
    return true;
  };
}

}  // namespace halyard::sim::cuda
