// A layer sees the calls of the public API before the core does. Without any layer, a call pays for
// one test of a pointer.

#ifndef HAL_CORE_BASE_LAYER_H_
#define HAL_CORE_BASE_LAYER_H_

#include <memory>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hal/core/base/attachments.h"
#include "hal/core/base/call.h"

namespace halyard::internal {

class Layer : public std::enable_shared_from_this<Layer> {
 public:
  // Passes the call to the inner layers, and then to the core.
  using Next = absl::FunctionRef<absl::Status()>;

  // Layers of a lower rank see a call first.
  explicit Layer(int rank) : rank_(rank) {}
  virtual ~Layer() = default;

  int rank() const { return rank_; }

  // Passes `call` on by calling `next`, or refuses it with an error. Runs on the caller's thread
  // with no lock held. `next` may block, and may run user callbacks that re-enter this function.
  virtual absl::Status Intercept(const call::Call& call, Next next) = 0;

  // Called when the last `Device` and `Queue` handle is gone. Started work has ended by then,
  // except inside a callback. The layer must drop all its handles, since attachments keep it alive.
  // It may still see held work, and calls on other objects.
  virtual void Detach() = 0;

  // Called once `FinishAll` or the exit has waited for all runnable work, even after `Detach`.
  virtual absl::Status AfterFinishAll() { return absl::OkStatus(); }

 protected:
  // Returns this layer's attachment on an object, constructing it from `arguments` on first use. A
  // layer must always use the same `T` for one kind of object.
  template <typename T, typename... Arguments>
  T& Attach(Attachments& attachments, Arguments&&... arguments) {
    if (T* known = attachments.Find<T>(*this)) return *known;
    return static_cast<T&>(attachments.Add(
        shared_from_this(), std::make_unique<T>(std::forward<Arguments>(arguments)...)));
  }

 private:
  const int rank_;
};

// The value of a layer's key in the URI, or else of its environment variable.
struct LayerSetting {
  std::string value;
  bool is_from_environment = false;
};

struct LayerEntry {
  const char* key;       // The URI key that enables the layer.
  const char* variable;  // The environment variable that does the same.
  // Creates the layer, or returns null if `setting` switches it off. Calls on `device` bypass all
  // layers, and the layer must not keep that handle.
  absl::StatusOr<std::shared_ptr<Layer>> (*create)(const Device& device,
                                                   const LayerSetting& setting);
};

// The layers of this build, from the caller inwards. Defined outside the core.
std::span<const LayerEntry> BuiltinLayers();

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_LAYER_H_
