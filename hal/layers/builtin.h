// The layers of Halyard. Each sees a call before those of a higher rank.

#ifndef HAL_LAYERS_BUILTIN_H_
#define HAL_LAYERS_BUILTIN_H_

#include <memory>

#include "absl/status/statusor.h"
#include "hal/core/base/layer.h"
#include "hal/layers/output_file.h"

namespace halyard::internal {

// The checker comes first, so that calls which it refuses are not captured.
inline constexpr int kCheckRank = 0;
inline constexpr int kCaptureRank = 1;
inline constexpr int kTraceRank = 2;

std::shared_ptr<Layer> CreateChecker();
absl::StatusOr<std::shared_ptr<Layer>> CreateCapture(const Device& device, const OutputPath& path);
absl::StatusOr<std::shared_ptr<Layer>> CreateTracer(const Device& device, const OutputPath& path);

}  // namespace halyard::internal

#endif  // HAL_LAYERS_BUILTIN_H_
