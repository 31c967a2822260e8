#include "drivers/amdgpu/queue_pool.h"

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::amdgpu {
namespace {

// A full ring is refilled only every few milliseconds, and this many packets last a GPU longer.
constexpr uint32_t kRingPackets = 8192;

struct PooledQueue {
  hsa_agent_t agent = {};
  hsa_queue_t* queue = nullptr;
  Faults* user = nullptr;  // Null while the queue is idle.
  bool has_failed = false;
  QueuePriority priority = QueuePriority::kNormal;
  PooledQueue* next = nullptr;
};

// The list is intrusive, so that it needs no destructor. ROCr is never called under its mutex,
// since ROCr waits for `OnError` when it destroys a queue.
struct QueuePool {
  // Returns the link to the first entry that matches, or the null link at the end.
  PooledQueue*& Find(auto matches) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    PooledQueue** link = &first;
    while (*link != nullptr && !matches(**link)) link = &(*link)->next;
    return *link;
  }

  std::unique_ptr<PooledQueue> Remove(auto matches) {
    driver::MutexLock lock(mutex);
    PooledQueue*& link = Find(matches);
    return std::unique_ptr<PooledQueue>(link != nullptr ? std::exchange(link, link->next)
                                                        : nullptr);
  }

  driver::Mutex mutex;
  PooledQueue* first ABSL_GUARDED_BY(mutex) = nullptr;
};

constinit QueuePool queue_pool;

bool IsIdle(const PooledQueue& entry) { return entry.user == nullptr; }

auto Is(const hsa_queue_t* queue) {
  return [queue](const PooledQueue& entry) { return entry.queue == queue; };
}

void OnError(hsa_status_t error, hsa_queue_t* /*queue*/, void* data) {
  PooledQueue& entry = *static_cast<PooledQueue*>(data);
  driver::MutexLock lock(queue_pool.mutex);
  entry.has_failed = true;
  if (entry.user != nullptr) entry.user->NoteQueueError(error);
}

}  // namespace

absl::StatusOr<hsa_queue_t*> TakeQueue(const Library& hsa, hsa_agent_t agent, Faults& faults) {
  std::unique_ptr<PooledQueue> entry = queue_pool.Remove([agent](const PooledQueue& other) {
    return IsIdle(other) && !other.has_failed && other.agent.handle == agent.handle;
  });
  if (entry == nullptr) {
    constexpr uint32_t kOnDemand = UINT32_MAX;  // ROCr provides scratch once a packet asks for it.
    entry = std::make_unique<PooledQueue>(PooledQueue{.agent = agent});
    HALYARD_RETURN_IF_ERROR(
        hsa.Check(hsa.queue_create(agent, kRingPackets, HSA_QUEUE_TYPE_MULTI, &OnError, entry.get(),
                                   kOnDemand, kOnDemand, &entry->queue),
                  "hsa_queue_create"));
  }
  driver::MutexLock lock(queue_pool.mutex);
  entry->user = &faults;
  entry->next = queue_pool.first;
  queue_pool.first = entry.release();
  return queue_pool.first->queue;
}

absl::Status SetQueuePriority(const Library& hsa, hsa_queue_t* queue, QueuePriority priority) {
  constexpr hsa_amd_queue_priority_t kPriorities[] = {
      HSA_AMD_QUEUE_PRIORITY_LOW, HSA_AMD_QUEUE_PRIORITY_NORMAL, HSA_AMD_QUEUE_PRIORITY_HIGH};
  PooledQueue* entry = nullptr;
  {
    driver::MutexLock lock(queue_pool.mutex);
    entry = queue_pool.Find(Is(queue));
  }
  if (entry->priority == priority) return absl::OkStatus();
  HALYARD_RETURN_IF_ERROR(
      hsa.Check(hsa.amd_queue_set_priority(queue, kPriorities[static_cast<size_t>(priority)]),
                "hsa_amd_queue_set_priority"));
  entry->priority = priority;
  return absl::OkStatus();
}

void GiveBackQueue(hsa_queue_t* queue) {
  driver::MutexLock lock(queue_pool.mutex);
  queue_pool.Find(Is(queue))->user = nullptr;
}

// hsa_queue_inactivate frees data that ROCr needs if it has yet to handle an error of this queue.
// So it is used only after a memory fault, when hsa_queue_destroy would wait for a handler that has
// given up.
void StopQueue(const Library& hsa, hsa_queue_t* queue) {
  std::unique_ptr<PooledQueue> entry = queue_pool.Remove(Is(queue));
  if (!entry->user->halted()) {
    hsa.queue_destroy(queue);
    return;
  }
  hsa.queue_inactivate(queue);
  // Keep the entry, since ROCr may still report an error for the queue. The `Faults` of a halted
  // GPU are never destroyed either.
  driver::MutexLock lock(queue_pool.mutex);
  entry->next = queue_pool.first;
  queue_pool.first = entry.release();
}

bool HasIdleQueues() {
  driver::MutexLock lock(queue_pool.mutex);
  return queue_pool.Find(IsIdle) != nullptr;
}

void DestroyIdleQueues(const Library& hsa) {
  while (const auto entry = queue_pool.Remove(IsIdle)) hsa.queue_destroy(entry->queue);
}

}  // namespace halyard::amdgpu
