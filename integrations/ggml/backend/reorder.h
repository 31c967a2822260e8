// The order of a graph's nodes.

#ifndef HALYARD_INTEGRATIONS_GGML_BACKEND_REORDER_H_
#define HALYARD_INTEGRATIONS_GGML_BACKEND_REORDER_H_

#include "integrations/ggml/private_types.h"

namespace halyard::ggml {

// Puts the products that share an input next to each other, and then their biases, so that they can
// be fused or run together. ggml calls this before it gives the nodes their memory.
void Reorder(ggml_cgraph& graph);

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_BACKEND_REORDER_H_
