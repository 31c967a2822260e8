// How commands name memory.

#ifndef HALYARD_REF_H_
#define HALYARD_REF_H_

#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/buffer.h"
#include "halyard/fwd.h"

namespace halyard {

// A buffer, null, or a slot of the binding table that `Queue::Execute` is given.
class Ref {
 public:
  Ref(std::nullptr_t = nullptr) {}
  Ref(Buffer buffer) : buffer_(std::move(buffer)) {}
  // Takes the result of `Buffer::Slice`. The command that is given an error fails with it.
  Ref(absl::StatusOr<Buffer> buffer) : status_(buffer.status()) {
    if (buffer.ok()) buffer_ = *std::move(buffer);
  }

 private:
  friend struct internal::Access;
  friend class ArgumentView;
  friend Ref Slot(uint32_t index, uint64_t offset_bytes, uint64_t size_bytes);
  friend Ref ReadOnly(Ref ref);

  Buffer buffer_;  // A slot keeps only its range here.
  absl::Status status_;
  uint32_t slot_ = 0;
  bool is_slot_ = false;
  bool read_only_ = false;
};

// The number of slots that a command buffer can name. A later release may raise it.
inline constexpr uint32_t kMaxSlots = 1 << 20;

// A range of whatever buffer each execution binds at `index`. The offset adds to the binding's own.
Ref Slot(uint32_t index, uint64_t offset_bytes = 0, uint64_t size_bytes = kToEnd);

// States that the command only reads `ref`. A fill, copy or timestamp into it is refused. It never
// removes a barrier.
inline Ref ReadOnly(Ref ref) {
  ref.read_only_ = true;
  return ref;
}

}  // namespace halyard

#endif  // HALYARD_REF_H_
