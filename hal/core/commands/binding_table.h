// The memory behind a recording's slots, for one execution.

#ifndef HAL_CORE_COMMANDS_BINDING_TABLE_H_
#define HAL_CORE_COMMANDS_BINDING_TABLE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "hal/core/commands/memory_access.h"
#include "hal/core/commands/slots.h"
#include "hal/core/device/physical_device.h"
#include "halyard/driver/commands.h"
#include "halyard/ref.h"

namespace halyard::internal {

class BindingTable {
 public:
  explicit BindingTable(const PhysicalDevice& device) : device_(device) {}

  // Checks the user's `table` at submission to `queue`, and keeps the slots' storage alive.
  absl::Status Bind(const LogicalQueue& queue, const Slots& slots, absl::Span<const Ref> table);

  // Gives queue-ordered allocations their addresses at issue, and holds their blocks from then on.
  absl::Status ResolveHandles();

  // Whether a slot that is only copied stands for memory that the device cannot reach.
  bool has_unreachable() const { return has_unreachable_; }
  const std::shared_ptr<Storage>& storage(uint64_t slot) const { return storages_[slot]; }

  // Gives an access in terms of the storage that its slot holds now, if it has a slot. The result
  // may be empty, and only reads if the slot is bound `ReadOnly`.
  MemoryAccess Resolve(MemoryAccess access) const;
  // Returns the memory that `access` may write. Unlike the rest of the table, the result does not
  // change between `Bind` and `Clear`.
  Region WrittenBy(const MemoryAccess& access) const;

  // Returns the driver's form of the first `count` slots. A slot that is out of reach has no
  // buffer.
  driver::Bindings bindings(uint32_t count) const {
    return {{ranges_.data(), count}, {buffers_.data(), count}};
  }

  // Returns that of all the slots if each has its address already, and otherwise an empty one.
  driver::Bindings known_bindings() const {
    return bindings(handle_slots_.empty() && !has_unreachable_ ? ranges_.size() : 0);
  }

  // Drops all references. The arrays keep their capacity.
  void Clear();

 private:
  absl::Status Add(const LogicalQueue& queue, const std::shared_ptr<Storage>& storage,
                   uint64_t offset_bytes, uint64_t size_bytes, bool read_only);

  const PhysicalDevice& device_;
  bool has_unreachable_ = false;
  // One entry for each slot. Until it is resolved, a handle's address is its offset.
  std::vector<reference::Binding> ranges_;
  std::vector<const driver::Buffer*> buffers_;
  std::vector<std::shared_ptr<Storage>> storages_;
  std::vector<BoundRange> bound_;
  std::vector<uint32_t> handle_slots_;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_COMMANDS_BINDING_TABLE_H_
