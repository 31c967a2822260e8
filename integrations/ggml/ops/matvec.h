// Products of matrices with a few columns, together with the nodes that fuse with them.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_MATVEC_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_MATVEC_H_

#include <optional>
#include <vector>

#include "halyard/device_info.h"
#include "integrations/ggml/kernels/gate.h"
#include "integrations/ggml/ops/encoder.h"
#include "integrations/ggml/ops/tensors.h"

namespace halyard::ggml {

// Products that share their columns, and their experts if they have any.
struct Matvec {
  struct Part {
    const Tensor& weights() const { return *product->src[0]; }

    const Tensor* product;
    const Tensor* bias = nullptr;
    const Tensor* result = product;  // The last node that is computed from this product.
  };

  const Tensor* columns = nullptr;
  const Tensor* ids = nullptr;

  // With a gain, the columns are first normalized by their root mean square, and multiplied by it.
  const Tensor* gain = nullptr;
  float epsilon = 0;

  std::vector<Part> parts = {};

  // With a gate there are two parts. The first gates the second, and has the only result.
  std::optional<Gate> gate = std::nullopt;

  // It is added last, where there is one result.
  const Tensor* addend = nullptr;
};

// Whether `node`, a MUL_MAT or a MUL_MAT_ID, can be a part.
bool SupportsMatvec(const DeviceInfo& device, const Tensor& node);

// Whether one dispatch can have both matrices.
bool CanShareDispatch(const Tensor& a, const Tensor& b);

// Whether the rows are aligned floats that the kernels can load whole vectors of.
bool HasPlainRows(const Tensor& tensor);

// Whether a workgroup may read the columns after another has written its results.
bool WorkgroupsReadColumns(const Encoder& encoder, const Matvec& matvec);

void EncodeMatvec(Encoder& encoder, const Matvec& matvec);

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_MATVEC_H_
