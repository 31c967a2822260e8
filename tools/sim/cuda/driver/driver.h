// The state of the whole simulated driver.

#ifndef HALYARD_TOOLS_SIM_CUDA_DRIVER_DRIVER_H_
#define HALYARD_TOOLS_SIM_CUDA_DRIVER_DRIVER_H_

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "tools/sim/cuda/driver/context.h"
#include "tools/sim/cuda/driver/memory.h"
#include "tools/sim/cuda/driver/scheduler.h"
#include "tools/sim/cuda/settings.h"

namespace halyard::sim::cuda {

// The calls of one entry point, in all its versions.
struct CallRecord {
  uint64_t count = 0;
  std::map<uint64_t, CUresult> failures;  // By the count at which they happen.
};

// A capture of one stream. Events cannot join others to it.
struct Capture {
  std::thread::id thread;
  CUstreamCaptureMode mode;
  std::vector<std::shared_ptr<const Work>> work = {};
};

// Everything is guarded by `mutex`, but for `settings`.
struct Driver {
  enum class Phase { kNew, kInitialized, kExiting };

  // It is never destroyed, since its threads and the program's may outlive `main`.
  static Driver& Get();

  explicit Driver(Settings read);

  // cuInit. Throws its error.
  void Initialize();

  // Takes a reference, and makes the context if it is the first.
  void Retain(Context& context);

  // Drops one. The last waits for the context's work, and aborts if it still owns anything.
  void Release(Lock& lock, Context& context);

  // How many objects of each kind `owner` has, or everyone if it is not given.
  std::map<std::string, uint64_t> CountObjects(std::optional<const Context*> owner = {}) const;

  int CountContexts(int gpu) const;

  const Settings settings;
  std::mutex mutex;
  Phase phase = Phase::kNew;
  std::vector<int> visible;      // The card of each ordinal.
  std::deque<Context> contexts;  // It begins with each card's primary context.
  std::vector<int> created_contexts;
  std::unordered_map<uintptr_t, std::shared_ptr<Object>> objects;
  uintptr_t last_handle = uintptr_t{0xc0da} << 48;  // No handle is given out twice.
  std::map<std::string, CallRecord, std::less<>> calls;
  std::map<const Stream*, Capture> captures;
  // The writes of words that may be unfinished, by address and value.
  std::map<uint64_t, std::map<uint64_t, std::shared_ptr<Task>>> signals;
  Memory memory;
  Scheduler scheduler;
};

// Whether this is a child of the process that called cuInit. CUDA does not survive a fork.
bool IsForkedChild();

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_DRIVER_DRIVER_H_
