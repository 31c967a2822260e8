#include "bindings/python/src/interpreter.h"

#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <future>
#include <mutex>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "bindings/python/src/convert.h"
#include "halyard/registry.h"

namespace halyard::python {
namespace {

// The longest that a signal's handler is kept waiting.
constexpr std::chrono::milliseconds kSignalPeriod(100);
// The longest that the exit waits for something that may never end. `FinishAll` has the same bound.
constexpr std::chrono::seconds kGracePeriod(5);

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
constinit std::atomic<int> calls_without_gil = 0;

// Python makes a thread's state under a lock of its own, and without the GIL. A child that
// inherited that lock would hang inside `os.fork`, so a fork holds this mutex.
std::timed_mutex new_state_mutex;
constinit thread_local bool fork_has_mutex = false;

// The results of interrupted calls, which nobody has seen. The GIL guards them.
using Results = std::vector<std::future<absl::Status>>;
Results* unseen_results = new Results;

PyThreadState* LetGoOfGil() {
  ++calls_without_gil;
  return PyEval_SaveThread();
}

void TakeBackGil(PyThreadState* thread) {
  --calls_without_gil;
  PyEval_RestoreThread(thread);
}

// Gives the GIL to any thread for its scope.
class GilTaken {
 public:
  GilTaken() {
    if (PyGILState_GetThisThreadState() == nullptr) {
      const std::scoped_lock lock(new_state_mutex);
      own_state_ = PyThreadState_New(PyInterpreterState_Main());
    }
    if (own_state_ != nullptr) {
      PyEval_RestoreThread(own_state_);
    } else {
      previous_ = PyGILState_Ensure();
    }
  }
  GilTaken(const GilTaken&) = delete;
  GilTaken& operator=(const GilTaken&) = delete;
  ~GilTaken() {
    if (own_state_ != nullptr) {
      PyThreadState_Clear(own_state_);
      PyThreadState_DeleteCurrent();
    } else {
      PyGILState_Release(previous_);
    }
  }

 private:
  PyThreadState* own_state_ = nullptr;
  PyGILState_STATE previous_ = PyGILState_LOCKED;
};

void RunSignalHandlers() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void FinishWorkAndStopCallbacks() {
  // A forked child that has opened nothing must start no thread, which Mesa's exit cannot survive.
  const absl::Status failure = has_opened_a_device ? FinishAllInterruptibly() : absl::OkStatus();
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

// A daemon thread may be loading or releasing a vendor's library, which the C library's exit is
// about to tear down. Python has ended, so no thread that leaves its call can begin another.
void WaitForDaemonThreads() {
  const auto deadline = std::chrono::steady_clock::now() + kGracePeriod;
  while (calls_without_gil > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// The wait is bounded because tracemalloc takes the GIL while a state is being made.
void BeforeFork() { fork_has_mutex = new_state_mutex.try_lock_for(std::chrono::seconds(1)); }

void AfterForkInParent() {
  if (fork_has_mutex) new_state_mutex.unlock();
}

void AfterForkInChild() {
  new (&new_state_mutex) std::timed_mutex;
  new (unseen_results) Results;
  calls_without_gil = 0;
  ++forks_so_far;
  has_opened_a_device = false;
  callbacks_in_process = callbacks_on_thread;
}

}  // namespace

void WatchInterpreter() {
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function(AtExit, nb::name("finish_work_at_exit")));
  Py_AtExit(WaitForDaemonThreads);
  pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);
}

void NoteOpenDevice() {
  using namespace nb::literals;
  if (std::exchange(has_opened_a_device, true)) return;
  // A child of multiprocessing ends with `os._exit`, after only that package's own finalizers.
  if (!nb::cast<nb::dict>(Import("sys", "modules")).contains("multiprocessing.util") ||
      Import("multiprocessing", "parent_process")().is_none()) {
    return;
  }
  Import("multiprocessing.util", "Finalize")(nb::none(), Import("halyard", "finish_all"),
                                             "exitpriority"_a = 100);
}

GilReleased::GilReleased() {
  if (dropped_in_native != nullptr) {
    Raise(absl::FailedPreconditionError("the function of Queue.native cannot call Halyard"));
  }
  thread_ = LetGoOfGil();
}

GilReleased::~GilReleased() { TakeBackGil(thread_); }

bool WithGil(absl::FunctionRef<void()> function) {
  // Counting comes first, so that either this sees the exit or the exit sees this.
  ++callbacks_in_process;
  const absl::Cleanup uncount = [] { --callbacks_in_process; };
  if (phase != Phase::kRunning) return false;

  const GilTaken gil;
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
  return true;
}

void Drop(std::shared_ptr<void> handle) {
  if (dropped_in_native != nullptr) return dropped_in_native->push_back(std::move(handle));
  if (phase == Phase::kInterrupted) std::ignore = new std::shared_ptr<void>(handle);
  if (phase >= Phase::kExited || PyGILState_Check() == 0) return;
  PyThreadState* thread = LetGoOfGil();
  handle.reset();
  TakeBackGil(thread);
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
  // To `FinishAll`, a callback that waits in steps is polling, and one that does not is pausing.
  const bool is_pause = callbacks_on_thread != 0 && timeout <= absl::FromChrono(kGracePeriod);
  for (absl::Duration waited;; waited = elapsed()) {
    const absl::Duration left = std::max(timeout - waited, absl::ZeroDuration());
    const absl::Duration step = is_pause ? left : std::min(left, absl::FromChrono(kSignalPeriod));
    absl::Status status = WithoutGil([&] { return wait(step); });
    // Work can fail with this code too, and then the wait ends early.
    if (!absl::IsDeadlineExceeded(status) || elapsed() - waited < step) return status;
    if (callbacks_on_thread != 0 && phase != Phase::kRunning) {
      return absl::CancelledError("Python is exiting");
    }
    if (step == left) {
      const auto after = [](absl::Duration time) { return "after " + absl::FormatDuration(time); };
      return absl::DeadlineExceededError(
          absl::StrReplaceAll(status.message(), {{after(step), after(timeout)}}));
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
    // The function must be gone before the caller goes on. Otherwise it could hold the last handle
    // of a device, and release the vendor's objects while the process exits.
    const absl::Status status = run(std::move(function));
    promise.set_value(status);
  }).detach();
  while (WithoutGil([&] { return result.wait_for(kSignalPeriod); }) != std::future_status::ready) {
    if (PyErr_CheckSignals() == 0) continue;
    unseen_results->push_back(std::move(result));
    throw nb::python_error();
  }
  return result.get();
}

absl::Status FinishAllInterruptibly() {
  absl::Status status = RunInterruptibly(FinishAll);
  for (std::future<absl::Status>& result : std::exchange(*unseen_results, {})) {
    // All work that can run has ended, so a call that is still blocked waits for held work.
    if (WithoutGil([&] { return result.wait_for(kSignalPeriod); }) == std::future_status::ready) {
      const absl::Status unseen = result.get();
      if (!absl::IsDeadlineExceeded(unseen) && !absl::IsCancelled(unseen)) status.Update(unseen);
    } else {
      unseen_results->push_back(std::move(result));
    }
  }
  return status;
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
