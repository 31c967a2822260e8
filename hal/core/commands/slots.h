// What a recording asks of its binding table, gathered by slot so that checking a table takes time
// in proportion to the table and not to the commands.

#ifndef HAL_CORE_COMMANDS_SLOTS_H_
#define HAL_CORE_COMMANDS_SLOTS_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "hal/core/memory/region.h"
#include "halyard/buffer.h"
#include "halyard/fwd.h"

namespace halyard::internal {

// How a command uses a reference.
struct Use {
  bool nullable = false;
  bool writes = false;         // The command writes it, so `ReadOnly` is refused.
  bool kernel_writes = false;  // A kernel that may write it gets its address.
  bool copies = false;         // It is only copied, which the host can do too.
  uint64_t alignment = 1;      // The alignment of its address.
  uint64_t size_multiple = 1;  // At most `alignment`.
  uint64_t min_bytes = 0;
  uint64_t max_bytes = kToEnd;
};

// The needs of all the commands that name one slot.
struct SlotNeeds {
  // Adds a use of the range; `size_bytes` may be `kToEnd`. Fails if no binding could suit them all.
  absl::Status Add(uint64_t offset_bytes, uint64_t size_bytes, const Use& use);
  // Checks a binding. Only the remainder of `address` by the alignment matters.
  absl::Status Check(uint64_t address, uint64_t size_bytes) const;

  // A slot stands for `storage` if a command names memory that the driver cannot be given while
  // recording (it is queue-ordered, or out of the device's reach). Otherwise it stands for the
  // entry `table_index` of the user's table.
  std::shared_ptr<Storage> storage = nullptr;
  uint32_t table_index = 0;

  bool nullable = true;
  bool written = false;
  bool kernel_written = false;
  bool only_copied = true;
  uint64_t alignment = 1;
  uint64_t remainder = 0;  // What the address must leave when divided by `alignment`.
  uint64_t end_alignment = 1;
  uint64_t min_bytes = 0;
  uint64_t max_bytes = kToEnd;
};

// What an execution has bound to a slot.
struct BoundRange {
  // Returns how many bytes of a range of the slot lie within the binding.
  uint64_t SizeOf(uint64_t start_bytes, uint64_t size_bytes) const {
    return std::min(size_bytes, region.size_bytes - std::min(region.size_bytes, start_bytes));
  }

  Region region;
  uint64_t offset_bytes = 0;  // The binding's offset in its storage.
  bool read_only = false;
};

// One side of a copy: a range of a slot, or else of a storage that the recording keeps alive.
struct CopySide {
  const Storage* storage = nullptr;
  uint32_t slot = 0;
  uint64_t offset_bytes = 0;
};

// The slots that the driver sees, numbered in order of first use.
class Slots {
 public:
  uint32_t ForTableEntry(uint32_t table_index);
  // Returns the slot of `storage`, of which a command names the bytes up to `end_bytes`.
  uint32_t ForStorage(const std::shared_ptr<Storage>& storage, uint64_t end_bytes);

  // Records a copy that can be checked only with the bindings. `size_bytes` may be `kToEnd`.
  void AddCopy(const CopySide& to, const CopySide& from, uint64_t size_bytes);
  // Checks that each such copy fits its destination and does not overlap it.
  absl::Status CheckCopies(std::span<const BoundRange> bound) const;

  SlotNeeds& operator[](uint64_t slot) { return needs_[slot]; }
  std::span<const SlotNeeds> all() const { return needs_; }
  uint32_t table_size() const { return static_cast<uint32_t>(slot_of_entry_.size()); }

  void Clear();

 private:
  // All the copies from one slot or storage to another. Bindings that lie apart are checked once
  // for the group.
  struct CopyGroup {
    struct Copy {
      uint64_t to_offset_bytes;
      uint64_t from_offset_bytes;
      uint64_t size_bytes;
    };

    std::vector<Copy> copies;
    uint64_t to_end_bytes = 0;
    uint64_t from_end_bytes = 0;
    // How much larger than the source the destination must be, for copies of a source's whole rest.
    std::optional<int64_t> margin_bytes;
  };
  using Base = std::pair<const Storage*, uint32_t>;  // As in `CopySide`.

  std::string NameOf(const Base& base) const;

  std::vector<SlotNeeds> needs_;
  std::vector<uint32_t> slot_of_entry_;
  absl::flat_hash_map<const Storage*, uint32_t> slot_of_storage_;
  absl::flat_hash_map<std::pair<Base, Base>, CopyGroup> copies_;  // By destination and source.
};

}  // namespace halyard::internal

#endif  // HAL_CORE_COMMANDS_SLOTS_H_
