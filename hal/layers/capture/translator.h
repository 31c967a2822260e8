// Turns the commands of one call into those of the format.

#ifndef HAL_LAYERS_CAPTURE_TRANSLATOR_H_
#define HAL_LAYERS_CAPTURE_TRANSLATOR_H_

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "hal/layers/capture/objects.h"

namespace halyard::internal::capturing {

// The error for what a replay could not do again.
absl::Status Unrecordable(std::string_view what);

// What the results of a `Translator` refer to, so that they can be logged after the call.
class Referents {
 public:
  format::Data Keep(format::Data bytes);
  void Keep(std::shared_ptr<const Name> name) { names_.push_back(std::move(name)); }
  // Lets go of everything but its capacity.
  void Clear();

 private:
  std::byte first_bytes_[128];
  std::pmr::monotonic_buffer_resource bytes_{first_bytes_, sizeof(first_bytes_),
                                             std::pmr::new_delete_resource()};
  std::vector<std::shared_ptr<const Name>> names_;
};

// Misuse, such as an empty handle, gives something harmless, since the core is about to refuse the
// call.
class Translator {
 public:
  // It adds what the commands name to `uses`.
  Translator(const Objects& objects, QueueAffinity card, Uses& uses, Referents& referents)
      : objects_(objects), card_(card), uses_(uses), referents_(referents) {}

  // Whether all that it was given can be recorded.
  const absl::Status& status() const { return status_; }

  format::Fill operator()(const call::Fill& fill);
  format::Copy operator()(const call::Copy& copy);
  format::Dispatch operator()(const call::Dispatch& dispatch);
  format::Timestamp operator()(const call::Timestamp& timestamp);
  format::BeginConcurrent operator()(call::BeginConcurrent) const { return {}; }
  format::EndConcurrent operator()(call::EndConcurrent) const { return {}; }
  format::Execute operator()(const call::Execute& execute);

  // Both note a use, which only reads if `ref` says so.
  format::Ref Use(const Ref& ref, bool writes);
  format::Range UseRange(const Ref& ref, bool writes);
  // This notes none.
  format::Range RangeOf(const Buffer& buffer);
  format::Data BytesOf(Scalar scalar);

 private:
  format::Ref RefOf(const Ref& ref);
  void NoteUse(const Buffer& range, bool writes);
  void AddArguments(const KernelInfo& kernel, absl::Span<const Argument> arguments,
                    format::Dispatch& dispatch);
  format::Argument ValueFor(const ParameterInfo& parameter, format::Data bytes);

  const Objects& objects_;
  const QueueAffinity card_;
  Uses& uses_;
  Referents& referents_;
  absl::Status status_;
};

}  // namespace halyard::internal::capturing

#endif  // HAL_LAYERS_CAPTURE_TRANSLATOR_H_
