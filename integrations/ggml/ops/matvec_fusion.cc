// Finds the nodes that are computed together with a matrix-vector product: the norm before it, the
// other products of its columns, their biases, a gated linear unit and one more addition.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "integrations/ggml/ops/gate.h"
#include "integrations/ggml/ops/matvec.h"
#include "integrations/ggml/ops/ops.h"

namespace halyard::ggml {
namespace {

// Returns the source of a binary node that is not `one`, or null if just one of them is not that.
const Tensor* OtherSource(const Tensor& node, const Tensor* one) {
  if ((node.src[0] == one) == (node.src[1] == one)) return nullptr;
  return node.src[0] == one ? node.src[1] : node.src[0];
}

// Takes nodes one by one, for as long as the kernels can compute them.
class Matcher {
 public:
  // `input` is what the products have as their source. It is `matvec.columns` unless there is a
  // norm.
  Matcher(const Encoder& encoder, const Tensor& input, Matvec matvec)
      : encoder_(encoder), input_(input), matvec_(std::move(matvec)) {}

  const Matvec& matvec() const { return matvec_; }

  bool Take(const Tensor& node) {
    if (node.type != GGML_TYPE_F32 || !ggml_is_contiguous(&node) || matvec_.addend != nullptr) {
      return false;
    }
    return TakeProduct(node) || TakeBias(node) || TakeGate(node) || TakeAddend(node);
  }

  // Whether the nodes so far give what they would one after another.
  bool IsSound() const {
    const auto count = static_cast<int>(matvec_.parts.size());
    if (matvec_.gain != nullptr && !encoder_.HasOnlyUses(input_, count)) return false;
    return std::ranges::all_of(matvec_.parts, [&](const Matvec::Part& part) {
      return part.result == nullptr || MayWrite(*part.result);
    });
  }

 private:
  bool TakeProduct(const Tensor& node) {
    if ((node.op != GGML_OP_MUL_MAT && node.op != GGML_OP_MUL_MAT_ID) || node.src[1] != &input_ ||
        matvec_.gate || !SupportsMatvec(encoder_.device(), node) ||
        (!matvec_.parts.empty() && node.src[2] != matvec_.ids) || IsPending(*node.src[0])) {
      return false;
    }
    matvec_.ids = node.src[2];
    matvec_.parts.push_back({&node});
    return true;
  }

  // A bias is one row, or one for each expert.
  bool TakeBias(const Tensor& node) {
    const bool has_experts = matvec_.ids != nullptr;
    if (node.op != (has_experts ? GGML_OP_ADD_ID : GGML_OP_ADD) || node.src[2] != matvec_.ids) {
      return false;
    }
    for (Matvec::Part& part : matvec_.parts) {
      const Tensor* bias = AddendOf(node, part);
      if (bias == nullptr || (has_experts && bias != node.src[1]) || part.result != part.product ||
          !ggml_is_contiguous(bias) ||
          ggml_nrows(bias) != (has_experts ? part.weights().ne[2] : 1)) {
        continue;
      }
      part.bias = bias;
      part.result = &node;
      return true;
    }
    return false;
  }

  bool TakeGate(const Tensor& node) {
    auto& parts = matvec_.parts;
    if (node.op != GGML_OP_GLU || parts.size() != 2 || matvec_.gate) return false;
    const size_t gating = node.src[0] == parts[0].result ? 0 : 1;
    if (node.src[0] != parts[gating].result || node.src[1] != parts[1 - gating].result ||
        !encoder_.HasOnlyUses(*node.src[0]) || !encoder_.HasOnlyUses(*node.src[1]) ||
        !CanShareDispatch(parts[0].weights(), parts[1].weights())) {
      return false;
    }
    matvec_.gate = GateOf(node);
    if (!matvec_.gate) return false;
    std::swap(parts[0], parts[gating]);
    parts[0].result = &node;
    parts[1].result = nullptr;
    return true;
  }

  bool TakeAddend(const Tensor& node) {
    if (node.op != GGML_OP_ADD || matvec_.parts.size() != (matvec_.gate ? 2 : 1)) return false;
    const Tensor* addend = AddendOf(node, matvec_.parts[0]);
    if (addend == nullptr) return false;
    for (int axis = 1; axis < GGML_MAX_DIMS; ++axis) {
      if (addend->ne[axis] != 1 && addend->ne[axis] != node.ne[axis]) return false;
    }
    matvec_.addend = addend;
    matvec_.parts[0].result = &node;
    return true;
  }

  // Returns the whole rows of floats that `node` adds to the part's result, which nothing else
  // uses.
  const Tensor* AddendOf(const Tensor& node, const Matvec::Part& part) const {
    const Tensor* addend = part.result == nullptr ? nullptr : OtherSource(node, part.result);
    const bool fits = addend != nullptr && addend->type == GGML_TYPE_F32 && HasDenseRows(*addend) &&
                      addend->ne[0] == node.ne[0] && ggml_are_same_shape(&node, part.result) &&
                      encoder_.HasOnlyUses(*part.result) && !IsPending(*addend);
    return fits ? addend : nullptr;
  }

  // Whether the tensor is, or is a view of, a result that has yet to be computed.
  bool IsPending(const Tensor& tensor) const {
    return std::ranges::any_of(matvec_.parts, [&](const Matvec::Part& part) {
      return part.result != nullptr && Overlap(*part.result, tensor);
    });
  }

  // Whether `result` is clear of the other results, and of all that other workgroups read.
  bool MayWrite(const Tensor& result) const {
    const auto hits = [&](const Tensor* other) {
      return other != nullptr && other != &result && Overlap(result, *other);
    };
    for (const Matvec::Part& part : matvec_.parts) {
      const bool is_in_place = part.result == &result && part.bias != nullptr &&
                               matvec_.ids == nullptr && AllowsInPlace(result, *part.bias);
      if (hits(part.result) || hits(&part.weights()) || (hits(part.bias) && !is_in_place)) {
        return false;
      }
    }
    if (WorkgroupsReadColumns(encoder_, matvec_) && (hits(matvec_.columns) || hits(matvec_.gain))) {
      return false;
    }
    return !hits(matvec_.ids) &&
           (matvec_.addend == nullptr || AllowsInPlace(result, *matvec_.addend));
  }

  const Encoder& encoder_;
  const Tensor& input_;
  Matvec matvec_;
};

// Encodes the most nodes that are sound together, of those from `Peek(ahead)` on.
bool EncodeLongest(Encoder& encoder, Matcher& matcher, size_t ahead) {
  std::optional<Matvec> longest;
  size_t count = 0;
  while (encoder.Peek(ahead) != nullptr && matcher.Take(*encoder.Peek(ahead))) {
    ++ahead;
    if (!matcher.IsSound()) continue;
    longest = matcher.matvec();
    count = ahead;
  }
  if (!longest) return false;
  EncodeMatvec(encoder, *longest);
  encoder.Absorb(count);
  return true;
}

bool FuseFromProduct(Encoder& encoder, const Tensor& product) {
  Matcher matcher(encoder, *product.src[1], {.columns = product.src[1]});
  return matcher.Take(product) && EncodeLongest(encoder, matcher, 0);
}

bool FuseFromNorm(Encoder& encoder, const Tensor& norm) {
  const Tensor* scaled = encoder.Peek(0);
  if (scaled == nullptr || scaled->op != GGML_OP_MUL || !encoder.HasOnlyUses(norm)) return false;
  const Tensor* gain = OtherSource(*scaled, &norm);
  if (gain == nullptr || !HasPlainRows(*gain) || ggml_nrows(gain) != 1 ||
      gain->ne[0] != norm.ne[0] || !HasPlainRows(*norm.src[0])) {
    return false;
  }
  Matcher matcher(encoder, *scaled,
                  {.columns = norm.src[0], .gain = gain, .epsilon = Parameter<float>(norm, 0)});
  return EncodeLongest(encoder, matcher, 1);
}

void EncodeAlone(Encoder& encoder, const Tensor& node) {
  EncodeMatvec(encoder, {.columns = node.src[1], .ids = node.src[2], .parts = {{&node}}});
}

constexpr Op kOps[] = {{GGML_OP_MUL_MAT, SupportsMatvec, EncodeAlone},
                       {GGML_OP_MUL_MAT_ID, SupportsMatvec, EncodeAlone}};

constexpr Fusion kFusions[] = {{GGML_OP_RMS_NORM, FuseFromNorm},
                               {GGML_OP_MUL_MAT, FuseFromProduct},
                               {GGML_OP_MUL_MAT_ID, FuseFromProduct}};

}  // namespace

Family MatvecOps() { return {kOps, kFusions}; }

}  // namespace halyard::ggml
