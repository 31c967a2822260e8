#include "integrations/ggml/backend/stream.h"

#include <algorithm>

#include "integrations/ggml/backend/buffer.h"
#include "integrations/ggml/backend/context.h"
#include "integrations/ggml/backend/reorder.h"

namespace halyard::ggml {
namespace {

struct Stream {
  ggml_backend handle;
  Context& context;
  uint32_t threads = 0;
};

Stream& StreamOf(ggml_backend_t handle) { return *static_cast<Stream*>(handle->context); }

// An event is the last point that was recorded on a timeline of its own.
Point& PointOf(ggml_backend_event_t event) { return *static_cast<Point*>(event->context); }

ggml_backend_i StreamFunctions() {
  ggml_backend_i functions = {};
  functions.get_name = [](ggml_backend_t handle) {
    return StreamOf(handle).context.name().c_str();
  };
  functions.free = [](ggml_backend_t handle) {
    Stream& stream = StreamOf(handle);
    stream.context.Finish();
    delete &stream;
  };
  functions.set_tensor_async = [](ggml_backend_t, Tensor* tensor, const void* data, size_t offset,
                                  size_t size) { StartWriting(*tensor, data, offset, size); };
  functions.get_tensor_async = [](ggml_backend_t, const Tensor* tensor, void* data, size_t offset,
                                  size_t size) { StartReading(*tensor, data, offset, size); };
  functions.cpy_tensor_async = [](ggml_backend_t, ggml_backend_t, const Tensor* from, Tensor* to) {
    return StartCopy(*to, *from);
  };
  functions.synchronize = [](ggml_backend_t handle) { StreamOf(handle).context.Finish(); };
  functions.graph_compute = [](ggml_backend_t handle, ggml_cgraph* graph) {
    return StreamOf(handle).context.Compute(*graph, StreamOf(handle).threads);
  };
  functions.event_record = [](ggml_backend_t handle, ggml_backend_event_t event) {
    Context& context = StreamOf(handle).context;
    Point& point = PointOf(event);
    const Point next = point.semaphore.At(point.value + 1);
    if (context.Check(context.Flushed().Barrier({.signal = {next}}))) point = next;
  };
  functions.event_wait = [](ggml_backend_t handle, ggml_backend_event_t event) {
    Context& context = StreamOf(handle).context;
    context.Check(context.Flushed().Barrier({.wait = {PointOf(event)}}));
  };
  functions.graph_optimize = [](ggml_backend_t, ggml_cgraph* graph, auto...) { Reorder(*graph); };
  return functions;
}

}  // namespace

ggml_backend_t CreateStream(ggml_backend_dev_t device, const char* /*options*/) {
  static ggml_guid guid = "halyard backend";
  auto* stream = new Stream{{&guid, StreamFunctions(), device, nullptr}, Context::Of(device)};
  stream->handle.context = stream;
  return &stream->handle;
}

void SetThreadCount(ggml_backend_t stream, int threads) {
  StreamOf(stream).threads = std::max(threads, 0);
}

ggml_backend_event_t CreateEvent(ggml_backend_dev_t device) {
  return new ggml_backend_event{device, new Point};
}

void DestroyEvent(ggml_backend_dev_t /*device*/, ggml_backend_event_t event) {
  delete &PointOf(event);
  delete event;
}

void AwaitEvent(ggml_backend_dev_t device, ggml_backend_event_t event) {
  Context::Of(device).Check(PointOf(event).semaphore.Wait(PointOf(event).value));
}

}  // namespace halyard::ggml
