#include "drivers/vulkan/encoder.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <variant>

#include "drivers/vulkan/buffer.h"
#include "drivers/vulkan/work.h"
#include "halyard/driver/align.h"
#include "halyard/status_macros.h"
#include "spirv_abi.h"

namespace halyard::vulkan {
namespace {

using Counts = std::array<uint32_t, 3>;

constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkPipelineStageFlags kIndirect = VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
constexpr VkPipelineStageFlags kHost = VK_PIPELINE_STAGE_HOST_BIT;
constexpr VkPipelineStageFlags kAnything = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
constexpr VkPipelineStageFlags kEveryone = kCompute | kTransfer | kIndirect | kHost;

// vkCmdFillBuffer repeats one word over whole words.
constexpr uint64_t kWordBytes = 4;
// Every device allows at least this many workgroups along an axis.
constexpr uint64_t kMaxFillWorkgroups = 65535;

bool NeedsKernel(const driver::FillCommand& fill) {
  return fill.pattern >> 32 != static_cast<uint32_t>(fill.pattern);
}

bool HasNarrowTimestamps(const Context& context) { return context.physical().timestamp_bits < 64; }

VkPipelineStageFlags StagesOf(const driver::Command& command, const Context& context) {
  return driver::Visit(
      command,
      [](const driver::FillCommand& fill) { return NeedsKernel(fill) ? kCompute : kTransfer; },
      [](const driver::CopyCommand&) { return kTransfer; },
      [](const driver::DispatchCommand& dispatch) {
        return std::holds_alternative<Counts>(dispatch.workgroups) ? kCompute
                                                                   : kCompute | kIndirect;
      },
      [&](const driver::TimestampCommand&) {
        return HasNarrowTimestamps(context) ? kTransfer | kCompute : kTransfer;
      });
}

VkAccessFlags WritesOf(VkPipelineStageFlags stages) {
  VkAccessFlags access = 0;
  if (stages & kCompute) access |= VK_ACCESS_SHADER_WRITE_BIT;
  if (stages & kTransfer) access |= VK_ACCESS_TRANSFER_WRITE_BIT;
  if (stages & kHost) access |= VK_ACCESS_HOST_WRITE_BIT;
  if (stages & kAnything) access |= VK_ACCESS_MEMORY_WRITE_BIT;
  return access;
}

VkAccessFlags ReadsOf(VkPipelineStageFlags stages) {
  VkAccessFlags access = 0;
  if (stages & kCompute) access |= VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT;
  if (stages & kTransfer) access |= VK_ACCESS_TRANSFER_READ_BIT;
  if (stages & kIndirect) access |= VK_ACCESS_INDIRECT_COMMAND_READ_BIT;
  if (stages & kHost) access |= VK_ACCESS_HOST_READ_BIT;
  if (stages & kAnything) access |= VK_ACCESS_MEMORY_READ_BIT;
  return access;
}

uint64_t MaxTransferBytes(const Workarounds& workarounds) {
  if (workarounds.max_job_work == 0) return workarounds.max_transfer_bytes;
  return std::min(workarounds.max_transfer_bytes, workarounds.max_job_work);
}

}  // namespace

bool SuitsCopyFamily(const driver::CommandList& list, const driver::Bindings& bindings) {
  const auto is_own = [&](const auto& operand) {
    const driver::Range range = bindings.Resolve(operand);
    return range.size_bytes == 0 || !Buffer::From(range.buffer).is_foreign();
  };
  return std::ranges::all_of(list.commands, [&](const driver::Command& command) {
    return driver::Visit(
        command,
        [&](const driver::FillCommand& fill) { return !NeedsKernel(fill) && is_own(fill.to); },
        [&](const driver::CopyCommand& copy) { return is_own(copy.from) && is_own(copy.to); },
        [](const driver::DispatchCommand&) { return false; },
        [](const driver::TimestampCommand&) { return false; });
  });
}

ResourceNeeds ResourceNeeds::Of(const driver::CommandList& list) {
  ResourceNeeds needs = {.argument_bytes = list.arguments.size()};
  for (const driver::Command& command : list.commands) {
    driver::Visit(
        command,
        [&](const driver::FillCommand& fill) { needs.argument_bytes += sizeof(fill.pattern); },
        [](const driver::CopyCommand&) {},
        [&](const driver::DispatchCommand& dispatch) {
          const size_t descriptors = Kernel::From(dispatch.kernel).pipeline().descriptors.size();
          needs.descriptor_sets += descriptors > 0 ? 1 : 0;
          needs.descriptors += descriptors;
        },
        [&](const driver::TimestampCommand&) { ++needs.queries; });
  }
  return needs;
}

Encoder::Encoder(const Context& context, Builtins& builtins, Family family)
    : context_(context),
      vk_(context.vk()),
      builtins_(builtins),
      all_stages_(family == Family::kCopy ? kTransfer | kHost : kEveryone),
      max_job_work_(context.physical().workarounds.max_job_work),
      max_transfer_bytes_(MaxTransferBytes(context.physical().workarounds)) {}

// All but the rarer commands are inlined: for a dispatch, the calls would cost more than the work.
[[gnu::flatten]] absl::Status Encoder::Encode(const Target& target, const driver::CommandList& list,
                                              const driver::Bindings& bindings) {
  target_ = target;
  commands_ = target.jobs->last();
  job_work_ = 0;
  list_ = &list;
  bindings_ = bindings;
  next_pattern_offset_ = list.arguments.size();
  next_query_ = 0;
  bound_ = nullptr;

  // A barrier names only the stages of the groups on its two sides, which spares a GPU from
  // flushing other caches. Barriers chain, so a group still sees the writes of all earlier groups.
  VkPipelineStageFlags before = 0;
  for (auto first = list.commands.begin(); first != list.commands.end();) {
    VkPipelineStageFlags stages = StagesOf(*first, context_);
    auto end = first + 1;
    for (; end != list.commands.end() && !end->barrier; ++end) stages |= StagesOf(*end, context_);
    if (before != 0) Barrier(before, stages);
    for (; first != end; ++first) {
      HALYARD_RETURN_IF_ERROR(
          std::visit([this](const auto& action) { return Add(action); }, first->action));
    }
    before = stages;
  }
  Barrier(before, all_stages_);
  return absl::OkStatus();
}

void Encoder::EncodeUpdate(const Target& target, const ArgumentBlock& to, uint64_t size_bytes) {
  commands_ = target.jobs->last();
  const ArgumentBlock& from = target.arguments;
  const VkBufferCopy region = {from.buffer->OffsetOf(from.address), to.buffer->OffsetOf(to.address),
                               size_bytes};
  vk_.vkCmdCopyBuffer(commands_, from.buffer->handle(), to.buffer->handle(), 1, &region);
  Barrier(kTransfer, kEveryone);
}

void Encoder::EncodeFullBarrier(const Target& target) {
  commands_ = target.jobs->last();
  Barrier(kAnything, kAnything | kEveryone);
}

absl::Status Encoder::MakeRoom(uint64_t work) {
  if (max_job_work_ == 0) return absl::OkStatus();
  if (job_work_ > 0 && job_work_ + work > max_job_work_) HALYARD_RETURN_IF_ERROR(CutJob());
  job_work_ += kCommandWork + work;
  return absl::OkStatus();
}

[[gnu::noinline]] absl::Status Encoder::CutJob() {
  HALYARD_RETURN_IF_ERROR(target_.jobs->Cut());
  commands_ = target_.jobs->last();
  job_work_ = 0;
  bound_ = nullptr;
  return absl::OkStatus();
}

[[gnu::noinline]] absl::Status Encoder::Add(const driver::FillCommand& fill) {
  const driver::Range to = bindings_.Resolve(fill.to);
  if (to.size_bytes == 0) return absl::OkStatus();
  if (NeedsKernel(fill)) return FillWithKernel(to, fill.pattern);

  const Buffer& buffer = Buffer::From(to.buffer);
  const uint64_t start = buffer.OffsetOf(to.address);
  const uint64_t end = start + to.size_bytes;
  const uint64_t words_start = std::min(driver::AlignUp(start, kWordBytes), end);
  const uint64_t words_end = std::max(end - end % kWordBytes, words_start);
  const Workarounds& workarounds = context_.physical().workarounds;
  for (uint64_t offset = words_start; offset < words_end;) {
    const uint64_t head = driver::AlignUp(offset, workarounds.fill_alignment_bytes) - offset;
    const uint64_t step = head != 0 ? head : max_transfer_bytes_;
    const uint64_t size = std::min(step, words_end - offset);
    HALYARD_RETURN_IF_ERROR(MakeRoom(size));
    vk_.vkCmdFillBuffer(commands_, buffer.handle(), offset, size,
                        static_cast<uint32_t>(fill.pattern));
    offset += size;
  }

  // The unaligned ends are copied. A kernel would need 8-bit storage, or would have to rewrite
  // whole words while another queue or the host writes their other bytes.
  const ArgumentBlock& block = target_.arguments;
  const uint64_t pattern = block.buffer->OffsetOf(block.address) + next_pattern_offset_;
  std::array<VkBufferCopy, 2> ends;
  uint32_t count = 0;
  if (start < words_start) ends[count++] = {pattern, start, words_start - start};
  if (words_end < end) ends[count++] = {pattern, words_end, end - words_end};
  if (count > 0) {
    HALYARD_RETURN_IF_ERROR(MakeRoom(0));
    std::memcpy(block.data + next_pattern_offset_, &fill.pattern, sizeof(fill.pattern));
    next_pattern_offset_ += sizeof(fill.pattern);
    vk_.vkCmdCopyBuffer(commands_, block.buffer->handle(), buffer.handle(), count, ends.data());
  }
  return absl::OkStatus();
}

absl::Status Encoder::FillWithKernel(const driver::Range& to, uint64_t pattern) {
  HALYARD_ASSIGN_OR_RETURN(const Pipeline* pipeline, builtins_.Fill());
  constexpr uint64_t kStep = kMaxFillWorkgroups * kFillWorkgroupSize * sizeof(pattern);
  for (uint64_t offset = 0; offset < to.size_bytes; offset += kStep) {
    const FillArguments arguments = {
        .address = to.address + offset,
        .pattern = pattern,
        .count = static_cast<uint32_t>(std::min(kStep, to.size_bytes - offset) / sizeof(pattern))};
    HALYARD_RETURN_IF_ERROR(MakeRoom(arguments.count * sizeof(pattern)));
    Bind(*pipeline);
    vk_.vkCmdPushConstants(commands_, pipeline->layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           sizeof(arguments), &arguments);
    vk_.vkCmdDispatch(commands_, (arguments.count - 1) / kFillWorkgroupSize + 1, 1, 1);
  }
  return absl::OkStatus();
}

[[gnu::noinline]] absl::Status Encoder::Add(const driver::CopyCommand& copy) {
  const driver::Range from = bindings_.Resolve(copy.from);
  const driver::Range to = bindings_.Resolve(copy.to);
  for (uint64_t offset = 0; offset < from.size_bytes;) {
    const Buffer& source = Buffer::From(from.buffer);
    const Buffer& destination = Buffer::From(to.buffer);
    const VkBufferCopy region = {source.OffsetOf(from.address) + offset,
                                 destination.OffsetOf(to.address) + offset,
                                 std::min(max_transfer_bytes_, from.size_bytes - offset)};
    HALYARD_RETURN_IF_ERROR(MakeRoom(region.size));
    vk_.vkCmdCopyBuffer(commands_, source.handle(), destination.handle(), 1, &region);
    offset += region.size;
  }
  return absl::OkStatus();
}

absl::Status Encoder::Add(const driver::DispatchCommand& dispatch) {
  if (max_job_work_ != 0) HALYARD_RETURN_IF_ERROR(MakeRoom(WorkOf(dispatch, *list_, bindings_)));
  const Kernel& kernel = Kernel::From(dispatch.kernel);
  Bind(kernel.pipeline());
  if (!kernel.pipeline().descriptors.empty()) {
    HALYARD_RETURN_IF_ERROR(BindDescriptors(kernel, dispatch));
  }
  Push(kernel, dispatch);
  if (const Counts* counts = std::get_if<Counts>(&dispatch.workgroups)) {
    vk_.vkCmdDispatch(commands_, (*counts)[0], (*counts)[1], (*counts)[2]);
  } else {
    const driver::Range range = bindings_.Resolve(std::get<1>(dispatch.workgroups));
    const Buffer& buffer = Buffer::From(range.buffer);
    vk_.vkCmdDispatchIndirect(commands_, buffer.handle(), buffer.OffsetOf(range.address));
  }
  return absl::OkStatus();
}

[[gnu::noinline]] absl::Status Encoder::Add(const driver::TimestampCommand& timestamp) {
  HALYARD_RETURN_IF_ERROR(MakeRoom(0));
  const driver::Range to = bindings_.Resolve(timestamp.to);
  const Buffer& buffer = Buffer::From(to.buffer);
  const uint32_t query = next_query_++;
  vk_.vkCmdResetQueryPool(commands_, target_.queries, query, 1);
  vk_.vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, target_.queries, query);
  vk_.vkCmdCopyQueryPoolResults(commands_, target_.queries, query, 1, buffer.handle(),
                                buffer.OffsetOf(to.address), sizeof(uint64_t),
                                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  return HasNarrowTimestamps(context_) ? WidenTimestamp(to.address) : absl::OkStatus();
}

absl::Status Encoder::WidenTimestamp(uint64_t address) {
  HALYARD_ASSIGN_OR_RETURN(const Pipeline* pipeline, builtins_.WidenTimestamp());
  HALYARD_ASSIGN_OR_RETURN(const WidenArguments arguments, builtins_.clock().ArgumentsFor(address));
  // The kernel also reads what its run for the previous timestamp wrote.
  Barrier(kTransfer | kCompute, kCompute);
  Bind(*pipeline);
  vk_.vkCmdPushConstants(commands_, pipeline->layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                         sizeof(arguments), &arguments);
  vk_.vkCmdDispatch(commands_, 1, 1, 1);
  return absl::OkStatus();
}

void Encoder::Bind(const Pipeline& pipeline) {
  if (bound_ == &pipeline) return;
  bound_ = &pipeline;
  buffers_.assign(pipeline.descriptors.size(), {});
  vk_.vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle.get());
}

[[gnu::noinline]] absl::Status Encoder::BindDescriptors(const Kernel& kernel,
                                                        const driver::DispatchCommand& dispatch) {
  const Pipeline& pipeline = kernel.pipeline();
  const auto operands = dispatch.descriptors.Of(list_->descriptors);
  bool changed = false;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    VkDescriptorBufferInfo wanted = kernel.globals();
    if (i < operands.size()) {
      const driver::Range range = bindings_.Resolve(operands[i]);
      const Buffer& buffer = Buffer::From(range.buffer);
      wanted = {buffer.handle(), buffer.OffsetOf(range.address), range.size_bytes};
      // A uniform block has a fixed size, so clamping cuts off nothing that the kernel can read.
      if (pipeline.descriptors[i].is_uniform) {
        wanted.range =
            std::min<uint64_t>(wanted.range, context_.physical().limits.maxUniformBufferRange);
      }
    }
    changed |= wanted.buffer != buffers_[i].buffer || wanted.offset != buffers_[i].offset ||
               wanted.range != buffers_[i].range;
    buffers_[i] = wanted;
  }
  if (!changed) return absl::OkStatus();

  const VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                            .descriptorPool = target_.descriptors,
                                            .descriptorSetCount = 1,
                                            .pSetLayouts = &pipeline.set_layout.get()};
  VkDescriptorSet set = VK_NULL_HANDLE;
  HALYARD_RETURN_IF_ERROR(Check(vk_.vkAllocateDescriptorSets(context_.device(), &info, &set),
                                "vkAllocateDescriptorSets"));
  writes_.clear();
  for (uint32_t i = 0; i < buffers_.size(); ++i) {
    writes_.push_back({.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                       .dstSet = set,
                       .dstBinding = pipeline.descriptors[i].binding,
                       .dstArrayElement = pipeline.descriptors[i].element,
                       .descriptorCount = 1,
                       .descriptorType = TypeOf(pipeline.descriptors[i]),
                       .pBufferInfo = &buffers_[i]});
  }
  vk_.vkUpdateDescriptorSets(context_.device(), writes_.size(), writes_.data(), 0, nullptr);
  vk_.vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout.get(), 0,
                              1, &set, 0, nullptr);
  return absl::OkStatus();
}

void Encoder::Push(const Kernel& kernel, const driver::DispatchCommand& dispatch) {
  const Pipeline& pipeline = kernel.pipeline();
  if (kernel.by_address()) {
    const VkDeviceAddress address = target_.arguments.address + dispatch.arguments.first;
    vk_.vkCmdPushConstants(commands_, pipeline.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT,
                           spirv_abi::kArgumentAddressOffset, sizeof(address), &address);
    if (const VkDeviceAddress data = kernel.data_address(); data != 0) {
      vk_.vkCmdPushConstants(commands_, pipeline.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT,
                             spirv_abi::kDataAddressOffset, sizeof(data), &data);
    }
  } else if (pipeline.push_size_bytes > 0) {
    const std::span<const std::byte> arguments = dispatch.arguments.Of(list_->arguments);
    push_constants_.assign(arguments.begin(), arguments.end());
    push_constants_.resize(pipeline.push_size_bytes);
    driver::ApplyPatches(dispatch.patches.Of(list_->patches), bindings_, push_constants_.data(),
                         dispatch.arguments.first);
    vk_.vkCmdPushConstants(commands_, pipeline.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           pipeline.push_size_bytes, push_constants_.data());
  }
}

void Encoder::Barrier(VkPipelineStageFlags before, VkPipelineStageFlags after) {
  const VkMemoryBarrier memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                  .srcAccessMask = WritesOf(before),
                                  .dstAccessMask = ReadsOf(after) | WritesOf(after)};
  vk_.vkCmdPipelineBarrier(commands_, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

}  // namespace halyard::vulkan
