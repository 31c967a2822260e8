#include "drivers/vulkan/commands.h"

#include <algorithm>
#include <variant>

#include "drivers/vulkan/buffer.h"
#include "drivers/vulkan/executable.h"
#include "drivers/vulkan/queue.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

std::vector<uint32_t> RecordedSlots(const driver::CommandList& list) {
  std::vector<uint32_t> slots;
  const auto add = [&](const auto& ref) {
    if (ref.kind() == reference::Kind::kSlot) slots.push_back(static_cast<uint32_t>(ref.value));
  };
  for (const auto& descriptor : list.descriptors) add(descriptor.ref);
  for (const driver::Command& command : list.commands) {
    driver::ForEachOperand(command, [&](const auto& operand) { add(operand.ref); });
    const auto* dispatch = std::get_if<driver::DispatchCommand>(&command.action);
    if (dispatch == nullptr || Kernel::From(dispatch->kernel).by_address()) continue;
    for (const driver::Patch& patch : dispatch->patches.Of(list.patches)) add(patch.ref);
  }
  std::ranges::sort(slots);
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  return slots;
}

uint64_t SerialOf(const driver::Buffer* buffer) {
  return buffer != nullptr ? Buffer::From(buffer).serial() : 0;
}

uint64_t SpareSlotBytes(const Context& context, const driver::CommandList& list) {
  const uint64_t job_work = context.physical().workarounds.max_job_work;
  return job_work == 0 || list.patches.empty() ? 0 : job_work / list.patches.size() + 1;
}

}  // namespace

CompiledCommands::CompiledCommands(const Context& context, const driver::CommandList& list,
                                   std::span<const std::unique_ptr<Queue>> queues)
    : recorded_slots_(RecordedSlots(list)), spare_slot_bytes_(SpareSlotBytes(context, list)) {
  const bool has_copy_family = context.physical().copy_queue_count > 0;
  for (const auto& queue : queues) {
    instances_.push_back({.queue = queue.get()});
    if (has_copy_family) instances_.push_back({.queue = queue.get(), .family = Family::kCopy});
  }
}

CompiledCommands::~CompiledCommands() {
  for (Instance& instance : instances_) {
    if (!instance.entry.empty()) instance.queue->Recycle(instance.family, instance.entry);
  }
}

bool CompiledCommands::Fits(const Instance& instance, const driver::Bindings& bindings) const {
  if (!instance.is_recorded) return false;
  for (size_t i = 0; i < recorded_slots_.size(); ++i) {
    const uint32_t slot = recorded_slots_[i];
    if (instance.ranges[slot] != bindings.ranges[slot] ||
        instance.buffer_serials[i] != SerialOf(bindings.buffers[slot])) {
      return false;
    }
  }
  for (size_t slot = 0; slot < instance.max_slot_bytes.size(); ++slot) {
    if (bindings.ranges[slot].length > instance.max_slot_bytes[slot]) return false;
  }
  return true;
}

absl::StatusOr<CommandBuffers> CompiledCommands::Prepare(size_t lane, RecordingPool& pool,
                                                         uint64_t completed,
                                                         const driver::Submission& submission) {
  Instance& instance = instances_[lane];
  const driver::CommandList& list = *submission.list;
  const driver::Bindings& bindings = submission.bindings;
  const bool is_idle = instance.last_ticket <= completed;
  const bool fits = Fits(instance, bindings);
  if (!fits && !is_idle) {
    HALYARD_ASSIGN_OR_RETURN(const Recording* once, pool.Record(submission));
    return CommandBuffers{once->jobs()};
  }

  if (instance.entry.empty()) pool.MoveIdleTo(instance.entry);
  Recording& recording = instance.entry.front().recording;
  CommandBuffers commands;
  if (!fits) {
    instance.is_recorded = false;
    HALYARD_RETURN_IF_ERROR(
        recording.Record(list, bindings, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT));
    instance.is_recorded = true;
    instance.buffer_serials.clear();
    for (const uint32_t slot : recorded_slots_) {
      instance.buffer_serials.push_back(SerialOf(bindings.buffers[slot]));
    }
    if (spare_slot_bytes_ != 0) {
      instance.max_slot_bytes.clear();
      for (const reference::Binding& range : bindings.ranges) {
        instance.max_slot_bytes.push_back(range.length + range.length / 2 + spare_slot_bytes_);
      }
    }
  } else if (!list.patches.empty() && !std::ranges::equal(instance.ranges, bindings.ranges)) {
    if (is_idle) {
      recording.Rebind(list, bindings);
    } else {
      Recording& update = pool.Acquire(submission.ticket);
      HALYARD_RETURN_IF_ERROR(update.RecordRebind(recording, list, bindings));
      commands.update = update.jobs().front();
    }
  }
  instance.ranges.assign(bindings.ranges.begin(), bindings.ranges.end());
  instance.last_ticket = submission.ticket;
  commands.jobs = recording.jobs();
  return commands;
}

}  // namespace halyard::vulkan
