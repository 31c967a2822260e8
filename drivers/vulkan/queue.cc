#include "drivers/vulkan/queue.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ranges>
#include <thread>
#include <utility>
#include <variant>

#include "drivers/common/exit_gate.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

bool IsDispatch(const driver::Command& command) {
  return std::holds_alternative<driver::DispatchCommand>(command.action);
}

}  // namespace

absl::Status Queue::Create(const Context& context, Builtins& builtins, All& all) {
  const VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                          .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                           .pNext = &type};
  HALYARD_ASSIGN_OR_RETURN(auto timeline, HALYARD_VULKAN_CREATE(context, Semaphore, semaphore));
  const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                        .queueFamilyIndex = context.physical().queue_family};
  HALYARD_ASSIGN_OR_RETURN(auto commands, HALYARD_VULKAN_CREATE(context, CommandPool, pool));
  all.push_back(
      std::make_unique<Queue>(context, builtins, all, std::move(timeline), std::move(commands)));
  return absl::OkStatus();
}

void Queue::Stop(const All& all, const absl::Status& reason) {
  for (const std::unique_ptr<Queue>& queue : all) {
    const absl::StatusOr<Context::Pass> pass = queue->context_.Enter();
    if (!pass.ok()) return;
    const driver::MutexLock lock(queue->mutex_);
    queue->loss_.Update(absl::DataLossError(reason.message()));
    // A lost device is idle too. If even this call runs out of memory, nothing is left to try.
    if (queue->queue_ != VK_NULL_HANDLE) queue->context_.vk().vkQueueWaitIdle(queue->queue_);
  }
}

Queue::Queue(const Context& context, Builtins& builtins, const All& all,
             Owned<VkSemaphore> timeline, Owned<VkCommandPool> command_pool)
    : context_(context),
      clock_(builtins.clock()),
      all_(all),
      index_(static_cast<uint32_t>(all.size())),
      timeline_(std::move(timeline)),
      resources_{context, std::move(command_pool), ArgumentPool(context),
                 Encoder(context, builtins)},
      pool_(resources_) {}

// Takes the free VkQueue of the nearest priority. The core starts one queue of a device at a time.
absl::Status Queue::Start(QueuePriority priority) {
  HALYARD_ASSIGN_OR_RETURN(const Context::Pass pass, context_.Enter());
  const PhysicalDevice& physical = context_.physical();
  const auto unsuitability = [&](uint32_t index) {
    const bool is_taken = std::ranges::any_of(
        all_, [index](const auto& each) { return each->vendor_index_ == index; });
    return std::pair(is_taken, std::abs(static_cast<int>(physical.PriorityOf(index)) -
                                        static_cast<int>(priority)));
  };
  vendor_index_ = std::ranges::min(std::views::iota(0U, physical.queue_count), {}, unsuitability);
  const driver::MutexLock lock(mutex_);
  context_.vk().vkGetDeviceQueue(context_.device(), physical.queue_family, vendor_index_, &queue_);
  return absl::OkStatus();
}

absl::Status Queue::Submit(const driver::Submission& submission) {
  absl::Status status = TrySubmit(submission);
  if (status.code() == absl::StatusCode::kDataLoss) return MarkLost(std::move(status));
  return status;
}

absl::Status Queue::TrySubmit(const driver::Submission& submission) {
  HALYARD_ASSIGN_OR_RETURN(const Context::Pass pass, context_.Enter());
  const driver::MutexLock lock(mutex_);
  HALYARD_RETURN_IF_ERROR(loss_);
  HALYARD_ASSIGN_OR_RETURN(const CommandBuffers commands, Prepare(submission));
  clock_.Advance();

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
  if (!has_dispatched_ && std::ranges::any_of(submission.list->commands, IsDispatch)) {
    has_dispatched_ = true;
    first_dispatch_ticket_ = submission.ticket;
  }
  submitted_.store(submission.ticket, std::memory_order_release);
  const VkResult result = context_.vk().vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE);
  if (result != VK_SUCCESS && submission.compiled != nullptr) {
    static_cast<CompiledCommands*>(submission.compiled)->Forget(index_);
  }
  // The vendor and its layers have now constructed the statics that draining at exit needs, so
  // register the exit handler again. If that fails, the earlier handler remains.
  if (!has_had_work_ && commands.count > 0) has_had_work_ = common::ExitGate::Renew().ok();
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
    Recording& recording = pool_.Acquire(submission.ticket);
    HALYARD_RETURN_IF_ERROR(recording.RecordNative(*submission.native));
    return CommandBuffers{{recording.handle()}, 1};
  }
  HALYARD_ASSIGN_OR_RETURN(const VkCommandBuffer commands, pool_.Record(submission));
  return CommandBuffers{{commands}, 1};
}

VkResult Queue::WaitFor(uint64_t ticket, std::chrono::nanoseconds timeout) const {
  const VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                    .semaphoreCount = 1,
                                    .pSemaphores = &timeline_.get(),
                                    .pValues = &ticket};
  return context_.vk().vkWaitSemaphores(context_.device(), &info, timeout.count());
}

absl::StatusOr<uint64_t> Queue::ReadTimeline(uint64_t awaited) {
  uint64_t value = 0;
  HALYARD_RETURN_IF_ERROR(
      Check(context_.vk().vkGetSemaphoreCounterValue(context_.device(), timeline_.get(), &value),
            "vkGetSemaphoreCounterValue"));
  // A vendor may release the waiters of a lost device by raising its semaphores, with no error.
  if (value > submitted_.load(std::memory_order_acquire)) {
    return absl::DataLossError(
        "the Vulkan device is lost: its semaphore passed all submitted work");
  }
  if (context_.loops_were_cut().load(std::memory_order_relaxed) != 0) {
    return absl::DataLossError(
        "this lavapipe ended a kernel's loops after 65,535 iterations in all, so its results are "
        "wrong; Mesa 26.2 has no such limit");
  }
  if (context_.physical().workarounds.confirm_progress &&
      value > std::max(awaited, completed_.load(std::memory_order_relaxed))) {
    const VkResult result = WaitFor(value, /*timeout=*/{});
    if (result < VK_SUCCESS) return Error(result, "vkWaitSemaphores");
  }
  completed_.store(value, std::memory_order_release);
  return value;
}

// Some vendors take as long to free commands as to record them, so `Submit` leaves that to this.
absl::StatusOr<uint64_t> Queue::ReadTimelineAndRetire(uint64_t awaited) {
  const uint64_t known = completed_.load(std::memory_order_relaxed);
  absl::StatusOr<uint64_t> completed = ReadTimeline(awaited);
  if (absl::IsDataLoss(completed.status())) return MarkLost(completed.status());
  // A vendor that is out of memory cannot report progress, but its device is still running.
  if (!completed.ok()) return known;
  // Lavapipe compiles a kernel on its first run, and constructs statics that later kernels need.
  if (*completed >= first_dispatch_ticket_.load(std::memory_order_relaxed)) {
    first_dispatch_ticket_ = UINT64_MAX;
    common::ExitGate::Renew().IgnoreError();
  }
  if (*completed > known && mutex_.TryLock()) {
    pool_.Retire(*completed);
    mutex_.Unlock();
  }
  return completed;
}

absl::Status Queue::MarkLost(absl::Status error) const {
  Stop(all_, error);
  return error;
}

absl::StatusOr<uint64_t> Queue::Poll() {
  HALYARD_ASSIGN_OR_RETURN(const Context::Pass pass, context_.Enter());
  return ReadTimelineAndRetire();
}

absl::StatusOr<uint64_t> Queue::Wait(uint64_t ticket, std::chrono::nanoseconds timeout) {
  HALYARD_ASSIGN_OR_RETURN(const Context::Pass pass, context_.Enter());
  const VkResult result = WaitFor(ticket, timeout);
  if (result == VK_ERROR_DEVICE_LOST) return MarkLost(Error(result, "vkWaitSemaphores"));
  if (result < VK_SUCCESS) std::this_thread::sleep_for(timeout);
  return ReadTimelineAndRetire(result == VK_SUCCESS ? ticket : 0);
}

std::chrono::nanoseconds Queue::spin_time() const {
  return context_.physical().workarounds.never_spin ? std::chrono::nanoseconds(0)
                                                    : driver::Queue::spin_time();
}

void Queue::Recycle(RecordingPool::Entries& entries) {
  const absl::StatusOr<Context::Pass> pass = context_.Enter();
  if (!pass.ok()) return;
  const driver::MutexLock lock(mutex_);
  pool_.Recycle(entries);
}

}  // namespace halyard::vulkan
