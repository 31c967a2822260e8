// Gives the core access to the private members of the public handles.

#ifndef HAL_CORE_BASE_ACCESS_H_
#define HAL_CORE_BASE_ACCESS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "halyard/buffer.h"
#include "halyard/fwd.h"
#include "halyard/launch.h"
#include "halyard/ref.h"

namespace halyard::internal {

struct Access {
  using Reference = ArgumentView::Reference;
  using Bytes = std::span<const std::byte>;
  using Struct = Argument::Struct;

  template <typename Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }

  template <typename Handle, typename State>
  static Handle Wrap(std::shared_ptr<State> state) {
    Handle handle;
    handle.state_ = std::move(state);
    return handle;
  }

  static Buffer View(std::shared_ptr<Storage> storage, uint64_t offset_bytes, uint64_t size_bytes) {
    Buffer buffer = Wrap<Buffer>(std::move(storage));
    buffer.offset_bytes_ = offset_bytes;
    buffer.size_bytes_ = size_bytes;
    return buffer;
  }

  static const Buffer& buffer(const Ref& ref) { return ref.buffer_; }
  static Ref ToRef(const Reference& argument) {
    return argument.ref != nullptr ? *argument.ref : Ref(*argument.buffer);
  }
  static const absl::Status& status(const Ref& ref) { return ref.status_; }
  static bool read_only(const Ref& ref) { return ref.read_only_; }
  static std::optional<uint32_t> slot(const Ref& ref) {
    return ref.is_slot_ ? std::optional(ref.slot_) : std::nullopt;
  }

  // Returns the argument if it is `Bytes` with references, and otherwise null.
  static const Struct* AsStruct(const ArgumentView& argument) {
    const auto* found = std::get_if<const Struct*>(&argument.value_);
    return found != nullptr ? *found : nullptr;
  }
  // Returns the bytes of either kind of `Bytes`, and nothing for another argument.
  static std::optional<Bytes> AsBytes(const ArgumentView& argument) {
    if (const auto* bytes = std::get_if<Bytes>(&argument.value_)) return *bytes;
    const Struct* with_refs = AsStruct(argument);
    return with_refs != nullptr ? std::optional<Bytes>(with_refs->bytes) : std::nullopt;
  }

  // Returns the value inside a wrapper such as `ArgumentView` or `Workgroups`.
  template <typename Wrapper>
  static const auto& value(const Wrapper& wrapper) {
    return wrapper.value_;
  }
};

// Returns the `info()` of an empty handle: a default value that is never destroyed.
template <typename Info>
const Info& EmptyInfo() {
  static const Info* const empty = new Info();
  return *empty;
}

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_ACCESS_H_
