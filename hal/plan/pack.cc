#include "hal/plan/pack.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include <boost/align/align_up.hpp>
#include "hal/plan/skyline.h"

namespace halyard::internal::plan {
namespace {

// Repacking stops within this fraction of the live peak, or when it has run out of passes: a large
// plan gets fewer, so that none waits long for the last percent.
constexpr uint64_t kCloseEnoughDivisor = 200;
constexpr size_t kPlacementBudget = 200'000;
constexpr size_t kFewestPasses = 3;
constexpr size_t kMostPasses = 32;

// How much heavier one pass makes the highest block of a section that is too high.
constexpr double kPromotion = 3;

struct Endpoint {
  uint32_t step;
  uint32_t block;
};

// Returns the first or the last steps of the non-empty blocks, sorted.
std::vector<Endpoint> SortedEndpoints(std::span<const Block> blocks, uint32_t Block::* step) {
  std::vector<Endpoint> endpoints;
  endpoints.reserve(blocks.size());
  for (uint32_t index = 0; index < blocks.size(); ++index) {
    if (blocks[index].size_bytes > 0) endpoints.push_back({blocks[index].*step, index});
  }
  std::ranges::sort(endpoints, {}, [](Endpoint endpoint) {
    return uint64_t{endpoint.step} << 32 | endpoint.block;
  });
  return endpoints;
}

Strip MakeStrip(std::span<const Block> blocks, std::span<const Endpoint> firsts,
                uint64_t capacity_bytes) {
  Strip strip = {.capacity_bytes = capacity_bytes, .granularity_bytes = ~uint64_t{0}};
  strip.blocks.reserve(firsts.size());
  for (const Endpoint& endpoint : firsts) {
    strip.blocks.push_back(blocks[endpoint.block]);
    strip.granularity_bytes =
        std::min(strip.granularity_bytes, blocks[endpoint.block].alignment_bytes);
  }
  uint32_t started = 0;
  for (const Endpoint& end : SortedEndpoints(strip.blocks, &Block::last)) {
    const auto one_starts = [&] {
      return started < firsts.size() && firsts[started].step <= end.step;
    };
    if (one_starts()) strip.starts.push_back(started);
    const auto section = static_cast<uint32_t>(strip.starts.size() - 1);
    while (one_starts()) strip.blocks[started++].first = section;
    strip.blocks[end.block].last = section;
  }
  strip.starts.push_back(started);
  return strip;
}

// Returns the largest total size in any section, with sizes rounded up to `granularity_bytes`.
uint64_t PeakBytes(const Strip& strip, uint64_t granularity_bytes) {
  std::vector<uint64_t> changes(strip.section_count() + 1);
  for (const Block& block : strip.blocks) {
    changes[block.first] += boost::alignment::align_up(block.size_bytes, granularity_bytes);
    changes[block.last + 1] -= boost::alignment::align_up(block.size_bytes, granularity_bytes);
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max(changes);
}

// Returns where each block ends if the allocations are laid end to end.
std::vector<uint64_t> Tops(const Strip& strip, std::span<const Location> locations) {
  std::vector<uint64_t> tops(locations.size());
  std::vector<uint64_t> bases(std::ranges::max(locations).allocation + 2);
  for (size_t i = 0; i < locations.size(); ++i) {
    tops[i] = locations[i].offset_bytes + strip.blocks[i].size_bytes;
    uint64_t& size_bytes = bases[locations[i].allocation + 1];
    size_bytes = std::max(size_bytes, tops[i]);
  }
  std::partial_sum(bases.begin(), bases.end(), bases.begin());
  for (size_t i = 0; i < locations.size(); ++i) tops[i] += bases[locations[i].allocation];
  return tops;
}

// Raises the `weights` of blocks in sections that exceed `goal_bytes`, most for the highest blocks,
// so that the next pass places them sooner.
void Promote(const Strip& strip, std::span<const uint64_t> tops, uint64_t goal_bytes,
             std::span<double> weights) {
  std::vector<int64_t> changes(strip.section_count() + 1);  // Changes in the count of high blocks.
  for (size_t i = 0; i < tops.size(); ++i) {
    if (tops[i] <= goal_bytes) continue;
    ++changes[strip.blocks[i].first];
    --changes[strip.blocks[i].last + 1];
  }
  std::vector<uint32_t> high_sections_before = {0};
  int64_t high_blocks = 0;
  for (const int64_t change : changes) {
    high_blocks += change;
    high_sections_before.push_back(high_sections_before.back() + (high_blocks > 0 ? 1 : 0));
  }
  const auto total_bytes = static_cast<double>(std::ranges::max(tops));
  for (size_t i = 0; i < tops.size(); ++i) {
    const Block& block = strip.blocks[i];
    if (high_sections_before[block.last + 1] == high_sections_before[block.first]) continue;
    weights[i] *= 1 + (kPromotion - 1) * static_cast<double>(tops[i]) / total_bytes;
  }
}

// Blocks of large area are placed first. A block that is always alive precedes all others, since at
// the bottom it cannot split a gap.
std::vector<double> FirstWeights(const Strip& strip) {
  std::vector<double> weights;
  weights.reserve(strip.blocks.size());
  for (const Block& block : strip.blocks) {
    const uint32_t sections = block.last - block.first + 1;
    weights.push_back(sections == strip.section_count()
                          ? std::numeric_limits<double>::infinity()
                          : static_cast<double>(block.size_bytes) * sections);
  }
  return weights;
}

// Returns the best of several greedy passes, each reweighted by where the last one went too high.
std::vector<Location> PackStrip(const Strip& strip) {
  std::vector<double> weights = FirstWeights(strip);
  const uint64_t peak_bytes = PeakBytes(strip, strip.granularity_bytes);
  const uint64_t goal_bytes = peak_bytes + peak_bytes / kCloseEnoughDivisor;
  size_t passes = std::clamp(kPlacementBudget / weights.size(), kFewestPasses, kMostPasses);

  std::vector<Location> best;
  uint64_t best_bytes = ~uint64_t{0};
  while (true) {
    std::vector<Location> locations = PackSkyline(strip, weights);
    const std::vector<uint64_t> tops = Tops(strip, locations);
    if (const uint64_t total_bytes = std::ranges::max(tops); total_bytes < best_bytes) {
      best = std::move(locations);
      best_bytes = total_bytes;
    }
    if (best_bytes <= goal_bytes || --passes == 0) return best;
    Promote(strip, tops, goal_bytes, weights);
  }
}

}  // namespace

std::vector<Location> PackInOrder(std::span<const Block> blocks, uint64_t capacity_bytes) {
  std::vector<Location> locations;
  locations.reserve(blocks.size());
  Location floor;
  for (const Block& block : blocks) {
    floor = locations.emplace_back(LocationAbove(floor, block, capacity_bytes));
    floor.offset_bytes += block.size_bytes;
  }
  return locations;
}

Packing PackSharing(std::span<const Block> blocks, uint64_t capacity_bytes) {
  Packing packing = {.locations = std::vector<Location>(blocks.size())};
  const std::vector<Endpoint> firsts = SortedEndpoints(blocks, &Block::first);
  if (firsts.empty()) return packing;
  const Strip strip = MakeStrip(blocks, firsts, capacity_bytes);
  packing.peak_live_bytes = PeakBytes(strip, 1);
  const std::vector<Location> locations = PackStrip(strip);
  for (size_t i = 0; i < locations.size(); ++i) packing.locations[firsts[i].block] = locations[i];
  return packing;
}

}  // namespace halyard::internal::plan
