// What a command does to a range of bytes.

#ifndef HAL_SRC_CHECK_EVENT_H_
#define HAL_SRC_CHECK_EVENT_H_

#include <cstdint>
#include <memory>
#include <string>

#include "hal/src/check/clock.h"

namespace halyard::internal::check {

struct ByteRange {
  friend bool operator==(ByteRange, ByteRange) = default;

  bool Overlaps(ByteRange other) const { return begin < other.end && other.begin < end; }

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
  Stamp stamp() const { return clock.stamp(); }

  Clock clock;  // That of the operation.
  Action action;
  SharedLabel commands;
};

}  // namespace halyard::internal::check

#endif  // HAL_SRC_CHECK_EVENT_H_
