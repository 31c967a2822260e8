// A compute pipeline with its layout.

#ifndef HALYARD_DRIVERS_VULKAN_PIPELINE_H_
#define HALYARD_DRIVERS_VULKAN_PIPELINE_H_

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/reflection.h"
#include "halyard/executable.h"

namespace halyard::vulkan {

inline VkDescriptorType TypeOf(const Descriptor& descriptor) {
  return descriptor.is_uniform ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                               : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

struct PipelineSource {
  std::span<const uint32_t> code = {};
  const char* entry_point = nullptr;
  std::span<const Constant> constants = {};
  // The descriptors in the order of their bindings and elements.
  std::vector<Descriptor> descriptors = {};
  // The range of the push constants, in multiples of 4.
  uint32_t push_offset_bytes = 0;
  uint32_t push_size_bytes = 0;
  uint32_t subgroup_size = 0;   // 0 lets the vendor choose.
  bool full_subgroups = false;  // True if every lane must have an invocation.
};

struct Pipeline {
  // Blocks while the vendor compiles.
  static absl::StatusOr<Pipeline> Create(const Context& context, const PipelineSource& source);

  Owned<VkDescriptorSetLayout> set_layout = {};
  Owned<VkPipelineLayout> layout = {};
  Owned<VkPipeline> handle = {};
  std::vector<Descriptor> descriptors = {};
  uint32_t push_size_bytes = 0;
  uint64_t serial = 0;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_PIPELINE_H_
