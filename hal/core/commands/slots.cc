#include "hal/core/commands/slots.h"

#include <algorithm>

#include "hal/core/base/errors.h"
#include "hal/core/memory/storage.h"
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
  kernel_written = kernel_written || use.kernel_writes;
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

uint32_t Slots::ForStorage(const std::shared_ptr<Storage>& storage, uint64_t end_bytes) {
  const auto [entry, is_new] = slot_of_storage_.emplace(storage.get(), needs_.size());
  if (is_new) needs_.push_back({.storage = storage});
  uint64_t& min_bytes = needs_[entry->second].min_bytes;
  min_bytes = std::max(min_bytes, end_bytes);
  return entry->second;
}

void Slots::AddCopy(const CopySide& to, const CopySide& from, uint64_t size_bytes) {
  CopyGroup& group = copies_[{{to.storage, to.slot}, {from.storage, from.slot}}];
  group.copies.push_back({to.offset_bytes, from.offset_bytes, size_bytes});
  const auto end = [size_bytes](const CopySide& side) {
    return size_bytes == kToEnd ? kToEnd : side.offset_bytes + size_bytes;
  };
  group.to_end_bytes = std::max(group.to_end_bytes, end(to));
  group.from_end_bytes = std::max(group.from_end_bytes, end(from));
  if (size_bytes != kToEnd || to.storage != nullptr) return;
  const auto margin_bytes = static_cast<int64_t>(to.offset_bytes - from.offset_bytes);
  group.margin_bytes = std::max(group.margin_bytes.value_or(margin_bytes), margin_bytes);
}

absl::Status Slots::CheckCopies(std::span<const BoundRange> bound) const {
  const auto region_of = [bound](const Base& base, uint64_t end_bytes) {
    return base.first != nullptr ? base.first->RegionAt(0, end_bytes) : bound[base.second].region;
  };
  for (const auto& [bases, group] : copies_) {
    const auto& [to_base, from_base] = bases;
    const Region to = region_of(to_base, group.to_end_bytes);
    const Region from = region_of(from_base, group.from_end_bytes);
    if (group.margin_bytes &&
        static_cast<int64_t>(to.size_bytes - from.size_bytes) < *group.margin_bytes) {
      return OutOfRange("a copy from ", NameOf(from_base), " of ", from.size_bytes,
                        " bytes does not fit in ", NameOf(to_base), " of ", to.size_bytes,
                        " bytes");
    }
    if (!to.Overlaps(from)) continue;
    for (const auto& [to_offset, from_offset, stated_bytes] : group.copies) {
      const uint64_t size_bytes = std::min(stated_bytes, from.size_bytes - from_offset);
      if (!to.Slice(to_offset, size_bytes).Overlaps(from.Slice(from_offset, size_bytes))) continue;
      return Invalid("a copy's source, ", size_bytes, " bytes at offset ", from_offset, " of ",
                     NameOf(from_base), ", overlaps its destination at offset ", to_offset, " of ",
                     NameOf(to_base));
    }
  }
  return absl::OkStatus();
}

std::string Slots::NameOf(const Base& base) const {
  return base.first != nullptr ? Labelled("the buffer", base.first->label)
                               : absl::StrCat("slot ", needs_[base.second].table_index);
}

void Slots::Clear() {
  if (needs_.empty()) return;
  needs_.clear();
  slot_of_entry_.clear();
  slot_of_storage_.clear();
  copies_.clear();
}

}  // namespace halyard::internal
