#include "hal/layers/check/report.h"

#include "absl/strings/str_cat.h"
#include "hal/core/base/errors.h"

namespace halyard::internal::check {
namespace {

template <typename... Parts>
absl::Status CheckError(const Parts&... parts) {
  return Error(absl::StatusCode::kFailedPrecondition, parts...);
}

const char* VerbOf(Mode mode) {
  static constexpr const char* kVerbs[] = {" reads ",     " reads ",     " writes ",
                                           " may write ", " allocates ", " frees "};
  return kVerbs[static_cast<size_t>(mode)];
}

// The commonest race is two kernels that only read the same memory, and do not say so.
const char* HintFor(Mode a, Mode b) {
  const auto could_be_read = [](Mode mode) {
    return mode == Mode::kMayWrite || !IsExclusive(mode);
  };
  return could_be_read(a) && could_be_read(b) ? "; mark what a kernel only reads with ReadOnly()"
                                              : "";
}

std::string NameOf(const Action& action, const Labels* labels) {
  if (labels == nullptr || !labels->of_dispatches.contains(action.position)) return action.name;
  return absl::StrCat(action.name, " labelled ", Quoted(labels->of_dispatches.at(action.position)));
}

std::string DescribeCommand(const Action& action, const Labels* labels) {
  return absl::StrCat(NameOf(action, labels), " (command ", action.position, ")");
}

}  // namespace

std::string DescribeEvent(const Event& event, const QueueClocks& clocks) {
  std::string text = absl::StrCat(NameOf(event.action, event.labels.get()), " (");
  if (event.action.position != Action::kNoPosition) {
    const bool has_label = event.labels && !event.labels->of_commands.empty();
    absl::StrAppend(&text, "command ", event.action.position, " of ",
                    has_label ? Quoted(event.labels->of_commands) : "a command buffer", ", ");
  }
  const QueueClock& queue = clocks[event.epoch().queue_id];
  return absl::StrCat(text, "operation ", event.epoch().time - queue.start, " of ", queue.name,
                      ")");
}

std::string DescribeBytes(const Region& region, ByteRange range) {
  return DescribeBytes(Labelled(region.label.empty() ? "a buffer" : "the buffer", region.label),
                       {range.begin - region.base, range.end - region.base});
}

std::string DescribeBytes(const std::string& owner, ByteRange range) {
  if (range.end == ~uint64_t{0}) return absl::StrCat("bytes from ", range.begin, " on of ", owner);
  return absl::StrCat("bytes [", range.begin, ", ", range.end, ") of ", owner);
}

absl::Status OverlapError(const Action& first, const Action& second, const std::string& bytes,
                          const Labels* labels) {
  return CheckError("race: ", DescribeCommand(second, labels), VerbOf(second.mode), bytes,
                    ", which ", DescribeCommand(first, labels), VerbOf(first.mode),
                    "in the same concurrent group", HintFor(first.mode, second.mode));
}

absl::Status RaceError(const Event& event, const Event& conflict, const std::string& bytes,
                       const QueueClocks& clocks) {
  return CheckError("race: ", DescribeEvent(event, clocks), VerbOf(event.action.mode), bytes,
                    ", which ", DescribeEvent(conflict, clocks), VerbOf(conflict.action.mode),
                    "with nothing to order the two",
                    HintFor(event.action.mode, conflict.action.mode));
}

absl::Status LifetimeError(const Event& event, const RegionAccess& access,
                           const QueueClocks& clocks) {
  const Region& region = *access.region;
  return CheckError("race: ", DescribeEvent(event, clocks), VerbOf(event.action.mode),
                    DescribeBytes(region, region.InShadow(access.range)), ", and is not ordered ",
                    region.stage == Region::Stage::kFreed ? "before its " : "after its ",
                    region.stage_owner);
}

absl::Status UnwrittenError(const Event& event, const std::string& bytes,
                            const QueueClocks& clocks) {
  return CheckError("uninitialized read: ", DescribeEvent(event, clocks), " reads ", bytes,
                    ", which nothing before it has written");
}

}  // namespace halyard::internal::check
