#include "tools/sim/cuda/api/call.h"

#include <algorithm>
#include <thread>

namespace halyard::sim::cuda {

ThreadState& ThreadState::Get() {
  constinit thread_local ThreadState state;
  return state;
}

Call::Call(const EntryPoint& entry) : entry_(entry), driver_(Driver::Get()) {
  // In a child the mutex may be held for good.
  if (IsForkedChild()) throw Error(CUDA_ERROR_NOT_INITIALIZED);
  Require(!Scheduler::InHostFunction(), "a host function must not call CUDA");
  if (settings().init_error == CUDA_ERROR_STUB_LIBRARY) throw Error(CUDA_ERROR_STUB_LIBRARY);
  Require(entry.version <= settings().driver_version, "a driver of version ",
          settings().driver_version, " does not have version ", entry.version, " of it");

  lock_ = Lock(driver_.mutex);
  Require(driver_.phase != Driver::Phase::kExiting, "CUDA's exit handler has run");
  ++ThreadState::Get().calls.at(&entry - EntryPoints().data());
  auto found = driver_.calls.find(entry.name);
  if (found == driver_.calls.end()) found = driver_.calls.emplace(entry.name, CallRecord()).first;
  CallRecord& record = found->second;
  if (const auto failure = record.failures.extract(++record.count)) throw Error(failure.mapped());

  if (entry.kind == EntryPoint::Kind::kEarly) return;
  if (driver_.phase == Driver::Phase::kNew) throw Error(CUDA_ERROR_NOT_INITIALIZED);
  if (entry.kind == EntryPoint::Kind::kUnsafe) RequireNoCaptureSpoilt();
}

void Call::RequireNoCaptureSpoilt() const {
  const CUstreamCaptureMode mode = ThreadState::Get().capture_mode;
  if (mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const auto& [stream, capture] : driver_.captures) {
    const bool is_spoilt =
        capture.thread == std::this_thread::get_id()
            ? capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
            : capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && mode == capture.mode;
    Require(!is_spoilt, "in this thread's capture mode the call may spoil a stream capture");
  }
}

int Call::GpuOf(CUdevice device) const {
  if (device < 0 || device >= std::ssize(driver_.visible)) throw Error(CUDA_ERROR_INVALID_DEVICE);
  return driver_.visible[device];
}

CUdevice Call::OrdinalOf(const Context& context) const {
  return static_cast<CUdevice>(std::ranges::find(driver_.visible, context.gpu) -
                               driver_.visible.begin());
}

Context& Call::FindContext(CUcontext handle) const {
  const auto found = std::ranges::find_if(driver_.contexts, [handle](const Context& context) {
    return static_cast<const void*>(&context) == handle;
  });
  Require(found != driver_.contexts.end() && found->references > 0, "context ", handle,
          " was destroyed, or never made");
  return *found;
}

Context& Call::Current() const {
  Context* context = stack().top();
  Require(context != nullptr, "no context is current on this thread");
  Require(context->references > 0, "the current context was destroyed");
  if (context->error != CUDA_SUCCESS) throw Error(context->error);
  return *context;
}

std::shared_ptr<Stream> Call::OwnStream(CUstream handle) const {
  const Context& current = Current();
  std::shared_ptr<Stream> stream = AnyStream(handle);
  Require(stream->context == &current, "handle ", handle, " is not of the current context");
  return stream;
}

std::shared_ptr<Stream> Call::AnyStream(CUstream handle) const {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return Current().null_stream;
  Require(handle != CU_STREAM_PER_THREAD, "per-thread default streams are not simulated");
  std::shared_ptr<Stream> stream = Find<Stream>(handle);
  Require(!driver_.captures.contains(stream.get()), "the stream is being captured");
  return stream;
}

Capture* Call::CaptureOf(CUstream handle) const {
  if (handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
    return nullptr;
  const auto found = driver_.captures.find(Own<Stream>(handle).get());
  return found != driver_.captures.end() ? &found->second : nullptr;
}

std::shared_ptr<Task> Call::Enqueue(CUstream handle, std::shared_ptr<const Work> work,
                                    std::shared_ptr<Task> after) {
  constexpr size_t kDepth = 1024;
  if (Capture* capture = work != nullptr ? CaptureOf(handle) : nullptr) {
    capture->work.push_back(std::move(work));
    return nullptr;
  }
  const std::shared_ptr<Stream> stream = OwnStream(handle);
  std::deque<std::shared_ptr<Task>>& queue = stream->launch_queue;
  while (!queue.empty() && (queue.front()->done || queue.size() >= kDepth)) {
    if (queue.front()->done) {
      queue.pop_front();
    } else {
      Await(queue.front());
    }
  }
  return queue.emplace_back(scheduler().Append(*stream, std::move(work), std::move(after)));
}

void Call::Await(std::shared_ptr<Task> task) {
  scheduler().Await(lock_, std::move(task));
  Current();
}

void Call::Synchronize() {
  scheduler().Drain(lock_, Current());
  Current();
}

}  // namespace halyard::sim::cuda
