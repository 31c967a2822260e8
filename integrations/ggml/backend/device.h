// How a device describes itself to ggml.

#ifndef HALYARD_INTEGRATIONS_GGML_BACKEND_DEVICE_H_
#define HALYARD_INTEGRATIONS_GGML_BACKEND_DEVICE_H_

#include "integrations/ggml/backend/context.h"

namespace halyard::ggml {

// Fills in the context's handle and its buffer types.
void SetUpDevice(Context& context, ggml_backend_reg_t registry);

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_BACKEND_DEVICE_H_
