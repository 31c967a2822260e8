#include "hal/plan/testing/oracle.h"

#include <algorithm>

#include "halyard/status_macros.h"

namespace halyard::graphs {
namespace {

struct Life {
  uint32_t node;
  uint32_t first;
  uint32_t last;
};

// Of the constants and the transients.
std::vector<Life> Lives(const Nodes& nodes) {
  std::vector<uint32_t> lasts(nodes.size());
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    uint32_t& last = lasts[ExtentOf(nodes, index).root];
    if (node.role != Role::kView) last = std::max(last, node.step);
    for (const uint32_t step : node.uses) last = std::max(last, step);
  }
  std::vector<Life> lives;
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    if (node.role == Role::kConstant) lives.push_back({index, 0, kAfterLastStep});
    if (node.role == Role::kTransient) lives.push_back({index, node.step, lasts[index]});
  }
  return lives;
}

bool ShareBytes(const Placement& a, const Placement& b) {
  return std::max(a.offset_bytes, b.offset_bytes) <
         std::min(a.offset_bytes + a.size_bytes, b.offset_bytes + b.size_bytes);
}

}  // namespace

Extent ExtentOf(const Nodes& nodes, uint32_t index) {
  Extent extent = {index};
  for (; nodes[extent.root].is_alias(); extent.root = nodes[extent.root].source) {
    extent.offset_bytes += nodes[extent.root].offset_bytes;
  }
  return extent;
}

uint64_t PeakLiveBytes(const Nodes& nodes) {
  std::vector<Life> lives = Lives(nodes);
  std::erase_if(lives, [&](const Life& life) { return nodes[life.node].role == Role::kConstant; });
  uint64_t peak_bytes = 0;
  for (const Life& born : lives) {
    uint64_t live_bytes = 0;
    for (const auto& [node, first, last] : lives) {
      if (first <= born.first && born.first <= last) live_bytes += nodes[node].size_bytes;
    }
    peak_bytes = std::max(peak_bytes, live_bytes);
  }
  return peak_bytes;
}

absl::Status CheckPlan(const Nodes& nodes, std::span<const PlanValue> values,
                       const MemoryPlan& plan, uint64_t max_allocation_bytes) {
  const auto fault = [&](uint32_t index, const std::string& what) {
    return absl::InternalError(nodes[index].name + " " + what);
  };
  std::vector<Placement> places;
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    HALYARD_ASSIGN_OR_RETURN(const Placement place, plan.Locate(values[index]));
    places.push_back(place);
    const auto [root, offset_bytes] = ExtentOf(nodes, index);
    if (place.root != values[root] || place.allocation != places[root].allocation ||
        place.offset_bytes != places[root].offset_bytes + offset_bytes ||
        place.size_bytes != nodes[index].size_bytes) {
      return fault(index, "is not where its source is");
    }
  }
  const std::vector<Life> lives = Lives(nodes);
  for (const Life& a : lives) {
    const Placement& place = places[a.node];
    if (place.offset_bytes % nodes[a.node].alignment_bytes != 0) return fault(a.node, "is askew");
    if (place.offset_bytes + place.size_bytes > max_allocation_bytes) {
      return fault(a.node, "passes the largest allocation");
    }
    for (const Life& b : lives) {
      if (a.node == b.node || place.allocation != places[b.node].allocation) continue;
      if (nodes[a.node].role != nodes[b.node].role) {
        return fault(a.node, "is in the allocation of " + nodes[b.node].name);
      }
      if (a.first <= b.last && b.first <= a.last && ShareBytes(place, places[b.node])) {
        return fault(a.node, "overlaps " + nodes[b.node].name);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace halyard::graphs
