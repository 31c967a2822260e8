// The Python functions that Halyard calls.

#ifndef BINDINGS_PYTHON_SRC_STEP_H_
#define BINDINGS_PYTHON_SRC_STEP_H_

#include <memory>
#include <vector>

#include "bindings/python/src/convert.h"
#include "bindings/python/src/info.h"
#include "bindings/python/src/interpreter.h"

namespace halyard::python {

using NativeFunction = Hint<"collections.abc.Callable[[halyard._info.NativeWork], object]">;

// A Python function as a step of a queue, whose exception is the step's error.
class Step {
 public:
  explicit Step(nb::handle function) : function_(new nb::object(nb::borrow(function))) {
    if (PyCallable_Check(function.ptr()) == 0) RaiseWrongType("function", "callable", function);
    // Calling it would only make a coroutine, and the step would pass with nothing done.
    if (nb::cast<bool>(Import("inspect", "iscoroutinefunction")(function))) {
      throw nb::type_error("function must not be async; hand it to its loop from a plain one");
    }
  }

  absl::Status operator()() {
    return Run([&] { (*function_)(); });
  }

  absl::Status operator()(const NativeWork& work) const {
    const NativeScope scope(dropped_);
    return Run([&] { (*function_)(Describe(work)); });
  }

 private:
  static absl::Status Run(absl::FunctionRef<void()> call) {
    absl::Status status = absl::CancelledError("the function did not run, since Python is exiting");
    WithGil([&] {
      try {
        call();
        status = absl::OkStatus();
      } catch (nb::python_error& error) {
        status = ToStatus(error.value());
        if (!error.matches(PyExc_KeyboardInterrupt)) return;
        // A native function may run on the main thread, where it must not swallow Ctrl-C.
        status = absl::CancelledError(status.message());
        PyErr_SetInterrupt();
      }
    });
    return status;
  }

  Kept<nb::object> function_;
  // Released with the step, where that is allowed. The GIL guards it.
  mutable std::vector<std::shared_ptr<void>> dropped_;
};

}  // namespace halyard::python

#endif  // BINDINGS_PYTHON_SRC_STEP_H_
