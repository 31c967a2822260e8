// Reads the parameters of a GLU node.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_GATE_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_GATE_H_

#include <optional>

#include "integrations/ggml/kernels/gate.h"
#include "integrations/ggml/ops/tensors.h"

namespace halyard::ggml {

// Returns nothing for a kind of GLU that this release does not know.
inline std::optional<Gate> GateOf(const Tensor& glu) {
  const auto limit = Parameter<float>(glu, 3);
  switch (ggml_get_glu_op(&glu)) {
    case GGML_GLU_OP_REGLU:
      return Gate{.activation = Activation::kRelu};
    case GGML_GLU_OP_GEGLU:
      return Gate{.activation = Activation::kGelu};
    case GGML_GLU_OP_GEGLU_ERF:
      return Gate{.activation = Activation::kGeluErf};
    case GGML_GLU_OP_GEGLU_QUICK:
      return Gate{.slope = kQuickGeluSlope};
    case GGML_GLU_OP_SWIGLU:
      return Gate{};
    case GGML_GLU_OP_SWIGLU_OAI:
      return Gate{.slope = Parameter<float>(glu, 2), .limit = limit, .shift = 1};
#if HALYARD_GGML_RELEASE >= 27
    case GGML_GLU_OP_SWIGLU_CLAMP:
      return Gate{.limit = limit};
#endif
    default:
      return std::nullopt;
  }
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_GATE_H_
