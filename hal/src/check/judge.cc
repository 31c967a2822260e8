#include "hal/src/check/judge.h"

#include <map>
#include <optional>

#include "hal/src/check/report.h"

namespace halyard::internal::check {
namespace {

// Finds the reads that neither earlier work nor an earlier command of the same operation provides
// for. They must be asked about in order.
class UnwrittenSearch {
 public:
  UnwrittenSearch(const Footprint& footprint, const Lanes& lanes)
      : footprint_(footprint), lanes_(lanes) {}

  std::optional<ByteRange> Find(const Touch& read) {
    const ByteRange range = read.region->InShadow(read.range);
    const Shadow& past = *read.region->shadow;
    // A kernel may read only a part, such as the rows of a cache that have been filled so far.
    if (read.action.mode == Mode::kMayRead) {
      const bool blank =
          past.FindUnwritten(range) == range && OwnBefore(read).FindUnwritten(range) == range;
      return blank ? std::optional(range) : std::nullopt;
    }
    for (ByteRange rest = range; rest.begin < rest.end;) {
      const std::optional<ByteRange> gap = past.FindUnwritten(rest);
      if (!gap) break;
      if (const auto unwritten = OwnBefore(read).FindUnwritten(*gap)) return unwritten;
      rest.begin = gap->end;
    }
    return std::nullopt;
  }

 private:
  // A kernel may well read what it has itself written through another argument.
  const Shadow& OwnBefore(const Touch& read) {
    const std::vector<Touch>& touches = footprint_.touches;
    const auto comes_first = [&read](const Touch& touch) {
      return &touch < &read ||
             (read.action.mode == Mode::kMayRead && touch.action.position == read.action.position);
    };
    for (; next_ < touches.size() && comes_first(touches[next_]); ++next_) {
      const Touch& touch = touches[next_];
      if (!IsWrite(touch.action.mode)) continue;
      own_[touch.region->shadow].Note(touch.region->InShadow(touch.range),
                                      {Stamp(), touch.action, nullptr}, Clock(), lanes_);
    }
    return own_[read.region->shadow];
  }

  const Footprint& footprint_;
  const Lanes& lanes_;
  size_t next_ = 0;
  std::map<const Shadow*, Shadow> own_;
};

}  // namespace

absl::Status Judge(const Footprint& footprint, const Clock& clock, const Lanes& lanes) {
  std::optional<UnwrittenSearch> search;
  for (const Touch& touch : footprint.touches) {
    const auto event = [&] { return Event{footprint.stamp, touch.action, footprint.commands}; };
    const Region& region = *touch.region;
    const Mode mode = touch.action.mode;
    if (mode == Mode::kAllocate) continue;
    if (region.stage != Region::Stage::kLive) return LifetimeError(event(), touch, lanes);

    const Shadow::Finding finding =
        region.shadow->Inspect(region.InShadow(touch.range), mode, clock, lanes);
    if (finding.rival != nullptr) {
      return RaceError(event(), *finding.rival, DescribeBytes(region, finding.range), lanes);
    }
    if (finding.all_written || IsExclusive(mode) || region.exposed) continue;
    if (!search) search.emplace(footprint, lanes);
    if (const std::optional<ByteRange> unwritten = search->Find(touch)) {
      return UnwrittenError(event(), DescribeBytes(region, *unwritten), lanes);
    }
  }
  return absl::OkStatus();
}

void Commit(const Footprint& footprint, const Clock& clock, const Lanes& lanes) {
  Event event = {footprint.stamp, Action(), footprint.commands};
  for (const Touch& touch : footprint.touches) {
    Region& region = *touch.region;
    event.action = touch.action;
    region.shadow->Note(region.InShadow(touch.range), event, clock, lanes);
    if (touch.action.mode == Mode::kAllocate) region.stage = Region::Stage::kLive;
    if (touch.action.mode == Mode::kFree) {
      region.stage = Region::Stage::kFreed;
      region.stage_owner = DescribeEvent(event, lanes);
    }
  }
  for (Shadow* shadow : footprint.runs) shadow->NoteRun(footprint.commands_id, footprint.stamp);
}

}  // namespace halyard::internal::check
