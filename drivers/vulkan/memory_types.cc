#include "drivers/vulkan/memory_types.h"

#include <bitset>
#include <span>

namespace halyard::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags kCoherent = kVisible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = kCoherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

// A kind of memory that suits a placement.
struct Choice {
  bool Matches(VkMemoryPropertyFlags flags) const {
    // Any other property marks memory for a special use, such as protected content.
    const VkMemoryPropertyFlags special = ~(kLocal | kCached);
    return (flags & with) == with && (flags & (without | special)) == 0;
  }

  VkMemoryPropertyFlags with;
  VkMemoryPropertyFlags without;
};

// Returns the choices for `placement`, best first. Device memory uses a discrete card's
// host-visible window last, since that may be small, and host memory stays off the card.
std::span<const Choice> ChoicesFor(Placement placement) {
  static constexpr Choice kUnified[] = {{kLocal | kCached, 0}, {kLocal, kVisible}, {kLocal, 0}};
  static constexpr Choice kShared[] = {
      {kLocal | kCoherent, 0}, {kCached, kLocal}, {kCoherent, kLocal}};
  static constexpr Choice kHost[] = {
      {kCached, kLocal}, {kCached, 0}, {kCoherent, kLocal}, {kCoherent, 0}};
  if (placement == Placement::kUnified) return kUnified;
  if (placement == Placement::kDevice) return std::span(kUnified).subspan(1);
  if (placement == Placement::kShared) return kShared;
  return kHost;
}

}  // namespace

std::vector<MemoryType> ChooseTypes(const VkPhysicalDeviceMemoryProperties& memory,
                                    const VkMemoryRequirements& needs, Placement placement) {
  std::vector<MemoryType> types;
  // A heap that is full for one type is full for all.
  std::bitset<VK_MAX_MEMORY_HEAPS> tried;
  for (const Choice& choice : ChoicesFor(placement)) {
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      const auto [flags, heap] = memory.memoryTypes[i];
      if ((needs.memoryTypeBits >> i & 1) == 0 || !choice.Matches(flags) || tried[heap] ||
          needs.size > memory.memoryHeaps[heap].size) {
        continue;
      }
      tried[heap] = true;
      const bool is_cached = (flags & kCached) == kCached;
      const bool is_mapped =
          placement == Placement::kUnified ? is_cached : placement != Placement::kDevice;
      types.push_back({i, is_mapped, is_cached});
      // An error is better than host memory that is suddenly read across a bus.
      if (placement == Placement::kHost) return types;
    }
  }
  return types;
}

}  // namespace halyard::vulkan
