#include "integrations/ggml/backend/device.h"

#include <algorithm>

#include "integrations/ggml/backend/buffer.h"
#include "integrations/ggml/backend/stream.h"
#include "integrations/ggml/ops/ops.h"

namespace halyard::ggml {
namespace {

// From this many tokens on, a product on a discrete GPU repays sending it the host's weights.
constexpr int64_t kMinOffloadedTokens = 32;

void GetMemory(ggml_backend_dev_t handle, size_t* free_bytes, size_t* total_bytes) {
  const Context& context = Context::Of(handle);
  const MemoryUse use = context.device().memory(context.affinity());
  const uint64_t reachable_bytes =
      use.vendor_free_bytes ? *use.vendor_free_bytes + use.reserved_bytes : use.budget_bytes;
  *total_bytes = use.budget_bytes;
  *free_bytes = std::min(use.budget_bytes, reachable_bytes) - use.live_bytes;
}

// Hosts put layers only on GPUs. Called integrated, the CPU gives way to any discrete GPU.
enum ggml_backend_dev_type GetType(ggml_backend_dev_t handle) {
  return Context::Of(handle).info().kind == DeviceKind::kDiscreteGpu
             ? GGML_BACKEND_DEVICE_TYPE_GPU
             : GGML_BACKEND_DEVICE_TYPE_IGPU;
}

// The CPU gains nothing from pinned memory, and llama.cpp would keep there the weights that it
// otherwise repacks for its own backend.
ggml_backend_buffer_type_t GetPinnedType(ggml_backend_dev_t handle) {
  Context& context = Context::Of(handle);
  return context.info().kind == DeviceKind::kCpu ? nullptr : &context.pinned_buffer_type;
}

// Later releases say whether a model may be loaded from a mapped file.
void AllowMapping(auto& capabilities) {
  if constexpr (requires { capabilities.mmap_support; }) capabilities.mmap_support = true;
}

void GetProperties(ggml_backend_dev_t handle, ggml_backend_dev_props* properties) {
  const Context& context = Context::Of(handle);
  const DeviceInfo& info = context.info();
  *properties = {};
  properties->name = context.name().c_str();
  properties->description = context.description().c_str();
  GetMemory(handle, &properties->memory_free, &properties->memory_total);
  properties->type = GetType(handle);
  properties->device_id = info.pci_address.empty() ? nullptr : info.pci_address.c_str();
  properties->caps.async = properties->caps.events = true;
  properties->caps.host_buffer = GetPinnedType(handle) != nullptr;
  AllowMapping(properties->caps);
}

bool WantsOp(ggml_backend_dev_t handle, const Tensor* node) {
  const int64_t tokens = node->op == GGML_OP_MUL_MAT      ? node->ne[1]
                         : node->op == GGML_OP_MUL_MAT_ID ? node->ne[2]
                                                          : 0;
  return GetType(handle) == GGML_BACKEND_DEVICE_TYPE_GPU && tokens >= kMinOffloadedTokens;
}

}  // namespace

void SetUpDevice(Context& context, ggml_backend_reg_t registry) {
  SetUpBufferTypes(context);
  context.handle.reg = registry;
  context.handle.context = &context;
  ggml_backend_device_i& functions = context.handle.iface;
  functions.get_name = [](ggml_backend_dev_t handle) { return Context::Of(handle).name().c_str(); };
  functions.get_description = [](ggml_backend_dev_t handle) {
    return Context::Of(handle).description().c_str();
  };
  functions.get_memory = GetMemory;
  functions.get_type = GetType;
  functions.get_props = GetProperties;
  functions.init_backend = CreateStream;
  functions.get_buffer_type = [](ggml_backend_dev_t handle) {
    return &Context::Of(handle).device_buffer_type;
  };
  functions.get_host_buffer_type = GetPinnedType;
  functions.supports_op = [](ggml_backend_dev_t handle, const Tensor* node) {
    return Supports(Context::Of(handle).info(), *node);
  };
  functions.supports_buft = [](ggml_backend_dev_t handle, ggml_backend_buffer_type_t type) {
    return type == &Context::Of(handle).device_buffer_type;
  };
  functions.offload_op = WantsOp;
  functions.event_new = CreateEvent;
  functions.event_free = DestroyEvent;
  functions.event_synchronize = AwaitEvent;
}

}  // namespace halyard::ggml
