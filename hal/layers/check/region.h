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

// A range of the process's addresses, for as long as a buffer has it. Mapped and imported memory is
// known by address, since several buffers may be views of it.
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

// But for `exposed`, what changes is guarded by `check_mutex`.
struct Region : Attachment {
  enum class Stage : uint8_t { kUnallocated, kLive, kFreed };

  explicit Region(const std::string& label) : label(label) {}

  ByteRange InShadow(ByteRange range) const { return {base + range.begin, base + range.end}; }

  const std::string& label;  // The storage's.
  Shadow own_shadow;
  Shadow* shadow = &own_shadow;
  uint64_t base = 0;  // Where it starts in `shadow`.
  std::unique_ptr<AddressClaim> claim;
  // It may have been written where the checker cannot see. So it starts for a global, and for the
  // buffer of a device that is not checked.
  std::atomic<bool> exposed = true;
  Stage stage = Stage::kLive;
  std::string stage_owner;  // Unless it is live: its `Allocate` that is held, or its `Free`.
};

// An action on a range, which is never empty, of a storage that the work keeps alive.
struct Touch {
  Region* region = nullptr;
  ByteRange range;
  Action action;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_REGION_H_
