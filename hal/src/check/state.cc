#include "hal/src/check/state.h"

#include <variant>

#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/check/operands.h"
#include "hal/src/executables/executable_state.h"

namespace halyard::internal::check {
namespace {

struct KernelName : Attachment {
  explicit KernelName(const char* text) : text(text) {}

  const char* const text;
};

}  // namespace

State& State::Start() {
  driver::MutexLock lock(scheduling_mutex);
  if (current_ == nullptr || current_->stamp_.inherited()) {
    const auto state = std::make_shared<State>();
    current_ = state.get();
    Leak(state);
  }
  return *current_;
}

absl::Status State::Intercept(const call::Call& call, Next next) {
  absl::Status status = next(call);
  if (const auto* expose = std::get_if<call::Expose>(&call); expose != nullptr && status.ok()) {
    RegionOf(*Access::state(expose->buffer)).exposed = true;
  } else if (const auto* wait = std::get_if<call::WaitForWrites>(&call)) {
    SeeWrites(wait->buffer, status);
  }
  return status;
}

void State::SeeWrites(const Buffer& buffer, const absl::Status& outcome) {
  if (absl::IsDeadlineExceeded(outcome) || absl::IsFailedPrecondition(outcome)) return;
  Storage& storage = *Access::state(buffer);
  const Region& region = RegionOf(storage);
  driver::MutexLock lock(scheduling_mutex);
  // A failure is reported once the work before it has stopped, and leaves no record of which.
  if (!outcome.ok()) return lanes.See(lanes.Everything());
  if (buffer.size_bytes() != 0) {
    const ByteRange range = {buffer.offset_bytes(), buffer.offset_bytes() + buffer.size_bytes()};
    region.shadow->SeeWrites(region.InShadow(range), lanes);
  }
  if (storage.all_globals != nullptr) {
    RegionOf(*Access::state(AllGlobals(*storage.all_globals))).shadow->SeeReads({0, 1}, lanes);
  }
}

const char* State::NameOf(const Kernel& kernel) {
  Attachments& attachments = Access::state(kernel)->attachments;
  if (const auto* known = attachments.Find<KernelName>(*this)) return known->text;
  driver::MutexLock lock(mutex_);
  const std::string& name = *dispatch_names_.insert(Labelled("Dispatch", kernel.info().name)).first;
  return Attach<KernelName>(attachments, name.c_str()).text;
}

AddressClaim::AddressClaim(ByteRange range, Origin origin) : range_(range) {
  State& state = State::Get();
  driver::MutexLock lock(scheduling_mutex);
  // The pool has the memory back a moment before the last claim to it ends.
  if (origin == Origin::kAllocated) state.addresses.Forget(range, state.lanes);
  state.addresses.Claim(range);
}

AddressClaim::~AddressClaim() {
  State& state = State::Get();
  driver::MutexLock lock(scheduling_mutex);
  state.addresses.Unclaim(range_, state.lanes);
}

}  // namespace halyard::internal::check
