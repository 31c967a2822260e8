#include "hal/src/layers/layer.h"

namespace halyard::internal {

absl::StatusOr<std::shared_ptr<Layer>> CreateChecker(const Device& /*device*/) {
  return absl::UnimplementedError("this build has no check layer");
}

}  // namespace halyard::internal
