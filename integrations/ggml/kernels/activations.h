// The activation functions. They have no branches, so loops over them vectorize on the CPU.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_ACTIVATIONS_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_ACTIVATIONS_H_

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/gate.h"

namespace halyard::ggml {

// Unlike `Min` and `Max`, these keep an `x` that is NaN.
inline float AtMost(float x, float high) { return x > high ? high : x; }
inline float AtLeast(float x, float low) { return x < low ? low : x; }
inline float Clamp(float x, float low, float high) { return AtLeast(AtMost(x, high), low); }

inline float Relu(float x) { return AtLeast(x, 0); }

inline float Sigmoid(float x) { return 1 / (1 + kernel::Exp(-x)); }

inline float Swish(float x, float slope = 1) { return x / (1 + kernel::Exp(-slope * x)); }

// This is the usual approximation by tanh, where (1 + tanh(y)) / 2 is written as sigmoid(2 * y).
inline float Gelu(float x) { return Swish(x, 1.5957691f + 0.07135482f * x * x); }

inline float GeluErf(float x) { return 0.5f * x * (1 + kernel::Erf(x * 0.70710678f)); }

inline float HardSigmoid(float x) { return Clamp(x * (1.0f / 6) + 0.5f, 0, 1); }

// Returns exp(x) - 1. Near zero a series replaces the subtraction, which would cancel.
inline float Expm1(float x) {
  const float series = x + x * x * (0.5f + x * (1.0f / 6 + x * (1.0f / 24)));
  const float difference = kernel::Exp(x) - 1;
  return kernel::Abs(x) < 0.1f ? series : difference;
}

// Returns log(1 + exp(x)). A series keeps the relative accuracy of small results.
inline float Softplus(float x) {
  const float decay = kernel::Exp(-kernel::Abs(x));
  const float series = decay * (1 - decay * (0.5f - decay * (1.0f / 3)));
  const float logarithm = kernel::Log(1 + decay);
  return Relu(x) + (decay < 0.02f ? series : logarithm);
}

// Returns `use(gated)`, where `gated(x, up)` computes the unit. The activation is chosen before
// `use` is called, so a loop in there has no branch.
template <typename Use>
auto WithGate(const Gate& gate, Use use) {
  const auto with = [&](auto activate) {
    return use([&](float x, float up) {
      return activate(AtMost(x, gate.limit)) * (Clamp(up, -gate.limit, gate.limit) + gate.shift);
    });
  };
  switch (gate.activation) {
    case Activation::kRelu:
      return with([](float x) { return Relu(x); });
    case Activation::kGelu:
      return with([](float x) { return Gelu(x); });
    case Activation::kGeluErf:
      return with([](float x) { return GeluErf(x); });
    case Activation::kSwish:
      break;
  }
  return with([&](float x) { return Swish(x, gate.slope); });
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_ACTIVATIONS_H_
