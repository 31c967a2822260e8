// Encodes a command list as packets and kernargs.

#ifndef HALYARD_DRIVERS_AMDGPU_ENCODER_H_
#define HALYARD_DRIVERS_AMDGPU_ENCODER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "device_libs/amdgpu/kernels.h"
#include "drivers/amdgpu/context.h"
#include "drivers/amdgpu/packet.h"
#include "halyard/driver/commands.h"

namespace halyard::amdgpu {

inline constexpr uint32_t kKernargAlignment = 16;  // The least that HSA allows.

// The part of an execution that depends on neither its bindings nor its queue, with lists of the
// places that each execution must patch.
struct Template {
  // A fill or a copy whose grid follows from the size of a binding.
  struct SizedBlit {
    size_t packet = 0;
    reference::BufferRef range = {};
  };

  // A dispatch whose packet is held until the one before it has run `PatchDispatch`.
  struct Indirect {
    size_t packet = 0;
    uint32_t first_word = 0;
    reference::WorkgroupCountRef workgroups = {};
    std::optional<uint32_t> hidden_workgroups = {};  // An offset in the kernargs.
  };

  // Never empty. The first packet waits for earlier work and sees the host's writes. The last ends
  // after all the others and makes their writes visible to the host. Each packet's kernarg address
  // is an offset into `kernargs`.
  std::vector<Packet> packets;
  std::vector<std::byte> kernargs;  // The size is a multiple of `kKernargAlignment`.
  uint32_t kernarg_alignment = kKernargAlignment;
  bool preloads_kernargs = false;  // True if `amd::KernelAbi` says so for any kernel.
  std::vector<amd::builtin::Fixup> fixups;
  std::vector<uint32_t> hidden_queues;  // The offsets of kernargs that take the queue's address.
  std::vector<SizedBlit> sized_blits;
  std::vector<Indirect> indirects;
};

// Encodes `list` into `result`, replacing its content and reusing its memory.
void Encode(const Context& context, const driver::CommandList& list, Template& result);

// Returns a dispatch of a builtin kernel that divides `items` among its invocations.
Packet BuiltinPacket(uint64_t descriptor, uint64_t items, uint32_t compute_units, uint64_t kernargs,
                     const Ordering& ordering);

// Applies `fixup` to `kernargs` on the host, as the builtin kernel `Resolve` does on the GPU.
void Apply(const amd::builtin::Fixup& fixup, const reference::Binding* table, std::byte* kernargs);

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_ENCODER_H_
