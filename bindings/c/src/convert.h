// The C API's parameters as those of the C++ API.

#ifndef BINDINGS_C_SRC_CONVERT_H_
#define BINDINGS_C_SRC_CONVERT_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/time/time.h"
#include "bindings/c/src/handles.h"

namespace halyard::c {

inline QueueAffinity ToAffinity(halyard_affinity affinity) {
  return affinity != 0 ? affinity : kAnyAffinity;
}

inline std::string ToLabel(const char* label) { return label != nullptr ? label : ""; }

template <typename Value>
const char* LabelOf(const Handle<Value>* handle) {
  return handle != nullptr ? handle->value.label().c_str() : "";
}

inline absl::Duration ToDuration(uint64_t timeout_ns) {
  return timeout_ns >= INT64_MAX ? absl::InfiniteDuration() : absl::Nanoseconds(timeout_ns);
}

inline absl::StatusOr<std::span<const std::byte>> ToBytes(const char* name, const void* bytes,
                                                          size_t size_bytes) {
  return ListOf(name, static_cast<const std::byte*>(bytes), size_bytes);
}

inline absl::StatusOr<std::span<std::byte>> ToBytes(const char* name, void* bytes,
                                                    size_t size_bytes) {
  return ListOf(name, static_cast<std::byte*>(bytes), size_bytes);
}

inline halyard_native_buffer FromNative(const NativeBuffer& range) {
  return {range.address, range.size_bytes, range.handle, range.offset_bytes};
}

absl::StatusOr<Scalar> ToScalar(const char* name, const void* value, size_t size_bytes,
                                NumberKind kind = NumberKind::kUnknown);
absl::StatusOr<AllocateOptions> ToOptions(const halyard_allocate_options* given);
absl::StatusOr<QueueOptions> ToOptions(const halyard_queue_options* given);

// A wrong one carries its error to the command that it is given to.
Ref ToRef(const halyard_ref& ref);

// These append, so that nothing is moved on the way to a submission.
template <size_t N>
absl::Status AppendRefs(const char* name, const halyard_ref* refs, size_t count,
                        absl::InlinedVector<Ref, N>& to) {
  HALYARD_ASSIGN_OR_RETURN(const auto list, ListOf(name, refs, count));
  for (const halyard_ref& ref : list) to.push_back(ToRef(ref));
  return absl::OkStatus();
}

absl::Status AppendPoints(const char* name, const halyard_point* points, size_t count,
                          absl::InlinedVector<Point, 2>& to);
absl::Status AppendOrder(const halyard_order* given, Order& to);

}  // namespace halyard::c

#endif  // BINDINGS_C_SRC_CONVERT_H_
