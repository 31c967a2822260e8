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

// Resets the lock in a forked child, which lacks the thread that may hold it and makes a new state.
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
  // A signal is recorded first, since the work that it releases starts within the call.
  if (const auto* signal = std::get_if<call::Signal>(&call)) {
    driver::MutexLock lock(check_mutex);
    SemaphoreLog::Of(signal->semaphore)->HostWillSignal(signal->value);
  }
  absl::Status status = next();
  if (const auto* expose = std::get_if<call::Expose>(&call); expose != nullptr && status.ok()) {
    RegionOf(*Access::state(expose->buffer)).exposed = true;
  } else if (const auto* wait = std::get_if<call::WaitForWrites>(&call)) {
    MarkWritesSeen(wait->buffer, status);
  } else if (const auto* points = std::get_if<call::Wait>(&call)) {
    MarkWaitSeen(*points, status);
  } else if (const auto* query = std::get_if<call::Query>(&call)) {
    MarkWaitSeen({{query->semaphore.At(query->result)}, /*any=*/false}, status);
  }
  return status;
}

// Marks as seen only the points that the wait's result proves were reached.
void State::MarkWaitSeen(const call::Wait& wait, const absl::Status& outcome) {
  driver::MutexLock lock(check_mutex);
  for (const Point& point :
       outcome.ok() && wait.any ? wait.points.subspan(wait.result, 1) : wait.points) {
    const std::shared_ptr<SemaphoreLog>& log = SemaphoreLog::Of(point.semaphore);
    if (outcome.ok()) {
      log->MarkValueSeen(point.value);
    } else if (log->HasFailedWith(outcome)) {
      // A failure is reported once the work before it has stopped, and leaves no record of which.
      clocks.MarkSeen(clocks.AllWork());
    }
  }
}

void State::MarkWritesSeen(const Buffer& buffer, const absl::Status& outcome) {
  if (absl::IsDeadlineExceeded(outcome) || absl::IsFailedPrecondition(outcome)) return;
  Storage& storage = *Access::state(buffer);
  const Region& region = RegionOf(storage);
  driver::MutexLock lock(check_mutex);
  // A failure is reported once the work before it has stopped, and leaves no record of which.
  if (!outcome.ok()) return clocks.MarkSeen(clocks.AllWork());
  if (buffer.size_bytes() != 0) {
    const ByteRange range = {buffer.offset_bytes(), buffer.offset_bytes() + buffer.size_bytes()};
    region.shadow->MarkWritesSeen(region.InShadow(range), clocks);
  }
  if (storage.all_globals != nullptr) {
    RegionOf(*storage.all_globals).shadow->MarkReadsSeen({0, 1}, clocks);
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
  // The pool may reuse memory just before its last claim ends, so drop any stale history.
  if (origin == Origin::kAllocated) state.addresses.Forget(range, state.clocks);
  state.addresses.Claim(range);
}

AddressClaim::~AddressClaim() {
  State& state = State::Get();
  driver::MutexLock lock(check_mutex);
  state.addresses.Unclaim(range_, state.clocks);
}

}  // namespace halyard::internal::check
