// All of `Context` but its modules, which are in executable.cc.

#include "drivers/cuda/context.h"

#include <iterator>

#include "halyard/status_macros.h"

namespace halyard::cuda {
namespace {

CUDA_KERNEL_NODE_PARAMS_v2 NodeParameters(const Context::Launch& launch) {
  return {.func = launch.function,
          .gridDimX = launch.workgroups[0],
          .gridDimY = launch.workgroups[1],
          .gridDimZ = launch.workgroups[2],
          .blockDimX = launch.shape.size[0],
          .blockDimY = launch.shape.size[1],
          .blockDimZ = launch.shape.size[2],
          .sharedMemBytes = launch.shape.shared_memory_bytes,
          .kernelParams = launch.arguments,
          .extra = nullptr,
          .kern = nullptr,
          .ctx = nullptr};
}

}  // namespace

// If the context cannot be made current, the calls within the scope fail and say why.
Context::Scope::Scope(const Context& context) : cu_(context.cu_) {
  CUcontext current = nullptr;
  cu_.ctx_get_current(&current);
  pushed_ = current != context.context_ && cu_.ctx_push_current(context.context_) == CUDA_SUCCESS;
  cu_.exchange_capture_mode(&capture_mode_);
}

Context::Scope::~Scope() {
  cu_.exchange_capture_mode(&capture_mode_);
  CUcontext popped = nullptr;
  if (pushed_) cu_.ctx_pop_current(&popped);
}

absl::StatusOr<std::shared_ptr<const Context>> Context::Retain(const Library& library,
                                                               const DeviceInfo& info) {
  CUdevice device = 0;
  HALYARD_RETURN_IF_ERROR(
      library.Check(library.device_get(&device, static_cast<int>(info.ordinal)), "cuDeviceGet"));
  CUcontext context = nullptr;
  HALYARD_RETURN_IF_ERROR(
      library.Check(library.primary_ctx_retain(&context, device), "cuDevicePrimaryCtxRetain"));
  return std::make_shared<const Context>(library, device, context, info.targets);
}

absl::StatusOr<Context::Owned<Context::DeviceMemory>> Context::AllocateDevice(
    uint64_t size_bytes) const {
  CUdeviceptr address = 0;
  HALYARD_RETURN_IF_ERROR(cu_.Check(cu_.mem_alloc(&address, size_bytes), "cuMemAlloc"));
  return Own(reinterpret_cast<DeviceMemory>(address));
}

absl::StatusOr<Context::Owned<Context::HostMemory>> Context::AllocateHost(
    uint64_t size_bytes) const {
  constexpr unsigned kFlags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
  void* data = nullptr;
  HALYARD_RETURN_IF_ERROR(
      cu_.Check(cu_.mem_host_alloc(&data, size_bytes, kFlags), "cuMemHostAlloc"));
  return Own(static_cast<HostMemory>(data));
}

absl::Status Context::Register(uint64_t address, uint64_t size_bytes) const {
  constexpr unsigned kFlags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
  return cu_.Check(cu_.mem_host_register(reinterpret_cast<void*>(address), size_bytes, kFlags),
                   "cuMemHostRegister");
}

absl::StatusOr<uint64_t> Context::PinnedEnd(uint64_t address) const {
  unsigned type = 0;
  CUdeviceptr on_device = 0;
  CUdeviceptr start = 0;
  size_t size_bytes = 0;
  CUpointer_attribute attributes[] = {
      CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void* values[] = {&type, &on_device, &start, &size_bytes};
  HALYARD_RETURN_IF_ERROR(
      cu_.Check(cu_.pointer_get_attributes(std::size(attributes), attributes, values, address),
                "cuPointerGetAttributes"));
  const bool is_pinned =
      type == CU_MEMORYTYPE_HOST && on_device == address && address - start < size_bytes;
  return is_pinned ? start + size_bytes : 0;
}

absl::StatusOr<Context::Owned<CUstream>> Context::CreateStream() const {
  CUstream stream = nullptr;
  HALYARD_RETURN_IF_ERROR(
      cu_.Check(cu_.stream_create(&stream, CU_STREAM_NON_BLOCKING), "cuStreamCreate"));
  return Own(stream);
}

absl::Status Context::Synchronize(Stream stream) const {
  return cu_.Check(cu_.stream_synchronize(stream), "cuStreamSynchronize");
}

absl::Status Context::WaitEvent(Stream stream, Event event) const {
  return cu_.Check(cu_.stream_wait_event(stream, event, CU_EVENT_WAIT_DEFAULT),
                   "cuStreamWaitEvent");
}

absl::Status Context::LaunchKernel(Stream stream, const Launch& launch) const {
  const auto& [x, y, z] = launch.workgroups;
  const auto& [size_x, size_y, size_z] = launch.shape.size;
  return cu_.Check(
      cu_.launch_kernel(launch.function, x, y, z, size_x, size_y, size_z,
                        launch.shape.shared_memory_bytes, stream, launch.arguments, nullptr),
      "cuLaunchKernel");
}

absl::Status Context::LaunchHostFunction(Stream stream, void (*function)(void*), void* data) const {
  return cu_.Check(cu_.launch_host_func(stream, function, data), "cuLaunchHostFunc");
}

absl::Status Context::Memset(Stream stream, uint64_t to, uint32_t value, uint32_t width_bytes,
                             uint64_t count) const {
  switch (width_bytes) {
    case sizeof(uint8_t):
      return cu_.Check(cu_.memset_d8_async(to, static_cast<uint8_t>(value), count, stream),
                       "cuMemsetD8Async");
    case sizeof(uint16_t):
      return cu_.Check(cu_.memset_d16_async(to, static_cast<uint16_t>(value), count, stream),
                       "cuMemsetD16Async");
    default:
      return cu_.Check(cu_.memset_d32_async(to, value, count, stream), "cuMemsetD32Async");
  }
}

absl::Status Context::Memcpy(Stream stream, uint64_t to, uint64_t from, uint64_t size_bytes) const {
  return cu_.Check(cu_.memcpy_async(to, from, size_bytes, stream), "cuMemcpyAsync");
}

absl::StatusOr<Context::Owned<CUevent>> Context::CreateEvent() const {
  CUevent event = nullptr;
  HALYARD_RETURN_IF_ERROR(
      cu_.Check(cu_.event_create(&event, CU_EVENT_DISABLE_TIMING), "cuEventCreate"));
  return Own(event);
}

absl::Status Context::RecordEvent(Event event, Stream stream) const {
  return cu_.Check(cu_.event_record(event, stream), "cuEventRecord");
}

absl::StatusOr<bool> Context::QueryEvent(Event event) const {
  const CUresult result = cu_.event_query(event);
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY) return result == CUDA_SUCCESS;
  return cu_.Check(result, "cuEventQuery");
}

absl::StatusOr<Context::Owned<CUgraph>> Context::CreateGraph() const {
  CUgraph graph = nullptr;
  HALYARD_RETURN_IF_ERROR(cu_.Check(cu_.graph_create(&graph, 0), "cuGraphCreate"));
  return Own(graph);
}

absl::StatusOr<CUgraphNode> Context::AddKernelNode(Graph graph, std::span<const GraphNode> after,
                                                   const Launch& launch) const {
  const CUDA_KERNEL_NODE_PARAMS_v2 parameters = NodeParameters(launch);
  CUgraphNode node = nullptr;
  HALYARD_RETURN_IF_ERROR(
      cu_.Check(cu_.graph_add_kernel_node(&node, graph, after.data(), after.size(), &parameters),
                "cuGraphAddKernelNode"));
  return node;
}

absl::StatusOr<CUgraphNode> Context::AddEmptyNode(Graph graph,
                                                  std::span<const GraphNode> after) const {
  CUgraphNode node = nullptr;
  HALYARD_RETURN_IF_ERROR(cu_.Check(
      cu_.graph_add_empty_node(&node, graph, after.data(), after.size()), "cuGraphAddEmptyNode"));
  return node;
}

absl::StatusOr<Context::Owned<CUgraphExec>> Context::Instantiate(Graph graph) const {
  CUgraphExec exec = nullptr;
  HALYARD_RETURN_IF_ERROR(
      cu_.Check(cu_.graph_instantiate(&exec, graph, 0), "cuGraphInstantiateWithFlags"));
  return Own(exec);
}

absl::Status Context::SetKernelNode(GraphExec exec, GraphNode node, const Launch& launch) const {
  const CUDA_KERNEL_NODE_PARAMS_v2 parameters = NodeParameters(launch);
  return cu_.Check(cu_.graph_exec_kernel_node_set_params(exec, node, &parameters),
                   "cuGraphExecKernelNodeSetParams");
}

absl::Status Context::LaunchGraph(GraphExec exec, Stream stream) const {
  return cu_.Check(cu_.graph_launch(exec, stream), "cuGraphLaunch");
}

}  // namespace halyard::cuda
