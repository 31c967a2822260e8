// The checker's view of a buffer's storage, and of a command's use of it.

#ifndef HAL_LAYERS_CHECK_REGION_H_
#define HAL_LAYERS_CHECK_REGION_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "hal/core/base/attachments.h"
#include "hal/layers/check/shadow.h"

namespace halyard::internal::check {

// Holds a range of the process's addresses in `State::addresses` while a buffer covers it. Mapped
// and imported memory is tracked by address, since several buffers may be views of it.
class AddressClaim {
 public:
  enum class Origin : uint8_t { kAllocated, kImported };

  AddressClaim(ByteRange range, Origin origin);
  AddressClaim(const AddressClaim&) = delete;
  AddressClaim& operator=(const AddressClaim&) = delete;
  ~AddressClaim();

 private:
  const ByteRange range_;
};

// The checker's data on a storage. `check_mutex` guards all mutable members except `exposed`.
struct Region : Attachment {
  enum class Stage : uint8_t { kUnallocated, kLive, kFreed };

  explicit Region(const std::string& label) : label(label) {}

  ByteRange InShadow(ByteRange range) const { return {base + range.begin, base + range.end}; }

  const std::string& label;  // The storage's label.
  Shadow own_shadow;
  Shadow* shadow = &own_shadow;
  uint64_t base = 0;  // The storage's offset in `shadow`.
  std::unique_ptr<AddressClaim> claim;
  // True if the memory may have been written where the checker cannot see. That holds from the
  // start for a global, and for a buffer of an unchecked device.
  std::atomic<bool> exposed = true;
  Stage stage = Stage::kLive;
  std::string stage_owner;  // Unless `kLive`, describes the held `Allocate` or the `Free`.
};

// An access to a non-empty range of a storage. The work keeps the storage alive.
struct RegionAccess {
  Region* region = nullptr;
  ByteRange range;
  Action action;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_REGION_H_
