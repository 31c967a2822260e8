#include "hal/layers/check/race_detector.h"

#include <map>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "hal/layers/check/report.h"

namespace halyard::internal::check {
namespace {

// Returns the first part of `range` that is not in `set`.
std::optional<ByteRange> FirstGap(const IntervalSet& set, ByteRange range) {
  for (const Interval& part : Overlapping(set, IntervalOf(range))) {
    if (part.lower() > range.begin) return ByteRange{range.begin, part.lower()};
    range.begin = part.upper();
  }
  return range.begin < range.end ? std::optional(range) : std::nullopt;
}

// Finds reads of bytes that neither earlier work nor an earlier command of the same operation has
// written. `Find` must be called in the order of the footprint's accesses.
class UnwrittenSearch {
 public:
  explicit UnwrittenSearch(const Footprint& footprint) : footprint_(footprint) {}

  std::optional<ByteRange> Find(const RegionAccess& read) {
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
  // Returns the bytes that this operation writes before `read`. They include a kernel's own writes,
  // since it may read them back through another argument.
  const IntervalSet& OwnBefore(const RegionAccess& read) {
    const std::vector<RegionAccess>& accesses = footprint_.accesses;
    const auto comes_first = [&read](const RegionAccess& access) {
      return &access < &read ||
             (read.action.mode == Mode::kMayRead && access.action.position == read.action.position);
    };
    for (; next_ < accesses.size() && comes_first(accesses[next_]); ++next_) {
      const RegionAccess& access = accesses[next_];
      if (!IsWrite(access.action.mode)) continue;
      own_[access.region->shadow] += IntervalOf(access.region->InShadow(access.range));
    }
    return own_[read.region->shadow];
  }

  const Footprint& footprint_;
  size_t next_ = 0;
  std::map<const Shadow*, IntervalSet> own_;
};

void Commit(const Footprint& footprint, VectorClock clock, QueueClocks& clocks) {
  clock.Advance(footprint.epoch);
  Event event = {std::move(clock), Action(), footprint.labels};
  for (const RegionAccess& access : footprint.accesses) {
    Region& region = *access.region;
    event.action = access.action;
    region.shadow->Record(region.InShadow(access.range), event, clocks);
    if (access.action.mode == Mode::kAllocate) region.stage = Region::Stage::kLive;
    if (access.action.mode == Mode::kFree) {
      region.stage = Region::Stage::kFreed;
      region.stage_owner = DescribeEvent(event, clocks);
    }
  }
  for (Shadow* shadow : footprint.runs) shadow->RecordRun(footprint.commands_id, event);
  clocks.Advance(std::move(event.clock));
}

}  // namespace

Event EventOf(const Footprint& footprint, const Action& action) {
  Event event = {VectorClock(), action, footprint.labels};
  event.clock.Advance(footprint.epoch);
  return event;
}

absl::Status CheckAndRecord(const Footprint& footprint, VectorClock start, Epoch successor,
                            QueueClocks& clocks) {
  UnwrittenSearch search(footprint);
  absl::InlinedVector<const RegionAccess*, 4> slow;
  for (const RegionAccess& access : footprint.accesses) {
    const auto event = [&] { return EventOf(footprint, access.action); };
    const Region& region = *access.region;
    const Mode mode = access.action.mode;
    if (mode == Mode::kAllocate) continue;
    if (region.stage != Region::Stage::kLive) return LifetimeError(event(), access, clocks);

    const Shadow::Finding finding =
        region.shadow->Inspect(region.InShadow(access.range), mode, start, clocks);
    if (finding.conflict != nullptr) {
      return RaceError(event(), *finding.conflict, DescribeBytes(region, finding.range), clocks);
    }
    if (finding.was_slow) slow.push_back(&access);
    if (IsExclusive(mode) || region.exposed) continue;
    if (const std::optional<ByteRange> unwritten = search.Find(access)) {
      return UnwrittenError(event(), DescribeBytes(region, *unwritten), clocks);
    }
  }
  // A refused operation's epoch is reused, so summaries may name it only once it is accepted.
  for (const RegionAccess* access : slow) {
    const Region& region = *access->region;
    region.shadow->Summarize(region.InShadow(access->range), access->action.mode, start, successor,
                             clocks);
  }
  Commit(footprint, std::move(start), clocks);
  return absl::OkStatus();
}

}  // namespace halyard::internal::check
