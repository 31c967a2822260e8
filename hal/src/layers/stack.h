// Leads calls through layers to the core.

#ifndef HAL_SRC_LAYERS_STACK_H_
#define HAL_SRC_LAYERS_STACK_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hal/src/base/fork.h"
#include "hal/src/layers/layer.h"

namespace halyard::internal {

// What the URI asks for. Where it is silent, the environment decides.
struct LayerOptions {
  std::optional<bool> check;
  std::optional<std::string> capture_path;
  std::optional<std::string> trace_path;
};

// The layers of one device.
class LayerStack {
 public:
  // Null if none is asked for.
  static absl::StatusOr<std::shared_ptr<LayerStack>> Create(DeviceState& device,
                                                            const LayerOptions& options);

  absl::Status Run(const call::Call& call) const;
  // The `queue` of these two is the user's handle.
  absl::Status Submit(const Queue& queue, const call::Operation& operation,
                      const Order& order) const;
  absl::Status Finish(const Queue& queue, absl::Duration timeout) const;

  void Detach() const;

 private:
  Device device_;  // It does not count as a handle.
  std::vector<std::shared_ptr<Layer>> owned_;
  std::vector<Layer*> layers_;
  ProcessStamp stamp_;
};

// For the calls of semaphores and buffers.
absl::Status RunThroughAttached(const call::Call& call);

// Calls `AfterFinishAll` of each layer that this process has made, and gives the first error.
absl::Status FinishLayers();

// The result of a call that has one. `run` is given the place for it.
template <typename Result, typename Run>
absl::StatusOr<Result> ResultOf(Run run) {
  Result result = {};
  if (absl::Status status = run(result); !status.ok()) return status;
  return result;
}

}  // namespace halyard::internal

#endif  // HAL_SRC_LAYERS_STACK_H_
