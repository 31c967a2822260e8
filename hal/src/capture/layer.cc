#include "hal/src/layers/layer.h"

namespace halyard::internal {

absl::StatusOr<std::shared_ptr<Layer>> CreateCapture(const Device& /*device*/,
                                                     const std::string& /*path*/) {
  return absl::UnimplementedError("this build has no capture layer");
}

}  // namespace halyard::internal
