#include "hal/src/check/clock.h"

#include <algorithm>
#include <utility>

namespace halyard::internal::check {
namespace {

// Beyond so many queues that are gone, the host is taken to have waited for the oldest.
constexpr size_t kMostRetiredLanes = 1024;

}  // namespace

uint64_t Clock::Search(uint32_t lane) const {
  const Node* node = root_.get();
  for (uint32_t place = lane; node != nullptr && place != 0; place = (place - 1) / Node::kFanOut) {
    node = node->children[(place - 1) % Node::kFanOut].get();
  }
  return node != nullptr ? node->stamp.time : 0;
}

bool Clock::Includes(const Clock& other, const Lanes& lanes) const {
  if (other.stamp_.time != 0) return lanes.Precedes(other.stamp_, *this);
  return !other.root_ || lanes.Precedes(other.root_->author, *this);
}

Clock::Tree Clock::WholeTree() const {
  return stamp_.time != 0 ? WithStamp(root_.get(), stamp_.lane) : root_;
}

Clock::Tree Clock::WithStamp(const Node* node, uint32_t place) const {
  auto copy = node != nullptr ? std::make_shared<Node>(*node) : std::make_shared<Node>();
  copy->author = stamp_;
  if (place == 0) {
    copy->stamp = stamp_;
  } else {
    Tree& child = copy->children[(place - 1) % Node::kFanOut];
    child = WithStamp(child.get(), (place - 1) / Node::kFanOut);
  }
  return copy;
}

void Clock::Join(const Clock& other, Stamp author, const Lanes& lanes) {
  root_ = JoinTrees(root_, other.WholeTree(), other, author, lanes);
}

Clock::Tree Clock::JoinTrees(const Tree& own, const Tree& theirs, const Clock& other, Stamp author,
                             const Lanes& lanes) const {
  if (!theirs || own == theirs || lanes.Precedes(theirs->author, *this)) return own;
  if (!own || lanes.Precedes(own->author, other)) return theirs;
  auto node = std::make_shared<Node>();
  node->stamp = std::ranges::max(own->stamp, theirs->stamp, {}, &Stamp::time);
  node->author = author;
  for (uint32_t i = 0; i < Node::kFanOut; ++i) {
    node->children[i] = JoinTrees(own->children[i], theirs->children[i], other, author, lanes);
  }
  return node;
}

bool Clock::Meet(const Clock& other, const Lanes& lanes) {
  if (other.Includes(*this, lanes)) return false;
  if (Includes(other, lanes)) {
    *this = other;
    return true;
  }
  const Tree own = WholeTree();
  Tree common = MeetTrees(own, other.WholeTree(), other, lanes);
  if (common == own) return false;
  root_ = std::move(common);
  stamp_ = {};
  return true;
}

Clock::Tree Clock::MeetTrees(const Tree& own, const Tree& theirs, const Clock& other,
                             const Lanes& lanes) const {
  if (!own || own == theirs || lanes.Precedes(own->author, other)) return own;
  if (!theirs || lanes.Precedes(theirs->author, *this)) return theirs;
  Node node = {std::ranges::min(own->stamp, theirs->stamp, {}, &Stamp::time), own->author, {}};
  for (uint32_t i = 0; i < Node::kFanOut; ++i) {
    node.children[i] = MeetTrees(own->children[i], theirs->children[i], other, lanes);
  }
  if (node.stamp == own->stamp && node.children == own->children) return own;
  const bool is_empty = lanes.Seen(node.stamp) && node.children == decltype(node.children)();
  return is_empty ? nullptr : std::make_shared<const Node>(std::move(node));
}

void Clock::CollectUnseen(const Node* node, const Lanes& lanes, Stamps& stamps) {
  if (node == nullptr || lanes.Seen(node->author)) return;
  if (!lanes.Seen(node->stamp)) stamps.push_back(node->stamp);
  for (const Tree& child : node->children) CollectUnseen(child.get(), lanes, stamps);
}

uint32_t Lanes::Open(std::string name, const void* device) {
  auto index = static_cast<uint32_t>(lanes_.size());
  if (!retired_.empty() &&
      (Seen(lanes_[retired_.front()].clock.stamp()) || retired_.size() > kMostRetiredLanes)) {
    index = retired_.front();
    retired_.pop_front();
    See(lanes_[index].clock);
  } else {
    lanes_.emplace_back();
  }
  Lane& lane = lanes_[index];
  lane.start = lane.seen;
  lane.clock = Clock();
  lane.name = std::move(name);
  lane.device = device;
  return index;
}

void Lanes::Advance(Clock clock) {
  const uint32_t index = clock.stamp().lane;
  lanes_[index].clock = std::move(clock);
  if (!std::exchange(lanes_[index].has_moved, true)) moved_.push_back(index);
}

void Lanes::See(const Clock& clock, Stamp own) {
  if (own.time != 0 && Seen(own)) return;
  // An author that has been seen vouches for its nodes, so none is marked before all are found.
  Clock::Stamps stamps = {own};
  Clock::CollectUnseen(clock.root_.get(), *this, stamps);
  for (const auto [lane, time] : stamps) lanes_[lane].seen = std::max(lanes_[lane].seen, time);
}

void Lanes::SeeQueue(uint32_t index, uint64_t sequence) {
  const Lane& lane = lanes_[index];
  // Another thread may have submitted more in the meantime.
  See(lane.clock, {index, std::min(lane.clock.stamp().time, lane.start + sequence)});
}

void Lanes::SeeDevice(const void* device) {
  for (const Lane& lane : lanes_) {
    if (lane.device == device) See(lane.clock);
  }
}

const Clock& Lanes::Everything() {
  Clock& everything = lanes_.front().clock;
  if (moved_.empty()) return everything;
  const Stamp next = {0, everything.stamp().time + 1};
  for (const uint32_t index : moved_) {
    Lane& lane = lanes_[index];
    lane.has_moved = false;
    if (!everything.Includes(lane.clock, *this)) everything.Join(lane.clock, next, *this);
  }
  moved_.clear();
  everything.Advance(next);
  return everything;
}

}  // namespace halyard::internal::check
