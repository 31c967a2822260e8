// The parameters of a gated linear unit. The host and the kernels both include this file.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_GATE_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_GATE_H_

#include <cstdint>

namespace halyard::ggml {

enum class Activation : uint32_t { kSwish, kRelu, kGelu, kGeluErf };

// Every kind of ggml's GLU is activation(min(x, limit)) * (clamp(up, -limit, limit) + shift).
struct Gate {
  Activation activation = Activation::kSwish;
  float slope = 1;  // Swish is x * sigmoid(slope * x).
  float limit = __builtin_inff();
  float shift = 0;
};

// Swish with this slope is ggml's quick GELU.
inline constexpr float kQuickGeluSlope = 1.702f;

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_GATE_H_
