#include "halyard/buffer.h"

#include <bit>

#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/layer_stack.h"
#include "hal/core/memory/exposed_constants.h"
#include "hal/core/memory/ordered_storage.h"
#include "hal/core/memory/storage.h"
#include "halyard/ref.h"

namespace halyard {
namespace {

internal::Location LocationNow(internal::Storage* storage) {
  if (storage->ordered() == nullptr) return storage->location();
  const auto block = storage->ordered()->Pin();
  return block.ok() ? (*block)->location() : internal::Location();
}

using Exposure = internal::call::Expose::Kind;

bool MayExpose(const Buffer& buffer, Exposure what) {
  const auto& storage = internal::Access::state(buffer);
  if (storage && storage->protection == internal::Protection::kConstant &&
      storage->device()->CheckProcess().ok()) {
    internal::ExposedConstants::Add(buffer);
  }
  const internal::call::Expose call = {buffer, what};
  return storage && Intercept(storage->attachments, call, [] { return absl::OkStatus(); }).ok();
}

}  // namespace

const std::string& Buffer::label() const {
  return state_ ? state_->label : internal::EmptyInfo<std::string>();
}

bool Buffer::read_only() const {
  return state_ && state_->protection == internal::Protection::kReadOnly;
}

// A queue-ordered allocation may have no address yet, but will have an aligned one.
uint64_t Buffer::alignment_bytes() const {
  if (!state_) return 0;
  const uint64_t start = state_->location().address;
  const uint64_t address =
      start != 0 ? start + offset_bytes_ : kAllocationAlignment | offset_bytes_;
  return uint64_t{1} << std::countr_zero(address);
}

Memory Buffer::memory() const { return state_ ? state_->memory() : Memory::kDevice; }

QueueAffinity Buffer::affinity() const { return state_ ? state_->device()->affinity() : 0; }

uint64_t Buffer::address() const {
  if (!MayExpose(*this, Exposure::kAddress)) return 0;
  const uint64_t start = LocationNow(state_.get()).address;
  return start != 0 ? start + offset_bytes_ : 0;
}

std::byte* Buffer::data() const {
  if (memory() != Memory::kHost || !MayExpose(*this, Exposure::kData)) return nullptr;
  std::byte* start = LocationNow(state_.get()).data;
  return start != nullptr ? start + offset_bytes_ : nullptr;
}

NativeBuffer Buffer::native() const {
  if (!MayExpose(*this, Exposure::kAddress)) return {};
  return internal::Export(internal::Pin(*this).value_or(Buffer()));
}

absl::StatusOr<Buffer> Buffer::Slice(uint64_t offset_bytes, uint64_t size_bytes) const {
  if (!state_) return internal::EmptyHandle("Buffer");
  if (offset_bytes > size_bytes_) {
    return internal::OutOfRange("a slice at offset ", offset_bytes, " is outside ",
                                internal::Labelled("a buffer", label()), " of ", size_bytes_,
                                " bytes");
  }
  const uint64_t rest_bytes = size_bytes_ - offset_bytes;
  if (size_bytes == kToEnd) size_bytes = rest_bytes;
  if (size_bytes > rest_bytes) {
    return internal::OutOfRange("a slice of ", size_bytes, " bytes at offset ", offset_bytes,
                                " does not fit in ", internal::Labelled("a buffer", label()),
                                " of ", size_bytes_, " bytes");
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
