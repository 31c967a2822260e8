#include "tools/sim/amdgpu/queue.h"

#include <hsa/amd_hsa_signal.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <span>

#include "tools/sim/amdgpu/error.h"
#include "tools/sim/amdgpu/isa/fail.h"

namespace halyard::sim::amdgpu {
namespace {

// A doorbell is never read back, so the processor leaves this there to see the next write.
constexpr uint64_t kNotRung = uint64_t{1} << 63;

// Dispatches without the barrier bit overlap up to this many at a time.
constexpr size_t kMostRunning = 16;

// The requests to ROCr that are not errors.
constexpr uint32_t kNeedScratch = 0x1;
constexpr uint32_t kReleaseScratch = 0x200;

// ROCr declares what it shares with the processor as volatile.
template <typename T>
std::atomic_ref<T> Atomic(volatile T& value) {
  return std::atomic_ref<T>(const_cast<T&>(value));
}

amd_signal_t& SignalAt(const Gpu& gpu, hsa_signal_t handle) {
  if (handle.handle % alignof(amd_signal_t) == 0) {
    amd_signal_t& signal = *gpu.At<amd_signal_t>(handle.handle);
    if (signal.kind == AMD_SIGNAL_KIND_USER) return signal;
  }
  throw BadPacket(QueueError::kFormat, Hex{handle.handle}, " is no signal");
}

int64_t ValueOf(const Gpu& gpu, hsa_signal_t handle) { return Atomic(SignalAt(gpu, handle).value); }

// Calls `change` on a signal's value, and wakes those who sleep on it.
template <typename Change>
void Update(Gpu& gpu, amd_signal_t& signal, Change change) {
  // A waiter may destroy the signal as soon as the value changes.
  const bool interrupts = signal.event_mailbox_ptr != 0;
  const uint32_t event = signal.event_id;
  change(Atomic(signal.value));
  if (interrupts) gpu.events.Set(event);
}

bool Compare(int64_t value, uint32_t condition, int64_t other) {
  if (condition == HSA_SIGNAL_CONDITION_EQ) return value == other;
  if (condition == HSA_SIGNAL_CONDITION_NE) return value != other;
  return condition == HSA_SIGNAL_CONDITION_LT ? value < other : value >= other;
}

// ROCr sends PM4 only to flush the caches after it has loaded code.
void CheckPm4Commands(const Gpu& gpu, const Pm4Packet& packet) {
  constexpr uint32_t kNop = 0x10;
  constexpr uint32_t kAcquireMemory = 0x58;
  const uint64_t address = uint64_t{packet.address_high} << 32 | packet.address_low;
  const uint32_t size = packet.control & 0xfffff;
  const uint32_t* words = gpu.At<uint32_t>(address, size);
  for (uint32_t i = 0; i < size; i += (words[i] >> 16 & 0x3fff) + 2) {
    const uint32_t opcode = words[i] >> 8 & 0xff;
    if (opcode != kNop && opcode != kAcquireMemory) {
      throw BadPacket(QueueError::kVendorFormat, "PM4 command ", Hex{opcode}, " is not simulated");
    }
  }
}

uint64_t& CounterOf(PacketKind kind, GpuCounts& counts) {
  if (kind == PacketKind::kDispatch) return counts.dispatches;
  if (kind == PacketKind::kBarrierAnd) return counts.barrier_ands;
  if (kind == PacketKind::kBarrierOr) return counts.barrier_ors;
  return kind == PacketKind::kBarrierValue ? counts.barrier_values : counts.pm4_packets;
}

}  // namespace

Queue::Queue(Gpu& gpu, const kfd_ioctl_create_queue_args& args, uint32_t doorbell_index)
    : gpu_(gpu),
      address_(args.read_pointer_address - offsetof(amd_queue_t, read_dispatch_id)),
      ring_address_(args.ring_base_address),
      ring_packets_(args.ring_size / sizeof(Packet)),
      doorbell_index_(doorbell_index),
      exceptions_(gpu.events, args) {
  // Cards before gfx9 have another kind of doorbell.
  if (args.queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL || !std::has_single_bit(ring_packets_) ||
      gpu.card.version < 90000) {
    throw Refusal{EINVAL};
  }
  gpu.memory.Doorbell(gpu.index, doorbell_index) = kNotRung;
}

bool Queue::CollectDoorbell() {
  const std::atomic_ref doorbell(gpu_.memory.Doorbell(gpu_.index, doorbell_index_));
  if (doorbell == kNotRung) return false;
  rung_end_ = std::max(rung_end_, doorbell.exchange(kNotRung) + 1);
  reads_past_doorbell_ = gpu_.random() % 2 == 0;
  ++gpu_.counts.doorbells;
  return true;
}

bool Queue::Advance() {
  // A write that is found by polling may have replaced a higher one, which hardware would have
  // seen.
  bool advanced = is_alive() && CollectDoorbell();
  if (advanced) rung_end_ = std::max<uint64_t>(rung_end_, Atomic(Shared().write_dispatch_id));
  while (can_run() && !AwaitsRuntime()) {
    if (barrier_) {
      if (!IsSatisfied(*barrier_)) break;
      // ROCr's PM4 flushes every cache.
      const bool is_pm4 = barrier_->kind == PacketKind::kPm4;
      gpu_.Acquire(is_pm4 ? uint32_t{HSA_FENCE_SCOPE_SYSTEM} : barrier_->packet.acquire_scope());
      Finish(barrier_->packet, barrier_->start_ticks);
      barrier_.reset();
    } else if (!Fetch() || !Launch()) {
      break;
    }
    advanced = true;
  }
  return advanced;
}

void Queue::Complete(const Dispatch& dispatch) {
  dispatch.CheckKernargsAreUnchanged();
  gpu_.fences.NoteWrites(dispatch.written());
  Finish(dispatch.packet(), dispatch.start_ticks());
  const bool used_scratch = dispatch.packet().dispatch.private_segment_size != 0;
  std::erase_if(running_, [&](const auto& other) { return other.get() == &dispatch; });
  const uint32_t properties = Atomic(Shared().queue_properties);
  if (used_scratch && (properties & AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE) != 0) {
    AskRuntime(kReleaseScratch);
  }
}

void Queue::Fail(QueueError error) {
  stopped_ = true;
  if (exceptions_.enabled()) return exceptions_.Raise(error);
  AskRuntime(static_cast<uint32_t>(error));
}

Packet& Queue::NextSlot() const {
  return *gpu_.At<Packet>(ring_address_ + next_id_ % ring_packets_ * sizeof(Packet));
}

bool Queue::Fetch() {
  if (fetched_) return true;
  if (next_id_ >= rung_end_) {
    if (reads_past_doorbell_) reads_past_doorbell_ = next_id_ < Atomic(Shared().write_dispatch_id);
    if (!reads_past_doorbell_) return false;
  }
  Packet& slot = NextSlot();
  if ((Atomic(slot.header) & 0xff) == HSA_PACKET_TYPE_INVALID) return false;
  fetched_ = slot;
  preloaded_ = PreloadedKernargs(gpu_, *fetched_);
  return true;
}

bool Queue::Launch() {
  const Packet packet = *fetched_;
  if (running_.size() >= (packet.has_barrier_bit() ? 1 : kMostRunning)) return false;
  Packet& slot = NextSlot();
  if (std::memcmp(&slot.dispatch, &packet.dispatch, sizeof(packet)) != 0) {
    isa::Violation("the packet changed after its header was valid");
  }
  if (PreloadedKernargs(gpu_, packet) != preloaded_) {
    isa::Violation("preloaded kernargs changed after the packet's header was valid");
  }
  const PacketKind kind = CheckPacket(packet, gpu_.card);
  if (kind == PacketKind::kDispatch) {
    if (!HasScratchFor(packet.dispatch)) return false;
    gpu_.Acquire(packet.acquire_scope());
    running_.push_back(std::make_unique<Dispatch>(gpu_, packet, address_, next_id_));
  } else {
    if (kind == PacketKind::kPm4) CheckPm4Commands(gpu_, packet.pm4);
    barrier_ = {packet, kind, isa::RealTimeTicks()};
  }
  gpu_.headers[gpu_.counts.packets() % gpu_.headers.size()] = packet.header;
  ++CounterOf(kind, gpu_.counts);
  fetched_.reset();
  // The slot is given back as early as HSA allows, long before the packet completes.
  Atomic(slot.header) = HSA_PACKET_TYPE_INVALID;
  Atomic(Shared().read_dispatch_id) = ++next_id_;
  return true;
}

// ROCr finds the packet that needs more by the read index, and replaces the queue's scratch memory.
bool Queue::HasScratchFor(const hsa_kernel_dispatch_packet_t& packet) {
  if (packet.private_segment_size == 0) return true;
  const amd_queue_t& shared = Shared();
  const bool fits = packet.private_segment_size <= shared.scratch_wave64_lane_byte_size;
  const bool is_for_one = (shared.queue_properties & AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE) != 0;
  if (!running_.empty()) return fits && !is_for_one;
  if (!fits) AskRuntime(kNeedScratch);
  return fits;
}

bool Queue::AwaitsRuntime() {
  if (!asked_runtime_) return false;
  // After a release, ROCr clears the signal first and the flag second.
  amd_queue_t& shared = Shared();
  asked_runtime_ = ValueOf(gpu_, shared.queue_inactive_signal) != 0 ||
                   (shared.scratch_wave64_lane_byte_size == 0 &&
                    (Atomic(shared.queue_properties) & AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE) != 0);
  return asked_runtime_;
}

void Queue::AskRuntime(uint32_t code) {
  asked_runtime_ = true;
  amd_signal_t& signal = SignalAt(gpu_, Shared().queue_inactive_signal);
  Update(gpu_, signal, [code](std::atomic_ref<int64_t> value) { value = code; });
}

bool Queue::IsSatisfied(const Barrier& barrier) const {
  if (barrier.kind == PacketKind::kPm4) return true;
  if (barrier.kind == PacketKind::kBarrierValue) {
    const hsa_amd_barrier_value_packet_t& packet = barrier.packet.barrier_value;
    return packet.signal.handle == 0 ||
           Compare(ValueOf(gpu_, packet.signal) & packet.mask, packet.cond, packet.value);
  }
  // A null signal satisfies a barrier-AND, and never a barrier-OR.
  const bool needs_all = barrier.kind == PacketKind::kBarrierAnd;
  for (const hsa_signal_t signal : barrier.packet.barrier.dep_signal) {
    if (signal.handle != 0 && (ValueOf(gpu_, signal) == 0) != needs_all) return !needs_all;
  }
  return needs_all;
}

void Queue::Finish(const Packet& packet, uint64_t start_ticks) {
  gpu_.Release(packet.release_scope());
  if (packet.completion_signal().handle == 0) return;
  amd_signal_t& signal = SignalAt(gpu_, packet.completion_signal());
  if ((Atomic(Shared().queue_properties) & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) != 0) {
    signal.start_ts = start_ticks;
    signal.end_ts = isa::RealTimeTicks();
  }
  Update(gpu_, signal, [](std::atomic_ref<int64_t> value) { --value; });
}

}  // namespace halyard::sim::amdgpu
