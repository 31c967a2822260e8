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
  // Hands the call to the layers further in, and then to the core.
  using Next = absl::FunctionRef<absl::Status()>;

  // Layers of a lower rank see a call first.
  explicit Layer(int rank) : rank_(rank) {}
  virtual ~Layer() = default;

  int rank() const { return rank_; }

  // Called on the caller's thread, with no lock held. It passes the call on, or refuses it.
  // `next` may block, and may run users' callbacks that come back here.
  virtual absl::Status Intercept(const call::Call& call, Next next) = 0;

  // The last `Device` and `Queue` handle is gone, and started work has ended unless this is inside
  // a callback. The layer must drop every handle, since attachments keep it alive. Calls on other
  // objects and held work may still come.
  virtual void Detach() = 0;

  // `FinishAll`, or the exit, has waited for all work that can run. It may come after `Detach`.
  virtual absl::Status AfterFinishAll() { return absl::OkStatus(); }

 protected:
  // This layer's own data on an object, made from `arguments` on first use. It is always of one
  // type for one kind of object.
  template <typename T, typename... Arguments>
  T& Attach(Attachments& attachments, Arguments&&... arguments) {
    if (T* known = attachments.Find<T>(*this)) return *known;
    return static_cast<T&>(attachments.Add(
        shared_from_this(), std::make_unique<T>(std::forward<Arguments>(arguments)...)));
  }

 private:
  const int rank_;
};

// What the URI, or else the environment, says of a layer.
struct LayerSetting {
  std::string value;
  bool is_from_environment = false;
};

struct LayerEntry {
  const char* key;       // In a URI.
  const char* variable;  // Of the environment.
  // Gives null if the setting switches the layer off. Calls on `device` reach no layer, and the
  // handle is not to be kept.
  absl::StatusOr<std::shared_ptr<Layer>> (*create)(const Device& device,
                                                   const LayerSetting& setting);
};

// The layers of this build, from the caller inwards. Defined outside the core.
std::span<const LayerEntry> BuiltinLayers();

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_LAYER_H_
