// Contexts, and each thread's stack of them.

#include <utility>

#include "tools/sim/cuda/api/call.h"
#include "tools/sim/cuda/api/older_versions.h"

namespace halyard::sim::cuda {
namespace {

CUcontext HandleOf(Context* context) { return reinterpret_cast<CUcontext>(context); }

Context& Primary(const Call& call, CUdevice device) {
  return call.driver().contexts[call.GpuOf(device)];
}

void Push(const Call& call, Context& context) {
  ContextStack& stack = Call::stack();
  call.Require(stack.size < stack.entries.size(), stack.size, " pushed contexts were never popped");
  stack.entries[stack.size++] = &context;
}

void Create(Call& call, CUcontext* result, CUdevice device, bool has_options) {
  call.Require(!has_options, "a context's options are not simulated");
  const int gpu = call.GpuOf(device);
  Context& context = call.driver().contexts.emplace_back();
  context.gpu = gpu;
  call.driver().Retain(context);
  Push(call, context);
  call.Out(result) = HandleOf(&context);
}

Context& GivenOrCurrent(const Call& call, CUcontext handle) {
  return handle == nullptr ? call.Current() : call.FindContext(handle);
}

// Programs ask this to learn whether any context is current.
CUresult GetDevice(const Call& call, CUdevice* device, CUcontext handle) {
  if (handle == nullptr && Call::stack().size == 0) return CUDA_ERROR_INVALID_CONTEXT;
  call.Out(device) = call.OrdinalOf(GivenOrCurrent(call, handle));
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) {
  return Enter(__func__, [&](Call& call) {
    Context& context = Primary(call, dev);
    call.driver().Retain(context);
    call.Out(pctx) = HandleOf(&context);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  return Enter(__func__, [&](Call& call) {
    Context& context = Primary(call, dev);
    call.Require(context.references > 0, "the primary context is not retained");
    call.driver().Release(call.lock(), context);
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int* flags, int* active) {
  return Enter(__func__, [&](Call& call) {
    call.Out(active) = Primary(call, dev).references > 0 ? 1 : 0;
    call.Out(flags) = 0;
  });
}

CUresult cuCtxCreate_v3(CUcontext* pctx, CUexecAffinityParam* /*paramsArray*/, int numParams,
                        unsigned int /*flags*/, CUdevice dev) {
  return Enter(__func__, [&](Call& call) { Create(call, pctx, dev, numParams != 0); });
}

CUresult cuCtxCreate(CUcontext* pctx, CUctxCreateParams* ctxCreateParams, unsigned int /*flags*/,
                     CUdevice dev) {
  return Enter(__func__, [&](Call& call) {
    const CUctxCreateParams options = ctxCreateParams ? *ctxCreateParams : CUctxCreateParams();
    Create(call, pctx, dev, options.numExecAffinityParams != 0 || options.cigParams != nullptr);
  });
}

CUresult cuCtxDestroy(CUcontext ctx) {
  return Enter(__func__, [&](Call& call) {
    Context& context = call.FindContext(ctx);
    call.Require(!context.primary, "a primary context is released, not destroyed");
    call.driver().Release(call.lock(), context);
    if (Call::stack().top() == &context) --Call::stack().size;
  });
}

CUresult cuCtxGetCurrent(CUcontext* pctx) {
  return Enter(__func__, [&](Call& call) { call.Out(pctx) = HandleOf(Call::stack().top()); });
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
  return Enter(__func__, [&](Call& call) {
    if (Call::stack().size > 0) --Call::stack().size;
    if (ctx != nullptr) Push(call, call.FindContext(ctx));
  });
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  return Enter(__func__, [&](Call& call) { Push(call, call.FindContext(ctx)); });
}

CUresult cuCtxPopCurrent(CUcontext* pctx) {
  return Enter(__func__, [&](Call& call) {
    call.Require(Call::stack().size > 0, "no context is current on this thread");
    if (pctx != nullptr) *pctx = HandleOf(Call::stack().top());
    --Call::stack().size;
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return Enter(__func__, [&](Call& call) { return GetDevice(call, device, nullptr); });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext ctx) {
  return Enter(__func__, [&](Call& call) { return GetDevice(call, device, ctx); });
}

CUresult cuCtxSynchronize() {
  return Enter(__func__, [&](Call& call) { call.Synchronize(); });
}

CUresult cuCtxSynchronize_v2(CUcontext ctx) {
  return Enter(__func__, [&](Call& call) {
    const Context& context = GivenOrCurrent(call, ctx);
    call.scheduler().Drain(call.lock(), context);
    return context.error;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned int Flags) {
  constexpr size_t kMostPeers = 8;
  return Enter(__func__, [&](Call& call) {
    Context& context = call.Current();
    const Context& peer = call.FindContext(peerContext);
    call.Require(Flags == 0, "the flags must be 0");
    if (&peer == &context) return CUDA_ERROR_INVALID_CONTEXT;
    if (peer.gpu == context.gpu) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (context.peers.contains(&peer)) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    if (context.peers.size() == kMostPeers) return CUDA_ERROR_TOO_MANY_PEERS;
    context.peers.insert(&peer);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext peerContext) {
  return Enter(__func__, [&](Call& call) {
    const bool was_enabled = call.Current().peers.erase(&call.FindContext(peerContext)) != 0;
    return was_enabled ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return Enter(__func__,
               [&](Call& call) { std::swap(call.Out(mode), ThreadState::Get().capture_mode); });
}

}  // extern "C"

}  // namespace halyard::sim::cuda
