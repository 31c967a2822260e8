// Memory plans, bound to the device.

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "cts/support/fixture.h"
#include "hal/plan/testing/graphs.h"
#include "hal/plan/testing/oracle.h"
#include "halyard/memory_plan.h"

namespace halyard::cts::planning {
namespace {

using graphs::Node;
using graphs::Nodes;
using graphs::Role;

// One copy of a graph's run: fresh noise into a value, or a value into the log.
struct Transfer {
  uint32_t node;
  bool is_write;
};

// A step writes its new transient before it reads, so that one laid over an input shows. It writes
// its tied result afterwards, as an operation in place does.
std::vector<Transfer> TransfersOf(const Nodes& nodes) {
  std::multimap<std::pair<uint32_t, int>, Transfer> ordered;
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    if (node.role == Role::kTransient) ordered.insert({{node.step, 0}, {index, true}});
    for (const uint32_t step : node.uses) ordered.insert({{step, 1}, {index, false}});
    if (node.role == Role::kResult || node.role == Role::kReshape) {
      ordered.insert({{node.step, 1}, {node.source, false}});
      ordered.insert({{node.step, 2}, {index, node.role == Role::kResult}});
    }
  }
  std::vector<Transfer> transfers;
  transfers.reserve(ordered.size());
  for (const auto& [when, transfer] : ordered) transfers.push_back(transfer);
  return transfers;
}

class PlanTest : public DeviceTest {
 protected:
  // Runs the graph on the device, and on a model in which each root has memory of its own.
  void RunAndCompare(const Nodes& nodes, uint64_t seed) {
    MemoryPlanner planner;
    const std::vector<PlanValue> values = graphs::Declare(nodes, planner, seed);
    const uint64_t limit_bytes = seed % 2 == 0 ? kToEnd : 4 * kKiB;
    const MemoryPlan plan = Must(planner.Plan({.max_allocation_bytes = limit_bytes}));
    Must(graphs::CheckPlan(nodes, values, plan, limit_bytes));

    std::vector<Data> model;
    for (const Node& node : nodes) model.push_back(Noise(node.size_bytes, model.size() + 2));
    std::vector<Ref> table;
    const BoundPlan memory = BindAndLoad(plan, nodes, values, model, table);

    const Data noise = Noise(4 * kKiB);
    const Buffer source = MakeBytes(noise);
    const std::vector<Transfer> transfers = TransfersOf(nodes);
    uint64_t log_bytes = 0;
    for (const auto& [node, is_write] : transfers) {
      if (!is_write) log_bytes += nodes[node].size_bytes;
    }
    const Buffer log = Must(device_.Allocate(log_bytes));
    Data expected;
    Recorder recorder = device_.Record();
    for (const auto& [node, is_write] : transfers) {
      const auto [root, offset_bytes] = graphs::ExtentOf(nodes, node);
      const auto bytes = std::span(model[root]).subspan(offset_bytes, nodes[node].size_bytes);
      if (is_write) {
        recorder.Copy(memory[values[node]], source.Slice(node, bytes.size()));
        std::copy_n(noise.begin() + node, bytes.size(), bytes.begin());
      } else {
        recorder.Copy(log.Slice(expected.size(), bytes.size()), memory[values[node]]);
        expected.insert(expected.end(), bytes.begin(), bytes.end());
      }
    }
    Must(queue_.Execute(Must(recorder.Finish()), table));
    ExpectBytes(log, expected);
  }

  // External values take turns at being buffers and slots.
  BoundPlan BindAndLoad(const MemoryPlan& plan, const Nodes& nodes,
                        const std::vector<PlanValue>& values, const std::vector<Data>& contents,
                        std::vector<Ref>& table) {
    BindOptions options;
    for (uint32_t index = 0; index < nodes.size(); ++index) {
      if (nodes[index].role != Role::kExternal) continue;
      const Buffer buffer = MakeBytes(contents[index]);
      if (options.buffers.size() == options.slots.size()) {
        options.buffers.push_back({values[index], buffer});
      } else {
        options.slots.push_back({values[index], static_cast<uint32_t>(table.size())});
        table.emplace_back(buffer);
      }
    }
    BoundPlan memory = Must(plan.Bind(device_, options));
    for (uint32_t index = 0; index < nodes.size(); ++index) {
      const Node& node = nodes[index];
      if (node.role != Role::kConstant && node.role != Role::kTransient) continue;
      const Buffer buffer = Must(memory.buffer(values[index]));
      EXPECT_EQ(AddressOf(buffer) % node.alignment_bytes, 0) << node.name;
      if (node.role == Role::kConstant) Must(queue_.Upload(buffer, contents[index]));
    }
    return memory;
  }
};

TEST_F(PlanTest, RandomGraphsKeepLiveValuesApartAndAliasesOnTheirSources) {
  const uint64_t first_seed = NoteSeed();
  const absl::Time start = absl::Now();
  for (uint64_t seed = first_seed; seed < first_seed + 100 && !HasFailure(); ++seed) {
    if (seed >= first_seed + 4 && OutOfTime(start, absl::Milliseconds(500))) break;
    SCOPED_TRACE("seed " + std::to_string(seed));
    RunAndCompare(graphs::RandomAliases(50, seed), seed);
  }
}

TEST_F(PlanTest, ViewOfAResultTiedToAViewOfAPackedWeightAddsEveryOffset) {
  MemoryPlanner planner;
  const PlanValue first = planner.Constant("first", 4096);
  const PlanValue part = planner.View("part", planner.Named("result"), {32, 16});
  planner.Tie("result", planner.Named("view"), 0, {.writes = false});
  planner.View("view", planner.Named("weight"), {.offset_bytes = 128});
  const PlanValue weight = planner.Constant("weight", 1024);
  const PlanValue out = planner.Transient("out", 16, 1);
  planner.Use(1, {part});
  const MemoryPlan plan = Must(planner.Plan());
  EXPECT_EQ(Must(plan.Locate(weight)).offset_bytes, 4096);
  EXPECT_EQ(Must(plan.Locate(part)).offset_bytes, 4256);

  const BoundPlan memory = Must(plan.Bind(device_));
  EXPECT_EQ(AddressOf(Must(memory.buffer(part))) - AddressOf(Must(memory.buffer(first))), 4256);
  Must(queue_.Upload(memory.buffer(weight), AsBytes(Iota(256))));
  Must(queue_.Dispatch(Find("mix"), {.workgroup_size = {4}}, {memory[out], memory[part], 1}));
  ExpectWords(Must(memory.buffer(out)), AfterMix({40, 41, 42, 43}, 1));
}

TEST_F(PlanTest, AliasesOfASlotFollowEachBinding) {
  MemoryPlanner planner;
  const PlanValue row = planner.External("row", 16);
  const PlanValue half = planner.View("half", row, {.offset_bytes = 8});
  const PlanValue mixed = planner.Tie("mixed", half, 0);
  const BoundPlan memory = Must(Must(planner.Plan()).Bind(device_, {.slots = {{row, 0, 4}}}));
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("mix"), {.workgroup_size = {2}}, {memory[mixed], memory[half], 1});
  const CommandBuffer commands = Must(recorder.Finish());

  const Buffer words = MakeWords(Iota(10));
  Must(queue_.Execute(commands, {words}));
  Must(queue_.Execute(commands, {words.Slice(20)}));
  ExpectWords(words, {0, 1, 2, 10, 13, 5, 6, 7, 25, 28});
}

TEST_F(PlanTest, AllocatesOnThePhysicalDeviceThatTheAffinitySelects) {
  MemoryPlanner planner;
  const PlanValue weight = planner.Constant("weight", 64);
  const PlanValue scratch = planner.Transient("scratch", 64, 0);
  const MemoryPlan plan = Must(planner.Plan());
  const uint32_t count = device_.physical_device_count();
  for (uint32_t index = 0; index < count; ++index) {
    const BoundPlan memory =
        Must(plan.Bind(device_, {.allocate = {.affinity = AffinityOf(index)}}));
    EXPECT_EQ(Must(memory.buffer(weight)).affinity(), AffinityOf(index));
    EXPECT_EQ(Must(memory.buffer(scratch)).affinity(), AffinityOf(index));
  }
  ExpectError(plan.Bind(device_, {.allocate = {.affinity = AffinityOf(count)}}), kInvalidArgument,
              {"\"weight\"", "affinity"});
}

}  // namespace
}  // namespace halyard::cts::planning
