#include "hal/src/check/state.h"

#include <variant>

#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/executables/executable_state.h"

namespace halyard::internal::check {
namespace {

struct KernelName : Attachment {
  explicit KernelName(const char* text) : text(text) {}

  const char* const text;
};

}  // namespace

State& State::Get() {
  static const auto* const state = new std::shared_ptr<State>(std::make_shared<State>());
  return **state;
}

absl::Status State::Intercept(const call::Call& call, Next next) {
  absl::Status status = next(call);
  if (const auto* expose = std::get_if<call::Expose>(&call); expose != nullptr && status.ok()) {
    RegionOf(*Access::state(expose->buffer)).exposed = true;
  }
  return status;
}

const char* State::NameOf(const Kernel& kernel) {
  Attachments& attachments = Access::state(kernel)->attachments;
  if (const auto* known = attachments.Find<KernelName>(*this)) return known->text;
  driver::MutexLock lock(mutex_);
  const std::string& name = *dispatch_names_.insert(Labelled("Dispatch", kernel.info().name)).first;
  return Attach<KernelName>(attachments, name.c_str()).text;
}

AddressClaim::AddressClaim(ByteRange range, Origin origin) : range_(range) {
  Shadow& addresses = State::Get().addresses;
  driver::MutexLock lock(scheduling_mutex);
  // The pool has the memory back a moment before the last claim to it ends.
  if (origin == Origin::kAllocated) addresses.Forget(range);
  addresses.Claim(range, /*written=*/origin == Origin::kImported);
}

AddressClaim::~AddressClaim() {
  State& state = State::Get();
  driver::MutexLock lock(scheduling_mutex);
  state.addresses.Unclaim(range_, state.lanes);
}

}  // namespace halyard::internal::check
