#include "hal/layers/check/clock.h"

#include <algorithm>
#include <utility>

namespace halyard::internal::check {
namespace {

// Beyond so many queues that are gone, the host is taken to have waited for the oldest.
constexpr size_t kMostRetiredLanes = 1024;

}  // namespace

bool Clock::Includes(const Clock& other, const Lanes& lanes) const {
  if (other.stamp_.time != 0) return lanes.Precedes(other.stamp_, *this);
  return other.root_ == root_ || TimeTrees::IsSettled(other.root_);
}

Clock::Tree Clock::WholeTree(const Lanes& lanes) const {
  return stamp_.time != 0 ? lanes.trees_.With(root_, stamp_.lane, stamp_.time) : root_;
}

void Clock::Join(const Clock& other, const Lanes& lanes) {
  root_ = lanes.trees_.Later(root_, other.WholeTree(lanes));
}

bool Clock::Meet(const Clock& other, const Lanes& lanes) {
  if (other.Includes(*this, lanes)) return false;
  if (Includes(other, lanes)) {
    *this = other;
    return true;
  }
  const Tree own = WholeTree(lanes);
  Tree common = lanes.trees_.Earlier(own, other.WholeTree(lanes));
  if (common == own) return false;
  root_ = std::move(common);
  stamp_ = {};
  return true;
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
  const auto see = [this](uint32_t lane, uint64_t time) {
    lanes_[lane].seen = std::max(lanes_[lane].seen, time);
  };
  see(own.lane, own.time);
  TimeTrees::Settle(clock.root_, see);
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
  for (const uint32_t index : moved_) {
    Lane& lane = lanes_[index];
    lane.has_moved = false;
    if (!everything.Includes(lane.clock, *this)) everything.Join(lane.clock, *this);
  }
  moved_.clear();
  everything.Advance({0, everything.stamp().time + 1});
  return everything;
}

}  // namespace halyard::internal::check
