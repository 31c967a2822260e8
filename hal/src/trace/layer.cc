#include "hal/src/layers/layer.h"

namespace halyard::internal {

absl::StatusOr<std::shared_ptr<Layer>> CreateTracer(const Device& /*device*/,
                                                    const std::string& /*path*/) {
  return absl::UnimplementedError("this build has no trace layer");
}

}  // namespace halyard::internal
