// Turns the commands of one call into those of the format.

#ifndef HAL_SRC_CAPTURE_TRANSLATOR_H_
#define HAL_SRC_CAPTURE_TRANSLATOR_H_

#include <forward_list>
#include <string_view>

#include "absl/status/status.h"
#include "hal/src/capture/objects.h"

namespace halyard::internal::capturing {

// The error for what a replay could not do again.
absl::Status Unrecordable(std::string_view what);

// The results refer to the call's arguments, and to this. Misuse, such as an empty handle, gives
// something harmless, since the core is about to refuse the call.
class Translator {
 public:
  // It adds what the commands name to `uses`.
  Translator(const Objects& objects, QueueAffinity card, Uses& uses)
      : objects_(objects), card_(card), uses_(uses) {}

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
  std::vector<format::Argument> ArgumentsOf(const KernelInfo& kernel,
                                            absl::Span<const Argument> arguments);
  format::Argument ValueFor(const ParameterInfo& parameter, format::Data bytes);

  const Objects& objects_;
  const QueueAffinity card_;
  Uses& uses_;
  std::forward_list<uint64_t> scalars_;
  absl::Status status_;
};

}  // namespace halyard::internal::capturing

#endif  // HAL_SRC_CAPTURE_TRANSLATOR_H_
