// What happens before what.
//
// Each queue has a lane, on which its operations have rising times. A clock says up to which time
// each lane's work is certain to have ended. What the host has seen end comes before all that it
// submits later, so that is kept once, in the lanes, and clocks need not hold it.
//
// Clocks share their contents, so copying one takes constant time.

#ifndef HAL_LAYERS_CHECK_CLOCK_H_
#define HAL_LAYERS_CHECK_CLOCK_H_

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "hal/layers/check/time_trees.h"

namespace halyard::internal::check {

class Lanes;

// An operation. Time 0 comes before everything.
struct Stamp {
  friend bool operator==(Stamp, Stamp) = default;

  uint32_t lane = 0;
  uint64_t time = 0;
};

// A clock that has an operation also has all that this comes after.
class Clock {
 public:
  // The operation whose clock this is. Its time is 0 if there is none, as after a `Meet`.
  Stamp stamp() const { return stamp_; }

  uint64_t TimeOf(uint32_t lane) const {
    return stamp_.lane == lane && stamp_.time != 0 ? stamp_.time : TimeTrees::TimeOf(root_, lane);
  }
  // Whether it is plain, without a search, that `other` adds nothing to this clock.
  bool Includes(const Clock& other, const Lanes& lanes) const;

  // Makes it the clock of a later operation of its lane.
  void Advance(Stamp stamp) { stamp_ = stamp; }
  // Adds what `other` is certain of.
  void Join(const Clock& other, const Lanes& lanes);
  // Keeps only what `other` is certain of too. False if that changes nothing.
  bool Meet(const Clock& other, const Lanes& lanes);

 private:
  friend class Lanes;

  using Tree = TimeTrees::Tree;

  // The tree, with `stamp_` in it.
  Tree WholeTree(const Lanes& lanes) const;

  Stamp stamp_;
  Tree root_;
};

struct Lane {
  uint64_t start = 0;  // An operation's time is this plus its sequence number.
  uint64_t seen = 0;   // The host knows that all work up to this time has ended.
  Clock clock;         // That of the last judged operation.
  std::string name;
  const void* device = nullptr;
  bool has_moved = false;  // Since the last call of `Lanes::Everything`.
};

class Lanes {
 public:
  // It may be the lane of a queue that is gone, whose times it continues.
  uint32_t Open(std::string name, const void* device);
  void Retire(uint32_t lane) { retired_.push_back(lane); }

  const Lane& operator[](uint32_t lane) const { return lanes_[lane]; }
  // An operation has been judged, and this is its clock.
  void Advance(Clock clock);

  bool Seen(Stamp stamp) const { return stamp.time <= lanes_[stamp.lane].seen; }
  // Whether the operation has ended before one that is submitted now with this clock.
  bool Precedes(Stamp stamp, const Clock& clock) const {
    return Seen(stamp) || stamp.time <= clock.TimeOf(stamp.lane);
  }

  // The host learns that some work has ended.
  void See(const Clock& clock) { See(clock, clock.stamp()); }
  void SeeQueue(uint32_t index, uint64_t sequence);
  void SeeDevice(const void* device);

  // All the work that has been judged.
  const Clock& Everything();

  // The work that joining and meeting clocks has taken.
  uint64_t steps() const { return trees_.steps(); }

 private:
  friend class Clock;

  // Of the clock's own lane, the host learns only of the work up to `own`.
  void See(const Clock& clock, Stamp own);

  // The first lane is no queue's. Its clock is that of `Everything`.
  std::vector<Lane> lanes_ = std::vector<Lane>(1);
  std::vector<uint32_t> moved_;
  std::deque<uint32_t> retired_;
  mutable TimeTrees trees_;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_CLOCK_H_
