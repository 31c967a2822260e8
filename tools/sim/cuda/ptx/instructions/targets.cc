#include "tools/sim/cuda/ptx/instructions/targets.h"

#include <algorithm>
#include <array>

namespace halyard::sim::cuda::ptx {
namespace {

// An instruction uses a feature if it has one word from each list. Empty lists do not count.
struct Feature {
  uint32_t target;
  std::array<std::string_view, 3> lists;
};

constexpr Feature kFeatures[] = {
    {53, {"add sub mul fma neg abs set setp", "f16 f16x2"}},
    {60, {"atom red", "f64 f16x2 cta gpu sys"}},
    {61, {"dp4a dp2a"}},
    {70, {"match nanosleep fence wmma bmsk szext"}},
    {70, {"satfinite L1::evict_normal L1::evict_first L1::evict_last L1::no_allocate"}},
    {70, {"atom red", "f16 b16"}},
    {70, {"relaxed acquire release acq_rel"}},
    {72, {"wmma", "s8 u8 s32"}},
    {75, {"tanh ldmatrix movmatrix mma L2::64B L2::128B"}},
    {75, {"ex2", "f16 f16x2"}},
    {80, {"cp redux createpolicy"}},
    {80, {"bf16 bf16x2 tf32 relu NaN", "cvt fma min max neg abs"}},
    {80, {"L2::cache_hint L2::256B"}},
    {80, {"min max", "f16 f16x2"}},
    {80, {"cvt", "f16x2"}},
    {80, {"mma wmma", "bf16 tf32 f64 m16n8k16 m16n8k32 m16n16k8"}},
    {90, {"stmatrix elect mapa griddepcontrol cluster shared::cluster bulk"}},
    {90, {"add sub mul set setp ex2 tanh", "bf16 bf16x2"}},
    {90, {"cvt", "bf16", "f16 f64 u8 u16 u32 u64 s8 s16 s32 s64"}},
    {90, {"cvt", "bf16", "rni rzi rmi rpi"}},
    {90, {"cvt", "tf32", "rn rz"}},
    {90, {"atom red", "v2 v4"}},
    {90, {"min max", "noftz"}},
    {90, {"min max", "relu"}},
    {90, {"mma", "f64", "m16n8k4 m16n8k8 m16n8k16"}},
    {100, {"f32x2"}},
};

bool HasAny(std::span<const std::string_view> words, std::string_view list) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find(' '));
    if (std::ranges::find(words, word) != words.end()) return true;
    list.remove_prefix(std::min(word.size() + 1, list.size()));
  }
  return false;
}

}  // namespace

uint32_t OldestTarget(std::span<const std::string_view> words, size_t operand_count) {
  if (operand_count == 4 && HasAny(words.first(1), "min max")) return 100;
  const auto matches = [&](std::string_view list) { return list.empty() || HasAny(words, list); };
  uint32_t oldest = 0;
  for (const auto& [target, lists] : kFeatures) {
    if (std::ranges::all_of(lists, matches)) oldest = std::max(oldest, target);
  }
  return oldest;
}

}  // namespace halyard::sim::cuda::ptx
