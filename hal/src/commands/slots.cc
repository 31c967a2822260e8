#include "hal/src/commands/slots.h"

#include <algorithm>

#include "hal/src/base/errors.h"
#include "halyard/driver/align.h"

namespace halyard::internal {
namespace {

constexpr uint32_t kUnused = ~uint32_t{0};

}  // namespace

absl::Status SlotNeeds::Add(uint64_t offset_bytes, uint64_t size_bytes, const Use& use) {
  const uint64_t wanted_remainder = -offset_bytes & (use.alignment - 1);
  if (!driver::IsAligned(wanted_remainder ^ remainder, std::min(alignment, use.alignment))) {
    return Invalid("offset ", offset_bytes, " of slot ", table_index, " needs an alignment of ",
                   use.alignment, " that no binding can give it along with the slot's other uses");
  }
  if (use.alignment > alignment) {
    alignment = use.alignment;
    remainder = wanted_remainder;
  }
  if (size_bytes == kToEnd) {
    size_bytes = use.min_bytes;
    end_alignment = std::max(end_alignment, use.size_multiple);
    if (use.max_bytes != kToEnd) max_bytes = std::min(max_bytes, offset_bytes + use.max_bytes);
  }
  min_bytes = std::max(min_bytes, offset_bytes + size_bytes);
  nullable = nullable && use.nullable;
  written = written || use.writes;
  only_copied = only_copied && use.copies;
  return absl::OkStatus();
}

absl::Status SlotNeeds::Check(uint64_t address, uint64_t size_bytes) const {
  if (size_bytes < min_bytes) {
    return OutOfRange("the buffer has ", size_bytes, " bytes, and the commands need ", min_bytes);
  }
  if (size_bytes > max_bytes) {
    return OutOfRange("the buffer has ", size_bytes, " bytes, and the commands take at most ",
                      max_bytes);
  }
  if (!driver::IsAligned(address - remainder, alignment)) {
    return Invalid("the buffer is not aligned: its address leaves ", address % alignment,
                   " when divided by ", alignment, ", and the commands need ", remainder);
  }
  if (!driver::IsAligned(address + size_bytes, end_alignment)) {
    return Invalid("the buffer's ", size_bytes, " bytes do not end on a whole fill pattern of ",
                   end_alignment, " bytes");
  }
  return absl::OkStatus();
}

uint32_t Slots::ForTableEntry(uint32_t table_index) {
  if (table_index >= slot_of_entry_.size()) slot_of_entry_.resize(table_index + 1, kUnused);
  uint32_t& slot = slot_of_entry_[table_index];
  if (slot == kUnused) {
    slot = static_cast<uint32_t>(needs_.size());
    needs_.push_back({.table_index = table_index});
  }
  return slot;
}

uint32_t Slots::ForStorage(const std::shared_ptr<Storage>& storage) {
  const auto [entry, is_new] = slot_of_storage_.emplace(storage.get(), needs_.size());
  if (is_new) needs_.push_back({.storage = storage});
  return entry->second;
}

void Slots::AddOpenCopy(const reference::BufferRef& to, const reference::BufferRef& from) {
  const auto margin = static_cast<int64_t>(to.offset - from.offset);
  int64_t& largest = open_copies_.try_emplace({to.value, from.value}, margin).first->second;
  largest = std::max(largest, margin);
}

absl::Status Slots::CheckOpenCopies(std::span<const reference::Binding> ranges) const {
  for (const auto& [slots, margin] : open_copies_) {
    const uint64_t to_bytes = ranges[slots.first].length;
    const uint64_t from_bytes = ranges[slots.second].length;
    if (static_cast<int64_t>(to_bytes - from_bytes) < margin) {
      return OutOfRange("a copy from slot ", needs_[slots.second].table_index, " of ", from_bytes,
                        " bytes does not fit in slot ", needs_[slots.first].table_index, " of ",
                        to_bytes, " bytes");
    }
  }
  return absl::OkStatus();
}

void Slots::Clear() {
  if (needs_.empty()) return;
  needs_.clear();
  slot_of_entry_.clear();
  slot_of_storage_.clear();
  open_copies_.clear();
}

}  // namespace halyard::internal
