#include "drivers/vulkan/parent_threads.h"

#include <pthread.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdint>

#include "halyard/driver/process.h"
#include "halyard/driver/thread.h"

namespace halyard::vulkan {
namespace {

constinit std::atomic<int> live_instances = 0;
constinit thread_local uint64_t stacks_at_fork = 0;

// The number of stacks that this process has inherited, and how many of them have a thread again.
constinit driver::Mutex stacks_mutex;
constinit uint64_t inherited_stacks = 0;
constinit uint64_t taken_stacks = 0;

void CountStacks() {
  constexpr uint64_t kSpareStacks = 8;  // glibc also caches a few stacks of ended threads.
  struct stat tasks = {};
  // /proc/self/task has a link for each thread.
  const bool is_counted = live_instances > 0 && stat("/proc/self/task", &tasks) == 0;
  stacks_at_fork = is_counted ? tasks.st_nlink + kSpareStacks : 0;
}

struct ReplaceThreadsAtExit {
  ~ReplaceThreadsAtExit() { ReplaceParentThreads(); }
};

void InheritStacks() {
  inherited_stacks += stacks_at_fork;
  taken_stacks = 0;
  if (stacks_at_fork == 0) return;
  // `exit` destroys the calling thread's thread-local variables before it runs any handler.
  thread_local const ReplaceThreadsAtExit at_exit;
}

[[gnu::constructor]] void CountStacksAtForks() {
  pthread_atfork(CountStacks, nullptr, InheritStacks);
}

}  // namespace

void NoteInstanceCreated() { ++live_instances; }

void NoteInstanceDestroyed() { --live_instances; }

void ReplaceParentThreads() {
  const driver::ForkDelay fork_delay;  // A child must not find the mutex locked.
  driver::MutexLock lock(stacks_mutex);
  for (; taken_stacks < inherited_stacks; ++taken_stacks) {
    pthread_t ignored = {};
    pthread_create(&ignored, nullptr, [](void*) -> void* { return nullptr; }, nullptr);
  }
}

}  // namespace halyard::vulkan
