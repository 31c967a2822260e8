// The functions that users give to be called later.

#ifndef BINDINGS_C_SRC_CALLBACK_H_
#define BINDINGS_C_SRC_CALLBACK_H_

#include <memory>
#include <utility>
#include <vector>

#include "bindings/c/src/convert.h"
#include "bindings/c/src/handles.h"

namespace halyard::c {

// Owns the context of a user's function.
class Callback {
 public:
  Callback(halyard_release_function release, void* context)
      : release_(release), context_(context) {}
  Callback(Callback&& other) noexcept
      : release_(std::exchange(other.release_, nullptr)), context_(other.context_) {}
  ~Callback() {
    if (release_ != nullptr) release_(context_);
  }

  // The function may be C++ and throw, on a thread that the caller never sees.
  template <typename Function, typename... Arguments>
  absl::Status Run(Function function, Arguments... arguments) const {
    return Catch([&] {
      const std::unique_ptr<halyard_error, void (*)(halyard_error*)> error(
          function(context_, arguments...), halyard_error_release);
      return StatusOf(error.get());
    });
  }

 private:
  halyard_release_function release_;
  void* context_;
};

inline absl::Status RunNative(const Callback& callback, halyard_native_function function,
                              const NativeWork& work) {
  std::vector<halyard_native_buffer> buffers(work.buffers.size());
  std::ranges::transform(work.buffers, buffers.begin(), FromNative);
  const halyard_native_work given = {sizeof(given), work.stream, buffers.data(), buffers.size()};
  return callback.Run(function, &given);
}

// Returns what `Queue::Native` and `Recorder::Native` take.
inline auto ToNativeFunction(halyard_native_function function, Callback callback) {
  return [function, callback = std::move(callback)](const NativeWork& work) {
    return Catch([&] { return RunNative(callback, function, work); });
  };
}

}  // namespace halyard::c

#endif  // BINDINGS_C_SRC_CALLBACK_H_
