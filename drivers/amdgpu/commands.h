// A command list that is ready to run. Each execution copies its template and applies the fix-ups.

#ifndef HALYARD_DRIVERS_AMDGPU_COMMANDS_H_
#define HALYARD_DRIVERS_AMDGPU_COMMANDS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "drivers/amdgpu/context.h"
#include "drivers/amdgpu/encoder.h"
#include "drivers/amdgpu/owned.h"
#include "drivers/amdgpu/packet_ring.h"
#include "halyard/driver/commands.h"

namespace halyard::amdgpu {

// The resources that a queue provides for one execution.
struct Execution {
  size_t queue_index;
  PacketRing& ring;
  std::byte* kernargs;  // `Commands::KernargBytes` bytes in the queue's kernarg ring.
  driver::Bindings bindings;
  hsa_signal_t completion;
  uint64_t refusal;  // The address of an `amd::builtin::Refusal`.
};

// Not thread-safe.
class Commands final : public driver::CompiledCommands {
 public:
  explicit Commands(const Context& context) : context_(context) {}

  // Encodes `list`, replacing any earlier one.
  absl::Status Assign(const driver::CommandList& list);

  // If the list is long, moves its kernargs to device memory, where kernels read them faster. An
  // execution then uploads only its binding table, and a kernel resolves the references. Each queue
  // has its own copy, since only executions on one queue are ordered. Called at most once.
  void MoveToDevice();

  // Returns the most kernarg bytes that later executions on the queue need: 16 or a multiple.
  uint64_t KernargBytes(size_t queue_index) const;

  // Writes the kernargs and stages the packets.
  void Stage(const Execution& execution);

 private:
  class Writer;

  // One queue's copy of the kernargs in device memory. The fix-ups are stored after them.
  struct Instance {
    uint64_t address = 0;
    bool is_filled = false;
    std::vector<reference::Binding> table = {};  // The bindings of the last execution.
  };

  uint64_t InstanceBytes() const;
  uint64_t WriteKernargs(const Execution& execution, Writer& writer) const;
  uint64_t UpdateInstance(const Execution& execution, Writer& writer);
  void StageGate(PacketRing& ring, Writer& writer) const;
  void StagePackets(const Execution& execution, uint64_t kernargs, Writer& writer) const;

  const Context& context_;
  Template template_;
  uint32_t slot_count_ = 0;
  Owned<void*> device_memory_;  // Null unless the kernargs have moved.
  std::array<Instance, kQueueCount> instances_;
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_COMMANDS_H_
