// What a command does to a range of bytes.

#ifndef HAL_LAYERS_CHECK_EVENT_H_
#define HAL_LAYERS_CHECK_EVENT_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "hal/core/commands/memory_access.h"
#include "hal/layers/check/clock.h"

namespace halyard::internal::check {

struct ByteRange {
  friend bool operator==(ByteRange, ByteRange) = default;

  bool Overlaps(ByteRange other) const { return begin < other.end && other.begin < end; }

  uint64_t begin = 0;
  uint64_t end = 0;
};

// A kernel is given a range, of which it may use any part. Other commands use all of theirs.
enum class Mode : uint8_t { kRead, kMayRead, kWrite, kMayWrite, kAllocate, kFree };

// How a kernel uses its globals is not known. `Buffer::WaitForWrites` on one waits for every
// dispatch of its executable, so each of those counts as a read of what stands for them all.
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

// The labels that the user has given to an operation's commands.
struct Labels {
  std::string of_commands;
  absl::flat_hash_map<uint32_t, std::string> of_dispatches;  // By `Action::position`.
};
using SharedLabels = std::shared_ptr<const Labels>;  // Null if there are none.

// An action of a submitted operation.
struct Event {
  Stamp stamp() const { return clock.stamp(); }

  Clock clock;  // That of the operation.
  Action action;
  SharedLabels labels;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_EVENT_H_
