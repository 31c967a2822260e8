#include "bindings/python/src/interpreter.h"

#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <future>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "bindings/python/src/convert.h"
#include "halyard/registry.h"

namespace halyard::python {
namespace {

// The longest that a signal's handler is kept waiting.
constexpr std::chrono::milliseconds kSignalPeriod(100);

enum class Phase : uint8_t {
  kRunning,
  kExiting,      // No callback starts any more.
  kExited,       // None is running either.
  kInterrupted,  // The exit has stopped waiting for work, so no handle is released.
};

constinit std::atomic<Phase> phase = Phase::kRunning;
constinit std::atomic<int> callbacks_in_process = 0;
constinit thread_local int callbacks_on_thread = 0;
constinit thread_local std::vector<std::shared_ptr<void>>* dropped_in_native = nullptr;
constinit uint32_t forks_so_far = 0;
constinit bool has_opened_a_device = false;

void RunSignalHandlers() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void FinishWorkAndStopCallbacks() {
  // A forked child that has opened nothing must start no thread, which Mesa's exit cannot survive.
  const absl::Status failure = has_opened_a_device ? RunInterruptibly(FinishAll) : absl::OkStatus();
  phase = Phase::kExiting;
  while (callbacks_in_process != 0) {
    WithoutGil([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
    RunSignalHandlers();
  }
  phase = Phase::kExited;
  Check(failure);  // Python prints it.
}

void AtExit() {
  const absl::Cleanup give_up_if_interrupted = [] {
    if (phase == Phase::kExited) return;
    // Ctrl-C has ended the wait. Releasing a device would wait again, and so would the C library's
    // exit, so the process ends by the signal once Python is done.
    phase = Phase::kInterrupted;
    Py_AtExit([] {
      std::signal(SIGINT, SIG_DFL);
      std::raise(SIGINT);
    });
  };
  FinishWorkAndStopCallbacks();
}

void NoteFork() {
  ++forks_so_far;
  has_opened_a_device = false;
  callbacks_in_process = callbacks_on_thread;
}

}  // namespace

void WatchInterpreter() {
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function(AtExit, nb::name("finish_work_at_exit")));
  pthread_atfork(nullptr, nullptr, NoteFork);
}

void NoteOpenDevice() { has_opened_a_device = true; }

GilReleased::GilReleased() {
  if (dropped_in_native != nullptr) {
    Raise(absl::FailedPreconditionError("the function of Queue.native cannot call Halyard"));
  }
  thread_ = PyEval_SaveThread();
}

GilReleased::~GilReleased() { PyEval_RestoreThread(thread_); }

bool WithGil(absl::FunctionRef<void()> function) {
  // Counting comes first, so that either this sees the exit or the exit sees this.
  ++callbacks_in_process;
  const absl::Cleanup uncount = [] { --callbacks_in_process; };
  if (phase != Phase::kRunning) return false;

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
  return true;
}

void Drop(std::shared_ptr<void> handle) {
  if (dropped_in_native != nullptr) return dropped_in_native->push_back(std::move(handle));
  if (phase == Phase::kInterrupted) std::ignore = new std::shared_ptr<void>(handle);
  if (phase >= Phase::kExited || PyGILState_Check() == 0) return;
  PyThreadState* thread = PyEval_SaveThread();
  handle.reset();
  PyEval_RestoreThread(thread);
}

NativeScope::NativeScope(std::vector<std::shared_ptr<void>>& dropped) {
  dropped_in_native = &dropped;
}

NativeScope::~NativeScope() { dropped_in_native = nullptr; }

uint32_t ForkDepth() { return forks_so_far; }

void RaiseForked() {
  Raise(absl::FailedPreconditionError(
      "the object was made before a fork, and works only in the parent; open a device in the "
      "child, or start it with multiprocessing's \"spawn\""));
}

void RaiseCollected() {
  Raise(absl::FailedPreconditionError(
      "the object was part of a garbage cycle, and has let go of its imported memory"));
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

// Before 3.14, Python ends a daemon thread that asks for the GIL during finalization by unwinding
// it. That can begin inside any call of Python's, and would run destructors without the GIL. The
// linker sends the unwinder here for each of the module's frames, so the thread stops at the first.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" {

_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                _Unwind_Exception*, _Unwind_Context*);

_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class kind,
                                                _Unwind_Exception* exception,
                                                _Unwind_Context* context) {
  using halyard::python::Phase;
  while ((actions & _UA_FORCE_UNWIND) != 0 && halyard::python::phase != Phase::kRunning) pause();
  return __real___gxx_personality_v0(version, actions, kind, exception, context);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
