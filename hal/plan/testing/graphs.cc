#include "hal/plan/testing/graphs.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

namespace halyard::graphs {
namespace {

PlanValue DeclareNode(const Nodes& nodes, const Node& node, MemoryPlanner& planner) {
  const PlanValue source = node.is_alias() ? planner.Named(nodes[node.source].name) : PlanValue();
  switch (node.role) {
    case Role::kConstant:
      return planner.Constant(node.name, node.size_bytes, {node.alignment_bytes});
    case Role::kTransient:
      return planner.Transient(node.name, node.size_bytes, node.step, {node.alignment_bytes});
    case Role::kExternal:
      return planner.External(node.name, node.size_bytes);
    case Role::kView:
      return planner.View(node.name, source, {node.offset_bytes, node.size_bytes});
    default:
      return planner.Tie(node.name, source, node.step,
                         {.size_bytes = node.size_bytes, .writes = node.role == Role::kResult});
  }
}

// Grows a graph step by step, and uses only the nodes that no result has overwritten.
class AliasBuilder {
 public:
  explicit AliasBuilder(uint64_t seed) : random_(seed) {}

  Nodes Build(uint32_t steps) && {
    for (uint32_t step = 0; step < steps; ++step) {
      for (uint64_t uses = Below(3); uses > 0 && !intact_.empty(); --uses) {
        nodes_[Pick().node].uses.push_back(step);
      }
      if (intact_.empty() || Below(5) < 2) {
        AddRoot(step);
      } else {
        AddAlias(step, Pick());
      }
    }
    if (!intact_.empty()) nodes_[Pick().node].uses.push_back(kAfterLastStep);
    return std::move(nodes_);
  }

 private:
  struct Range {
    uint32_t node;
    uint32_t root;
    uint64_t begin;
    uint64_t end;
  };

  void AddRoot(uint32_t step) {
    Node node = {.size_bytes = Below(Below(4) == 0 ? 8 : 2000), .step = step};
    if (Below(3) == 0) node.role = Below(2) == 0 ? Role::kConstant : Role::kExternal;
    if (Below(3) == 0) node.alignment_bytes = uint64_t{1} << Below(11);
    Add(node, static_cast<uint32_t>(nodes_.size()), 0);
  }

  void AddAlias(uint32_t step, const Range source) {
    Node node = {.role = Role::kView, .step = step, .source = source.node};
    uint64_t rest_bytes = source.end - source.begin;
    if (Below(2) == 0) {
      node.offset_bytes = Below(rest_bytes / 2 + 1);
      rest_bytes -= node.offset_bytes;
    } else {
      const bool writes = nodes_[source.root].role != Role::kConstant && Below(4) != 0;
      node.role = writes ? Role::kResult : Role::kReshape;
    }
    node.size_bytes = Below(2) == 0 ? rest_bytes : Below(rest_bytes + 1);
    if (node.role == Role::kResult) {
      std::erase_if(intact_, [&](const Range& other) {
        return other.root == source.root && std::max(other.begin, source.begin) <
                                                std::min(other.end, source.begin + node.size_bytes);
      });
    }
    Add(node, source.root, source.begin + node.offset_bytes);
  }

  void Add(Node node, uint32_t root, uint64_t begin) {
    const auto index = static_cast<uint32_t>(nodes_.size());
    intact_.push_back({index, root, begin, begin + node.size_bytes});
    node.name = "n" + std::to_string(index);
    nodes_.push_back(std::move(node));
  }

  // Mostly a recent one, so that chains grow and old values die.
  Range Pick() {
    const size_t reach = std::min(intact_.size(), Below(8) == 0 ? intact_.size() : 5);
    return intact_[intact_.size() - 1 - Below(reach)];
  }

  uint64_t Below(uint64_t end) { return random_() % end; }

  std::mt19937_64 random_;
  Nodes nodes_;
  std::vector<Range> intact_;
};

}  // namespace

std::vector<PlanValue> Declare(const Nodes& nodes, MemoryPlanner& planner, uint64_t shuffle_seed) {
  std::vector<uint32_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  if (shuffle_seed != 0) std::shuffle(order.begin(), order.end(), std::mt19937_64(shuffle_seed));
  std::vector<PlanValue> values(nodes.size());
  for (const uint32_t index : order) {
    values[index] = DeclareNode(nodes, nodes[index], planner);
    for (const uint32_t step : nodes[index].uses) planner.Use(step, {values[index]});
  }
  return values;
}

Nodes RandomTransients(const RandomShape& shape) {
  std::mt19937_64 random(shape.seed);
  const auto between = [&random](uint64_t least, uint64_t most) {
    const double fraction = std::ldexp(static_cast<double>(random()), -64);
    const double range = static_cast<double>(most) / static_cast<double>(least);
    return static_cast<uint64_t>(static_cast<double>(least) * std::pow(range, fraction));
  };
  Nodes nodes;
  for (uint32_t step = 0; step < shape.count; ++step) {
    nodes.push_back({.name = "t" + std::to_string(step),
                     .size_bytes = between(shape.smallest_bytes, shape.largest_bytes),
                     .step = step,
                     .uses = {step + static_cast<uint32_t>(between(1, shape.longest_life))}});
  }
  return nodes;
}

Nodes RandomAliases(uint32_t steps, uint64_t seed) { return AliasBuilder(seed).Build(steps); }

}  // namespace halyard::graphs
