#include "drivers/vulkan/queue.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ranges>
#include <thread>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "drivers/common/exit_gate.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

bool IsDispatch(const driver::Command& command) {
  return std::holds_alternative<driver::DispatchCommand>(command.action);
}

}  // namespace

absl::Status Queue::Create(const Context& context, Builtins& builtins, CopyEngines& copy_engines,
                           All& all) {
  const VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                          .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                           .pNext = &type};
  HALYARD_ASSIGN_OR_RETURN(auto timeline, HALYARD_VULKAN_CREATE(context, Semaphore, semaphore));
  Queue& queue = *all.emplace_back(
      std::make_unique<Queue>(context, builtins, copy_engines, all, std::move(timeline)));
  HALYARD_RETURN_IF_ERROR(queue.AddLane(builtins, Family::kCompute));
  if (context.physical().copy_queue_count == 0) return absl::OkStatus();
  return queue.AddLane(builtins, Family::kCopy);
}

absl::Status Queue::AddLane(Builtins& builtins, Family family) {
  const PhysicalDevice& physical = context_.physical();
  const bool is_copy = family == Family::kCopy;
  const VkCommandPoolCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
      .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
      .queueFamilyIndex = is_copy ? physical.copy_family : physical.queue_family};
  HALYARD_ASSIGN_OR_RETURN(auto pool, HALYARD_VULKAN_CREATE(context_, CommandPool, info));
  const size_t lanes_per_queue = physical.copy_queue_count > 0 ? 2 : 1;
  const driver::MutexLock lock(mutex_);
  (is_copy ? copy_ : compute_)
      .emplace(index_ * lanes_per_queue + (is_copy ? 1 : 0),
               RecordingResources{context_, std::move(pool), ArgumentPool(context_),
                                  Encoder(context_, builtins, family)});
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
    // No queue submits any more once the last has stopped.
    if (queue == all.back()) queue->copy_engines_.WaitUntilIdle();
  }
}

Queue::Queue(const Context& context, Builtins& builtins, CopyEngines& copy_engines, const All& all,
             Owned<VkSemaphore> timeline)
    : context_(context),
      clock_(builtins.clock()),
      copy_engines_(copy_engines),
      all_(all),
      index_(static_cast<uint32_t>(all.size())),
      timeline_(std::move(timeline)) {}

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

void Queue::SetRole(QueueRole role) {
  uses_copy_engines_ = role == QueueRole::kTransfer && context_.physical().copy_queue_count > 0;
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
  CopyEngines::Engine* engine = nullptr;
  if (uses_copy_engines_.load(std::memory_order_relaxed) && submission.native == nullptr &&
      SuitsCopyFamily(*submission.list, submission.bindings)) {
    engine = copy_engines_.Borrow(completed_, submission.ticket);
  }
  Lane& lane = engine != nullptr ? *copy_ : *compute_;
  HALYARD_ASSIGN_OR_RETURN(const CommandBuffers commands, Prepare(lane, submission));
  clock_.Advance();

  if (!has_dispatched_ && std::ranges::any_of(submission.list->commands, IsDispatch)) {
    has_dispatched_ = true;
    first_dispatch_ticket_ = submission.ticket;
  }
  submitted_.store(submission.ticket, std::memory_order_release);
  absl::Status status = SubmitJobs(engine, commands, submission);
  if (status.ok()) {
    last_engine_ = engine;
  } else if (submission.compiled != nullptr) {
    static_cast<CompiledCommands*>(submission.compiled)->Forget(lane.index);
  }
  // The vendor and its layers have now constructed the statics that draining at exit needs, so
  // register the exit handler again. If that fails, the earlier handler remains.
  if (!has_had_work_ && !commands.jobs.empty()) has_had_work_ = common::ExitGate::Renew().ok();
  return status;
}

// Each job takes a call of its own. Mesa merges the batches of one call unless a signal lies
// between them, and RADV makes one job of a batch's command buffers.
absl::Status Queue::SubmitJobs(CopyEngines::Engine* engine, const CommandBuffers& commands,
                               const driver::Submission& submission) {
  std::array<VkSemaphore, kMaxQueues> semaphores;
  std::array<uint64_t, kMaxQueues> values;
  std::array<VkPipelineStageFlags, kMaxQueues> stages;
  uint32_t waits = 0;
  const auto wait_for = [&](const Queue& queue, uint64_t ticket) {
    if (ticket == 0) return;
    semaphores[waits] = queue.timeline_.get();
    values[waits] = ticket;
    stages[waits++] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  };
  for (const driver::Dependency& wait : submission.waits) {
    wait_for(*static_cast<const Queue*>(wait.queue), wait.ticket);
  }
  // Nothing else orders the work of two VkQueues.
  if (engine != last_engine_) wait_for(*this, submission.ticket - 1);

  // A wait holds back all that its VkQueue is given later, and a signal follows all that came
  // before.
  const size_t job_count = std::max<size_t>(commands.jobs.size(), 1);
  for (size_t job = 0; job < job_count; ++job) {
    std::array<VkCommandBuffer, 2> handles;
    uint32_t handle_count = 0;
    if (job == 0 && commands.update != VK_NULL_HANDLE) handles[handle_count++] = commands.update;
    if (!commands.jobs.empty()) handles[handle_count++] = commands.jobs[job];
    const uint32_t wait_count = job == 0 ? waits : 0;
    const uint32_t signal_count = job + 1 == job_count ? 1 : 0;
    const VkTimelineSemaphoreSubmitInfo timeline = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = wait_count,
        .pWaitSemaphoreValues = values.data(),
        .signalSemaphoreValueCount = signal_count,
        .pSignalSemaphoreValues = &submission.ticket};
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .pNext = &timeline,
                               .waitSemaphoreCount = wait_count,
                               .pWaitSemaphores = semaphores.data(),
                               .pWaitDstStageMask = stages.data(),
                               .commandBufferCount = handle_count,
                               .pCommandBuffers = handles.data(),
                               .signalSemaphoreCount = signal_count,
                               .pSignalSemaphores = &timeline_.get()};
    const VkResult result = engine != nullptr
                                ? engine->Submit(context_.vk(), info)
                                : context_.vk().vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE);
    if (result == VK_SUCCESS) continue;
    absl::Status error = Error(result, "vkQueueSubmit");
    if (job == 0) return error;
    // Any other error would tell the core that nothing has started.
    return absl::DataLossError(absl::StrCat("after ", job, " of the ", job_count,
                                            " jobs of a submission, ", error.message()));
  }
  return absl::OkStatus();
}

absl::StatusOr<CommandBuffers> Queue::Prepare(Lane& lane, const driver::Submission& submission) {
  if (submission.list->commands.empty() && submission.native == nullptr) return CommandBuffers();
  auto* compiled = static_cast<CompiledCommands*>(submission.compiled);
  RecordingPool& pool = lane.pool;
  uint64_t completed = completed_.load(std::memory_order_acquire);
  pool.Retire(completed);
  // Waiters keep `completed_` fresh enough. Ask the device only if that may save growing the pool.
  if (!pool.has_idle() && (compiled == nullptr || compiled->last_ticket(lane.index) > completed)) {
    HALYARD_ASSIGN_OR_RETURN(completed, ReadTimeline());
    pool.Retire(completed);
  }
  if (compiled != nullptr) return compiled->Prepare(lane.index, pool, completed, submission);
  if (submission.native != nullptr) {
    Recording& recording = pool.Acquire(submission.ticket);
    HALYARD_RETURN_IF_ERROR(recording.RecordNative(*submission.native));
    return CommandBuffers{recording.jobs()};
  }
  HALYARD_ASSIGN_OR_RETURN(const Recording* recording, pool.Record(submission));
  return CommandBuffers{recording->jobs()};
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
    compute_->pool.Retire(*completed);
    if (copy_) copy_->pool.Retire(*completed);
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

void Queue::Recycle(Family family, RecordingPool::Entries& entries) {
  const absl::StatusOr<Context::Pass> pass = context_.Enter();
  if (!pass.ok()) return;
  const driver::MutexLock lock(mutex_);
  (family == Family::kCopy ? copy_ : compute_)->pool.Recycle(entries);
}

}  // namespace halyard::vulkan
