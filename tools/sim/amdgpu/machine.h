// All the state of the simulated kernel and cards, and the thread that runs the cards.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_MACHINE_H_
#define HALYARD_TOOLS_SIM_AMDGPU_MACHINE_H_

#include <linux/kfd_ioctl.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "tools/sim/amdgpu/events.h"
#include "tools/sim/amdgpu/gpu.h"
#include "tools/sim/amdgpu/memory.h"
#include "tools/sim/amdgpu/queue.h"
#include "tools/sim/amdgpu/settings.h"
#include "tools/sim/random.h"

namespace halyard::sim::amdgpu {

// Everything that changes needs the lock. It is never destroyed, since a process may exit while
// ROCr's threads are in it.
class Machine {
 public:
  using Lock = std::unique_lock<std::mutex>;

  // The machine of this process. The child of a fork has a new one, as it would a new kernel state.
  static Machine& Get();

  Lock Enter() { return Lock(mutex_); }

  // These throw `Refusal`.
  void CreateQueue(Gpu& gpu, kfd_ioctl_create_queue_args& args);
  void DestroyQueue(Lock& lock, uint32_t id);
  Queue& GetQueue(uint32_t id);

  // Says that a queue may be able to go on, now or very soon.
  void Wake();

  // Waits for the slice of a kernel to end. No other starts until the lock is released.
  void Halt(Lock& lock);

  // Raises the memory event, and stops every queue of the card for good, as the kernel does.
  void FaultMemory(Gpu& gpu, uint64_t address, isa::Fault::Kind access);

  const Settings& settings() const { return settings_; }
  const std::map<std::string, std::string>& topology() const { return topology_; }
  Memory& memory() { return memory_; }
  Events& events() { return events_; }
  std::vector<Gpu>& gpus() { return gpus_; }
  const std::map<uint32_t, std::unique_ptr<Queue>>& queues() const { return queues_; }

  bool xnack;
  uint64_t created_signals = 0;
  uint64_t destroyed_signals = 0;

 private:
  using Clock = std::chrono::steady_clock;

  explicit Machine(const Settings& settings);

  [[noreturn]] void Run();
  bool AdvanceQueues();
  bool RunSlice(Lock& lock);
  void Sleep(Lock& lock);

  // Calls `work`, and turns its failure on the packet `id()` into what hardware would do.
  template <typename Work, typename Id>
  void Attempt(Queue& queue, Work work, Id id);

  const Settings settings_;
  const std::map<std::string, std::string> topology_;
  std::mutex mutex_;
  Random random_;
  Memory memory_;
  Events events_;
  std::vector<Gpu> gpus_;
  std::map<uint32_t, std::unique_ptr<Queue>> queues_;
  uint32_t next_queue_id_ = 0;

  std::condition_variable wake_;
  Clock::time_point last_activity_;
  std::condition_variable halting_;  // Either of the next two has changed.
  bool in_slice_ = false;
  int halters_ = 0;
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_MACHINE_H_
