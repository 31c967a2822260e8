// The workload on raw Vulkan: buffer addresses, one timeline semaphore, command buffers that are
// recorded ahead wherever a row allows it, and a barrier only where the host has not waited.

#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "halyard/status_macros.h"
#include "tools/bench/baselines/addresses.h"
#include "tools/bench/baselines/baselines.h"
#include "tools/bench/baselines/vulkan_context.h"

namespace halyard::bench {
namespace {

constexpr uint32_t kDirectSpirv[] = {
#include "vulkan_direct.inc"
};
constexpr uint32_t kReplayedSpirv[] = {
#include "vulkan_replayed.inc"
};
constexpr uint32_t kSingleSpirv[] = {
#include "vulkan_single.inc"
};

constexpr VkMemoryPropertyFlags kMapped =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

template <typename Body>
absl::Status Record(VkCommandBuffer commands, VkCommandBufferUsageFlags usage, const Body& body) {
  const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                         .flags = usage};
  HALYARD_BENCH_VK(vkBeginCommandBuffer, commands, &info);
  body(commands);
  HALYARD_BENCH_VK(vkEndCommandBuffer, commands);
  return absl::OkStatus();
}

void DispatchBarrier(VkCommandBuffer commands) {
  const VkMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                       VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, nullptr, 0,
                       nullptr);
}

class VulkanRunner final : public Runner {
 public:
  absl::Status Open(const Hardware& hardware) { return context_.Open(hardware.uuid); }

  absl::Status Prepare(Grid grid) override {
    grid_ = grid;
    HALYARD_ASSIGN_OR_RETURN(timeline_, context_.CreateTimeline());
    HALYARD_ASSIGN_OR_RETURN(layout_, context_.CreateLayout(sizeof(Arguments)));
    HALYARD_ASSIGN_OR_RETURN(direct_, context_.CreatePipeline(layout_, kDirectSpirv));

    HALYARD_ASSIGN_OR_RETURN(memory_, context_.CreateBuffer(grid.all_bytes(), 0));
    HALYARD_ASSIGN_OR_RETURN(readback_, context_.CreateBuffer(grid.all_bytes(), kMapped));
    tables_ = TablesAt(memory_.address, grid);

    HALYARD_ASSIGN_OR_RETURN(const auto commands, context_.CreateCommandBuffers(2));
    one_shot_ = commands[0];
    recorded_ = commands[1];
    HALYARD_RETURN_IF_ERROR(PrepareReplay());
    HALYARD_RETURN_IF_ERROR(PrepareSingles());

    HALYARD_RETURN_IF_ERROR(SubmitOnce([this](VkCommandBuffer commands) {
      vkCmdFillBuffer(commands, memory_.handle, 0, VK_WHOLE_SIZE, 0);
    }));
    return Wait();
  }

  absl::Status Dispatch(const Step& step) override {
    static_cast<Arguments*>(single_arguments_.data)[singles_used_] = Bind(step, tables_[0]);
    return Submit(singles_[singles_used_++]);
  }

  absl::Status RecordAndSubmit() override {
    return SubmitOnce(
        [this](VkCommandBuffer commands) { RecordSequence(commands, direct_, tables_[0]); });
  }

  absl::Status Replay(uint32_t table) override {
    std::memcpy(bound_table_.data, tables_[table].data(), sizeof(Addresses));
    return Submit(recorded_);
  }

  // Of the bare memory: a program would also have to make a buffer for it.
  absl::Status AllocateAndFree(std::span<const uint64_t> sizes_bytes) override {
    for (const uint64_t size_bytes : sizes_bytes) {
      HALYARD_ASSIGN_OR_RETURN(VkDeviceMemory memory,
                               context_.Allocate(size_bytes, memory_.memory_type));
      vkFreeMemory(context_.device(), memory, nullptr);
    }
    return absl::OkStatus();
  }

  absl::Status Wait() override {
    // Polling sees a GPU finish soonest, but would take the core from a software device.
    if (context_.is_software()) {
      const VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                        .semaphoreCount = 1,
                                        .pSemaphores = &timeline_,
                                        .pValues = &submitted_};
      HALYARD_BENCH_VK(vkWaitSemaphores, context_.device(), &info, UINT64_MAX);
    } else {
      for (uint64_t reached = 0; reached < submitted_;) {
        HALYARD_BENCH_VK(vkGetSemaphoreCounterValue, context_.device(), timeline_, &reached);
      }
    }
    // Resetting now keeps that cost out of the next recording.
    if (std::exchange(one_shot_used_, false)) HALYARD_BENCH_VK(vkResetCommandBuffer, one_shot_, 0);
    singles_used_ = 0;
    return absl::OkStatus();
  }

  absl::Status Read(std::span<uint32_t> words) override {
    HALYARD_RETURN_IF_ERROR(SubmitOnce([&](VkCommandBuffer commands) {
      const VkBufferCopy all = {.size = words.size_bytes()};
      vkCmdCopyBuffer(commands, memory_.handle, readback_.handle, 1, &all);
      const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                       .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                       .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
      vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0,
                           1, &barrier, 0, nullptr, 0, nullptr);
    }));
    HALYARD_RETURN_IF_ERROR(Wait());
    std::memcpy(words.data(), readback_.data, words.size_bytes());
    return absl::OkStatus();
  }

 private:
  absl::Status PrepareReplay() {
    HALYARD_ASSIGN_OR_RETURN(VkPipeline pipeline, context_.CreatePipeline(layout_, kReplayedSpirv));
    HALYARD_ASSIGN_OR_RETURN(bound_table_, context_.CreateBuffer(sizeof(Addresses), kMapped));
    return Record(recorded_, 0, [&](VkCommandBuffer commands) {
      RecordSequence(commands, pipeline, Spaced(bound_table_.address, sizeof(VkDeviceAddress)));
    });
  }

  absl::Status PrepareSingles() {
    HALYARD_ASSIGN_OR_RETURN(VkPipeline pipeline, context_.CreatePipeline(layout_, kSingleSpirv));
    HALYARD_ASSIGN_OR_RETURN(single_arguments_,
                             context_.CreateBuffer(kSteps * sizeof(Arguments), kMapped));
    HALYARD_ASSIGN_OR_RETURN(singles_, context_.CreateCommandBuffers(kSteps));
    for (uint32_t index = 0; index < kSteps; ++index) {
      HALYARD_RETURN_IF_ERROR(Record(singles_[index], 0, [&](VkCommandBuffer commands) {
        // On one queue a barrier orders submissions for less than a wait on the semaphore does.
        if (index > 0) DispatchBarrier(commands);
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
        PushAndDispatch(commands, single_arguments_.address + index * sizeof(Arguments));
      }));
    }
    return absl::OkStatus();
  }

  template <typename T>
  void PushAndDispatch(VkCommandBuffer commands, const T& constants) const {
    vkCmdPushConstants(commands, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(T), &constants);
    vkCmdDispatch(commands, grid_.workgroups, 1, 1);
  }

  void RecordSequence(VkCommandBuffer commands, VkPipeline pipeline, const Addresses& table) const {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    for (uint32_t index = 0; index < kSteps; ++index) {
      if (index > 0) DispatchBarrier(commands);
      PushAndDispatch(commands, Bind(StepAt(index), table));
    }
  }

  template <typename Body>
  absl::Status SubmitOnce(const Body& body) {
    one_shot_used_ = true;
    HALYARD_RETURN_IF_ERROR(Record(one_shot_, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, body));
    return Submit(one_shot_);
  }

  absl::Status Submit(VkCommandBuffer commands) {
    ++submitted_;
    const VkTimelineSemaphoreSubmitInfo values = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &submitted_};
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .pNext = &values,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &commands,
                               .signalSemaphoreCount = 1,
                               .pSignalSemaphores = &timeline_};
    HALYARD_BENCH_VK(vkQueueSubmit, context_.queue(), 1, &info, VK_NULL_HANDLE);
    return absl::OkStatus();
  }

  VulkanContext context_;
  Grid grid_;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VkPipeline direct_ = VK_NULL_HANDLE;
  VulkanBuffer memory_;  // All the workload's buffers.
  VulkanBuffer readback_;
  std::array<Addresses, kTables> tables_ = {};

  VkCommandBuffer one_shot_ = VK_NULL_HANDLE;
  bool one_shot_used_ = false;

  VkCommandBuffer recorded_ = VK_NULL_HANDLE;
  VulkanBuffer bound_table_;  // What `recorded_` finds its buffers through.

  // One dispatch each, with a place of its own in `single_arguments_`.
  std::vector<VkCommandBuffer> singles_;
  VulkanBuffer single_arguments_;
  uint32_t singles_used_ = 0;  // Since the last wait.

  VkSemaphore timeline_ = VK_NULL_HANDLE;
  uint64_t submitted_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runner>> OpenVulkan(const Hardware& hardware) {
  auto runner = std::make_unique<VulkanRunner>();
  HALYARD_RETURN_IF_ERROR(runner->Open(hardware));
  return runner;
}

}  // namespace halyard::bench
