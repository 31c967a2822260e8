// Routes the calls of the public API through layers.

#ifndef HAL_CORE_BASE_LAYER_STACK_H_
#define HAL_CORE_BASE_LAYER_STACK_H_

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hal/core/base/fork.h"
#include "hal/core/base/layer.h"
#include "halyard/status_macros.h"

namespace halyard::internal {

// A set of layers, sorted by rank.
class LayerStack {
 public:
  // Creates the layers that the URI's `options` ask for, using the environment for keys that are
  // absent. Returns null if no layer is enabled.
  static absl::StatusOr<std::shared_ptr<const LayerStack>> Create(
      const Device& device, const std::map<std::string, std::string>& options);

  // Adds the layers that have an attachment on an object.
  void Add(const Attachments& attachments);
  // Returns this stack without the layers that are also in `others`.
  LayerStack Without(const LayerStack& others) &&;
  bool empty() const { return layers_.empty(); }

  // Passes `call` through the layers, and then runs `body`, which does what the call asks for. The
  // value that `body` gives, if any, is the call's `result`.
  template <typename Kind, typename Body>
  [[gnu::noinline]] auto Run(const Kind& kind, const Body& body) const -> decltype(body()) {
    call::Call call = kind;
    if constexpr (requires { kind.result; }) {
      auto& result = std::get<Kind>(call).result;
      HALYARD_RETURN_IF_ERROR(RunFrom(0, call, [&] {
        HALYARD_ASSIGN_OR_RETURN(result, body());
        return absl::OkStatus();
      }));
      return std::move(result);
    } else {
      return RunFrom(0, call, body);
    }
  }

  void Detach() const;

 private:
  absl::Status RunFrom(size_t first, const call::Call& call, Layer::Next body) const;

  absl::InlinedVector<std::shared_ptr<Layer>, 4> layers_;
  ProcessStamp stamp_;
};

// Like `LayerStack::Run`, but just runs `body` if `layers` is null.
template <typename Kind, typename Body>
auto Intercept(const std::shared_ptr<const LayerStack>& layers, const Kind& kind,
               const Body& body) {
  return layers ? layers->Run(kind, body) : body();
}

// Runs a call on a semaphore or a buffer through the layers that have `attachments` on it.
template <typename Kind, typename Body>
auto Intercept(const Attachments& attachments, const Kind& kind, const Body& body) {
  if (attachments.empty()) return body();
  LayerStack layers;
  layers.Add(attachments);
  return layers.Run(kind, body);
}

// Calls `AfterFinishAll` of each layer that this process has made, and gives the first error.
absl::Status FinishLayers();

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_LAYER_STACK_H_
