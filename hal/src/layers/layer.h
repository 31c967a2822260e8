// A layer stands between the public API and the core: the race checker, capture or the tracer.
// Without any, a call pays for one test of a pointer.

#ifndef HAL_SRC_LAYERS_LAYER_H_
#define HAL_SRC_LAYERS_LAYER_H_

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hal/src/layers/attachments.h"
#include "hal/src/layers/call.h"

namespace halyard::internal {

struct OutputPath;

class Layer : public std::enable_shared_from_this<Layer> {
 public:
  // From the caller inwards, so that what the checker refuses is not captured.
  enum class Rank : uint8_t { kCheck, kCapture, kTrace };
  // Hands a call to the layers further in, and then to the core.
  using Next = absl::FunctionRef<absl::Status(const call::Call&)>;

  explicit Layer(Rank rank) : rank_(rank) {}
  virtual ~Layer() = default;

  Rank rank() const { return rank_; }

  // Called on the caller's thread, with no lock held. It passes the call on, refuses it, or makes
  // others in its place. The `Queue` of a call, like the `Device` that the layer was made with,
  // leads straight to the core.
  //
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
  const Rank rank_;
};

// `device` does not count as a handle, and is good until `Detach`.
absl::StatusOr<std::shared_ptr<Layer>> CreateChecker(const Device& device);
absl::StatusOr<std::shared_ptr<Layer>> CreateCapture(const Device& device, const OutputPath& path);
absl::StatusOr<std::shared_ptr<Layer>> CreateTracer(const Device& device, const OutputPath& path);

}  // namespace halyard::internal

#endif  // HAL_SRC_LAYERS_LAYER_H_
