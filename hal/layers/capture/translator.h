// Turns the commands of one call into those of the format.

#ifndef HAL_LAYERS_CAPTURE_TRANSLATOR_H_
#define HAL_LAYERS_CAPTURE_TRANSLATOR_H_

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "hal/layers/capture/objects.h"

namespace halyard::internal::capturing {

// Returns the error for `what`, which a replay could not reproduce.
absl::Status Unrecordable(std::string_view what);

// Keeps alive the bytes and ids that a `Translator`'s results refer to, until they are logged.
class KeepAlive {
 public:
  format::Data Keep(format::Data bytes);
  void Keep(std::shared_ptr<const ScopedId> id) { ids_.push_back(std::move(id)); }
  // Releases the bytes and ids, but keeps the capacity.
  void Clear();

 private:
  std::byte first_bytes_[128];
  std::pmr::monotonic_buffer_resource bytes_{first_bytes_, sizeof(first_bytes_),
                                             std::pmr::new_delete_resource()};
  std::vector<std::shared_ptr<const ScopedId>> ids_;
};

// Invalid input, such as an empty handle, translates to something harmless, since the core is about
// to refuse the call.
class Translator {
 public:
  // The translator adds the host memory and the slots that the commands use to `uses`.
  Translator(const Objects& objects, QueueAffinity card, Uses& uses, KeepAlive& keep_alive)
      : objects_(objects), card_(card), uses_(uses), keep_alive_(keep_alive) {}

  // Returns an error if anything translated so far cannot be recorded.
  const absl::Status& status() const { return status_; }

  format::Fill operator()(const call::Fill& fill);
  format::Copy operator()(const call::Copy& copy);
  format::Dispatch operator()(const call::Dispatch& dispatch);
  format::Timestamp operator()(const call::Timestamp& timestamp);
  format::Command operator()(call::Native);
  format::BeginConcurrent operator()(call::BeginConcurrent) const { return {}; }
  format::EndConcurrent operator()(call::EndConcurrent) const { return {}; }
  format::Execute operator()(const call::Execute& execute);

  // These translate `ref` and add it to `uses_`. `Use` ignores `writes` if `ref` is read-only.
  format::Ref Use(const Ref& ref, bool writes);
  format::Range UseRange(const Ref& ref, bool writes);
  // Translates `buffer` without adding a use.
  format::Range RangeOf(const Buffer& buffer);
  format::Data BytesOf(Scalar scalar);

 private:
  format::Ref RefOf(const Ref& ref);
  void NoteUse(const Buffer& range, bool writes);
  void AddArguments(const KernelInfo& kernel, const ArgumentList& arguments,
                    format::Dispatch& dispatch);
  // `refs` are those of the struct in which `bytes` start at `offset_bytes`.
  format::Argument ValueFor(const ParameterInfo& parameter, format::Data bytes,
                            std::span<const InnerRef> refs, uint32_t offset_bytes = 0);

  const Objects& objects_;
  const QueueAffinity card_;
  Uses& uses_;
  KeepAlive& keep_alive_;
  absl::Status status_;
};

}  // namespace halyard::internal::capturing

#endif  // HAL_LAYERS_CAPTURE_TRANSLATOR_H_
