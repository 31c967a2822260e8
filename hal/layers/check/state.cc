#include "hal/layers/check/state.h"

#include <pthread.h>

#include <memory>
#include <variant>

#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/executables/executable_state.h"
#include "hal/layers/check/semaphore_log.h"

namespace halyard::internal::check {
namespace {

struct KernelName : Attachment {
  explicit KernelName(const char* text) : text(text) {}

  const char* const text;
};

// A child has none of the threads that may hold the lock, and makes a state of its own.
[[gnu::constructor]] void UnlockCheckerInChildren() {
  pthread_atfork(nullptr, nullptr, [] { std::construct_at(&check_mutex); });
}

}  // namespace

State& State::Start() {
  driver::MutexLock lock(check_mutex);
  if (current_ == nullptr || current_->stamp_.inherited()) {
    const auto state = std::make_shared<State>();
    current_ = state.get();
    Leak(state);
  }
  return *current_;
}

absl::Status State::Intercept(const call::Call& call, Next next) {
  // A signal is noted first, since the work that it releases starts within the call.
  if (const auto* signal = std::get_if<call::Signal>(&call)) {
    driver::MutexLock lock(check_mutex);
    SemaphoreLog::Of(signal->semaphore)->HostWillSignal(signal->value);
  }
  absl::Status status = next();
  if (const auto* expose = std::get_if<call::Expose>(&call); expose != nullptr && status.ok()) {
    RegionOf(*Access::state(expose->buffer)).exposed = true;
  } else if (const auto* wait = std::get_if<call::WaitForWrites>(&call)) {
    SeeWrites(wait->buffer, status);
  } else if (const auto* points = std::get_if<call::Wait>(&call)) {
    SeeWait(*points, status);
  } else if (const auto* query = std::get_if<call::Query>(&call)) {
    SeeWait({{query->semaphore.At(query->result)}, /*any=*/false}, status);
  }
  return status;
}

// The host may rely only on the points that the result vouches for.
void State::SeeWait(const call::Wait& wait, const absl::Status& outcome) {
  driver::MutexLock lock(check_mutex);
  for (const Point& point :
       outcome.ok() && wait.any ? wait.points.subspan(wait.result, 1) : wait.points) {
    const std::shared_ptr<SemaphoreLog>& log = SemaphoreLog::Of(point.semaphore);
    if (outcome.ok()) {
      log->HostSees(point.value);
    } else if (log->HasFailedWith(outcome)) {
      // A failure is reported once the work before it has stopped, and leaves no record of which.
      lanes.See(lanes.Everything());
    }
  }
}

void State::SeeWrites(const Buffer& buffer, const absl::Status& outcome) {
  if (absl::IsDeadlineExceeded(outcome) || absl::IsFailedPrecondition(outcome)) return;
  Storage& storage = *Access::state(buffer);
  const Region& region = RegionOf(storage);
  driver::MutexLock lock(check_mutex);
  // A failure is reported once the work before it has stopped, and leaves no record of which.
  if (!outcome.ok()) return lanes.See(lanes.Everything());
  if (buffer.size_bytes() != 0) {
    const ByteRange range = {buffer.offset_bytes(), buffer.offset_bytes() + buffer.size_bytes()};
    region.shadow->SeeWrites(region.InShadow(range), lanes);
  }
  if (storage.all_globals != nullptr) {
    RegionOf(*storage.all_globals).shadow->SeeReads({0, 1}, lanes);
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
  driver::MutexLock lock(check_mutex);
  // The pool has the memory back a moment before the last claim to it ends.
  if (origin == Origin::kAllocated) state.addresses.Forget(range, state.lanes);
  state.addresses.Claim(range);
}

AddressClaim::~AddressClaim() {
  State& state = State::Get();
  driver::MutexLock lock(check_mutex);
  state.addresses.Unclaim(range_, state.lanes);
}

}  // namespace halyard::internal::check
