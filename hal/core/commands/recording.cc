#include "hal/core/commands/recording.h"

#include <algorithm>
#include <optional>

#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/layer_stack.h"
#include "hal/core/memory/ordered_storage.h"
#include "hal/core/memory/storage.h"
#include "halyard/driver/align.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

using reference::BufferRef;
using reference::Kind;
using reference::kRestOfSlot;

// This bound is far above any real size, and low enough that sums fit in a reference.
constexpr uint64_t kMaxSlotBytes = uint64_t{1} << 60;

absl::Status ReadOnlyError() { return Invalid("a ReadOnly reference cannot be written"); }

inline absl::Status CheckSize(uint64_t size_bytes, const Use& use) {
  if (size_bytes < use.min_bytes) {
    return OutOfRange("the range has ", size_bytes, " bytes, and ", use.min_bytes, " are needed");
  }
  if (size_bytes > use.max_bytes) {
    return OutOfRange("the range has ", size_bytes, " bytes, and at most ", use.max_bytes,
                      " are allowed");
  }
  if (!driver::IsAligned(size_bytes, use.size_multiple)) {
    return Invalid("the size of ", size_bytes, " bytes is not a multiple of ", use.size_multiple);
  }
  return absl::OkStatus();
}

absl::Status CheckProtection(const Storage& storage, const Ref& ref, const Use& use) {
  if (storage.protection == Protection::kReadOnly && use.writes) {
    return Invalid("a read-only import cannot be written");
  }
  if (storage.protection == Protection::kReadOnly && use.kernel_writes) {
    return Invalid("a read-only import cannot be given to a parameter that is not const");
  }
  if (use.kernel_writes && !Access::read_only(ref)) {
    return Invalid(
        "a constant global cannot be written by a kernel or a timestamp; if the kernel only reads "
        "it, pass it as ReadOnly");
  }
  return absl::OkStatus();
}

absl::Status CheckRange(const PhysicalDevice& device, const Storage& storage, const Ref& ref,
                        const Use& use) {
  const Buffer& buffer = Access::buffer(ref);
  if (!use.copies && !storage.IsReachableFrom(device)) return storage.UnreachableError(device);
  if (storage.protection != Protection::kNone) {
    HALYARD_RETURN_IF_ERROR(CheckProtection(storage, ref, use));
  }
  if (use.writes && Access::read_only(ref)) return ReadOnlyError();
  if (use.writes && storage.device().get() != &device && !storage.attachments.empty() &&
      !device.CheckSibling(*storage.device(), "").ok()) {
    const call::Expose call = {buffer, call::Expose::Kind::kForeignWrite};
    HALYARD_RETURN_IF_ERROR(Intercept(storage.attachments, call, [] { return absl::OkStatus(); }));
  }
  HALYARD_RETURN_IF_ERROR(CheckSize(buffer.size_bytes(), use));
  // A queue-ordered allocation has no address yet, but will have an aligned one.
  if (!driver::IsAligned(storage.location().address + buffer.offset_bytes(), use.alignment) &&
      buffer.size_bytes() != 0) {
    return Invalid("the range at offset ", buffer.offset_bytes(), " is not aligned to ",
                   use.alignment, " bytes");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckBuffer(const PhysicalDevice& device, const Ref& ref, const Use& use) {
  if (const Storage* storage = Access::state(Access::buffer(ref)).get()) {
    return WithLabel(CheckRange(device, *storage, ref, use), "buffer", storage->label);
  }
  HALYARD_RETURN_IF_ERROR(Access::status(ref));
  if (Access::slot(ref)) return Invalid("only a command buffer's commands can name a slot");
  return use.nullable ? absl::OkStatus() : Invalid("the reference is null");
}

[[gnu::noinline]] absl::Status Recording::CheckOperand(const Ref& ref, const Use& use,
                                                       BufferOperand& operand) {
  const Buffer& buffer = Access::buffer(ref);
  if (const std::optional<uint32_t> table_index = Access::slot(ref); table_index && allows_slots_) {
    if (use.writes && Access::read_only(ref)) return ReadOnlyError();
    return CheckSlotOperand(*table_index, buffer, use, operand);
  }
  HALYARD_RETURN_IF_ERROR(CheckBuffer(device_, ref, use));
  const std::shared_ptr<Storage>& storage = Access::state(buffer);
  if (!storage) {
    operand = {};
  } else if (const OrderedStorage* ordered = storage->ordered();
             ordered != nullptr || !storage->IsReachableFrom(device_)) {
    if (ordered != nullptr) HALYARD_RETURN_IF_ERROR(ordered->CheckUsable(nullptr));
    const uint32_t slot = slots_.ForStorage(storage, buffer.offset_bytes() + buffer.size_bytes());
    operand = {BufferRef::Make(Kind::kSlot, slot, buffer.offset_bytes(), buffer.size_bytes())};
  } else {
    Retain(storage);
    const Location& location = storage->location();
    operand = {BufferRef::Make(Kind::kPointer, location.address, buffer.offset_bytes(),
                               buffer.size_bytes()),
               location.buffer};
  }
  return absl::OkStatus();
}

absl::Status Recording::CheckSlotOperand(uint32_t table_index, const Buffer& range, const Use& use,
                                         BufferOperand& operand) {
  const uint64_t offset_bytes = range.offset_bytes();
  const uint64_t size_bytes = range.size_bytes();
  const bool is_open = size_bytes == kToEnd;
  if (table_index >= kMaxSlots) {
    return OutOfRange("slot ", table_index, " is past the limit of ", kMaxSlots, " slots");
  }
  if (offset_bytes > kMaxSlotBytes || (!is_open && size_bytes > kMaxSlotBytes)) {
    return OutOfRange("no buffer holds ", is_open ? 0 : size_bytes, " bytes at offset ",
                      offset_bytes, ", as slot ", table_index, " would have to");
  }
  if (!is_open) HALYARD_RETURN_IF_ERROR(CheckSize(size_bytes, use));
  const uint32_t slot = slots_.ForTableEntry(table_index);
  operand = {BufferRef::Make(Kind::kSlot, slot, offset_bytes, is_open ? kRestOfSlot : size_bytes)};
  return slots_[slot].Add(offset_bytes, size_bytes, use);
}

void Recording::NoteAccess(const Ref& ref, const BufferOperand& operand, AccessMode mode,
                           uint64_t size_bytes) {
  if (mode == AccessMode::kMayWrite && IsReadOnly(ref)) mode = AccessMode::kMayRead;
  size_bytes = std::min(size_bytes, Access::buffer(ref).size_bytes());
  if (size_bytes == 0) return;
  const bool is_slot = operand.ref.kind() == Kind::kSlot;
  accesses_.push_back({.storage = is_slot ? nullptr : Access::state(Access::buffer(ref)).get(),
                       .offset_bytes = operand.ref.offset,
                       .size_bytes = size_bytes,
                       .mode = mode,
                       .slot = is_slot ? static_cast<uint32_t>(operand.ref.value) : 0});
}

absl::Status Recording::Declare(const Ref& ref, const Use& use, AccessMode mode) {
  BufferOperand operand;
  HALYARD_RETURN_IF_ERROR(CheckOperand(ref, use, operand));
  NoteAccess(ref, operand, mode);
  return absl::OkStatus();
}

// A timestamp tells when the commands before it have ended, whatever memory they name, and a
// vendor's library has memory of its own.
[[gnu::noinline]] void Recording::InferLastBarrier() {
  const driver::Command& last = list_.commands.back();
  const bool stands_alone = std::holds_alternative<driver::TimestampCommand>(last.action) ||
                            driver::NativeFunction::Of(last) != nullptr;
  const size_t first = std::exchange(inferred_accesses_, accesses_.size());
  inference_->Add(list_, accesses().subspan(first), slots_, in_group() || stands_alone);
}

absl::Status Recording::Finish() {
  if (in_group()) return Invalid("BeginConcurrent has no EndConcurrent");
  if (inference_) inference_->Finish(accesses_, slots_);
  return absl::OkStatus();
}

absl::Status Recording::Fill(const Ref& to, Scalar pattern) {
  const uint32_t width = pattern.size_bytes();
  driver::FillCommand command{.pattern = pattern.bits(), .pattern_bytes = width};
  for (uint32_t bits = 8 * width; bits < 64; bits *= 2) command.pattern |= command.pattern << bits;
  HALYARD_RETURN_IF_ERROR(
      CheckOperand(to, {.writes = true, .alignment = width, .size_multiple = width}, command.to));
  NoteAccess(to, command.to, AccessMode::kWrite);
  if (command.to.ref.length() != 0) Append(command);
  return absl::OkStatus();
}

absl::Status Recording::Copy(const Ref& to, const Ref& from) {
  // A side that has a size bounds the side that takes its size from a slot.
  const uint64_t to_bytes = Access::buffer(to).size_bytes();
  const uint64_t from_bytes = Access::buffer(from).size_bytes();
  const bool from_is_open = from_bytes == kToEnd;
  driver::CopyCommand command;
  const Use source = {.copies = true, .max_bytes = from_is_open ? to_bytes : kToEnd};
  const Use destination = {
      .writes = true, .copies = true, .min_bytes = from_is_open ? 0 : from_bytes};
  HALYARD_RETURN_IF_ERROR(Within(CheckOperand(from, source, command.from), "source"));
  HALYARD_RETURN_IF_ERROR(Within(CheckOperand(to, destination, command.to), "destination"));
  if (from_bytes == 0) return absl::OkStatus();
  HALYARD_RETURN_IF_ERROR(CheckCopy(to, from, command));
  NoteAccess(from, command.from, AccessMode::kRead);
  NoteAccess(to, command.to, AccessMode::kWrite, from_bytes);
  accesses_.back().is_sized_by_source = from_is_open && to_bytes != 0;
  Append(command);
  return absl::OkStatus();
}

absl::Status Recording::CheckCopy(const Ref& to, const Ref& from,
                                  const driver::CopyCommand& command) {
  const auto side_of = [](const Ref& ref, const BufferRef& operand) {
    const Storage* storage = Access::state(Access::buffer(ref)).get();
    return CopySide{storage, storage ? 0 : static_cast<uint32_t>(operand.value), operand.offset};
  };
  const CopySide destination = side_of(to, command.to.ref);
  const CopySide source = side_of(from, command.from.ref);
  const uint64_t size_bytes = Access::buffer(from).size_bytes();
  const uint64_t distance_bytes = std::max(destination.offset_bytes, source.offset_bytes) -
                                  std::min(destination.offset_bytes, source.offset_bytes);
  bool overlaps = false;
  if (destination.storage != nullptr && source.storage != nullptr) {
    overlaps = destination.storage->RegionAt(destination.offset_bytes, size_bytes)
                   .Overlaps(source.storage->RegionAt(source.offset_bytes, size_bytes));
  } else if (Access::slot(to) != Access::slot(from)) {
    slots_.AddCopy(destination, source, size_bytes);
  } else if (size_bytes != kToEnd) {
    overlaps = distance_bytes < size_bytes;
  } else {
    // The source is the rest of the destination's own slot, and must end before it is long enough
    // to overlap.
    overlaps = distance_bytes == 0;
    slots_.AddCopy(destination, source, size_bytes);
    uint64_t& max_bytes = slots_[source.slot].max_bytes;
    max_bytes = std::min(max_bytes, source.offset_bytes + distance_bytes);
  }
  if (!overlaps) return absl::OkStatus();
  return Invalid("the source at offset ", source.offset_bytes,
                 " overlaps the destination at offset ", destination.offset_bytes);
}

absl::Status Recording::Timestamp(const Ref& to) {
  HALYARD_RETURN_IF_ERROR(device_.Require(&Capabilities::timestamps, "timestamps"));
  driver::TimestampCommand command;
  HALYARD_RETURN_IF_ERROR(CheckFixedOperand(to, /*writes=*/true, command.to));
  Append(command);
  return absl::OkStatus();
}

absl::Status Recording::BeginConcurrent() {
  if (in_group()) return Invalid("concurrent groups do not nest");
  group_ = Group::kEmpty;
  return absl::OkStatus();
}

absl::Status Recording::EndConcurrent() {
  if (!in_group()) return Invalid("no concurrent group has begun");
  group_ = Group::kNone;
  return absl::OkStatus();
}

void Recording::Clear() {
  list_.Clear();
  accesses_.clear();
  needs_host_ = false;
  slots_.Clear();
  if (retained_.empty()) return;
  retained_.clear();
  recent_.Clear();
}

}  // namespace halyard::internal
