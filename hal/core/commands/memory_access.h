// What a recorded command does to memory.

#ifndef HAL_CORE_COMMANDS_MEMORY_ACCESS_H_
#define HAL_CORE_COMMANDS_MEMORY_ACCESS_H_

#include <cstdint>

#include "halyard/fwd.h"

namespace halyard::internal {

enum class AccessMode : uint8_t {
  kRead,      // The command reads the whole range.
  kMayRead,   // A kernel is given the range, and may read any part of it.
  kWrite,     // The command writes the whole range.
  kMayWrite,  // A kernel is given the range, and may read or write any part of it.
  kGlobals,   // The range stands for the globals of a kernel's executable, which it may write.
};

// A range of a storage that the recording keeps alive, or of whatever is bound to a slot.
struct MemoryAccess {
  bool writes() const { return mode >= AccessMode::kWrite; }

  Storage* storage;  // Null for a slot.
  uint64_t offset_bytes;
  uint64_t size_bytes;  // `kToEnd` for the rest of a slot.
  AccessMode mode;
  // Set if the command copies the rest of a slot to this range. The previous access, which is the
  // copy's source, then has the true size, and `size_bytes` is only a bound.
  bool is_sized_by_source = false;
  uint32_t slot = 0;  // The slot's index in the driver's table.
};

}  // namespace halyard::internal

#endif  // HAL_CORE_COMMANDS_MEMORY_ACCESS_H_
