// Graphs, and the capture of a stream into one.

#include <algorithm>
#include <memory>
#include <set>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "tools/sim/cuda/api/call.h"
#include "tools/sim/cuda/api/launch.h"
#include "tools/sim/cuda/api/transfer.h"

namespace halyard::sim::cuda {
namespace {

struct Step {
  std::shared_ptr<const Work> work;  // Null for an empty node.
  std::vector<size_t> dependencies;  // Earlier steps.
};

struct Graph : Object {
  const char* kind() const override { return "graph"; }

  std::vector<Step> steps;
  std::vector<CUgraphNode> nodes;
};

struct Node : Object {
  CUgraph graph = nullptr;
  size_t index = 0;
};

struct Exec : Object {
  const char* kind() const override { return "graph exec"; }

  CUgraph graph = nullptr;
  std::vector<Step> steps;
  std::shared_ptr<Task> last_launch;
};

// The node is a step for `work`, which comes after the steps of `child`.
CUgraphNode AddNode(const Call& call, CUgraph handle, std::span<const CUgraphNode> dependencies,
                    std::shared_ptr<const Work> work, std::vector<Step> child = {}) {
  const std::shared_ptr<Graph> graph = call.Find<Graph>(handle);
  std::set<size_t> earlier;
  for (CUgraphNode dependency : dependencies) {
    const std::shared_ptr<Node> node = call.Find<Node>(dependency);
    call.Require(node->graph == handle, "a dependency is of another graph");
    call.Require(earlier.insert(node->index).second, "a dependency is given twice");
  }
  const size_t first = graph->steps.size();
  for (Step& step : child) {
    for (size_t& index : step.dependencies) index += first;
    step.dependencies.insert(step.dependencies.end(), earlier.begin(), earlier.end());
    graph->steps.push_back(std::move(step));
  }
  for (size_t index = first; index < graph->steps.size(); ++index) earlier.insert(index);
  const auto node = std::make_shared<Node>();
  node->graph = handle;
  node->index = graph->steps.size();
  graph->steps.push_back({std::move(work), {earlier.begin(), earlier.end()}});
  return graph->nodes.emplace_back(call.Add<CUgraphNode>(node, nullptr));
}

const KernelRun* KernelOf(const Step& step) { return std::get_if<KernelRun>(step.work.get()); }

// Gives a kernel's step a copy of its work, which the caller may change.
ptx::Launch& EditKernel(const Call& call, Step& step) {
  call.Require(KernelOf(step) != nullptr, "the node is not a kernel node");
  const auto copy = std::make_shared<Work>(*step.work);
  step.work = copy;
  return std::get<KernelRun>(*copy).launch;
}

void AddDependency(const Call& call, CUgraph handle, const Node& from, const Node& to,
                   const CUgraphEdgeData& edge) {
  call.Require(from.graph == handle && to.graph == handle, "a node is of another graph");
  call.Require(from.index < to.index, "an edge to an earlier node is not simulated");
  std::vector<Step>& steps = call.Find<Graph>(handle)->steps;
  std::vector<size_t>& dependencies = steps[to.index].dependencies;
  call.Require(std::ranges::count(dependencies, from.index) == 0, "a dependency is given twice");
  dependencies.push_back(from.index);
  const bool is_programmatic = edge.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  call.Require(
      edge.to_port == 0 &&
          edge.from_port == (is_programmatic ? CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC : 0) &&
          std::ranges::count(edge.reserved, 0) == std::ssize(edge.reserved),
      "the edge's ports are not simulated");
  if (!is_programmatic) return;
  call.Require(KernelOf(steps[from.index]) != nullptr,
               "a programmatic edge must come from a kernel");
  EditKernel(call, steps[to.index]).overlaps = true;
}

// Each task keeps the work that its step has now, so that later updates leave this launch alone.
void LaunchGraph(Call& call, Exec& exec, CUstream stream) {
  for (const Step& step : exec.steps) {
    if (const KernelRun* run = KernelOf(step)) CheckRunnable(call, *run);
  }
  const std::shared_ptr<Task> start = call.Enqueue(stream, nullptr, exec.last_launch);
  std::vector<std::shared_ptr<Task>> tasks;
  tasks.reserve(exec.steps.size() + 1);
  std::vector<std::shared_ptr<Task>> after;
  for (const Step& step : exec.steps) {
    after = {start};
    for (const size_t index : step.dependencies) after.push_back(tasks[index]);
    tasks.push_back(call.scheduler().Submit(*exec.context, step.work, after));
  }
  tasks.push_back(start);
  exec.last_launch = call.scheduler().Submit(*exec.context, nullptr, tasks);
  call.OwnStream(stream)->last = exec.last_launch;
}

}  // namespace

extern "C" {

CUresult cuGraphCreate(CUgraph* phGraph, unsigned int flags) {
  return Enter(__func__, [&](Call& call) {
    call.Require(flags == 0, "the flags must be 0");
    call.Out(phGraph) = call.Add<CUgraph>(std::make_shared<Graph>(), nullptr);
  });
}

// Until the capture ends, any use of the stream other than to enqueue work is misuse.
CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  return Enter(__func__, [&](Call& call) {
    call.driver().captures[call.OwnStream(hStream).get()] = {std::this_thread::get_id(), mode};
  });
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph* phGraph) {
  return Enter(__func__, [&](Call& call) {
    const auto capture = call.driver().captures.extract(call.Find<Stream>(hStream).get());
    call.Own<Stream>(hStream);  // An error ends the capture too.
    call.Require(!capture.empty(), "the stream is not being captured");
    call.Out(phGraph) = call.Add<CUgraph>(std::make_shared<Graph>(), nullptr);
    std::vector<CUgraphNode> last;
    for (const auto& work : capture.mapped().work) last = {AddNode(call, *phGraph, last, work)};
  });
}

CUresult cuGraphDestroy(CUgraph hGraph) {
  return Enter(__func__, [&](Call& call) {
    const std::shared_ptr<Graph> graph = call.Find<Graph>(hGraph);
    for (CUgraphNode node : graph->nodes) call.Remove(node);
    call.Remove(hGraph);
  });
}

CUresult cuGraphAddEmptyNode(CUgraphNode* phGraphNode, CUgraph hGraph,
                             const CUgraphNode* dependencies, size_t numDependencies) {
  return Enter(__func__, [&](Call& call) {
    call.Out(phGraphNode) = AddNode(call, hGraph, {dependencies, numDependencies}, nullptr);
  });
}

CUresult cuGraphAddKernelNode(CUgraphNode* phGraphNode, CUgraph hGraph,
                              const CUgraphNode* dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS* nodeParams) {
  return Enter(__func__, [&](Call& call) {
    const auto work = std::make_shared<Work>(MakeKernelRun(call, *nodeParams));
    call.Out(phGraphNode) = AddNode(call, hGraph, {dependencies, numDependencies}, work);
  });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* phGraphNode, CUgraph hGraph,
                              const CUgraphNode* dependencies, size_t numDependencies,
                              const CUDA_MEMCPY3D* copyParams, CUcontext ctx) {
  return Enter(__func__, [&](Call& call) {
    const CUDA_MEMCPY3D& copy = *copyParams;
    call.Require(&call.FindContext(ctx) == &call.Current(), "the context is not the current one");
    call.Require(copy.srcMemoryType == CU_MEMORYTYPE_UNIFIED &&
                     copy.dstMemoryType == CU_MEMORYTYPE_UNIFIED && copy.WidthInBytes != 0 &&
                     copy.Height == 1 && copy.Depth == 1,
                 "only a copy of one row between unified addresses is simulated");
    const auto work =
        std::make_shared<Work>(MakeCopy(call, copy.dstDevice + copy.dstXInBytes,
                                        copy.srcDevice + copy.srcXInBytes, copy.WidthInBytes));
    call.Out(phGraphNode) = AddNode(call, hGraph, {dependencies, numDependencies}, work);
  });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* phGraphNode, CUgraph hGraph,
                                  const CUgraphNode* dependencies, size_t numDependencies,
                                  CUgraph childGraph) {
  return Enter(__func__, [&](Call& call) {
    call.Out(phGraphNode) = AddNode(call, hGraph, {dependencies, numDependencies}, nullptr,
                                    call.Find<Graph>(childGraph)->steps);
  });
}

CUresult cuGraphAddDependencies(CUgraph hGraph, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData* edgeData, size_t numDependencies) {
  return Enter(__func__, [&](Call& call) {
    for (size_t i = 0; i < numDependencies; ++i) {
      AddDependency(call, hGraph, *call.Find<Node>(from[i]), *call.Find<Node>(to[i]),
                    edgeData != nullptr ? edgeData[i] : CUgraphEdgeData());
    }
  });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr,
                                       const CUkernelNodeAttrValue* value) {
  return Enter(__func__, [&](Call& call) {
    const std::shared_ptr<Node> node = call.Find<Node>(hNode);
    SetAttribute(call, attr, *value,
                 EditKernel(call, call.Find<Graph>(node->graph)->steps[node->index]));
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
  return Enter(__func__, [&](Call& call) {
    Context& context = call.Current();
    call.Require(flags == 0, "flags are not simulated");
    const auto exec = std::make_shared<Exec>();
    exec->graph = hGraph;
    exec->steps = call.Find<Graph>(hGraph)->steps;
    for (const Step& step : exec->steps) {
      if (KernelOf(step) == nullptr) continue;
      const Module& module = *KernelOf(step)->module;
      call.Require(module.loaded, "the module of a kernel node was unloaded");
      call.Require(module.context == &context, "a kernel node is not of the current context");
    }
    call.Out(phGraphExec) = call.Add<CUgraphExec>(exec, &context);
  });
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  return Enter(__func__, [&](Call& call) {
    call.Own<Exec>(hGraphExec);
    call.Remove(hGraphExec);
  });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS* nodeParams) {
  return Enter(__func__, [&](Call& call) {
    const std::shared_ptr<Exec> exec = call.Own<Exec>(hGraphExec);
    const std::shared_ptr<Node> node = call.Find<Node>(hNode);
    call.Require(node->graph == exec->graph && node->index < exec->steps.size(),
                 "the node was not in the graph that was instantiated");
    Step& step = exec->steps[node->index];
    KernelRun run = MakeKernelRun(call, *nodeParams);
    const ptx::Launch& before = EditKernel(call, step);
    run.launch.cluster = before.cluster;
    run.launch.cooperative = before.cooperative;
    run.launch.overlaps = before.overlaps;
    step.work = std::make_shared<Work>(std::move(run));
  });
}

CUresult cuGraphUpload(CUgraphExec hGraphExec, CUstream hStream) {
  return Enter(__func__, [&](Call& call) {
    call.Enqueue(hStream, nullptr, call.Own<Exec>(hGraphExec)->last_launch);
  });
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return Enter(__func__,
               [&](Call& call) { LaunchGraph(call, *call.Own<Exec>(hGraphExec), hStream); });
}

}  // extern "C"

}  // namespace halyard::sim::cuda
