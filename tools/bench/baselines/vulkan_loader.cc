// Builds one pipeline from a bundle on raw Vulkan, and checks nothing in the bundle.

#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "halyard/status_macros.h"
#include "tools/bench/baselines/baselines.h"
#include "tools/bench/baselines/vulkan_context.h"
#include "tools/bench/kernel_library.h"

namespace halyard::bench {
namespace {

// Returns an aligned copy of the entry `name` of a plain bundle, which must have it.
std::vector<uint32_t> CopyEntry(const char* bundle, std::string_view name) {
  constexpr size_t kTableOffset = 32;
  for (const char* row = bundle + kTableOffset;;) {
    std::array<uint64_t, 3> fields;
    std::memcpy(fields.data(), row, sizeof(fields));
    const auto [offset, size_bytes, id_bytes] = fields;
    const std::string_view id(row + sizeof(fields), id_bytes);
    row += sizeof(fields) + id_bytes;
    if (id != name) continue;
    std::vector<uint32_t> words(size_bytes / sizeof(uint32_t));
    std::memcpy(words.data(), bundle + offset, size_bytes);
    return words;
  }
}

class VulkanLoader final : public Loader {
 public:
  explicit VulkanLoader(std::string* cache_bytes) : cache_bytes_(cache_bytes) {}
  ~VulkanLoader() override { Release(); }

  absl::Status Open(const Hardware& hardware) {
    HALYARD_RETURN_IF_ERROR(context_.Open(hardware.uuid));
    HALYARD_ASSIGN_OR_RETURN(layout_, context_.CreateLayout(sizeof(VkDeviceAddress)));
    HALYARD_ASSIGN_OR_RETURN(
        table_, context_.CreateBuffer(sizeof(Table), VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                                         VK_MEMORY_PROPERTY_HOST_COHERENT_BIT));
    HALYARD_ASSIGN_OR_RETURN(const auto commands, context_.CreateCommandBuffers(1));
    commands_ = commands.front();
    return absl::OkStatus();
  }

  absl::Status Load(std::string_view bundle, const std::string& name, uint32_t seed) override {
    HALYARD_ASSIGN_OR_RETURN(plain_, DecompressByHand(bundle));
    const std::vector<uint32_t> spirv = CopyEntry(plain_.get(), name);
    if (cache_bytes_ != nullptr) {
      const VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                              .initialDataSize = cache_bytes_->size(),
                                              .pInitialData = cache_bytes_->data()};
      HALYARD_BENCH_VK(vkCreatePipelineCache, context_.device(), &info, nullptr, &cache_);
    }
    const VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = spirv.size() * sizeof(uint32_t),
                                           .pCode = spirv.data()};
    HALYARD_BENCH_VK(vkCreateShaderModule, context_.device(), &code, nullptr, &shader_);
    const VkSpecializationMapEntry entry = {0, 0, sizeof(seed)};
    const VkSpecializationInfo constants = {1, &entry, sizeof(seed), &seed};
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = shader_,
                  .pName = name.c_str(),
                  .pSpecializationInfo = &constants},
        .layout = layout_};
    HALYARD_BENCH_VK(vkCreateComputePipelines, context_.device(), cache_, 1, &info, nullptr,
                     &pipeline_);
    return absl::OkStatus();
  }

  absl::StatusOr<uint32_t> Run() override {
    Table& table = *static_cast<Table*>(table_.data);
    table = InitialTable();
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    HALYARD_BENCH_VK(vkBeginCommandBuffer, commands_, &begin);
    vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
    vkCmdPushConstants(commands_, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(table_.address),
                       &table_.address);
    vkCmdDispatch(commands_, 1, 1, 1);
    const VkMemoryBarrier to_host = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, nullptr, 0, nullptr);
    HALYARD_BENCH_VK(vkEndCommandBuffer, commands_);
    const VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                 .commandBufferCount = 1,
                                 .pCommandBuffers = &commands_};
    HALYARD_BENCH_VK(vkQueueSubmit, context_.queue(), 1, &submit, VK_NULL_HANDLE);
    HALYARD_BENCH_VK(vkQueueWaitIdle, context_.queue());
    if (cache_bytes_ != nullptr && cache_bytes_->empty()) HALYARD_RETURN_IF_ERROR(SaveCache());
    return table.front();
  }

  void Release() override {
    plain_.reset();
    if (context_.device() == VK_NULL_HANDLE) return;
    vkDestroyPipeline(context_.device(), std::exchange(pipeline_, {}), nullptr);
    vkDestroyShaderModule(context_.device(), std::exchange(shader_, {}), nullptr);
    vkDestroyPipelineCache(context_.device(), std::exchange(cache_, {}), nullptr);
  }

 private:
  absl::Status SaveCache() {
    size_t size = 0;
    HALYARD_BENCH_VK(vkGetPipelineCacheData, context_.device(), cache_, &size, nullptr);
    cache_bytes_->resize(size);
    HALYARD_BENCH_VK(vkGetPipelineCacheData, context_.device(), cache_, &size,
                     cache_bytes_->data());
    return absl::OkStatus();
  }

  std::string* const cache_bytes_;
  VulkanContext context_;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VulkanBuffer table_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  std::unique_ptr<char[]> plain_;
  VkPipelineCache cache_ = VK_NULL_HANDLE;
  VkShaderModule shader_ = VK_NULL_HANDLE;
  VkPipeline pipeline_ = VK_NULL_HANDLE;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Loader>> OpenVulkanLoader(const Hardware& hardware,
                                                         std::string* cache) {
  auto loader = std::make_unique<VulkanLoader>(cache);
  HALYARD_RETURN_IF_ERROR(loader->Open(hardware));
  return loader;
}

}  // namespace halyard::bench
