// Graphs of kernels.

#include <algorithm>
#include <memory>
#include <set>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "tools/sim/cuda/api/call.h"
#include "tools/sim/cuda/api/launch.h"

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

CUgraphNode AddNode(const Call& call, CUgraph handle, std::span<const CUgraphNode> dependencies,
                    std::shared_ptr<const Work> work) {
  const std::shared_ptr<Graph> graph = call.Find<Graph>(handle);
  std::set<size_t> earlier;
  for (CUgraphNode dependency : dependencies) {
    const std::shared_ptr<Node> node = call.Find<Node>(dependency);
    call.Require(node->graph == handle, "a dependency is of another graph");
    call.Require(earlier.insert(node->index).second, "a dependency is given twice");
  }
  const auto node = std::make_shared<Node>();
  node->graph = handle;
  node->index = graph->steps.size();
  graph->steps.push_back({std::move(work), {earlier.begin(), earlier.end()}});
  return graph->nodes.emplace_back(call.Add<CUgraphNode>(node, nullptr));
}

// Each task keeps the work that its step has now, so that later updates leave this launch alone.
void LaunchGraph(Call& call, Exec& exec, CUstream stream) {
  for (const Step& step : exec.steps) {
    if (step.work != nullptr) CheckRunnable(call, std::get<KernelRun>(*step.work));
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

// Any other use of the stream is misuse until the capture ends, so the graph is always empty.
CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  return Enter(__func__, [&](Call& call) {
    call.driver().captures[call.OwnStream(hStream).get()] = {std::this_thread::get_id(), mode};
  });
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph* phGraph) {
  return Enter(__func__, [&](Call& call) {
    const bool was_captured = call.driver().captures.erase(call.Own<Stream>(hStream).get()) != 0;
    call.Require(was_captured, "the stream is not being captured");
    call.Out(phGraph) = call.Add<CUgraph>(std::make_shared<Graph>(), nullptr);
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
    const std::shared_ptr<const Work> work = MakeKernelRun(call, *nodeParams);
    call.Out(phGraphNode) = AddNode(call, hGraph, {dependencies, numDependencies}, work);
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
      if (step.work == nullptr) continue;
      const Module& module = *std::get<KernelRun>(*step.work).module;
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
    call.Require(step.work != nullptr, "the node is not a kernel node");
    step.work = MakeKernelRun(call, *nodeParams);
  });
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return Enter(__func__,
               [&](Call& call) { LaunchGraph(call, *call.Own<Exec>(hGraphExec), hStream); });
}

}  // extern "C"

}  // namespace halyard::sim::cuda
