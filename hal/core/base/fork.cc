#include "hal/core/base/fork.h"

#include <pthread.h>

#include <atomic>

namespace halyard::internal {
namespace {

void LockProcessMutex() ABSL_NO_THREAD_SAFETY_ANALYSIS { process_mutex.Lock(); }
void UnlockProcessMutex() ABSL_NO_THREAD_SAFETY_ANALYSIS { process_mutex.Unlock(); }

[[gnu::constructor]] void HoldProcessMutexAcrossForks() {
  pthread_atfork(LockProcessMutex, UnlockProcessMutex, UnlockProcessMutex);
}

}  // namespace

void Leak(std::shared_ptr<const void> object) {
  struct Node {
    std::shared_ptr<const void> object;
    const Node* next;
  };
  static constinit std::atomic<const Node*> leaked = nullptr;
  auto* node = new Node{std::move(object), nullptr};
  node->next = leaked.exchange(node);
}

}  // namespace halyard::internal
