// What a test can ask of `halyard-sim amd`. docs/simulators.md is the guide.
//
//   const halyard::sim::amdgpu::Control* control = halyard::sim::amdgpu::FindControl();
//   const uint64_t before = control->count_gpu(0).doorbells;

#ifndef HALYARD_TOOLS_SIM_AMDGPU_CONTROL_H_
#define HALYARD_TOOLS_SIM_AMDGPU_CONTROL_H_

#include <dlfcn.h>

#include <cstdint>

namespace halyard::sim::amdgpu {

// Since the process began, and with what ROCr does for itself.
struct GpuCounts {
  // Packets that the processor has taken from a ring. Wait for the work before comparing them.
  uint64_t dispatches = 0;
  uint64_t barrier_ands = 0;
  uint64_t barrier_ors = 0;
  uint64_t barrier_values = 0;
  uint64_t pm4_packets = 0;

  // Exact for `hsa_signal_store_*`. Writes by other means count as one if they come close together.
  uint64_t doorbells = 0;

  uint64_t created_queues = 0;
  uint64_t live_queues = 0;

  // Of the card's own memory.
  uint64_t allocations = 0;
  uint64_t allocated_bytes = 0;  // Now.

  uint64_t packets() const {
    return dispatches + barrier_ands + barrier_ors + barrier_values + pm4_packets;
  }
  bool operator==(const GpuCounts&) const = default;
};

struct HostCounts {
  // Through the HSA API, as HIP's are.
  uint64_t created_signals = 0;
  uint64_t live_signals = 0;

  // The kernel's events. ROCr reuses those of destroyed signals.
  uint64_t created_events = 0;

  // Host memory that was allocated or registered for GPUs.
  uint64_t allocations = 0;
  uint64_t allocated_bytes = 0;  // Now.

  bool operator==(const HostCounts&) const = default;
};

// What the packet processor tells ROCr, with the status that the queue's callback then gets.
enum class QueueError : uint32_t {
  kDimensions = 0x2,                 // INCOMPATIBLE_ARGUMENTS
  kGroupMemory = 0x4,                // INVALID_ALLOCATION
  kCode = 0x8,                       // INVALID_CODE_OBJECT
  kFormat = 0x20,                    // INVALID_PACKET_FORMAT
  kWorkgroupSize = 0x40,             // INVALID_ARGUMENT
  kVendorFormat = 0x100,             // INVALID_PACKET_FORMAT
  kIllegalInstruction = 0x40000000,  // ILLEGAL_INSTRUCTION
  kTrap = 0x80000000,                // EXCEPTION
};

// `gpu` numbers the simulated cards before ROCR_VISIBLE_DEVICES is applied. Every function may be
// called from any thread, before hsa_init too.
struct Control {
  GpuCounts (*count_gpu)(int gpu);
  HostCounts (*count_host)();

  // The header of the packet that `gpu` took `age` packets ago; 0 is the last, and 255 the oldest.
  uint16_t (*recent_header)(int gpu, uint8_t age);

  // While a card is paused it runs nothing, not even ROCr's own work, such as loading a code
  // object.
  void (*pause)(int gpu, bool paused);

  // Stops each queue on `gpu` that came from hsa_queue_create, with `error`.
  void (*fail_queues)(int gpu, QueueError error);

  // As if a kernel had read `address`, which is not mapped. The card never runs anything again.
  void (*fault)(int gpu, uint64_t address);

  // Lets `count` more allocations or registrations succeed, and refuses all later ones, since ROCr
  // tries again. A negative count lifts the limit.
  void (*limit_allocations)(int64_t count);
};

inline constexpr char kLibrary[] = "libhalyard-sim-amd.so";

// Null unless the process runs under `halyard-sim amd`.
inline const Control* FindControl() {
  void* library = dlopen(kLibrary, RTLD_NOW);
  if (library == nullptr) return nullptr;
  return static_cast<const Control*>(dlsym(library, "halyard_sim_amd_control"));
}

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_CONTROL_H_
