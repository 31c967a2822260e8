#include "drivers/common/exit_gate.h"

#include <pthread.h>

#include <cstdlib>
#include <new>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "halyard/driver/process.h"
#include "halyard/driver/thread.h"

namespace halyard::common {
namespace {

constinit thread_local int passes_of_thread = 0;

// The list is intrusive, so that it needs no destructor and leaks nothing at dlclose.
struct OpenGates {
  driver::Mutex mutex;
  ExitGate* first ABSL_GUARDED_BY(mutex) = nullptr;
};

constinit OpenGates gates;

// A child has none of the threads that hold the mutex or a pass, and none of the work.
[[gnu::constructor]] void ForgetGatesInChildren() {
  pthread_atfork(nullptr, nullptr, [] { new (&gates) OpenGates; });
}

}  // namespace

absl::StatusOr<std::unique_ptr<ExitGate>> ExitGate::Create(absl::AnyInvocable<void()> drain) {
  // The vendor may just have been loaded anew, so each gate registers again.
  if (absl::Status status = Renew(); !status.ok()) return status;
  return std::make_unique<ExitGate>(std::move(drain));
}

absl::Status ExitGate::Renew() {
  const driver::ForkDelay fork_delay;  // A child's exit would wait for the lock that atexit takes.
  if (std::atexit(&ShutAll) != 0) return absl::ResourceExhaustedError("atexit failed");
  return absl::OkStatus();
}

ExitGate::ExitGate(absl::AnyInvocable<void()> drain) : drain_(std::move(drain)) {
  const driver::MutexLock lock(gates.mutex);
  next_ = std::exchange(gates.first, this);
}

ExitGate::~ExitGate() {
  const driver::MutexLock lock(gates.mutex);
  ExitGate** link = &gates.first;
  while (*link != nullptr && *link != this) link = &(*link)->next_;
  if (*link != nullptr) *link = next_;
}

ExitGate::Pass ExitGate::Enter() const {
  ++passes_;
  // `Shut` is waiting for any thread that already has a pass, so such a thread may take more.
  if (shut_ || (shutting_ && passes_of_thread == 0)) {
    --passes_;
    shut_.wait(false);  // The caller will report a loss, so the device must have stopped.
    return nullptr;
  }
  ++passes_of_thread;
  return Pass(this);
}

void ExitGate::Leave::operator()(const ExitGate* gate) const {
  --passes_of_thread;
  --gate->passes_;
}

void ExitGate::ShutAll() {
  if (const auto finish_work = driver::finish_work_at_exit.load();
      finish_work != nullptr && passes_of_thread == 0)
    finish_work();
  const driver::MutexLock lock(gates.mutex);
  for (ExitGate* gate = gates.first; gate != nullptr; gate = gate->next_) gate->Shut();
}

void ExitGate::Shut() {
  if (shutting_.exchange(true)) return;
  // Waiting would never end if the vendor itself has called exit.
  if (passes_of_thread == 0) {
    while (passes_ > 0) std::this_thread::yield();
    drain_();
  }
  shut_ = true;
  shut_.notify_all();
}

}  // namespace halyard::common
