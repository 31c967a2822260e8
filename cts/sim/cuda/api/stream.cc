// Streams and events.

#include <chrono>
#include <memory>

#include "cts/sim/cuda/api/call.h"

namespace halyard::sim::cuda {
namespace {

CUresult Query(const std::shared_ptr<Task>& task) {
  return task == nullptr || task->done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

// A point after all that the stream has been given, and all that its next work would wait for.
std::shared_ptr<Task> Mark(const Call& call, CUstream handle) {
  return call.scheduler().Append(*call.OwnStream(handle), nullptr);
}

}  // namespace

extern "C" {

CUresult cuStreamCreate(CUstream* phStream, unsigned int Flags) {
  return Enter(__func__, [&](Call& call) {
    Context& context = call.Current();
    call.Require(Flags <= CU_STREAM_NON_BLOCKING, "unknown flags");
    const auto stream = std::make_shared<Stream>();
    stream->blocking = Flags != CU_STREAM_NON_BLOCKING;
    std::erase_if(context.blocking_streams, [](const auto& weak) { return weak.expired(); });
    if (stream->blocking) context.blocking_streams.push_back(stream);
    call.Out(phStream) = call.Add<CUstream>(stream, &context);
  });
}

CUresult cuStreamDestroy(CUstream hStream) {
  return Enter(__func__, [&](Call& call) {
    call.Own<Stream>(hStream);
    call.Remove(hStream);
  });
}

CUresult cuStreamQuery(CUstream hStream) {
  return Enter(__func__, [&](Call& call) { return Query(call.OwnStream(hStream)->last); });
}

CUresult cuStreamSynchronize(CUstream hStream) {
  return Enter(__func__, [&](Call& call) { call.Await(Mark(call, hStream)); });
}

// The event may be of another context.
CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned int Flags) {
  return Enter(__func__, [&](Call& call) {
    const std::shared_ptr<Stream> stream = call.OwnStream(hStream);
    call.Require(Flags == CU_EVENT_WAIT_DEFAULT, "the stream is not being captured");
    call.scheduler().Append(*stream, nullptr, call.Find<Event>(hEvent)->record);
  });
}

CUresult cuEventCreate(CUevent* phEvent, unsigned int Flags) {
  return Enter(__func__, [&](Call& call) {
    call.Require(Flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), "unknown flags");
    const auto event = std::make_shared<Event>();
    event->timed = (Flags & CU_EVENT_DISABLE_TIMING) == 0;
    call.Out(phEvent) = call.Add<CUevent>(event, &call.Current());
  });
}

CUresult cuEventDestroy(CUevent hEvent) {
  return Enter(__func__, [&](Call& call) {
    call.Own<Event>(hEvent);
    call.Remove(hEvent);
  });
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  return Enter(__func__,
               [&](Call& call) { call.Own<Event>(hEvent)->record = Mark(call, hStream); });
}

CUresult cuEventQuery(CUevent hEvent) {
  return Enter(__func__, [&](Call& call) { return Query(call.Own<Event>(hEvent)->record); });
}

CUresult cuEventSynchronize(CUevent hEvent) {
  return Enter(__func__, [&](Call& call) { call.Await(call.Own<Event>(hEvent)->record); });
}

CUresult cuEventElapsedTime(float* pMilliseconds, CUevent hStart, CUevent hEnd) {
  return Enter(__func__, [&](Call& call) {
    const Event start = *call.Own<Event>(hStart);
    const Event end = *call.Own<Event>(hEnd);
    if (!start.timed || !end.timed || !start.record || !end.record)
      return CUDA_ERROR_INVALID_HANDLE;
    if (!start.record->done || !end.record->done) return CUDA_ERROR_NOT_READY;
    using Milliseconds = std::chrono::duration<float, std::milli>;
    call.Out(pMilliseconds) = Milliseconds(end.record->finished - start.record->finished).count();
    return CUDA_SUCCESS;
  });
}

}  // extern "C"

}  // namespace halyard::sim::cuda
