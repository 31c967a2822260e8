#include "hal/layers/check/vector_clock.h"

#include <algorithm>
#include <utility>

namespace halyard::internal::check {
namespace {

// If more queues than this are retired, the host is assumed to have waited for the oldest.
constexpr size_t kMostRetiredQueues = 1024;

}  // namespace

bool VectorClock::Includes(const VectorClock& other, const QueueClocks& clocks) const {
  if (other.epoch_.time != 0) return clocks.HappensBefore(other.epoch_, *this);
  return other.root_ == root_ || ClockTrees::IsSeen(other.root_);
}

VectorClock::Tree VectorClock::WholeTree(const QueueClocks& clocks) const {
  return epoch_.time != 0 ? clocks.trees_.With(root_, epoch_.queue_id, epoch_.time) : root_;
}

void VectorClock::Join(const VectorClock& other, const QueueClocks& clocks) {
  root_ = clocks.trees_.Later(root_, other.WholeTree(clocks));
}

bool VectorClock::Meet(const VectorClock& other, const QueueClocks& clocks) {
  if (other.Includes(*this, clocks)) return false;
  if (Includes(other, clocks)) {
    *this = other;
    return true;
  }
  const Tree own = WholeTree(clocks);
  Tree common = clocks.trees_.Earlier(own, other.WholeTree(clocks));
  if (common == own) return false;
  root_ = std::move(common);
  epoch_ = {};
  return true;
}

uint32_t QueueClocks::Open(std::string name, const void* device) {
  auto index = static_cast<uint32_t>(queues_.size());
  if (!retired_.empty() &&
      (IsSeen(queues_[retired_.front()].clock.epoch()) || retired_.size() > kMostRetiredQueues)) {
    index = retired_.front();
    retired_.pop_front();
    MarkSeen(queues_[index].clock);
  } else {
    queues_.emplace_back();
  }
  QueueClock& queue = queues_[index];
  queue.start = queue.seen;
  queue.clock = VectorClock();
  queue.name = std::move(name);
  queue.device = device;
  return index;
}

void QueueClocks::Advance(VectorClock clock) {
  const uint32_t index = clock.epoch().queue_id;
  queues_[index].clock = std::move(clock);
  if (!std::exchange(queues_[index].has_moved, true)) moved_.push_back(index);
}

void QueueClocks::MarkSeen(const VectorClock& clock, Epoch own) {
  if (own.time != 0 && IsSeen(own)) return;
  const auto mark_seen = [this](uint32_t queue_id, uint64_t time) {
    queues_[queue_id].seen = std::max(queues_[queue_id].seen, time);
  };
  mark_seen(own.queue_id, own.time);
  ClockTrees::MarkSeen(clock.root_, mark_seen);
}

void QueueClocks::MarkQueueSeen(uint32_t index, uint64_t sequence) {
  const QueueClock& queue = queues_[index];
  // Another thread may have submitted more in the meantime.
  MarkSeen(queue.clock, {index, std::min(queue.clock.epoch().time, queue.start + sequence)});
}

void QueueClocks::MarkDeviceSeen(const void* device) {
  for (const QueueClock& queue : queues_) {
    if (queue.device == device) MarkSeen(queue.clock);
  }
}

const VectorClock& QueueClocks::AllWork() {
  VectorClock& all_work = queues_.front().clock;
  if (moved_.empty()) return all_work;
  for (const uint32_t index : moved_) {
    QueueClock& queue = queues_[index];
    queue.has_moved = false;
    if (!all_work.Includes(queue.clock, *this)) all_work.Join(queue.clock, *this);
  }
  moved_.clear();
  all_work.Advance({0, all_work.epoch().time + 1});
  return all_work;
}

}  // namespace halyard::internal::check
