// Who last used each byte of some memory, and whether it has ever been written.

#ifndef HAL_SRC_CHECK_SHADOW_H_
#define HAL_SRC_CHECK_SHADOW_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hal/src/check/clock.h"

namespace halyard::internal::check {

struct ByteRange {
  friend bool operator==(ByteRange, ByteRange) = default;

  uint64_t begin = 0;
  uint64_t end = 0;
};

// A kernel is given a range, of which it may use any part. Other commands use all of theirs.
enum class Mode : uint8_t { kRead, kMayRead, kWrite, kMayWrite, kAllocate, kFree };

// Whether no other use may overlap it.
inline bool IsExclusive(Mode mode) { return mode >= Mode::kWrite; }
inline bool IsWrite(Mode mode) { return mode == Mode::kWrite || mode == Mode::kMayWrite; }

// What one command does to a range.
struct Action {
  static constexpr uint32_t kAlone = ~uint32_t{0};

  const char* name = nullptr;  // Such as `Fill` or `Dispatch "mix"`. It lasts for good.
  uint32_t position = kAlone;  // In its command buffer.
  Mode mode = Mode::kRead;
};

// Of a command buffer; null if it has none.
using SharedLabel = std::shared_ptr<const std::string>;

// An action of a submitted operation.
struct Event {
  Stamp stamp;
  Action action;
  SharedLabel commands;
};

class Shadow {
 public:
  struct Finding {
    const Event* rival = nullptr;  // It is in conflict, over `range`.
    ByteRange range;
    bool all_written = true;
  };

  // Ranges are never empty.
  Finding Inspect(ByteRange range, Mode mode, const Clock& clock, const Lanes& lanes);
  // The first stretch of the range that has never been written.
  std::optional<ByteRange> FindUnwritten(ByteRange range) const;

  // Notes an event in which `Inspect` has found no conflict. `clock` includes the event itself.
  void Note(ByteRange range, const Event& event, const Clock& clock, const Lanes& lanes);

  // A run is one queue executing one command buffer, `id`, again and again, while nothing else uses
  // this memory. A further execution can be in no conflict, and only moves the run's events later.
  bool IsInRun(uint64_t id, uint32_t lane) const {
    return run_.id == id && run_.first.lane == lane;
  }
  // Follows the events of an execution, or stands for them all if `IsInRun`.
  void NoteRun(uint64_t id, Stamp stamp);

  // For memory that several buffers may share. A range loses its past with its last claim.
  void Claim(ByteRange range, bool written);
  void Unclaim(ByteRange range, const Lanes& lanes);
  void Forget(ByteRange range);

  size_t cell_count() const { return cells_.size(); }

 private:
  // Bytes with one past. Cells have no gaps between them.
  struct Cell {
    uint64_t begin = 0;
    uint32_t claims = 0;
    bool written = false;
    Event write = {};               // The last exclusive one.
    std::vector<Event> reads = {};  // Those since then that no later read is ordered after.
  };
  struct Run {
    uint64_t id = 0;  // 0 for none.
    Stamp first;      // What its events still say.
    uint64_t latest = 0;
  };
  using Cells = std::map<uint64_t, Cell>;  // By end.

  // Cuts cells at the ends of the range, and calls `visit` with the position of each within it.
  template <typename Visit>
  void ForEachCell(ByteRange range, Visit visit);
  void EndRun();
  // Makes one of neighbours that differ only in events that the host has seen end.
  void CompactIfDue(const Lanes& lanes);

  Cells cells_ = {{~uint64_t{0}, Cell()}};
  size_t compacted_size_ = 0;
  Run run_;
};

}  // namespace halyard::internal::check

#endif  // HAL_SRC_CHECK_SHADOW_H_
