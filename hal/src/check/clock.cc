#include "hal/src/check/clock.h"

#include <algorithm>
#include <utility>

namespace halyard::internal::check {
namespace {

// Beyond so many queues that are gone, the host is taken to have waited for the oldest.
constexpr size_t kMostRetiredLanes = 1024;

}  // namespace

uint64_t Clock::Search(uint32_t lane) const {
  const Stamp* found = std::ranges::lower_bound(stamps_, lane, {}, &Stamp::lane);
  return found != stamps_.end() && found->lane == lane ? found->time : 0;
}

void Clock::Raise(Stamp stamp) {
  Stamp* found = std::ranges::lower_bound(stamps_, stamp.lane, {}, &Stamp::lane);
  if (found != stamps_.end() && found->lane == stamp.lane) {
    found->time = std::max(found->time, stamp.time);
  } else {
    stamps_.insert(found, stamp);
  }
}

void Clock::Join(const Clock& other, const Lanes& lanes) {
  for (const Stamp stamp : other.stamps_) {
    if (!lanes.Seen(stamp)) Raise(stamp);
  }
}

bool Clock::Meet(const Clock& other, const Lanes& lanes) {
  bool changed = false;
  for (Stamp& stamp : stamps_) {
    if (lanes.Precedes(stamp, other)) continue;
    stamp.time = other.TimeOf(stamp.lane);
    changed = true;
  }
  return changed;
}

void Clock::Prune(const Lanes& lanes) {
  const auto seen = [&lanes](Stamp stamp) { return lanes.Seen(stamp); };
  const Stamp* end = std::ranges::remove_if(stamps_, seen).begin();
  if (end != stamps_.end()) stamps_.erase(end, stamps_.end());
}

uint32_t Lanes::Open(std::string name, const void* device) {
  auto lane = static_cast<uint32_t>(lanes_.size());
  if (!retired_.empty() && (Seen({retired_.front(), lanes_[retired_.front()].last}) ||
                            retired_.size() > kMostRetiredLanes)) {
    lane = retired_.front();
    retired_.pop_front();
  } else {
    lanes_.emplace_back();
  }
  const uint64_t start = lanes_[lane].last;
  lanes_[lane] = {start, start, start, Clock(), std::move(name), device};
  return lane;
}

bool Lanes::Seen(const Clock& clock) const {
  return std::ranges::all_of(clock.stamps(), [this](Stamp stamp) { return Seen(stamp); });
}

bool Lanes::Adds(const Clock& clock, const Clock& known) const {
  return !std::ranges::all_of(clock.stamps(), [&](Stamp stamp) { return Precedes(stamp, known); });
}

void Lanes::See(Stamp stamp) {
  uint64_t& seen = lanes_[stamp.lane].seen;
  seen = std::max(seen, stamp.time);
}

void Lanes::See(const Clock& clock) {
  for (const Stamp stamp : clock.stamps()) See(stamp);
}

void Lanes::SeeQueue(uint32_t lane, uint64_t sequence) {
  for (Stamp stamp : lanes_[lane].clock.stamps()) {
    // Another thread may have submitted more in the meantime.
    if (stamp.lane == lane) stamp.time = std::min(stamp.time, lanes_[lane].start + sequence);
    See(stamp);
  }
}

void Lanes::SeeDevice(const void* device) {
  for (const Lane& lane : lanes_) {
    if (lane.device == device) See(lane.clock);
  }
}

Clock Lanes::Everything() const {
  Clock clock;
  for (uint32_t lane = 0; lane < lanes_.size(); ++lane) {
    const Stamp last = {lane, lanes_[lane].last};
    if (!Seen(last)) clock.Raise(last);
  }
  return clock;
}

}  // namespace halyard::internal::check
