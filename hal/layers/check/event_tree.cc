#include "hal/layers/check/event_tree.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

namespace halyard::internal::check {
namespace {

// A summary that would be longer gives way to a witness, which serves only the work after that.
constexpr size_t kMostSummaryStamps = 32;

// A `Free` is kept beside the last write, which `Buffer::WaitForWrites` may yet ask for.
auto KeyOf(ByteRange range, const Event& event) {
  const Mode mode = event.action.mode;
  const uint32_t party = IsExclusive(mode) ? uint32_t{mode == Mode::kFree} : event.stamp().lane;
  return std::tuple(range.begin, range.end, party);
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
  return std::ranges::all_of(summary, [this](Stamp stamp) { return lanes.Precedes(stamp, clock); });
}

bool EventTree::Search::MaySkip(const Node& node) const {
  return node.highest_end <= range.begin || (node.summary && ComesAfter(*node.summary));
}

bool EventTree::Put(ByteRange range, const Event& event, const Lanes& lanes) {
  constexpr size_t kFewEvents = 32;
  const size_t size_before = size_;
  Insert(root_, range, event, lanes);
  if (size_ < 2 * compacted_size_ + kFewEvents) return size_ != size_before;
  RemoveIf(root_, {0, ~uint64_t{0}},
           [&lanes](const Node& node) { return lanes.Seen(node.event.stamp()); });
  compacted_size_ = size_;
  return true;
}

void EventTree::Insert(Tree& tree, ByteRange range, const Event& event, const Lanes& lanes) {
  ++steps_;
  if (!tree) {
    tree = std::make_unique<Node>(Node{range, event, random_()});
    ++size_;
  } else if (const auto order = KeyOf(range, event) <=> KeyOf(tree->range, tree->event);
             order == 0) {
    if (!lanes.Precedes(event.stamp(), tree->event.clock)) tree->event = event;
  } else {
    const size_t side = order > 0 ? 1 : 0;
    Insert(tree->children[side], range, event, lanes);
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

void EventTree::Erase(ByteRange range, const Lanes& lanes) {
  std::vector<std::pair<ByteRange, Event>> rests;
  RemoveIf(root_, range, [&](const Node& node) {
    if (node.range.begin < range.begin) {
      rests.push_back({{node.range.begin, range.begin}, node.event});
    }
    if (node.range.end > range.end) rests.push_back({{range.end, node.range.end}, node.event});
    return true;
  });
  for (const auto& [rest, event] : rests) Insert(root_, rest, event, lanes);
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
      !search.lanes.Precedes(node.event.stamp(), search.clock)) {
    visit(node.range, node.event);
  }
  if (right) FindUnordered(*right, search, visit);
}

void EventTree::Summarize(Node& node, const Search& search, Stamp witness) {
  ++steps_;
  if (search.MaySkip(node)) return;
  const auto& [left, right] = node.children;
  if (left) Summarize(*left, search, witness);
  if (node.range.begin >= search.range.end) return;
  if (right) Summarize(*right, search, witness);

  absl::InlinedVector<Stamp, 2 * kMostSummaryStamps + 1> stamps = {node.event.stamp()};
  for (const Tree& child : node.children) {
    if (!child) continue;
    if (!child->summary) return;
    stamps.insert(stamps.end(), child->summary->begin(), child->summary->end());
  }
  std::ranges::sort(stamps, std::greater(),
                    [](Stamp stamp) { return std::pair(stamp.lane, stamp.time); });
  Summary latest;
  for (const Stamp stamp : stamps) {
    const bool is_known = !latest.empty() && latest.back().lane == stamp.lane;
    if (!is_known && !search.lanes.Seen(stamp)) latest.push_back(stamp);
  }
  if (latest.size() <= kMostSummaryStamps) {
    node.summary = std::move(latest);
  } else if (search.ComesAfter(latest)) {
    node.summary = {witness};
  }
}

}  // namespace halyard::internal::check
