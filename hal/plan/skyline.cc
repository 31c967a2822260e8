#include "hal/plan/skyline.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <utility>

#include <boost/align/align_up.hpp>

namespace halyard::internal::plan {
namespace {

// The blocks that have not been placed yet, as a tournament tree sorted by their first section.
class Unplaced {
 public:
  Unplaced(const Strip& strip, std::span<const double> weights)
      : strip_(strip), leaves_(std::bit_ceil(strip.blocks.size())), nodes_(2 * leaves_) {
    for (uint32_t block = 0; block < strip.blocks.size(); ++block) {
      nodes_[leaves_ + block] = {weights[block], block, strip.blocks[block].last};
    }
    for (size_t node = leaves_ - 1; node > 0; --node) nodes_[node] = Merged(node);
  }

  // Removes the heaviest block that lives only in the sections from `first` to `last`.
  std::optional<uint32_t> Take(uint32_t first, uint32_t last) {
    Search search = {.last = last};
    size_t left = leaves_ + strip_.starts[first];
    size_t right = leaves_ + strip_.starts[last + 1];
    for (; left < right; left /= 2, right /= 2) {
      if (left % 2 == 1) Visit(left++, search);
      if (right % 2 == 1) Visit(--right, search);
    }
    if (search.weight == 0) return std::nullopt;
    Remove(search.block);
    return search.block;
  }

 private:
  // A node holds the heaviest block and the earliest end in its subtree.
  struct Node {
    double weight = 0;
    uint32_t block = 0;
    uint32_t earliest_last = std::numeric_limits<uint32_t>::max();

    bool operator==(const Node&) const = default;
  };

  struct Search {
    uint32_t last;
    double weight = 0;
    uint32_t block = 0;
    // A search that has found something settles for it after this many more descents. That bounds
    // the time when thousands of heavier blocks start in the valley and end beyond it.
    int descents_left = 32;
  };

  Node Merged(size_t node) const {
    const Node& left = nodes_[2 * node];
    const Node& right = nodes_[2 * node + 1];
    Node merged = right.weight > left.weight ? right : left;
    merged.earliest_last = std::min(left.earliest_last, right.earliest_last);
    return merged;
  }

  void Visit(size_t index, Search& search) const {
    const Node& node = nodes_[index];
    if (node.earliest_last > search.last || node.weight <= search.weight) return;
    if (strip_.blocks[node.block].last <= search.last) {
      search.weight = node.weight;
      search.block = node.block;
    } else if (search.weight == 0 || search.descents_left-- > 0) {
      Visit(2 * index, search);
      Visit(2 * index + 1, search);
    }
  }

  void Remove(uint32_t block) {
    nodes_[leaves_ + block] = Node();
    for (size_t node = (leaves_ + block) / 2; node > 0; node /= 2) {
      const Node merged = Merged(node);
      if (std::exchange(nodes_[node], merged) == merged) return;
    }
  }

  const Strip& strip_;
  size_t leaves_;
  std::vector<Node> nodes_;
};

// A level part of the skyline, from section `first` to section `last`.
struct Segment {
  uint32_t first;
  uint32_t last;
  Location height;
};

// The top edge of the placed blocks. It finds valleys by walking downhill from the left. Valleys
// are independent of each other, so there is no need to look for the lowest.
class Skyline {
 public:
  explicit Skyline(uint32_t section_count) : ahead_({{0, section_count - 1, Location()}}) {}

  // Removes a segment that is lower than both its neighbours. The caller must `Put` replacements.
  Segment TakeValley() {
    for (; !ahead_.empty(); ahead_.pop_back()) {
      const Segment& next = ahead_.back();
      if (behind_.empty() || next.height < behind_.back().height) {
        behind_.push_back(next);
      } else if (next.height == behind_.back().height) {
        behind_.back().last = next.last;
      } else {
        break;
      }
    }
    const Segment valley = behind_.back();
    behind_.pop_back();
    return valley;
  }

  // Segments must be put back from right to left.
  void Put(const Segment& segment) { ahead_.push_back(segment); }

  // Puts `valley` back, raised to the level of its lower neighbour. It must have a neighbour.
  void FillIn(Segment valley) {
    valley.height = (behind_.empty() ? ahead_ : behind_).back().height;
    if (!ahead_.empty()) valley.height = std::min(valley.height, ahead_.back().height);
    Put(valley);
  }

 private:
  std::vector<Segment> behind_;  // From left to right, each lower than the one before.
  std::vector<Segment> ahead_;   // From right to left.
};

}  // namespace

Location LocationAbove(Location floor, const Block& block, uint64_t capacity_bytes) {
  const uint64_t offset_bytes =
      boost::alignment::align_up(floor.offset_bytes, block.alignment_bytes);
  if (offset_bytes + block.size_bytes > capacity_bytes) return {floor.allocation + 1, 0};
  return {floor.allocation, offset_bytes};
}

std::vector<Location> PackSkyline(const Strip& strip, std::span<const double> weights) {
  std::vector<Location> locations(strip.blocks.size());
  Unplaced unplaced(strip, weights);
  Skyline skyline(strip.section_count());
  for (size_t placed = 0; placed < locations.size();) {
    const Segment valley = skyline.TakeValley();
    const std::optional<uint32_t> index = unplaced.Take(valley.first, valley.last);
    if (!index) {
      skyline.FillIn(valley);
      continue;
    }
    const Block& block = strip.blocks[*index];
    locations[*index] = LocationAbove(valley.height, block, strip.capacity_bytes);
    ++placed;

    Location top = locations[*index];
    top.offset_bytes =
        boost::alignment::align_up(top.offset_bytes + block.size_bytes, strip.granularity_bytes);
    if (block.last < valley.last) skyline.Put({block.last + 1, valley.last, valley.height});
    skyline.Put({block.first, block.last, top});
    if (block.first > valley.first) skyline.Put({valley.first, block.first - 1, valley.height});
  }
  return locations;
}

}  // namespace halyard::internal::plan
