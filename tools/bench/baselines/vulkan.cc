// The workload on raw Vulkan: buffer addresses in push constants, one timeline semaphore, reused
// command buffers, and a barrier only between two dispatches that the host has not waited between.

#include <array>
#include <cstring>
#include <vector>

#include "halyard/status_macros.h"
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

constexpr VkMemoryPropertyFlags kMapped =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

using Addresses = std::array<VkDeviceAddress, kBuffersPerTable>;

struct PushConstants {
  VkDeviceAddress a, b, sum;
  Terms terms;
};

Addresses Spaced(VkDeviceAddress first, uint64_t stride_bytes) {
  return {first, first + stride_bytes, first + 2 * stride_bytes};
}

absl::Status Begin(VkCommandBuffer commands, VkCommandBufferUsageFlags usage) {
  const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                         .flags = usage};
  HALYARD_BENCH_VK(vkBeginCommandBuffer, commands, &info);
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
    HALYARD_ASSIGN_OR_RETURN(layout_, context_.CreateLayout(sizeof(PushConstants)));
    HALYARD_ASSIGN_OR_RETURN(direct_, context_.CreatePipeline(layout_, kDirectSpirv));
    HALYARD_ASSIGN_OR_RETURN(VkPipeline replayed, context_.CreatePipeline(layout_, kReplayedSpirv));

    const uint64_t table_bytes = kBuffersPerTable * grid.buffer_bytes();
    HALYARD_ASSIGN_OR_RETURN(memory_, context_.CreateBuffer(kTables * table_bytes, 0));
    HALYARD_ASSIGN_OR_RETURN(readback_, context_.CreateBuffer(kTables * table_bytes, kMapped));
    HALYARD_ASSIGN_OR_RETURN(bound_table_, context_.CreateBuffer(sizeof(Addresses), kMapped));
    for (uint32_t table = 0; table < kTables; ++table) {
      tables_[table] = Spaced(memory_.address + table * table_bytes, grid.buffer_bytes());
    }

    HALYARD_ASSIGN_OR_RETURN(one_shots_, context_.CreateCommandBuffers(kSteps + 1));
    recorded_ = one_shots_.back();
    one_shots_.pop_back();
    HALYARD_RETURN_IF_ERROR(Begin(recorded_, 0));
    RecordSequence(recorded_, replayed, Spaced(bound_table_.address, sizeof(VkDeviceAddress)));
    HALYARD_BENCH_VK(vkEndCommandBuffer, recorded_);

    HALYARD_RETURN_IF_ERROR(SubmitOnce([this](VkCommandBuffer commands) {
      vkCmdFillBuffer(commands, memory_.handle, 0, VK_WHOLE_SIZE, 0);
    }));
    return Wait();
  }

  absl::Status Dispatch(const Step& step) override {
    return SubmitOnce([&](VkCommandBuffer commands) {
      // On one queue a barrier orders submissions for less than a wait on the semaphore does.
      if (one_shots_used_ > 1) DispatchBarrier(commands);
      vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, direct_);
      RecordStep(commands, step, tables_[0]);
    });
  }

  absl::Status RecordAndSubmit() override {
    return SubmitOnce(
        [this](VkCommandBuffer commands) { RecordSequence(commands, direct_, tables_[0]); });
  }

  absl::Status Replay(uint32_t table) override {
    std::memcpy(bound_table_.data, tables_[table].data(), sizeof(Addresses));
    return Submit(recorded_);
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
    while (one_shots_used_ > 0) {
      HALYARD_BENCH_VK(vkResetCommandBuffer, one_shots_[--one_shots_used_], 0);
    }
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
  void RecordStep(VkCommandBuffer commands, const Step& step, const Addresses& table) const {
    const PushConstants constants = {table[step.a], table[step.b], table[step.sum], step.terms};
    vkCmdPushConstants(commands, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(constants),
                       &constants);
    vkCmdDispatch(commands, grid_.workgroups, 1, 1);
  }

  void RecordSequence(VkCommandBuffer commands, VkPipeline pipeline, const Addresses& table) const {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    for (uint32_t index = 0; index < kSteps; ++index) {
      if (index > 0) DispatchBarrier(commands);
      RecordStep(commands, StepAt(index), table);
    }
  }

  template <typename Record>
  absl::Status SubmitOnce(Record record) {
    VkCommandBuffer commands = one_shots_[one_shots_used_++];
    HALYARD_RETURN_IF_ERROR(Begin(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT));
    record(commands);
    HALYARD_BENCH_VK(vkEndCommandBuffer, commands);
    return Submit(commands);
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
  VulkanBuffer bound_table_;  // What `recorded_` finds its buffers through.
  std::array<Addresses, kTables> tables_ = {};
  VkCommandBuffer recorded_ = VK_NULL_HANDLE;
  std::vector<VkCommandBuffer> one_shots_;
  uint32_t one_shots_used_ = 0;  // Since the last wait.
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
