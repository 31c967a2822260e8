// What recorded commands may write.

#ifndef HAL_SRC_COMMANDS_WRITE_H_
#define HAL_SRC_COMMANDS_WRITE_H_

#include <cstdint>

#include "halyard/fwd.h"

namespace halyard::internal {

// A range of a storage, which the recording keeps alive.
struct Write {
  const Storage* storage;
  uint64_t offset_bytes;
  uint64_t size_bytes;
};

// A range of whatever an execution binds to a slot.
struct SlotWrite {
  uint32_t slot;
  uint64_t offset_bytes;
  uint64_t size_bytes;  // It may be more than the binding has.
};

}  // namespace halyard::internal

#endif  // HAL_SRC_COMMANDS_WRITE_H_
