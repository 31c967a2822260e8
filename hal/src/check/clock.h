// What happens before what.
//
// Each queue has a lane, on which its operations have rising times. A clock says up to which time
// each lane's work is certain to have ended. What the host has seen end comes before all that it
// submits later, so that is kept once, in the lanes, and clocks hold only the rest. They therefore
// stay as short as the list of queues with work that the host has not waited for.

#ifndef HAL_SRC_CHECK_CLOCK_H_
#define HAL_SRC_CHECK_CLOCK_H_

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace halyard::internal::check {

class Lanes;

// An operation. Time 0 comes before everything.
struct Stamp {
  uint32_t lane = 0;
  uint64_t time = 0;
};

class Clock {
 public:
  std::span<const Stamp> stamps() const { return stamps_; }

  uint64_t TimeOf(uint32_t lane) const {
    return stamps_.size() == 1 && stamps_[0].lane == lane ? stamps_[0].time : Search(lane);
  }
  void Raise(Stamp stamp);
  // Adds what `other` is certain of.
  void Join(const Clock& other, const Lanes& lanes);
  // Keeps only what `other` is certain of too. False if that changes nothing.
  bool Meet(const Clock& other, const Lanes& lanes);
  // Drops what the host has seen.
  void Prune(const Lanes& lanes);

 private:
  uint64_t Search(uint32_t lane) const;

  absl::InlinedVector<Stamp, 2> stamps_;  // By lane.
};

struct Lane {
  uint64_t start = 0;  // An operation's time is this plus its sequence number.
  uint64_t last = 0;   // Of the last operation that used memory.
  uint64_t seen = 0;   // The host knows that all work up to this time has ended.
  Clock clock;         // What has ended once the last judged operation has.
  std::string name;
  const void* device = nullptr;
};

class Lanes {
 public:
  // It may be the lane of a queue that is gone, whose times it continues.
  uint32_t Open(std::string name, const void* device);
  void Retire(uint32_t lane) { retired_.push_back(lane); }

  Lane& operator[](uint32_t lane) { return lanes_[lane]; }
  const Lane& operator[](uint32_t lane) const { return lanes_[lane]; }

  bool Seen(Stamp stamp) const { return stamp.time <= lanes_[stamp.lane].seen; }
  bool Seen(const Clock& clock) const;
  // Whether `clock` adds anything to what `known` and the host are certain of.
  bool Adds(const Clock& clock, const Clock& known) const;
  // Whether the operation has ended before one that is submitted now with this clock.
  bool Precedes(Stamp stamp, const Clock& clock) const {
    return Seen(stamp) || stamp.time <= clock.TimeOf(stamp.lane);
  }

  // The host learns that some work has ended.
  void See(const Clock& clock);
  void SeeQueue(uint32_t lane, uint64_t sequence);
  void SeeDevice(const void* device);

  // All the work that has been judged.
  Clock Everything() const;

 private:
  void See(Stamp stamp);

  std::vector<Lane> lanes_;
  std::deque<uint32_t> retired_;
};

}  // namespace halyard::internal::check

#endif  // HAL_SRC_CHECK_CLOCK_H_
