// The part of `Recording` that checks a launch and lays out its arguments.

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/commands/recording.h"
#include "hal/core/executables/declarations.h"
#include "hal/core/executables/executable_state.h"
#include "hal/core/executables/grid.h"
#include "hal/core/executables/launch_shape.h"
#include "hal/core/memory/storage.h"
#include "halyard/device.h"
#include "halyard/driver/align.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

// Returns the `Bytes` argument that stands for every parameter after the descriptors, if any. It
// may include the tail padding of a C++ struct.
std::optional<Access::Bytes> WholeBlock(const KernelInstance& kernel,
                                        const ArgumentList& arguments) {
  if (arguments.size() != kernel.descriptor_count + 1) return std::nullopt;
  const ArgumentView last = arguments[kernel.descriptor_count];
  const std::optional<Access::Bytes> blob = Access::AsBytes(last);
  const uint32_t block_bytes = kernel.info->argument_bytes;
  const bool covers = blob && arguments.size() < kernel.parameters.size() &&
                      blob->size() >= block_bytes &&
                      blob->size() <= driver::AlignUp(block_bytes, driver::kArgumentAlignment);
  return covers ? blob : std::nullopt;
}

// Returns the size of a scalar or `Bytes` argument.
size_t SizeOf(const ArgumentView& argument) {
  const auto* scalar = std::get_if<Scalar>(&Access::value(argument));
  return scalar ? scalar->size_bytes() : Access::AsBytes(argument)->size();
}

// Returns the total size of those `accesses` that name no slot.
[[gnu::noinline]] uint32_t DirectKib(std::span<const MemoryAccess> accesses) {
  uint64_t bytes = 0;
  for (const MemoryAccess& access : accesses) {
    if (access.storage != nullptr) bytes += access.size_bytes;
  }
  return static_cast<uint32_t>(std::min<uint64_t>(bytes >> 10, UINT32_MAX));
}

template <typename T>
uint32_t EndOf(const std::vector<T>& items) {
  return static_cast<uint32_t>(items.size());
}

}  // namespace

// This function is flattened because, as calls, its many small checks cost more than the work.
[[gnu::flatten]] absl::Status Recording::Dispatch(const Kernel& kernel, const Launch& launch,
                                                  const ArgumentList& arguments) {
  const std::shared_ptr<const KernelState>& state = Access::state(kernel);
  if (!state) return EmptyHandle("Kernel");
  Retain(state);
  const KernelInstance* instance = state->instances.data();
  absl::Status status;
  if (instance->device != &device_) {
    status = device_.CheckSibling(*instance->device, "it");
    if (status.ok()) instance += device_.index();
  }
  if (status.ok()) status = RecordDispatch(*instance, launch, arguments);
  if (status.ok()) return absl::OkStatus();
  return WithLabel(Within(status, "kernel ", Quoted(instance->info->name)), "dispatch",
                   launch.label);
}

absl::Status Recording::RecordDispatch(const KernelInstance& kernel, const Launch& launch,
                                       const ArgumentList& arguments) {
  const Limits& limits = device_.info().limits;
  driver::WorkgroupShape shape;
  HALYARD_RETURN_IF_ERROR(ReadShape(launch, kernel, limits, shape));
  // The command is filled in place and never read back: a load that follows a store to a new part
  // of the list stalls the processor.
  static constexpr driver::Command kBlank = {driver::DispatchCommand()};
  auto& command = std::get<driver::DispatchCommand>(list_.commands.emplace_back(kBlank).action);
  for (size_t axis = 0; axis < 3; ++axis) command.shape.size[axis] = shape.size[axis];
  command.shape.shared_memory_bytes = shape.shared_memory_bytes;
  command.max_threads = max_threads_;

  const size_t first_access = accesses_.size();
  bool is_empty = false;
  const auto& workgroups = Access::value(launch.workgroups);
  if (const auto* extent = std::get_if<Extent>(&workgroups)) {
    Counts counts = {};
    HALYARD_RETURN_IF_ERROR(ReadWorkgroups(*extent, shape.size, limits, counts));
    command.workgroups.emplace<Counts>(Counts{counts[0], counts[1], counts[2]});
    is_empty = counts[0] == 0 || counts[1] == 0 || counts[2] == 0;
  } else {
    const Ref& counts = std::get<Indirect>(workgroups).counts;
    HALYARD_RETURN_IF_ERROR(
        Within(CheckFixedOperand(counts, /*writes=*/false, command.workgroups.emplace<1>()),
               "indirect counts"));
    needs_host_ |= !device_.info().capabilities.device_indirect_dispatch;
  }
  if (HasCooperation(launch, *kernel.info)) [[unlikely]] {
    HALYARD_RETURN_IF_ERROR(ReadCooperation(launch, kernel, command));
  }

  HALYARD_RETURN_IF_ERROR(PackArguments(kernel, arguments, command));
  for (const Ref& ref : launch.uses) {
    HALYARD_RETURN_IF_ERROR(
        Within(Declare(ref, {.nullable = true}, AccessMode::kMayWrite), "uses"));
  }

  if (is_empty) {
    list_.arguments.resize(command.arguments.first);
    list_.patches.resize(command.patches.first);
    list_.descriptors.resize(command.descriptors.first);
    list_.commands.pop_back();
    accesses_.resize(first_access);
    return absl::OkStatus();
  }
  if (device_.estimates_work()) [[unlikely]] {
    command.direct_buffers_kib = DirectKib(std::span(accesses_).subspan(first_access));
  }
  if (kernel.all_globals != nullptr) {
    accesses_.push_back({kernel.all_globals, 0, 1, AccessMode::kGlobals});
  }
  if (!launch.label.empty()) {
    list_.labels.push_back(launch.label);
    command.label = EndOf(list_.labels);
  }
  HALYARD_ASSIGN_OR_RETURN(command.kernel, kernel.vendor->Prepare(command.shape));
  CompleteLast();
  return absl::OkStatus();
}

absl::Status Recording::PackArguments(const KernelInstance& kernel, const ArgumentList& arguments,
                                      driver::DispatchCommand& command) {
  const std::span<const ParameterInfo> parameters = kernel.parameters;
  const std::optional<Access::Bytes> whole = WholeBlock(kernel, arguments);
  if (!whole && arguments.size() != parameters.size()) {
    return Invalid("it takes ", parameters.size(), " arguments, not ", arguments.size());
  }

  const uint32_t first = EndOf(list_.arguments);
  const uint32_t block_bytes = kernel.info->argument_bytes;
  command.arguments = {first, block_bytes};
  command.patches.first = EndOf(list_.patches);
  command.descriptors = {EndOf(list_.descriptors), static_cast<uint32_t>(kernel.descriptor_count)};
  const uint64_t end = first + driver::AlignUp(block_bytes, driver::kArgumentAlignment);
  if (end > std::numeric_limits<uint32_t>::max()) {
    return OutOfRange("the arguments of one command buffer are limited to 4 GiB");
  }
  list_.arguments.resize(end);

  std::byte* block = list_.arguments.data() + first;
  if (whole) {
    std::memcpy(block, whole->data(), block_bytes);
    if (const Access::Struct* with_refs = Access::AsStruct(arguments[kernel.descriptor_count])) {
      HALYARD_RETURN_IF_ERROR(PackInnerRefs(with_refs->refs, first, block_bytes));
      command.patches.count = EndOf(list_.patches) - command.patches.first;
    }
  }
  const std::span<const ParameterInfo> packed =
      parameters.first(arguments.size() - (whole ? 1 : 0));
  const size_t simple = PackSimpleArguments(packed, arguments, block);
  if (simple == packed.size()) return absl::OkStatus();
  return PackOtherArguments(packed, arguments, simple, command);
}

// Not inlined, so that its loop has the registers to itself.
[[gnu::noinline, gnu::flatten]] size_t Recording::PackSimpleArguments(
    std::span<const ParameterInfo> parameters, ArgumentList arguments, std::byte* block) {
  size_t i = 0;
  while (i < parameters.size() && PackSimpleArgument(parameters[i], arguments[i], block)) ++i;
  return i;
}

[[gnu::noinline]] absl::Status Recording::PackOtherArguments(
    std::span<const ParameterInfo> parameters, const ArgumentList& arguments, size_t first,
    driver::DispatchCommand& command) {
  std::byte* block = list_.arguments.data() + command.arguments.first;
  for (size_t i = first; i < parameters.size(); ++i) {
    if (PackSimpleArgument(parameters[i], arguments[i], block)) continue;
    const absl::Status status =
        PackOtherArgument(parameters[i], arguments[i], command.arguments.first);
    if (status.ok()) continue;
    const std::string& name = parameters[i].name;
    return Within(status, "argument ", i, name.empty() ? "" : absl::StrCat(" ", Quoted(name)));
  }
  command.patches.count = EndOf(list_.patches) - command.patches.first;
  return absl::OkStatus();
}

inline bool Recording::PackSimpleArgument(const ParameterInfo& parameter,
                                          const ArgumentView& argument, std::byte* block) {
  std::byte* place = block + parameter.offset_bytes;
  const auto& value = Access::value(argument);
  if (const auto* reference = std::get_if<Access::Reference>(&value)) {
    const Buffer& buffer = *reference->buffer;
    const std::shared_ptr<Storage>& storage = Access::state(buffer);
    if (parameter.kind != ParameterKind::kPointer || !storage ||
        storage->device().get() != &device_ || storage->location().address == 0) {
      return false;
    }
    const uint64_t address = storage->location().address + buffer.offset_bytes();
    if (!driver::IsAligned(address, parameter.buffer_alignment_bytes)) return false;
    const bool is_const = parameter.mutability == Mutability::kConst;
    if (buffer.size_bytes() == 0 || (!is_const && storage->protection != Protection::kNone)) {
      return false;
    }
    const bool reads =
        is_const || (reference->ref != nullptr && Access::read_only(*reference->ref));
    accesses_.push_back({storage.get(), buffer.offset_bytes(), buffer.size_bytes(),
                         reads ? AccessMode::kMayRead : AccessMode::kMayWrite});
    Retain(storage);
    std::memcpy(place, &address, sizeof(address));
    return true;
  }

  if (parameter.kind == ParameterKind::kDescriptor || SizeOf(argument) != parameter.size_bytes) {
    return false;
  }
  if (const auto* blob = std::get_if<Access::Bytes>(&value)) {
    std::memcpy(place, blob->data(), blob->size());
    return true;
  }
  const Scalar* scalar = std::get_if<Scalar>(&value);
  if (scalar == nullptr || Conflict(scalar->kind(), parameter.number_kind)) return false;
  if (const uint64_t bits = scalar->bits(); parameter.size_bytes == 4) {
    std::memcpy(place, &bits, 4);  // The commonest size, as one store.
  } else {
    std::memcpy(place, &bits, parameter.size_bytes);
  }
  return true;
}

[[gnu::noinline]] absl::Status Recording::PackOtherArgument(const ParameterInfo& parameter,
                                                            const ArgumentView& argument,
                                                            uint32_t block_offset) {
  const uint32_t offset_bytes = block_offset + parameter.offset_bytes;
  if (const Access::Struct* with_refs = Access::AsStruct(argument);
      with_refs != nullptr && parameter.kind != ParameterKind::kDescriptor &&
      with_refs->bytes.size() == parameter.size_bytes) {
    std::ranges::copy(with_refs->bytes, list_.arguments.begin() + offset_bytes);
    return PackInnerRefs(with_refs->refs, offset_bytes, parameter.size_bytes);
  }
  const auto* given = std::get_if<Access::Reference>(&Access::value(argument));
  if (const auto* scalar = std::get_if<Scalar>(&Access::value(argument));
      scalar != nullptr && scalar->size_bytes() == parameter.size_bytes &&
      Conflict(scalar->kind(), parameter.number_kind)) {
    return Invalid("it takes ", NameOf(parameter.number_kind), ", not ", NameOf(scalar->kind()));
  }
  if (parameter.kind == ParameterKind::kValue) {
    if (given != nullptr) {
      return Invalid("it takes a value of ", parameter.size_bytes, " bytes, not a buffer");
    }
    return Invalid("it takes ", parameter.size_bytes, " bytes, not ", SizeOf(argument));
  }
  if (given == nullptr) {
    return Invalid("it takes a buffer, not a value of ", SizeOf(argument), " bytes");
  }

  Use use = {
      .nullable = parameter.kind == ParameterKind::kPointer,
      .kernel_writes = parameter.mutability == Mutability::kMutable,
      .alignment = std::min<uint64_t>(parameter.buffer_alignment_bytes, kAllocationAlignment)};
  if (parameter.kind == ParameterKind::kDescriptor) {
    use.min_bytes = 1;
    use.max_bytes = device_.info().limits.max_descriptor_bytes;
  }
  BufferOperand operand;
  const Ref ref = Access::ToRef(*given);
  HALYARD_RETURN_IF_ERROR(CheckOperand(ref, use, operand));
  NoteAccess(
      ref, operand,
      parameter.mutability == Mutability::kConst ? AccessMode::kMayRead : AccessMode::kMayWrite);
  if (parameter.kind == ParameterKind::kDescriptor) {
    list_.descriptors.push_back(operand);
  } else {
    PackAddress(operand, offset_bytes);
  }
  return absl::OkStatus();
}

[[gnu::noinline]] absl::Status Recording::PackInnerRefs(std::span<const InnerRef> refs,
                                                        uint32_t offset_bytes,
                                                        uint32_t size_bytes) {
  constexpr size_t kWord = sizeof(uint64_t);
  absl::InlinedVector<bool, 64> is_taken(size_bytes / kWord);
  const auto pack = [&](const InnerRef& inner) -> absl::Status {
    if (inner.offset_bytes > size_bytes || size_bytes - inner.offset_bytes < kWord) {
      return OutOfRange("its 8 bytes end past the struct's ", size_bytes);
    }
    if (inner.offset_bytes % kWord != 0 || offset_bytes % kWord != 0)
      return Invalid("it is not aligned to 8 bytes");
    if (std::exchange(is_taken[inner.offset_bytes / kWord], true))
      return Invalid("it is given twice");
    BufferOperand operand;
    HALYARD_RETURN_IF_ERROR(CheckOperand(inner.ref, {.nullable = true}, operand));
    NoteAccess(inner.ref, operand, AccessMode::kMayWrite);
    PackAddress(operand, offset_bytes + inner.offset_bytes);
    return absl::OkStatus();
  };
  for (const InnerRef& inner : refs) {
    HALYARD_RETURN_IF_ERROR(Within(pack(inner), "the reference at offset ", inner.offset_bytes));
  }
  return absl::OkStatus();
}

void Recording::PackAddress(const BufferOperand& operand, uint32_t offset_bytes) {
  if (operand.ref.kind() == reference::Kind::kSlot) {
    list_.patches.push_back({offset_bytes, operand.ref});
  } else {
    const uint64_t address = operand.ref.value + operand.ref.offset;
    std::memcpy(&list_.arguments[offset_bytes], &address, sizeof(address));
  }
}

}  // namespace halyard::internal
