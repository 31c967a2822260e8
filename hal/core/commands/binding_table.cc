#include "hal/core/commands/binding_table.h"

#include <algorithm>

#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/commands/recording.h"
#include "hal/core/memory/ordered_storage.h"
#include "halyard/status_macros.h"

namespace halyard::internal {

absl::Status BindingTable::Bind(const LogicalQueue& queue, const Slots& slots,
                                absl::Span<const Ref> table) {
  if (table.size() < slots.table_size()) {
    return Invalid("the commands name slot ", slots.table_size() - 1, ", but the table has ",
                   table.size(), " bindings");
  }
  if (slots.all().empty()) return absl::OkStatus();

  for (const SlotNeeds& needs : slots.all()) {
    if (needs.storage) {
      HALYARD_RETURN_IF_ERROR(Add(queue, needs.storage, 0, needs.min_bytes, /*read_only=*/false));
      continue;
    }
    const Ref& ref = table[needs.table_index];
    const Buffer& buffer = Access::buffer(ref);
    absl::Status status = CheckBuffer(device_, ref,
                                      {.nullable = needs.nullable,
                                       .writes = needs.written,
                                       .kernel_writes = needs.kernel_written,
                                       .copies = needs.only_copied});
    if (status.ok()) {
      status = Add(queue, Access::state(buffer), buffer.offset_bytes(), buffer.size_bytes(),
                   IsReadOnly(ref));
    }
    if (status.ok()) {
      status = needs.Check(ranges_.back().address, buffer.size_bytes());
      if (!status.ok()) status = WithLabel(status, "buffer", buffer.label());
    }
    if (!status.ok()) return Within(status, "slot ", needs.table_index);
  }
  return slots.CheckCopies(bound_);
}

absl::Status BindingTable::Add(const LogicalQueue& queue, const std::shared_ptr<Storage>& storage,
                               uint64_t offset_bytes, uint64_t size_bytes, bool read_only) {
  Location location;
  if (storage) {
    location = storage->location();
    if (!storage->IsReachableFrom(device_)) {
      HALYARD_RETURN_IF_ERROR(storage->device()->status());
      has_unreachable_ = true;
      location.buffer = nullptr;
    }
    if (const OrderedStorage* ordered = storage->ordered()) {
      HALYARD_RETURN_IF_ERROR(ordered->CheckUsable(&queue));
      handle_slots_.push_back(static_cast<uint32_t>(ranges_.size()));
    }
  }
  ranges_.push_back({location.address + offset_bytes, size_bytes});
  buffers_.push_back(location.buffer);
  storages_.push_back(storage);
  bound_.push_back(
      {storage ? storage->RegionAt(offset_bytes, size_bytes) : Region(), offset_bytes, read_only});
  return absl::OkStatus();
}

absl::Status BindingTable::ResolveHandles() {
  for (const uint32_t slot : handle_slots_) {
    HALYARD_ASSIGN_OR_RETURN(storages_[slot], Pin(storages_[slot]));
    const Location& location = storages_[slot]->location();
    ranges_[slot].address += location.address;
    if (storages_[slot]->IsReachableFrom(device_)) buffers_[slot] = location.buffer;
  }
  handle_slots_.clear();
  return absl::OkStatus();
}

MemoryAccess BindingTable::Resolve(MemoryAccess access) const {
  if (access.storage != nullptr) return access;
  const BoundRange& bound = bound_[access.slot];
  access.storage = storages_[access.slot].get();
  access.size_bytes = bound.SizeOf(access.offset_bytes, access.size_bytes);
  access.offset_bytes += bound.offset_bytes;
  if (bound.read_only && access.mode == AccessMode::kMayWrite) access.mode = AccessMode::kMayRead;
  return access;
}

Region BindingTable::WrittenBy(const MemoryAccess& access) const {
  if (!access.writes()) return {};
  const auto& [storage, offset_bytes, size_bytes, mode, is_sized_by_source, slot] = access;
  if (storage != nullptr) return storage->RegionAt(offset_bytes, size_bytes);
  const BoundRange& bound = bound_[slot];
  return bound.region.Slice(offset_bytes,
                            bound.read_only ? 0 : bound.SizeOf(offset_bytes, size_bytes));
}

void BindingTable::Clear() {
  has_unreachable_ = false;
  ranges_.clear();
  buffers_.clear();
  storages_.clear();
  bound_.clear();
  handle_slots_.clear();
}

}  // namespace halyard::internal
