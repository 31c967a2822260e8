// `RecordOptions::infer_barriers`: drops each barrier that no conflict needs.
//
// While recording, each slot counts as memory of its own. An execution whose bindings break that
// assumption runs the commands with all their barriers instead.

#ifndef HAL_CORE_COMMANDS_INFERENCE_H_
#define HAL_CORE_COMMANDS_INFERENCE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "hal/core/commands/access_set.h"
#include "hal/core/commands/memory_access.h"
#include "hal/core/commands/slots.h"
#include "halyard/driver/commands.h"

namespace halyard::internal {

class BindingTable;

class BarrierInference {
 public:
  // Decides whether the last command of `list`, which makes `accesses`, needs its barrier. With
  // `keeps_barriers`, both the barrier before the command and the one after it stay.
  void Add(driver::CommandList& list, std::span<const MemoryAccess> accesses, const Slots& slots,
           bool keeps_barriers);
  // Prepares for `AreAliased` after the last command. `accesses` are those of the whole list.
  void Finish(std::span<const MemoryAccess> accesses, const Slots& slots);

  // Whether a slot is bound to memory that the commands also name in another way, with a write on
  // either side. `scratch` is working space.
  bool AreAliased(const BindingTable& bindings, AccessSet& scratch) const;
  // Gives a copy of the list with the dropped barriers back in place.
  driver::CommandList WithAllBarriers(driver::CommandList list) const;

 private:
  AccessSet since_barrier_;
  bool last_keeps_barriers_ = false;
  std::vector<size_t> dropped_;  // The positions of the commands that have lost their barriers.

  AccessSet of_buffers_;                // The memory that the commands name directly.
  std::vector<MemoryAccess> of_slots_;  // For each slot of that table, the span of its accesses.
};

}  // namespace halyard::internal

#endif  // HAL_CORE_COMMANDS_INFERENCE_H_
