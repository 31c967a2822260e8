// What a recording asks of its binding table, gathered by slot so that checking a table takes time
// in proportion to the table and not to the commands.

#ifndef HAL_SRC_COMMANDS_SLOTS_H_
#define HAL_SRC_COMMANDS_SLOTS_H_

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "halyard/buffer.h"
#include "halyard/fwd.h"
#include "halyard/internal/reference.h"

namespace halyard::internal {

// How a command uses a reference.
struct Use {
  bool nullable = false;
  bool writes = false;
  bool copies = false;         // So the device need not reach it: the host can stand in.
  uint64_t alignment = 1;      // Of its address.
  uint64_t size_multiple = 1;  // At most `alignment`.
  uint64_t min_bytes = 0;
  uint64_t max_bytes = kToEnd;
};

// The needs of all the commands that name one slot.
struct SlotNeeds {
  // Adds a use of the range; `size_bytes` may be `kToEnd`. Fails if no binding could suit them all.
  absl::Status Add(uint64_t offset_bytes, uint64_t size_bytes, const Use& use);
  // Of `address`, only the remainder by the alignment matters.
  absl::Status Check(uint64_t address, uint64_t size_bytes) const;

  // Either storage that a command names but the driver cannot be given when it is recorded (it is
  // queue-ordered, or out of the device's reach), or else an entry of the user's table.
  std::shared_ptr<Storage> storage = nullptr;
  uint32_t table_index = 0;

  bool nullable = true;
  bool written = false;
  bool only_copied = true;
  uint64_t alignment = 1;
  uint64_t remainder = 0;  // What the address must leave when divided by `alignment`.
  uint64_t end_alignment = 1;
  uint64_t min_bytes = 0;
  uint64_t max_bytes = kToEnd;
};

// The slots that the driver sees, numbered in order of first use.
class Slots {
 public:
  uint32_t ForTableEntry(uint32_t table_index);
  uint32_t ForStorage(const std::shared_ptr<Storage>& storage);

  // Notes a copy of the rest of one slot into the rest of another.
  void AddOpenCopy(const reference::BufferRef& to, const reference::BufferRef& from);
  absl::Status CheckOpenCopies(std::span<const reference::Binding> ranges) const;

  SlotNeeds& operator[](uint64_t slot) { return needs_[slot]; }
  std::span<const SlotNeeds> all() const { return needs_; }
  uint32_t table_size() const { return static_cast<uint32_t>(slot_of_entry_.size()); }

  void Clear();

 private:
  std::vector<SlotNeeds> needs_;
  std::vector<uint32_t> slot_of_entry_;
  absl::flat_hash_map<const Storage*, uint32_t> slot_of_storage_;
  // For destination and source slots, by how much the first must be the larger.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, int64_t> open_copies_;
};

}  // namespace halyard::internal

#endif  // HAL_SRC_COMMANDS_SLOTS_H_
