// What ggml calls a backend: a stream of graphs and transfers on one device, and its events.

#ifndef HALYARD_INTEGRATIONS_GGML_BACKEND_STREAM_H_
#define HALYARD_INTEGRATIONS_GGML_BACKEND_STREAM_H_

#include "integrations/ggml/private_types.h"

namespace halyard::ggml {

ggml_backend_t CreateStream(ggml_backend_dev_t device, const char* options);

void SetThreadCount(ggml_backend_t stream, int threads);

ggml_backend_event_t CreateEvent(ggml_backend_dev_t device);
void DestroyEvent(ggml_backend_dev_t device, ggml_backend_event_t event);
void AwaitEvent(ggml_backend_dev_t device, ggml_backend_event_t event);

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_BACKEND_STREAM_H_
