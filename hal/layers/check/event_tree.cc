#include "hal/layers/check/event_tree.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

namespace halyard::internal::check {
namespace {

// A longer summary is replaced by one successor of its events, which speeds up only later work.
constexpr size_t kMostSummaryEpochs = 32;

// A `Free` has a key of its own, so that the last write remains for `Buffer::WaitForWrites`.
auto KeyOf(ByteRange range, const Event& event) {
  const Mode mode = event.action.mode;
  const uint32_t tie_breaker =
      IsExclusive(mode) ? uint32_t{mode == Mode::kFree} : event.epoch().queue_id;
  return std::tuple(range.begin, range.end, tie_breaker);
}

}  // namespace

void EventTree::Node::Update() {
  summary.reset();
  highest_end = range.end;
  for (const Tree& child : children) {
    if (child) highest_end = std::max(highest_end, child->highest_end);
  }
}

bool EventTree::Search::ComesAfter(const Summary& summary) const {
  return std::ranges::all_of(summary,
                             [this](Epoch epoch) { return clocks.HappensBefore(epoch, clock); });
}

bool EventTree::Search::MaySkip(const Node& node) const {
  return node.highest_end <= range.begin || (node.summary && ComesAfter(*node.summary));
}

bool EventTree::Put(ByteRange range, const Event& event, const QueueClocks& clocks) {
  constexpr size_t kFewEvents = 32;
  const size_t size_before = size_;
  Insert(root_, range, event, clocks);
  if (size_ < 2 * compacted_size_ + kFewEvents) return size_ != size_before;
  RemoveIf(root_, {0, ~uint64_t{0}},
           [&clocks](const Node& node) { return clocks.IsSeen(node.event.epoch()); });
  compacted_size_ = size_;
  return true;
}

void EventTree::Insert(Tree& tree, ByteRange range, const Event& event, const QueueClocks& clocks) {
  ++steps_;
  if (!tree) {
    tree = std::make_unique<Node>(Node{range, event, random_()});
    ++size_;
  } else if (const auto order = KeyOf(range, event) <=> KeyOf(tree->range, tree->event);
             order == 0) {
    if (!clocks.HappensBefore(event.epoch(), tree->event.clock)) tree->event = event;
  } else {
    const size_t side = order > 0 ? 1 : 0;
    Insert(tree->children[side], range, event, clocks);
    if (tree->children[side]->priority > tree->priority) {
      Tree child = std::move(tree->children[side]);
      tree->children[side] = std::move(child->children[1 - side]);
      tree->Update();
      child->children[1 - side] = std::move(tree);
      tree = std::move(child);
    }
  }
  tree->Update();
}

void EventTree::Erase(ByteRange range, const QueueClocks& clocks) {
  std::vector<std::pair<ByteRange, Event>> rests;
  RemoveIf(root_, range, [&](const Node& node) {
    if (node.range.begin < range.begin) {
      rests.push_back({{node.range.begin, range.begin}, node.event});
    }
    if (node.range.end > range.end) rests.push_back({{range.end, node.range.end}, node.event});
    return true;
  });
  for (const auto& [rest, event] : rests) Insert(root_, rest, event, clocks);
}

EventTree::Tree EventTree::Concatenate(Tree left, Tree right) {
  if (!left) return right;
  if (!right) return left;
  if (left->priority > right->priority) {
    left->children[1] = Concatenate(std::move(left->children[1]), std::move(right));
    left->Update();
    return left;
  }
  right->children[0] = Concatenate(std::move(left), std::move(right->children[0]));
  right->Update();
  return right;
}

void EventTree::RemoveIf(Tree& tree, ByteRange range,
                         absl::FunctionRef<bool(const Node&)> removes) {
  if (!tree || tree->highest_end <= range.begin) return;
  ++steps_;
  const size_t size_before = size_;
  auto& [left, right] = tree->children;
  RemoveIf(left, range, removes);
  if (tree->range.begin < range.end) RemoveIf(right, range, removes);
  if (tree->range.Overlaps(range) && removes(*tree)) {
    tree = Concatenate(std::move(left), std::move(right));
    --size_;
  } else if (size_ != size_before) {
    tree->Update();
  }
}

void EventTree::FindUnordered(const Node& node, const Search& search, Visit visit) {
  ++steps_;
  if (search.MaySkip(node)) return;
  const auto& [left, right] = node.children;
  if (left) FindUnordered(*left, search, visit);
  if (node.range.begin >= search.range.end) return;
  if (node.range.Overlaps(search.range) &&
      !search.clocks.HappensBefore(node.event.epoch(), search.clock)) {
    visit(node.range, node.event);
  }
  if (right) FindUnordered(*right, search, visit);
}

void EventTree::Summarize(Node& node, const Search& search, Epoch successor) {
  ++steps_;
  if (search.MaySkip(node)) return;
  const auto& [left, right] = node.children;
  if (left) Summarize(*left, search, successor);
  if (node.range.begin >= search.range.end) return;
  if (right) Summarize(*right, search, successor);

  absl::InlinedVector<Epoch, 2 * kMostSummaryEpochs + 1> epochs = {node.event.epoch()};
  for (const Tree& child : node.children) {
    if (!child) continue;
    if (!child->summary) return;
    epochs.insert(epochs.end(), child->summary->begin(), child->summary->end());
  }
  std::ranges::sort(epochs, std::greater(),
                    [](Epoch epoch) { return std::pair(epoch.queue_id, epoch.time); });
  Summary latest;
  for (const Epoch epoch : epochs) {
    const bool is_known = !latest.empty() && latest.back().queue_id == epoch.queue_id;
    if (!is_known && !search.clocks.IsSeen(epoch)) latest.push_back(epoch);
  }
  if (latest.size() <= kMostSummaryEpochs) {
    node.summary = std::move(latest);
  } else if (search.ComesAfter(latest)) {
    node.summary = {successor};
  }
}

}  // namespace halyard::internal::check
