// Crossing between Python and Halyard.
//
// One rule keeps the two from deadlocking: no thread has the GIL while it is in a call of Halyard's
// that takes a lock, or while it releases a handle. Halyard's threads may then ask for the GIL
// whatever they hold.

#ifndef BINDINGS_PYTHON_SRC_INTERPRETER_H_
#define BINDINGS_PYTHON_SRC_INTERPRETER_H_

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>
#include <new>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace halyard::python {

namespace nb = nanobind;

// Arranges for work to finish and callbacks to stop before the interpreter does, and for forks to
// be noticed.
void WatchInterpreter();
// Tells the exit that there may be work to finish.
void NoteOpenDevice();

// Lets go of the GIL for its scope. Raises inside the function of `Queue.native`.
class GilReleased {
 public:
  GilReleased();
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased();

 private:
  PyThreadState* thread_;
};

template <typename Function>
auto WithoutGil(Function function) {
  const GilReleased released;
  return function();
}

// Runs `function` with the GIL, on any thread. False if it did not, since Python is exiting.
bool WithGil(absl::FunctionRef<void()> function);

// Destroys `handle` without the GIL, on any thread, whether or not that has it.
void Drop(std::shared_ptr<void> handle);

// While one lives, its thread is inside a vendor's submission, where it must not use handles. Those
// that it drops, as the garbage collector may at any moment, go to `dropped` instead.
class NativeScope {
 public:
  explicit NativeScope(std::vector<std::shared_ptr<void>>& dropped);
  NativeScope(const NativeScope&) = delete;
  NativeScope& operator=(const NativeScope&) = delete;
  ~NativeScope();
};

// How many forks lie between this process and the one that imported the module.
uint32_t ForkDepth();
[[noreturn]] void RaiseForked();
[[noreturn]] void RaiseCollected();

// One of Halyard's handles, inside a Python object. A forked child has none of the threads that
// serve it, so there it can be neither used nor released.
template <typename T>
class Held {
 public:
  explicit Held(T&& handle) : handle_(std::make_shared<T>(std::move(handle))) {}
  Held(Held&&) noexcept = default;
  ~Held() { Release(); }

  // Drops the handle ahead of time, for the garbage collector.
  void Release() {
    if (!handle_) return;
    if (is_inherited()) {
      std::ignore = new (std::nothrow) std::shared_ptr<T>(std::move(handle_));
    } else {
      Drop(std::move(handle_));
    }
  }

  bool is_inherited() const { return fork_depth_ != ForkDepth(); }

  // Needs the GIL.
  T& get() const {
    if (is_inherited()) RaiseForked();
    if (!handle_) RaiseCollected();
    return *handle_;
  }

 private:
  std::shared_ptr<T> handle_;
  uint32_t fork_depth_ = ForkDepth();
};

// Something of Python's that Halyard may destroy on any thread. Once Python is exiting it is left.
template <typename T>
struct DeleteWithGil {
  void operator()(T* value) const {
    WithGil([value] { delete value; });
  }
};

template <typename T>
using Kept = std::unique_ptr<T, DeleteWithGil<T>>;

// Both of these are called with the GIL, run their function without it, and raise what a signal
// handler raises meanwhile.

// Repeats a wait of Halyard's, a little at a time, until it has a result or `timeout` has passed.
absl::Status WaitInterruptibly(absl::Duration timeout,
                               absl::FunctionRef<absl::Status(absl::Duration)> wait);

// For a call that takes no timeout. It runs on another thread, and goes on after an interruption.
absl::Status RunInterruptibly(absl::AnyInvocable<absl::Status()> function);

// `FinishAll`, which also gives a failure that such a call has had since its interruption.
absl::Status FinishAllInterruptibly();

}  // namespace halyard::python

#endif  // BINDINGS_PYTHON_SRC_INTERPRETER_H_
