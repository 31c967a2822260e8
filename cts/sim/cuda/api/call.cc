#include "cts/sim/cuda/api/call.h"

#include <algorithm>

namespace halyard::sim::cuda {

Call::Call(const EntryPoint& entry) : entry_(entry), driver_(Driver::Get()) {
  // In a child the mutex may be held for good.
  if (IsForkedChild()) throw Error(CUDA_ERROR_NOT_INITIALIZED);
  Require(!Scheduler::InHostFunction(), "a host function must not call CUDA");
  if (settings().init_error == CUDA_ERROR_STUB_LIBRARY) throw Error(CUDA_ERROR_STUB_LIBRARY);
  Require(entry.version <= settings().driver_version, "a driver of version ",
          settings().driver_version, " does not have version ", entry.version, " of it");

  lock_ = Lock(driver_.mutex);
  auto found = driver_.calls.find(entry.name);
  if (found == driver_.calls.end()) found = driver_.calls.emplace(entry.name, CallRecord()).first;
  CallRecord& record = found->second;
  if (const auto failure = record.failures.extract(++record.count)) throw Error(failure.mapped());

  if (!entry.needs_init) return;
  if (driver_.phase == Driver::Phase::kNew) throw Error(CUDA_ERROR_NOT_INITIALIZED);
  if (driver_.phase == Driver::Phase::kExiting) throw Error(CUDA_ERROR_DEINITIALIZED);
}

ContextStack& Call::stack() {
  thread_local ContextStack stack = {};
  return stack;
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
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return Current().null_stream;
  Require(handle != CU_STREAM_PER_THREAD, "per-thread default streams are not simulated");
  return Own<Stream>(handle);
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
