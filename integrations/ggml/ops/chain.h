// Matches the nodes that follow the current one, for a fusion.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_CHAIN_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_CHAIN_H_

#include <algorithm>
#include <cstddef>
#include <initializer_list>

#include "integrations/ggml/ops/encoder.h"
#include "integrations/ggml/ops/tiles.h"

namespace halyard::ggml {

// Whether `source` is `result`, or is all of it in the same order under another shape.
inline bool IsAllOf(const Tensor& source, const Tensor& result) {
  if (&source == &result) return true;
  return (source.op == GGML_OP_RESHAPE || source.op == GGML_OP_VIEW) &&
         source.data == result.data && ggml_nelements(&source) == ggml_nelements(&result) &&
         ggml_is_contiguous(&source) && ggml_is_contiguous(&result) &&
         IsAllOf(*source.src[0], result);
}

// Whether a kernel that reads each element of the inputs, some of which may be null, may then write
// that element of the output.
inline bool AllowsInPlace(const Tensor& output, std::initializer_list<const Tensor*> inputs) {
  return std::ranges::all_of(inputs, [&](const Tensor* input) {
    return input == nullptr || AllowsInPlace(output, *input);
  });
}

// The nodes that a fusion has taken so far. A copy can try to take more.
class Chain {
 public:
  Chain(Encoder& encoder, const Tensor& first) : encoder_(&encoder), last_(&first) {}

  const Tensor& last() const { return *last_; }
  bool has_grown() const { return count_ > 0; }

  // Returns the next node if it has this op, and otherwise null.
  const Tensor* Next(ggml_op op) const {
    const Tensor* next = encoder_->Peek(count_);
    return next != nullptr && next->op == op ? next : nullptr;
  }

  const Tensor* Take() { return last_ = encoder_->Peek(count_++); }

  // Whether `source` is all of `result`, which is read only by `count` nodes that read `source`.
  bool IsPrivate(const Tensor& source, const Tensor& result, int count = 1) const {
    return IsAllOf(source, result) && encoder_->HasOnlyUses(source, count) &&
           (&source == &result || IsPrivate(*source.src[0], result));
  }

  // Takes and returns the next node if it has this op, and its first source alone needs the last.
  const Tensor* TakeReader(ggml_op op) {
    const Tensor* next = Next(op);
    return next != nullptr && IsPrivate(*next->src[0], *last_) ? Take() : nullptr;
  }

  // Takes the next node if it is this ADD or MUL, alone needs the last node, and keeps its shape.
  // Returns its other source, which `Broadcasts`, or else null.
  const Tensor* TakeOperand(ggml_op op) {
    const Tensor* next = Next(op);
    if (next == nullptr || !ggml_are_same_shape(next, last_)) return nullptr;
    for (const int side : {0, 1}) {
      const Tensor& own = *next->src[side];
      const Tensor& other = *next->src[1 - side];
      if (ggml_are_same_shape(&own, next) && IsPrivate(own, *last_) && Broadcasts(other, *next)) {
        Take();
        return &other;
      }
    }
    return nullptr;
  }

  // Takes the next node if it is a SCALE with no bias that alone needs the last node.
  // Returns its factor, or else 1.
  float TakeScale() {
    const Tensor* next = Next(GGML_OP_SCALE);
    const bool fits = next != nullptr && Parameter<float>(*next, 1) == 0;
    return fits && TakeReader(GGML_OP_SCALE) != nullptr ? Parameter<float>(*next, 0) : 1;
  }

  // Tells the encoder that the nodes have been computed.
  void Absorb() const { encoder_->Absorb(count_); }

 private:
  Encoder* encoder_;
  const Tensor* last_;
  size_t count_ = 0;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_CHAIN_H_
