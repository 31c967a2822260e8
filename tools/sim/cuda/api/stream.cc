// Streams and events.

#include <memory>

#include "tools/sim/cuda/api/call.h"

namespace halyard::sim::cuda {
namespace {

// A query takes its context from its handle.
CUresult Query(const Context& context, const std::shared_ptr<Task>& task) {
  if (context.error != CUDA_SUCCESS) return context.error;
  return task == nullptr || task->done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

void CreateStream(Call& call, CUstream* handle, unsigned int flags) {
  Context& context = call.Current();
  call.Require(flags <= CU_STREAM_NON_BLOCKING, "unknown flags");
  const auto stream = std::make_shared<Stream>();
  stream->blocking = flags != CU_STREAM_NON_BLOCKING;
  std::erase_if(context.blocking_streams, [](const auto& weak) { return weak.expired(); });
  if (stream->blocking) context.blocking_streams.push_back(stream);
  call.Out(handle) = call.Add<CUstream>(stream, &context);
}

}  // namespace

extern "C" {

CUresult cuStreamCreate(CUstream* phStream, unsigned int Flags) {
  return Enter(__func__, [&](Call& call) { CreateStream(call, phStream, Flags); });
}

// Any priority is valid, since CUDA clamps it, and none promises an order.
CUresult cuStreamCreateWithPriority(CUstream* phStream, unsigned int flags, int /*priority*/) {
  return Enter(__func__, [&](Call& call) { CreateStream(call, phStream, flags); });
}

CUresult cuStreamDestroy(CUstream hStream) {
  return Enter(__func__, [&](Call& call) {
    call.Own<Stream>(hStream);
    call.Remove(hStream);
  });
}

CUresult cuStreamQuery(CUstream hStream) {
  return Enter(__func__, [&](Call& call) {
    const std::shared_ptr<Stream> stream = call.AnyStream(hStream);
    return Query(*stream->context, stream->last);
  });
}

CUresult cuStreamSynchronize(CUstream hStream) {
  return Enter(__func__, [&](Call& call) {
    // After all that the stream has been given, and all that its next work would wait for.
    call.Await(call.scheduler().Append(*call.OwnStream(hStream), nullptr));
  });
}

// The event may be of another context.
CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned int Flags) {
  return Enter(__func__, [&](Call& call) {
    call.Require(Flags == CU_EVENT_WAIT_DEFAULT, "the stream is not being captured");
    call.Enqueue(hStream, nullptr, call.Find<Event>(hEvent)->record);
  });
}

CUresult cuEventCreate(CUevent* phEvent, unsigned int Flags) {
  return Enter(__func__, [&](Call& call) {
    call.Require(Flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), "unknown flags");
    call.Out(phEvent) = call.Add<CUevent>(std::make_shared<Event>(), &call.Current());
  });
}

CUresult cuEventDestroy(CUevent hEvent) {
  return Enter(__func__, [&](Call& call) {
    call.Own<Event>(hEvent);
    call.Remove(hEvent);
  });
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  return Enter(__func__, [&](Call& call) {
    call.Own<Event>(hEvent)->record = call.Enqueue(hStream, nullptr);
  });
}

CUresult cuEventQuery(CUevent hEvent) {
  return Enter(__func__, [&](Call& call) {
    const std::shared_ptr<Event> event = call.Find<Event>(hEvent);
    return Query(*event->context, event->record);
  });
}

CUresult cuEventSynchronize(CUevent hEvent) {
  return Enter(__func__, [&](Call& call) { call.Await(call.Own<Event>(hEvent)->record); });
}

}  // extern "C"

}  // namespace halyard::sim::cuda
