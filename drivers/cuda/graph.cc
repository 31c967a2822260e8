// Builds graphs for `Context`.

#include <span>

#include "drivers/cuda/context.h"
#include "drivers/cuda/launch.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {

CUDA_KERNEL_NODE_PARAMS_v2 Context::NodeParameters(const Launch& launch) {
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

absl::StatusOr<CUgraphNode> Context::AddEmptyNode(Graph graph,
                                                  std::span<const GraphNode> after) const {
  return api_.Get(api_.graph_add_empty_node, graph, after.data(), after.size());
}

absl::Status Context::SetKernelNode(GraphExec exec, GraphNode node, const Launch& launch) const {
  const CUDA_KERNEL_NODE_PARAMS_v2 parameters = NodeParameters(launch);
  return api_.Call(api_.graph_exec_kernel_node_set_params, exec, node, &parameters);
}

absl::StatusOr<CUgraphNode> Context::AddKernelNode(Graph graph, std::span<const GraphNode> after,
                                                   const Launch& launch) const {
  const bool overlaps = launch.overlaps && api_.has(stream::Feature::kProgrammaticEdges);
  HALYARD_ASSIGN_OR_RETURN(
      GraphNode node, ContextBase::AddKernelNode(graph, overlaps ? after.first(0) : after, launch));
  for (const CUlaunchAttribute& attribute : AttributesOf(launch)) {
    HALYARD_RETURN_IF_ERROR(
        api_.Call(api_.graph_set_attribute, node, attribute.id, &attribute.value));
  }
  if (overlaps) {
    CUgraphEdgeData edge = {};
    edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    HALYARD_RETURN_IF_ERROR(
        api_.Call(api_.graph_add_dependencies, graph, after.data(), &node, &edge, 1U));
  }
  return node;
}

absl::StatusOr<CUgraphNode> Context::AddCopyNode(Graph graph, std::span<const GraphNode> after,
                                                 const driver::Range& to,
                                                 const driver::Range& from) const {
  CUDA_MEMCPY3D copy = {};  // NOLINT(bugprone-invalid-enum-default-initialization)
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = from.address;
  copy.dstDevice = to.address;
  copy.WidthInBytes = from.size_bytes;
  copy.Height = copy.Depth = 1;
  return api_.Get(api_.graph_add_memcpy_node, graph, after.data(), after.size(), &copy, context_);
}

absl::StatusOr<CUgraphNode> Context::AddChildNode(Graph graph, std::span<const GraphNode> after,
                                                  Graph child) const {
  return api_.Get(api_.graph_add_child_graph_node, graph, after.data(), after.size(), child);
}

// Unlike a global capture, a relaxed one lets the application's other threads allocate.
absl::StatusOr<Context::Owned<CUgraph>> Context::Capture(
    absl::FunctionRef<absl::Status(Stream)> enqueue) const {
  HALYARD_ASSIGN_OR_RETURN(const Owned<Stream> stream,
                           Make<Stream>(api_.stream_create, CU_STREAM_NON_BLOCKING));
  HALYARD_RETURN_IF_ERROR(
      api_.Call(api_.stream_begin_capture, stream.get(), CU_STREAM_CAPTURE_MODE_RELAXED));
  absl::Status status = enqueue(stream.get());
  Graph captured = nullptr;
  status.Update(api_.Call(api_.stream_end_capture, stream.get(), &captured));
  Owned<Graph> graph(captured, {this});
  HALYARD_RETURN_IF_ERROR(status);
  // A child graph may not allocate in stream order, as a library does that was given no workspace.
  HALYARD_ASSIGN_OR_RETURN(const Owned<Graph> parent, CreateGraph());
  HALYARD_RETURN_IF_ERROR(AddChildNode(parent.get(), {}, captured).status());
  HALYARD_RETURN_IF_ERROR(Instantiate(parent.get()).status());
  return graph;
}

absl::StatusOr<Context::Owned<CUevent>> Context::Upload(GraphExec exec) const {
  HALYARD_ASSIGN_OR_RETURN(const Owned<Stream> stream,
                           Make<Stream>(api_.stream_create, CU_STREAM_NON_BLOCKING));
  HALYARD_ASSIGN_OR_RETURN(Owned<Event> uploaded, CreateEvent());
  HALYARD_RETURN_IF_ERROR(api_.Call(api_.graph_upload, exec, stream.get()));
  HALYARD_RETURN_IF_ERROR(RecordEvent(uploaded.get(), stream.get()));
  return uploaded;
}

}  // namespace halyard::cuda
