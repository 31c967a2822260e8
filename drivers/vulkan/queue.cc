#include "drivers/vulkan/queue.h"

#include <array>
#include <utility>

#include "halyard/status_macros.h"

namespace halyard::vulkan {

absl::StatusOr<std::unique_ptr<Queue>> Queue::Create(const Context& context, Builtins& builtins,
                                                     uint32_t index) {
  const VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                          .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                           .pNext = &type};
  HALYARD_ASSIGN_OR_RETURN(auto timeline, HALYARD_VULKAN_CREATE(context, Semaphore, semaphore));
  const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                        .queueFamilyIndex = context.physical().queue_family};
  HALYARD_ASSIGN_OR_RETURN(auto commands, HALYARD_VULKAN_CREATE(context, CommandPool, pool));
  return std::make_unique<Queue>(context, builtins, index, std::move(timeline),
                                 std::move(commands));
}

Queue::Queue(const Context& context, Builtins& builtins, uint32_t index,
             Owned<VkSemaphore> timeline, Owned<VkCommandPool> command_pool)
    : context_(context),
      index_(index),
      timeline_(std::move(timeline)),
      workshop_{context, std::move(command_pool), ArgumentPool(context),
                Encoder(context, builtins)},
      pool_(workshop_) {
  context.vk().vkGetDeviceQueue(context.device(), context.physical().queue_family, index, &queue_);
}

absl::Status Queue::Submit(const driver::Submission& submission) {
  HALYARD_ASSIGN_OR_RETURN(const Context::Pass pass, context_.Enter());
  const driver::MutexLock lock(mutex_);
  HALYARD_ASSIGN_OR_RETURN(const CommandBuffers commands, Prepare(submission));

  std::array<VkSemaphore, kMaxQueues> semaphores;
  std::array<uint64_t, kMaxQueues> values;
  std::array<VkPipelineStageFlags, kMaxQueues> stages;
  uint32_t waits = 0;
  for (const driver::Dependency& wait : submission.waits) {
    if (wait.ticket == 0) continue;
    semaphores[waits] = static_cast<const Queue*>(wait.queue)->timeline_.get();
    values[waits] = wait.ticket;
    stages[waits++] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  }
  const VkTimelineSemaphoreSubmitInfo timeline = {
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .waitSemaphoreValueCount = waits,
      .pWaitSemaphoreValues = values.data(),
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &submission.ticket};
  const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .pNext = &timeline,
                             .waitSemaphoreCount = waits,
                             .pWaitSemaphores = semaphores.data(),
                             .pWaitDstStageMask = stages.data(),
                             .commandBufferCount = commands.count,
                             .pCommandBuffers = commands.handles.data(),
                             .signalSemaphoreCount = 1,
                             .pSignalSemaphores = &timeline_.get()};
  submitted_.store(submission.ticket, std::memory_order_release);
  const VkResult result = context_.vk().vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE);
  if (result != VK_SUCCESS && submission.compiled != nullptr) {
    static_cast<CompiledCommands*>(submission.compiled)->Forget(index_);
  }
  return Check(result, "vkQueueSubmit");
}

absl::StatusOr<CommandBuffers> Queue::Prepare(const driver::Submission& submission) {
  if (submission.list->commands.empty() && submission.native == nullptr) return CommandBuffers();
  auto* compiled = static_cast<CompiledCommands*>(submission.compiled);
  uint64_t completed = completed_.load(std::memory_order_acquire);
  pool_.Retire(completed);
  // Waiters keep `completed_` fresh enough. Ask the device only if that may save growing the pool.
  if (!pool_.has_idle() && (compiled == nullptr || compiled->last_ticket(index_) > completed)) {
    HALYARD_ASSIGN_OR_RETURN(completed, ReadTimeline());
    pool_.Retire(completed);
  }
  if (compiled != nullptr) return compiled->Prepare(index_, pool_, completed, submission);
  if (submission.native != nullptr) {
    Recording& recording = pool_.Borrow(submission.ticket);
    HALYARD_RETURN_IF_ERROR(recording.RecordNative(*submission.native));
    return CommandBuffers{{recording.handle()}, 1};
  }
  HALYARD_ASSIGN_OR_RETURN(const VkCommandBuffer commands, pool_.Record(submission));
  return CommandBuffers{{commands}, 1};
}

absl::StatusOr<uint64_t> Queue::ReadTimeline() {
  uint64_t value = 0;
  HALYARD_RETURN_IF_ERROR(
      Check(context_.vk().vkGetSemaphoreCounterValue(context_.device(), timeline_.get(), &value),
            "vkGetSemaphoreCounterValue"));
  // A vendor may release the waiters of a lost device by raising its semaphores, with no error.
  if (value > submitted_.load(std::memory_order_acquire)) {
    return absl::DataLossError(
        "the Vulkan device is lost: its semaphore passed all submitted work");
  }
  completed_.store(value, std::memory_order_release);
  return value;
}

// Some vendors take as long to free commands as to record them, so that is kept out of `Submit`.
absl::StatusOr<uint64_t> Queue::ReadTimelineAndRetire() {
  const uint64_t known = completed_.load(std::memory_order_relaxed);
  HALYARD_ASSIGN_OR_RETURN(const uint64_t completed, ReadTimeline());
  if (completed > known && mutex_.TryLock()) {
    pool_.Retire(completed);
    mutex_.Unlock();
  }
  return completed;
}

absl::StatusOr<uint64_t> Queue::Poll() {
  HALYARD_ASSIGN_OR_RETURN(const Context::Pass pass, context_.Enter());
  return ReadTimelineAndRetire();
}

absl::StatusOr<uint64_t> Queue::Wait(uint64_t ticket, std::chrono::nanoseconds timeout) {
  HALYARD_ASSIGN_OR_RETURN(const Context::Pass pass, context_.Enter());
  const VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                    .semaphoreCount = 1,
                                    .pSemaphores = &timeline_.get(),
                                    .pValues = &ticket};
  const VkResult result = context_.vk().vkWaitSemaphores(context_.device(), &info, timeout.count());
  if (result < VK_SUCCESS) return Error(result, "vkWaitSemaphores");
  return ReadTimelineAndRetire();
}

std::chrono::nanoseconds Queue::spin_time() const {
  return context_.physical().workarounds.never_spin ? std::chrono::nanoseconds(0)
                                                    : driver::Queue::spin_time();
}

void Queue::TakeBack(RecordingPool::Entries& entries) {
  const absl::StatusOr<Context::Pass> pass = context_.Enter();
  if (!pass.ok()) return;
  const driver::MutexLock lock(mutex_);
  pool_.TakeBack(entries);
}

}  // namespace halyard::vulkan
