#include "drivers/amdgpu/packet_ring.h"

#include <hsa/amd_hsa_signal.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "drivers/amdgpu/buffer.h"
#include "drivers/amdgpu/queue_pool.h"
#include "halyard/status_macros.h"

namespace halyard::amdgpu {
namespace {

void Publish(const Packet& packet, Packet* slot) {
  auto* words = reinterpret_cast<uint32_t*>(slot);
  std::memcpy(words + 1, reinterpret_cast<const std::byte*>(&packet) + sizeof(*words),
              sizeof(Packet) - sizeof(*words));
  std::atomic_ref(*words).store(FirstWord(packet), std::memory_order_release);
}

}  // namespace

absl::Status PacketRing::Create() {
  const Library& hsa = context_.hsa;
  HALYARD_ASSIGN_OR_RETURN(queue_, TakeQueue(hsa, context_.agent.handle, *context_.faults));
  end_id_ = next_id_ = hsa.queue_add_write_index_screlease(queue_, 0);
  return absl::OkStatus();
}

void PacketRing::Stop() {
  if (queue_ != nullptr) StopQueue(context_.hsa, std::exchange(queue_, nullptr));
}

void PacketRing::GiveBack() {
  if (queue_ != nullptr) GiveBackQueue(std::exchange(queue_, nullptr));
}

// ROCr gives an intercepted queue an ordinary signal for its doorbell.
bool PacketRing::IsIntercepted() const {
  const auto* doorbell = reinterpret_cast<const amd_signal_t*>(queue_->doorbell_signal.handle);
  return doorbell->kind == AMD_SIGNAL_KIND_USER;
}

std::span<Packet> PacketRing::Stage(std::span<const Packet> packets) {
  staged_.insert(staged_.end(), packets.begin(), packets.end());
  return std::span(staged_).last(packets.size());
}

uint64_t PacketRing::SlotAddress(const Packet& staged) const {
  return AddressOf(Slot(next_id_ + (&staged - &staged_[flushed_])));
}

void PacketRing::Flush() {
  const Library& hsa = context_.hsa;
  const std::span<const Packet> waiting = std::span(staged_).subspan(flushed_);
  if (next_id_ + waiting.size() > end_id_) {
    end_id_ = hsa.queue_load_read_index_scacquire(queue_) + queue_->size - 2 * kLongestOverlap;
  }
  size_t count = std::min<uint64_t>(waiting.size(), end_id_ - next_id_);
  if (count != 0 && count < waiting.size() && waiting[count].header == kHeldHeader) --count;
  if (count == 0) return;

  // Publish from last to first. A packet may run as soon as those before it are valid, and the held
  // packet that it completes must be in the ring by then.
  for (size_t i = count; i-- > 0;) Publish(waiting[i], Slot(next_id_ + i));
  // Advance the write index only now, as a sole writer may. The GPU fetches up to that index by
  // itself, and on some hosts a fetch that races with a write pairs a new header with an old body.
  hsa.queue_add_write_index_screlease(queue_, count);
  next_id_ += count;
  hsa.signal_store_screlease(queue_->doorbell_signal,
                             static_cast<hsa_signal_value_t>(next_id_ - 1));

  flushed_ += count;
  if (flushed_ == staged_.size()) {
    staged_.clear();
    flushed_ = 0;
  }
}

}  // namespace halyard::amdgpu
