// Replays the steps, keeping track of which value last wrote each byte.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "hal/plan/graph.h"
#include "halyard/messages.h"

namespace halyard::internal::plan {
namespace {

// Tracks the last writer of each byte of the roots given to `AddRoot`.
class Writers {
 public:
  void AddRoot(uint32_t root) { pieces_.try_emplace({root, 0}, root); }

  // Returns a value that has overwritten `value.writer` within the range of `value`, if any. That
  // writer covered the whole range, so the range is intact only if it lies in a single piece.
  std::optional<uint32_t> Overwriter(const Value& value) const {
    const auto next = pieces_.upper_bound(Start(value));
    if (const uint32_t first = std::prev(next)->second; first != value.writer) return first;
    if (next != pieces_.end() && next->first < End(value)) return next->second;
    return std::nullopt;
  }

  // Records the write of `value`, whose range must lie in one piece that `previous` wrote.
  void Overwrite(const Value& value, uint32_t previous) {
    pieces_.try_emplace(End(value), previous);
    pieces_.insert_or_assign(Start(value), value.writer);
  }

 private:
  using Position = std::pair<uint32_t, uint64_t>;  // A root, and an offset in it.

  static Position Start(const Value& value) { return {value.root, value.offset_bytes}; }
  static Position End(const Value& value) {
    return {value.root, value.offset_bytes + value.size_bytes};
  }

  std::map<Position, uint32_t> pieces_;  // Each piece's writer. Adjacent writers differ.
};

struct Event {
  uint32_t step;
  bool is_write;  // A step's uses come first, since it reads its operands.
  uint32_t value;

  bool operator<(const Event& other) const {
    return std::tie(step, is_write, value) < std::tie(other.step, other.is_write, other.value);
  }
};

// Bytes are never restored, so of a value's uses only the last needs a check.
std::vector<Event> ListEvents(const std::vector<Value>& values) {
  std::vector<bool> overwritten(values.size());
  for (const Value& value : values) {
    if (value.overwrites()) overwritten[value.root] = true;
  }
  std::vector<Event> events;
  for (uint32_t index = 0; index < values.size(); ++index) {
    const Value& value = values[index];
    if (!overwritten[value.root] || value.size_bytes == 0) continue;
    if (value.overwrites()) events.push_back({static_cast<uint32_t>(value.defined), true, index});
    if (value.last_use > values[value.writer].defined) {
      events.push_back({static_cast<uint32_t>(value.last_use), false, index});
    }
  }
  std::sort(events.begin(), events.end());
  return events;
}

}  // namespace

absl::Status CheckOverwrites(const Graph& graph) {
  const auto& [names, values] = graph;
  Writers writers;
  for (const Event& event : ListEvents(values)) {
    Value expected = values[event.value];
    if (event.is_write) expected.writer = values[expected.source].writer;
    writers.AddRoot(expected.root);
    if (const std::optional<uint32_t> overwriter = writers.Overwriter(expected)) {
      if (event.is_write) {
        return internal::Invalid("the value ", names.Quote(event.value), " at step ", event.step,
                                 " is tied to bytes of ", names.Quote(expected.source), " that ",
                                 names.Quote(*overwriter), " overwrites at step ",
                                 values[*overwriter].defined);
      }
      return internal::Invalid("the value ", names.Quote(event.value), " is used at step ",
                               event.step, ", after ", names.Quote(*overwriter),
                               " overwrote it at step ", values[*overwriter].defined);
    }
    if (event.is_write) writers.Overwrite(values[event.value], expected.writer);
  }
  return absl::OkStatus();
}

}  // namespace halyard::internal::plan
