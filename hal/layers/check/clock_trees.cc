#include "hal/layers/check/clock_trees.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace halyard::internal::check {

uint64_t ClockTrees::TimeIn(const Times& times, uint32_t index) {
  uint64_t time = 0;
  for (size_t bit = times.size(); bit-- > 0;) time = 2 * time + ((times[bit] >> index) & 1);
  return time;
}

ClockTrees::Times ClockTrees::Pick(const Times& a, const Times& b, bool takes_later) {
  Times times(std::max(a.size(), b.size()));
  uint64_t decided = 0;  // The queues whose times differ in a higher bit.
  uint64_t from_a = 0;
  for (size_t bit = times.size(); bit-- > 0;) {
    const uint64_t of_a = bit < a.size() ? a[bit] : 0;
    const uint64_t of_b = bit < b.size() ? b[bit] : 0;
    from_a |= (of_a ^ of_b) & ~decided & (takes_later ? of_a : of_b);
    decided |= of_a ^ of_b;
    times[bit] = (of_a & from_a) | (of_b & ~from_a);
  }
  while (!times.empty() && times.back() == 0) times.pop_back();
  return times;
}

const ClockTrees::Node* ClockTrees::Find(const Tree& tree, uint32_t place) {
  if (place == 0) return tree.get();
  const Node* parent = Find(tree, (place - 1) / kFanOut);
  return parent != nullptr ? parent->children[(place - 1) % kFanOut].get() : nullptr;
}

uint64_t ClockTrees::TimeOf(const Tree& tree, uint32_t queue_id) {
  const Node* node = Find(tree, queue_id / kQueuesPerNode);
  return node != nullptr ? TimeIn(node->times, queue_id % kQueuesPerNode) : 0;
}

void ClockTrees::MarkSeen(const Node* node, uint32_t place, Visit visit) {
  if (node == nullptr || std::exchange(node->is_seen, true)) return;
  uint64_t queues = 0;
  for (const uint64_t word : node->times) queues |= word;
  for (; queues != 0; queues &= queues - 1) {
    const auto index = static_cast<uint32_t>(std::countr_zero(queues));
    visit(kQueuesPerNode * place + index, TimeIn(node->times, index));
  }
  for (uint32_t i = 0; i < kFanOut; ++i) {
    MarkSeen(node->children[i].get(), kFanOut * place + i + 1, visit);
  }
}

ClockTrees::Tree ClockTrees::Make(Node node) {
  node.serial = ++last_serial_;
  node.is_seen = false;
  return std::make_shared<const Node>(std::move(node));
}

ClockTrees::Tree ClockTrees::With(const Tree& tree, uint32_t queue_id, uint64_t time) {
  queue_count_ = std::max(queue_count_, size_t{queue_id} + 1);
  uint32_t place = queue_id / kQueuesPerNode;
  Node node = CopyOf(Find(tree, place));
  Times alone(std::bit_width(time));
  for (size_t bit = 0; bit < alone.size(); ++bit) {
    alone[bit] = ((time >> bit) & 1) << (queue_id % kQueuesPerNode);
  }
  node.times = Pick(node.times, alone, /*takes_later=*/true);
  for (; place != 0; place = (place - 1) / kFanOut) {
    Tree child = Make(std::move(node));
    node = CopyOf(Find(tree, (place - 1) / kFanOut));
    node.children[(place - 1) % kFanOut] = std::move(child);
  }
  return Make(std::move(node));
}

ClockTrees::Tree ClockTrees::Combine(const Tree& a, const Tree& b, bool takes_later) {
  if (a == b) return a;
  if (IsSeen(a)) return takes_later ? b : a;
  if (IsSeen(b)) return takes_later ? a : b;
  // Leaves are not cached, since combining one is as quick as looking it up.
  if (a->children == decltype(a->children)()) return CombineUncached(a, b, takes_later);
  const std::tuple key(a->serial, b->serial, takes_later);
  if (const auto known = combined_.find(key); known != combined_.end()) return known->second;
  Tree result = CombineUncached(a, b, takes_later);
  constexpr size_t kMostResultsPerLane = 4;
  if (combined_.size() > kMostResultsPerLane * queue_count_) combined_.clear();
  combined_.emplace(key, result);
  return result;
}

ClockTrees::Tree ClockTrees::CombineUncached(const Tree& a, const Tree& b, bool takes_later) {
  ++steps_;
  Node node = {Pick(a->times, b->times, takes_later), {}};
  for (uint32_t i = 0; i < kFanOut; ++i) {
    node.children[i] = Combine(a->children[i], b->children[i], takes_later);
  }
  // Of two equal nodes the older is kept, so that all trees come to share it.
  const bool prefers_b = takes_later && b->serial < a->serial;
  for (const Tree* tree : {prefers_b ? &b : &a, prefers_b ? &a : &b}) {
    if (node.HasContentsOf(**tree)) return *tree;
  }
  return node.HasContentsOf(Node()) ? nullptr : Make(std::move(node));
}

}  // namespace halyard::internal::check
