// Describes a command's access to a range of bytes.

#ifndef HAL_LAYERS_CHECK_EVENT_H_
#define HAL_LAYERS_CHECK_EVENT_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "hal/core/commands/memory_access.h"
#include "hal/layers/check/vector_clock.h"

namespace halyard::internal::check {

struct ByteRange {
  friend bool operator==(ByteRange, ByteRange) = default;

  bool Overlaps(ByteRange other) const { return begin < other.end && other.begin < end; }

  uint64_t begin = 0;
  uint64_t end = 0;
};

// A kernel may use any part of its range, so it gets the `kMay` modes. Other commands use it all.
enum class Mode : uint8_t { kRead, kMayRead, kWrite, kMayWrite, kAllocate, kFree };

// The checker cannot know how a kernel uses its globals. `Buffer::WaitForWrites` on a global waits
// for every dispatch of its executable, so a dispatch counts as a read of `Storage::all_globals`.
inline Mode ModeOf(const MemoryAccess& access) {
  switch (access.mode) {
    case AccessMode::kRead:
      return Mode::kRead;
    case AccessMode::kWrite:
      return Mode::kWrite;
    case AccessMode::kMayWrite:
      return Mode::kMayWrite;
    case AccessMode::kMayRead:
    case AccessMode::kGlobals:
      break;
  }
  return Mode::kMayRead;
}

// Returns true if an access of `mode` conflicts with every unordered access that overlaps it.
inline bool IsExclusive(Mode mode) { return mode >= Mode::kWrite; }
inline bool IsWrite(Mode mode) { return mode == Mode::kWrite || mode == Mode::kMayWrite; }

// Says which command makes an access, and in which mode.
struct Action {
  static constexpr uint32_t kNoPosition = ~uint32_t{0};

  const char* name = nullptr;       // Such as `Fill` or `Dispatch "mix"`. It is never freed.
  uint32_t position = kNoPosition;  // The command's index in its command buffer.
  Mode mode = Mode::kRead;
};

// The labels that the user has given to an operation's commands.
struct Labels {
  std::string of_commands;
  absl::flat_hash_map<uint32_t, std::string> of_dispatches;  // By `Action::position`.
};
using SharedLabels = std::shared_ptr<const Labels>;  // Null if there are none.

// An action of a submitted operation.
struct Event {
  Epoch epoch() const { return clock.epoch(); }

  VectorClock clock;  // The operation's clock.
  Action action;
  SharedLabels labels;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_EVENT_H_
