#include "halyard/buffer.h"

#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/memory/ordered_storage.h"
#include "hal/src/memory/storage.h"
#include "halyard/ref.h"

namespace halyard {
namespace {

internal::Location LocationNow(internal::Storage* storage) {
  if (storage == nullptr) return {};
  if (storage->ordered() == nullptr) return storage->location();
  const auto block = storage->ordered()->Pin();
  return block.ok() ? (*block)->location() : internal::Location();
}

}  // namespace

Memory Buffer::memory() const { return state_ ? state_->memory() : Memory::kDevice; }

QueueAffinity Buffer::affinity() const { return state_ ? state_->device()->affinity() : 0; }

uint64_t Buffer::address() const {
  const uint64_t start = LocationNow(state_.get()).address;
  return start != 0 ? start + offset_bytes_ : 0;
}

std::byte* Buffer::data() const {
  std::byte* start = memory() == Memory::kHost ? LocationNow(state_.get()).data : nullptr;
  return start != nullptr ? start + offset_bytes_ : nullptr;
}

NativeBuffer Buffer::native() const {
  if (!state_) return {};
  const auto pinned = internal::Pin(state_);
  if (!pinned.ok() || (*pinned)->location().buffer == nullptr) return {};
  const internal::Location& location = (*pinned)->location();
  return location.buffer->Export(location.address + offset_bytes_, size_bytes_);
}

absl::StatusOr<Buffer> Buffer::Slice(uint64_t offset_bytes, uint64_t size_bytes) const {
  if (!state_) return internal::EmptyHandle("Buffer");
  if (offset_bytes > size_bytes_) {
    return internal::OutOfRange("a slice at offset ", offset_bytes, " is outside a buffer of ",
                                size_bytes_, " bytes");
  }
  const uint64_t rest_bytes = size_bytes_ - offset_bytes;
  if (size_bytes == kToEnd) size_bytes = rest_bytes;
  if (size_bytes > rest_bytes) {
    return internal::OutOfRange("a slice of ", size_bytes, " bytes at offset ", offset_bytes,
                                " does not fit in a buffer of ", size_bytes_, " bytes");
  }
  return internal::Access::View(state_, offset_bytes_ + offset_bytes, size_bytes);
}

Ref Slot(uint32_t index, uint64_t offset_bytes, uint64_t size_bytes) {
  Ref ref(internal::Access::View(nullptr, offset_bytes, size_bytes));
  ref.slot_ = index;
  ref.is_slot_ = true;
  return ref;
}

}  // namespace halyard
