// The vectors of the CPU's kernels. As Highway asks, the guard lets this in once for each
// instruction set.

#if defined(HALYARD_SAMPLES_LLM_KERNELS_HOST_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HALYARD_SAMPLES_LLM_KERNELS_HOST_VECTORS_INL_H_
#undef HALYARD_SAMPLES_LLM_KERNELS_HOST_VECTORS_INL_H_
#else
#define HALYARD_SAMPLES_LLM_KERNELS_HOST_VECTORS_INL_H_
#endif

#include <cstddef>
#include <cstdint>
#include <limits>

#include "halyard/kernel.h"
#include "hwy/highway.h"
#include "kernels/interface.h"

HWY_BEFORE_NAMESPACE();
namespace halyard::llm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using kernel::Workgroup;
using Tag = hn::CappedTag<float, kWidthMultiple>;
using Vector = hn::Vec<Tag>;

inline constexpr Tag kFloats;
inline constexpr size_t kLineWeights = 64 / sizeof(uint16_t);
inline constexpr float kLowest = -std::numeric_limits<float>::infinity();

template <typename Weight>
HWY_INLINE Vector LoadWeights(const uint16_t* weights) {
  const hn::Rebind<uint16_t, Tag> bits;
  return hn::PromoteTo(kFloats, hn::BitCast(hn::Rebind<Weight, Tag>(), hn::LoadU(bits, weights)));
}

}  // namespace halyard::llm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // HALYARD_SAMPLES_LLM_KERNELS_HOST_VECTORS_INL_H_
