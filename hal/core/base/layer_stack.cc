#include "hal/core/base/layer_stack.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace halyard::internal {
namespace {

struct KnownLayer {
  std::weak_ptr<Layer> layer;
  ProcessStamp stamp = {};
};

// The list is never freed, so that no static destructor is needed.
constinit std::vector<KnownLayer>* known_layers ABSL_GUARDED_BY(process_mutex) = nullptr;

void Remember(const std::shared_ptr<Layer>& layer) {
  driver::MutexLock lock(process_mutex);
  if (known_layers == nullptr) known_layers = new std::vector<KnownLayer>;
  std::erase_if(*known_layers, [](const KnownLayer& known) { return known.layer.expired(); });
  known_layers->push_back({layer});
}

LayerSetting SettingOf(const LayerEntry& entry, const std::map<std::string, std::string>& options) {
  if (const auto option = options.find(entry.key); option != options.end()) return {option->second};
  const char* value = secure_getenv(entry.variable);
  return {value != nullptr ? value : "", /*is_from_environment=*/true};
}

}  // namespace

absl::StatusOr<std::shared_ptr<const LayerStack>> LayerStack::Create(
    const Device& device, const std::map<std::string, std::string>& options) {
  const auto stack = MakeState<LayerStack>();
  for (const LayerEntry& entry : BuiltinLayers()) {
    const LayerSetting setting = SettingOf(entry, options);
    if (setting.value.empty()) continue;
    absl::StatusOr<std::shared_ptr<Layer>> layer = entry.create(device, setting);
    if (!layer.ok()) {
      stack->Detach();
      return layer.status();
    }
    if (*layer) Remember(stack->layers_.emplace_back(*std::move(layer)));
  }
  return stack->empty() ? nullptr : stack;
}

void LayerStack::Add(const Attachments& attachments) {
  attachments.ForEachLayer([this](const std::shared_ptr<Layer>& layer) {
    if (std::ranges::count(layers_, layer) != 0) return;
    layers_.insert(std::ranges::upper_bound(layers_, layer->rank(), {}, &Layer::rank), layer);
  });
}

LayerStack LayerStack::Without(const LayerStack& others) && {
  const auto is_known = [&](const auto& layer) {
    return std::ranges::count(others.layers_, layer) != 0;
  };
  layers_.erase(std::remove_if(layers_.begin(), layers_.end(), is_known), layers_.end());
  return std::move(*this);
}

absl::Status LayerStack::RunFrom(size_t first, const call::Call& call, Layer::Next body) const {
  HALYARD_RETURN_IF_ERROR(stamp_.Check("the device"));
  if (first == layers_.size()) return body();
  return layers_[first]->Intercept(call, [&] { return RunFrom(first + 1, call, body); });
}

void LayerStack::Detach() const {
  for (const std::shared_ptr<Layer>& layer : layers_) layer->Detach();
}

absl::Status FinishLayers() {
  std::vector<std::shared_ptr<Layer>> layers;
  {
    driver::MutexLock lock(process_mutex);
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

}  // namespace halyard::internal
