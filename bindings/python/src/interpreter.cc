#include "bindings/python/src/interpreter.h"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "bindings/python/src/convert.h"

namespace halyard::python {
namespace {

// The longest that a signal's handler is kept waiting.
constexpr std::chrono::milliseconds kSignalPeriod(100);

enum class Phase : uint8_t {
  kRunning,
  kExiting,  // No callback starts any more.
  kExited,   // None is running either.
};

constinit std::atomic<Phase> phase = Phase::kRunning;
constinit std::atomic<int> callbacks_in_process = 0;
constinit thread_local int callbacks_on_thread = 0;
constinit thread_local std::vector<std::shared_ptr<void>>* dropped_in_native = nullptr;
constinit uint32_t forks_so_far = 0;

// Before 3.14, Python ends a thread that asks for the GIL during finalization by unwinding it, and
// that aborts the process at the first destructor on the way. This stops the thread instead.
template <typename Function>
void OrSleepForGood(Function function) {
  try {
    function();
  } catch (abi::__forced_unwind&) {
    for (;;) pause();
  }
}

void RetakeGil(PyThreadState* thread) {
  OrSleepForGood([thread] { PyEval_RestoreThread(thread); });
}

void RunSignalHandlers() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void StopCallbacks() {
  phase = Phase::kExiting;
  const absl::Cleanup mark_exited = [] { phase = Phase::kExited; };
  while (callbacks_in_process != 0) {
    WithoutGil([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
    RunSignalHandlers();
  }
}

void NoteFork() {
  ++forks_so_far;
  callbacks_in_process = callbacks_on_thread;
}

}  // namespace

void WatchInterpreter() {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(StopCallbacks));
  pthread_atfork(nullptr, nullptr, NoteFork);
}

GilReleased::GilReleased() {
  if (dropped_in_native != nullptr) {
    Raise(absl::FailedPreconditionError("the function of Queue.native cannot call Halyard"));
  }
  thread_ = PyEval_SaveThread();
}

GilReleased::~GilReleased() { RetakeGil(thread_); }

bool WithGil(absl::FunctionRef<void()> function) {
  // Counting comes first, so that either this sees the exit or `StopCallbacks` sees this.
  ++callbacks_in_process;
  const absl::Cleanup uncount = [] { --callbacks_in_process; };
  if (phase != Phase::kRunning) return false;

  OrSleepForGood([function] {
    const PyGILState_STATE state = PyGILState_Ensure();
    ++callbacks_on_thread;
    {
      const nb::error_scope in_flight;  // A handle may be dropped while an exception travels.
      try {
        function();
      } catch (nb::python_error& error) {
        error.discard_as_unraisable("a callback of halyard");
      }
    }
    --callbacks_on_thread;
    PyGILState_Release(state);
  });
  return true;
}

void Drop(std::shared_ptr<void> handle) {
  if (dropped_in_native != nullptr) return dropped_in_native->push_back(std::move(handle));
  if (phase == Phase::kExited || PyGILState_Check() == 0) return;
  PyThreadState* thread = PyEval_SaveThread();
  handle.reset();
  RetakeGil(thread);
}

NativeScope::NativeScope(std::vector<std::shared_ptr<void>>& dropped) {
  dropped_in_native = &dropped;
}

NativeScope::~NativeScope() { dropped_in_native = nullptr; }

uint32_t ForkDepth() { return forks_so_far; }

void RaiseForked() {
  Raise(absl::FailedPreconditionError(
      "the object was made before a fork, and works only in the parent; start the process with "
      "multiprocessing's \"spawn\" and open the device there"));
}

absl::Status WaitInterruptibly(absl::Duration timeout,
                               absl::FunctionRef<absl::Status(absl::Duration)> wait) {
  const auto elapsed = [start = std::chrono::steady_clock::now()] {
    return absl::FromChrono(std::chrono::steady_clock::now() - start);
  };
  for (absl::Duration waited;; waited = elapsed()) {
    const absl::Duration left = std::max(timeout - waited, absl::ZeroDuration());
    const absl::Duration step = std::min(left, absl::FromChrono(kSignalPeriod));
    absl::Status status = WithoutGil([&] { return wait(step); });
    // Work can fail with this code too, and then the wait ends early.
    if (!absl::IsDeadlineExceeded(status) || elapsed() - waited < step) return status;
    if (step == left) {
      const auto after = [](absl::Duration time) { return "after " + absl::FormatDuration(time); };
      return absl::DeadlineExceededError(
          absl::StrReplaceAll(status.message(), {{after(step), after(timeout)}}));
    }
    if (callbacks_on_thread != 0 && phase != Phase::kRunning) {
      return absl::CancelledError("Python is exiting");
    }
    RunSignalHandlers();
  }
}

absl::Status RunInterruptibly(absl::AnyInvocable<absl::Status()> function) {
  const auto run = [](absl::AnyInvocable<absl::Status()> once) { return once(); };
  // Halyard knows by the thread that it is inside a callback, and must not wait for that.
  if (callbacks_on_thread != 0) return WithoutGil([&] { return run(std::move(function)); });

  std::promise<absl::Status> promise;
  std::future<absl::Status> result = promise.get_future();
  std::thread([run, promise = std::move(promise), function = std::move(function)]() mutable {
    promise.set_value(run(std::move(function)));
  }).detach();
  while (WithoutGil([&] { return result.wait_for(kSignalPeriod); }) != std::future_status::ready) {
    RunSignalHandlers();
  }
  return result.get();
}

}  // namespace halyard::python
