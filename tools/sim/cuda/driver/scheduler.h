// Runs work in any order that its dependencies allow.

#ifndef HALYARD_TOOLS_SIM_CUDA_DRIVER_SCHEDULER_H_
#define HALYARD_TOOLS_SIM_CUDA_DRIVER_SCHEDULER_H_

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "tools/sim/cuda/driver/context.h"
#include "tools/sim/cuda/driver/memory.h"
#include "tools/sim/cuda/driver/work.h"
#include "tools/sim/random.h"

namespace halyard::sim::cuda {

using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

struct Task {
  Context* context = nullptr;
  std::shared_ptr<const Work> work;  // Null for a mere point in the order, and once it is done.
  uint64_t number = 0;
  size_t blockers = 0;
  std::vector<std::shared_ptr<Task>> successors;
  Clock::time_point not_before;
  Stepper stepper;
  bool done = false;
};

// Each card has a thread that takes turns among all its ready tasks at random, and one more thread
// runs every host function. Callers hold the mutex; the threads let go of it while they work.
class Scheduler {
 public:
  Scheduler(std::mutex& mutex, const Memory& memory, int gpus, uint32_t seed)
      : mutex_(mutex), memory_(memory), engines_(gpus + 1), paused_(gpus), random_(seed) {}

  // Starts the threads that a card needs, for good.
  void Start(int gpu);

  // `after` may hold nulls.
  std::shared_ptr<Task> Submit(Context& context, std::shared_ptr<const Work> work,
                               std::span<const std::shared_ptr<Task>> after);

  // Submits after the stream's work and `other`.
  std::shared_ptr<Task> Append(Stream& stream, std::shared_ptr<const Work> work,
                               std::shared_ptr<Task> other = nullptr);

  void Await(Lock& lock, std::shared_ptr<Task> task);

  // Waits for all that has been submitted to `context` so far.
  void Drain(Lock& lock, const Context& context);

  // Makes `error` sticky and drops the context's work, once no kernel is in the middle of a step.
  void Fault(Lock& lock, Context& context, CUresult error);

  void Pause(int gpu, bool paused);

  // While they are held, a host function that has started does not get any further.
  void HoldHostFunctions(bool held);

  static bool InHostFunction();

 private:
  struct Engine {
    std::vector<std::shared_ptr<Task>> ready;
    std::condition_variable wake;
    bool started = false;
    bool stepping = false;
    int interrupters = 0;
  };

  void Serve(Engine& engine);
  std::shared_ptr<Task> TakeTask(Lock& lock, Engine& engine);
  void Release(std::shared_ptr<Task> task);
  void Fail(Context& context, CUresult error);
  Engine& host() { return engines_.back(); }

  std::mutex& mutex_;
  const Memory& memory_;
  std::deque<Engine> engines_;  // One for each card, and the host's.
  std::vector<bool> paused_;
  bool host_functions_held_ = false;
  std::condition_variable progress_;
  Random random_;
  uint64_t submitted_ = 0;
};

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_DRIVER_SCHEDULER_H_
