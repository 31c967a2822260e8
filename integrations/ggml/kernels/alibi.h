// The slopes by which ALiBi scales each head's mask. The host and the kernels both include this
// file.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_ALIBI_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_ALIBI_H_

#include <cstdint>

namespace halyard::ggml {

class Alibi {
 public:
  // Unless `max_bias` is positive, each slope is 1.
  Alibi(float max_bias, uint32_t heads)
      : round_heads_(0x8000'0000 >> __builtin_clz(heads)),
        step_(max_bias > 0 ? -max_bias / static_cast<float>(round_heads_) : 0) {}

  // The slopes fall by one factor from head to head. Those of the heads past the largest power of
  // two lie between the others.
  float Log2Slope(uint32_t head) const {
    return step_ * (head < round_heads_ ? static_cast<float>(head + 1)
                                        : static_cast<float>(head - round_heads_) + 0.5f);
  }

 private:
  uint32_t round_heads_;
  float step_;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_ALIBI_H_
