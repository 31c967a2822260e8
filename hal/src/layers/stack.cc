#include "hal/src/layers/stack.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <span>

#include "absl/container/inlined_vector.h"
#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/device/device_state.h"
#include "hal/src/layers/output_file.h"
#include "hal/src/layers/perform.h"
#include "hal/src/memory/storage.h"
#include "hal/src/scheduling/semaphore_state.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

absl::Status RunThrough(std::span<Layer* const> layers, const Device& device,
                        const call::Call& call) {
  if (layers.empty()) return Perform(device, call);
  return layers.front()->Intercept(
      call, [&](const call::Call& inner) { return RunThrough(layers.subspan(1), device, inner); });
}

std::string Variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

// Each device of the process gets its own file from a variable, so that none replaces another's.
OutputPath PathFrom(const std::optional<std::string>& option, const char* variable,
                    std::atomic<int>& uses) {
  if (option) return {*option};
  const std::string path = Variable(variable);
  return {path, path.empty() ? 1 : ++uses};
}

struct KnownLayer {
  std::weak_ptr<Layer> layer;
  ProcessStamp stamp = {};
};

// It is never freed, so that no static destructor is needed.
constinit std::vector<KnownLayer>* known_layers HALYARD_SCHEDULED = nullptr;

void Remember(const std::shared_ptr<Layer>& layer) {
  driver::MutexLock lock(scheduling_mutex);
  if (known_layers == nullptr) known_layers = new std::vector<KnownLayer>;
  std::erase_if(*known_layers, [](const KnownLayer& known) { return known.layer.expired(); });
  known_layers->push_back({layer});
}

}  // namespace

absl::StatusOr<std::shared_ptr<LayerStack>> LayerStack::Create(DeviceState& device,
                                                               const LayerOptions& options) {
  const std::string check = Variable("HALYARD_CHECK");
  if (!options.check && !check.empty() && check != "0" && check != "1") {
    return Invalid("HALYARD_CHECK is ", Quoted(check), "; it takes 0 or 1");
  }
  const bool checks = options.check.value_or(check == "1");
  static constinit std::atomic<int> captures = 0;
  static constinit std::atomic<int> traces = 0;
  const OutputPath capture_path = PathFrom(options.capture_path, "HALYARD_CAPTURE", captures);
  const OutputPath trace_path = PathFrom(options.trace_path, "HALYARD_TRACE", traces);
  if (!checks && capture_path.name.empty() && trace_path.name.empty()) return nullptr;

  auto stack = MakeState<LayerStack>();
  stack->device_ =
      Access::Wrap<Device>(std::shared_ptr<DeviceState>(std::shared_ptr<void>(), &device));
  const auto add = [&stack](absl::StatusOr<std::shared_ptr<Layer>> layer) {
    if (!layer.ok()) {
      stack->Detach();
      return layer.status();
    }
    Remember(*layer);
    stack->layers_.push_back(layer->get());
    stack->owned_.push_back(*std::move(layer));
    return absl::OkStatus();
  };
  if (checks) HALYARD_RETURN_IF_ERROR(add(CreateChecker(stack->device_)));
  if (!capture_path.name.empty())
    HALYARD_RETURN_IF_ERROR(add(CreateCapture(stack->device_, capture_path)));
  if (!trace_path.name.empty())
    HALYARD_RETURN_IF_ERROR(add(CreateTracer(stack->device_, trace_path)));
  return stack;
}

absl::Status LayerStack::Run(const call::Call& call) const {
  HALYARD_RETURN_IF_ERROR(stamp_.Check("the device"));
  return RunThrough(layers_, device_, call);
}

absl::Status LayerStack::Submit(const Queue& queue, const call::Operation& operation,
                                const Order& order) const {
  const Queue direct = Access::WithoutLayers(queue);
  return Run(call::Submit{direct, operation, order});
}

absl::Status LayerStack::Finish(const Queue& queue, absl::Duration timeout) const {
  const Queue direct = Access::WithoutLayers(queue);
  return Run(call::FinishQueue{direct, timeout});
}

void LayerStack::Detach() const {
  for (Layer* layer : layers_) layer->Detach();
}

absl::Status FinishLayers() {
  std::vector<std::shared_ptr<Layer>> layers;
  {
    driver::MutexLock lock(scheduling_mutex);
    if (known_layers == nullptr) return absl::OkStatus();
    for (const auto& [layer, stamp] : *known_layers) {
      if (!stamp.inherited()) layers.push_back(layer.lock());
    }
  }
  absl::Status status;
  for (const std::shared_ptr<Layer>& layer : layers) {
    if (layer) status.Update(layer->AfterFinishAll());
  }
  return status;
}

absl::Status RunThroughAttached(const call::Call& call) {
  absl::InlinedVector<Layer*, 4> layers;
  const auto note = [&layers](Layer& layer) {
    if (std::ranges::count(layers, &layer) != 0) return;
    layers.insert(std::ranges::upper_bound(layers, layer.rank(), {}, &Layer::rank), &layer);
  };
  const auto note_all = [&note](const auto& handle) {
    Access::state(handle)->attachments.ForEachLayer(note);
  };
  std::visit(
      [&](const auto& kind) {
        if constexpr (requires { kind.semaphore; }) note_all(kind.semaphore);
        if constexpr (requires { kind.buffer; }) note_all(kind.buffer);
        if constexpr (requires { kind.points; }) {
          for (const Point& point : kind.points) note_all(point.semaphore);
        }
      },
      call);
  return RunThrough(layers, Device(), call);
}

}  // namespace halyard::internal
