#include "hal/layers/check/judge.h"

#include <map>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "hal/layers/check/report.h"

namespace halyard::internal::check {
namespace {

// The first part of `range` that is not in `set`.
std::optional<ByteRange> FirstGap(const IntervalSet& set, ByteRange range) {
  for (const Interval& part : Overlapping(set, IntervalOf(range))) {
    if (part.lower() > range.begin) return ByteRange{range.begin, part.lower()};
    range.begin = part.upper();
  }
  return range.begin < range.end ? std::optional(range) : std::nullopt;
}

// Finds the reads that neither earlier work nor an earlier command of the same operation provides
// for. They must be asked about in order.
class UnwrittenSearch {
 public:
  explicit UnwrittenSearch(const Footprint& footprint) : footprint_(footprint) {}

  std::optional<ByteRange> Find(const Touch& read) {
    const ByteRange range = read.region->InShadow(read.range);
    const IntervalSet& past = read.region->shadow->written();
    // A kernel may read only a part, such as the rows of a cache that have been filled so far.
    if (read.action.mode == Mode::kMayRead) {
      const bool blank =
          FirstGap(past, range) == range && FirstGap(OwnBefore(read), range) == range;
      return blank ? std::optional(range) : std::nullopt;
    }
    for (ByteRange rest = range; rest.begin < rest.end;) {
      const std::optional<ByteRange> gap = FirstGap(past, rest);
      if (!gap) break;
      if (const auto unwritten = FirstGap(OwnBefore(read), *gap)) return unwritten;
      rest.begin = gap->end;
    }
    return std::nullopt;
  }

 private:
  // A kernel may well read what it has itself written through another argument.
  const IntervalSet& OwnBefore(const Touch& read) {
    const std::vector<Touch>& touches = footprint_.touches;
    const auto comes_first = [&read](const Touch& touch) {
      return &touch < &read ||
             (read.action.mode == Mode::kMayRead && touch.action.position == read.action.position);
    };
    for (; next_ < touches.size() && comes_first(touches[next_]); ++next_) {
      const Touch& touch = touches[next_];
      if (!IsWrite(touch.action.mode)) continue;
      own_[touch.region->shadow] += IntervalOf(touch.region->InShadow(touch.range));
    }
    return own_[read.region->shadow];
  }

  const Footprint& footprint_;
  size_t next_ = 0;
  std::map<const Shadow*, IntervalSet> own_;
};

void Commit(const Footprint& footprint, Clock clock, Lanes& lanes) {
  clock.Advance(footprint.stamp);
  Event event = {std::move(clock), Action(), footprint.labels};
  for (const Touch& touch : footprint.touches) {
    Region& region = *touch.region;
    event.action = touch.action;
    region.shadow->Note(region.InShadow(touch.range), event, lanes);
    if (touch.action.mode == Mode::kAllocate) region.stage = Region::Stage::kLive;
    if (touch.action.mode == Mode::kFree) {
      region.stage = Region::Stage::kFreed;
      region.stage_owner = DescribeEvent(event, lanes);
    }
  }
  for (Shadow* shadow : footprint.runs) shadow->NoteRun(footprint.commands_id, event);
  lanes.Advance(std::move(event.clock));
}

}  // namespace

Event EventOf(const Footprint& footprint, const Action& action) {
  Event event = {Clock(), action, footprint.labels};
  event.clock.Advance(footprint.stamp);
  return event;
}

absl::Status Judge(const Footprint& footprint, Clock start, Stamp witness, Lanes& lanes) {
  UnwrittenSearch search(footprint);
  absl::InlinedVector<const Touch*, 4> slow;
  for (const Touch& touch : footprint.touches) {
    const auto event = [&] { return EventOf(footprint, touch.action); };
    const Region& region = *touch.region;
    const Mode mode = touch.action.mode;
    if (mode == Mode::kAllocate) continue;
    if (region.stage != Region::Stage::kLive) return LifetimeError(event(), touch, lanes);

    const Shadow::Finding finding =
        region.shadow->Inspect(region.InShadow(touch.range), mode, start, lanes);
    if (finding.rival != nullptr) {
      return RaceError(event(), *finding.rival, DescribeBytes(region, finding.range), lanes);
    }
    if (finding.was_slow) slow.push_back(&touch);
    if (IsExclusive(mode) || region.exposed) continue;
    if (const std::optional<ByteRange> unwritten = search.Find(touch)) {
      return UnwrittenError(event(), DescribeBytes(region, *unwritten), lanes);
    }
  }
  // The stamp of a refused operation is used again, so only now may it be a witness.
  for (const Touch* touch : slow) {
    const Region& region = *touch->region;
    region.shadow->Summarize(region.InShadow(touch->range), touch->action.mode, start, witness,
                             lanes);
  }
  Commit(footprint, std::move(start), lanes);
  return absl::OkStatus();
}

}  // namespace halyard::internal::check
