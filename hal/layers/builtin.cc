// The list of built-in layers.

#include "hal/layers/builtin.h"

#include <atomic>

#include "hal/core/base/errors.h"
#include "hal/core/device/uri.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

using Created = absl::StatusOr<std::shared_ptr<Layer>>;

[[maybe_unused]] absl::Status LeftOut(const char* option) {
  return Error(absl::StatusCode::kUnimplemented, "this Halyard was built with ", option, " off");
}

// Numbers the devices that take their path from the environment, so that each gets its own file.
[[maybe_unused]] OutputPath PathOf(const LayerSetting& setting,
                                   std::atomic<int>& uses_of_variable) {
  return {setting.value, setting.is_from_environment ? ++uses_of_variable : 1};
}

Created StartCheck(const Device& /*device*/, const LayerSetting& setting) {
  const char* name = setting.is_from_environment ? "HALYARD_CHECK" : "check";
  HALYARD_ASSIGN_OR_RETURN(const bool is_on, ParseSwitch(name, setting.value));
  if (!is_on) return nullptr;
  if constexpr (HALYARD_HAS_CHECK) {
    return CreateChecker();
  } else {
    return LeftOut("HALYARD_LAYER_CHECK");
  }
}

Created StartCapture(const Device& device, const LayerSetting& setting) {
  static constinit std::atomic<int> uses = 0;
  if constexpr (HALYARD_HAS_CAPTURE) {
    return CreateCapture(device, PathOf(setting, uses));
  } else {
    return LeftOut("HALYARD_LAYER_CAPTURE");
  }
}

Created StartTrace(const Device& device, const LayerSetting& setting) {
  static constinit std::atomic<int> uses = 0;
  if constexpr (HALYARD_HAS_TRACE) {
    return CreateTracer(device, PathOf(setting, uses));
  } else {
    return LeftOut("HALYARD_LAYER_TRACE");
  }
}

}  // namespace

std::span<const LayerEntry> BuiltinLayers() {
  static constexpr LayerEntry kEntries[] = {
      {"check", "HALYARD_CHECK", StartCheck},
      {"capture", "HALYARD_CAPTURE", StartCapture},
      {"trace", "HALYARD_TRACE", StartTrace},
  };
  return kEntries;
}

}  // namespace halyard::internal
