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

struct Mark {
  uint32_t step;
  uint32_t block;
};

// The first or the last steps of the blocks that are not empty, in order.
std::vector<Mark> SortedMarks(std::span<const Block> blocks, uint32_t Block::* step) {
  std::vector<Mark> marks;
  marks.reserve(blocks.size());
  for (uint32_t index = 0; index < blocks.size(); ++index) {
    if (blocks[index].size_bytes > 0) marks.push_back({blocks[index].*step, index});
  }
  std::ranges::sort(marks, {}, [](Mark mark) { return uint64_t{mark.step} << 32 | mark.block; });
  return marks;
}

Strip MakeStrip(std::span<const Block> blocks, std::span<const Mark> firsts,
                uint64_t capacity_bytes) {
  Strip strip = {.capacity_bytes = capacity_bytes, .grain_bytes = ~uint64_t{0}};
  strip.blocks.reserve(firsts.size());
  for (const Mark& mark : firsts) {
    strip.blocks.push_back(blocks[mark.block]);
    strip.grain_bytes = std::min(strip.grain_bytes, blocks[mark.block].alignment_bytes);
  }
  uint32_t started = 0;
  for (const Mark& end : SortedMarks(strip.blocks, &Block::last)) {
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

// The largest sum of the sizes in one section, with each rounded up to `grain_bytes`.
uint64_t PeakBytes(const Strip& strip, uint64_t grain_bytes) {
  std::vector<uint64_t> changes(strip.section_count() + 1);
  for (const Block& block : strip.blocks) {
    changes[block.first] += boost::alignment::align_up(block.size_bytes, grain_bytes);
    changes[block.last + 1] -= boost::alignment::align_up(block.size_bytes, grain_bytes);
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max(changes);
}

// Where each block ends if the allocations are laid end to end.
std::vector<uint64_t> Tops(const Strip& strip, std::span<const Spot> spots) {
  std::vector<uint64_t> tops(spots.size());
  std::vector<uint64_t> bases(std::ranges::max(spots).allocation + 2);
  for (size_t i = 0; i < spots.size(); ++i) {
    tops[i] = spots[i].offset_bytes + strip.blocks[i].size_bytes;
    uint64_t& size_bytes = bases[spots[i].allocation + 1];
    size_bytes = std::max(size_bytes, tops[i]);
  }
  std::partial_sum(bases.begin(), bases.end(), bases.begin());
  for (size_t i = 0; i < spots.size(); ++i) tops[i] += bases[spots[i].allocation];
  return tops;
}

// Wherever the packing went above `goal_bytes`, makes the blocks that came late come sooner.
void Promote(const Strip& strip, std::span<const uint64_t> tops, uint64_t goal_bytes,
             std::span<double> weights) {
  std::vector<int64_t> changes(strip.section_count() + 1);  // In how many blocks are too high.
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

// Blocks of large area come first. One that is alive throughout comes before all: at the bottom it
// cannot split a gap.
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

// The best of several greedy passes, each of which learns from where the one before went too high.
std::vector<Spot> PackStrip(const Strip& strip) {
  std::vector<double> weights = FirstWeights(strip);
  const uint64_t peak_bytes = PeakBytes(strip, strip.grain_bytes);
  const uint64_t goal_bytes = peak_bytes + peak_bytes / kCloseEnoughDivisor;
  size_t passes = std::clamp(kPlacementBudget / weights.size(), kFewestPasses, kMostPasses);

  std::vector<Spot> best;
  uint64_t best_bytes = ~uint64_t{0};
  while (true) {
    std::vector<Spot> spots = PackSkyline(strip, weights);
    const std::vector<uint64_t> tops = Tops(strip, spots);
    if (const uint64_t total_bytes = std::ranges::max(tops); total_bytes < best_bytes) {
      best = std::move(spots);
      best_bytes = total_bytes;
    }
    if (best_bytes <= goal_bytes || --passes == 0) return best;
    Promote(strip, tops, goal_bytes, weights);
  }
}

}  // namespace

std::vector<Spot> PackInOrder(std::span<const Block> blocks, uint64_t capacity_bytes) {
  std::vector<Spot> spots;
  spots.reserve(blocks.size());
  Spot floor;
  for (const Block& block : blocks) {
    floor = spots.emplace_back(SpotAbove(floor, block, capacity_bytes));
    floor.offset_bytes += block.size_bytes;
  }
  return spots;
}

Packing PackSharing(std::span<const Block> blocks, uint64_t capacity_bytes) {
  Packing packing = {.spots = std::vector<Spot>(blocks.size())};
  const std::vector<Mark> firsts = SortedMarks(blocks, &Block::first);
  if (firsts.empty()) return packing;
  const Strip strip = MakeStrip(blocks, firsts, capacity_bytes);
  packing.peak_live_bytes = PeakBytes(strip, 1);
  const std::vector<Spot> spots = PackStrip(strip);
  for (size_t i = 0; i < spots.size(); ++i) packing.spots[firsts[i].block] = spots[i];
  return packing;
}

}  // namespace halyard::internal::plan
