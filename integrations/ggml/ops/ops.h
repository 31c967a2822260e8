// The table of the ops that the backend computes.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_OPS_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_OPS_H_

#include <span>

#include "halyard/device_info.h"
#include "integrations/ggml/ops/encoder.h"
#include "integrations/ggml/ops/tensors.h"

namespace halyard::ggml {

// One way to compute an op. Where several support a node, the first in the table is taken.
struct Op {
  ggml_op op;
  // The node may have no memory yet. The caller has checked that it is not empty, and that the
  // node's element count, and the extents and the row count of each source, are below 2^31.
  bool (*supports)(const DeviceInfo& device, const Tensor& node);
  void (*encode)(Encoder& encoder, const Tensor& node);
};

// A way to compute a node together with later ones. Fusions are tried before ops.
struct Fusion {
  ggml_op first_op;
  // Returns false, and has then recorded and absorbed nothing, if the nodes do not fit. Each node
  // of the graph is supported by itself.
  bool (*encode)(Encoder& encoder, const Tensor& first);
};

// What one file of this folder contributes.
struct Family {
  std::span<const Op> ops;
  std::span<const Fusion> fusions = {};
};

bool Supports(const DeviceInfo& device, const Tensor& node);

// Whether to prefer the kernels that use matrix units, where the bundle has them. A software GPU
// emulates them slowly. GGML_HALYARD_MATRIX_UNITS=0 forbids them, and 1 allows them there too.
bool PrefersMatrixUnits(const DeviceInfo& device);

// Records the node, and any later ones that fuse with it.
void Encode(Encoder& encoder, const Tensor& node);

Family MatvecOps();
Family MatmulOps();
Family ConvolutionOps();
Family AttentionOps();
Family CopyOps();
Family RopeOps();
Family ReductionOps();
Family ElementwiseOps();
Family SortingOps();
Family RecurrentOps();

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_OPS_H_
