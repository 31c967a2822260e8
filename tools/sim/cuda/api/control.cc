#include "tools/sim/cuda/control.h"

#include <algorithm>
#include <string_view>

#include "tools/sim/cuda/api/call.h"
#include "tools/sim/cuda/api/entry_points.h"
#include "tools/sim/cuda/driver/driver.h"
#include "tools/sim/cuda/error.h"

namespace halyard::sim::cuda {
namespace {

// The driver, locked.
struct Access {
  CallRecord& Calls(std::string_view name) const {
    if (std::ranges::count(EntryPoints(), name, &EntryPoint::name) == 0) {
      Abort("control: there is no entry point ", name);
    }
    return driver.calls[std::string(name)];
  }

  int Checked(int gpu) const {
    if (gpu < 0 || gpu >= driver.settings.gpus) Abort("control: there is no card ", gpu);
    return gpu;
  }

  Driver& driver = Driver::Get();
  Lock lock{driver.mutex};
};

uint64_t CountCalls(const char* name) {
  const Access access;
  if (name != nullptr) return access.Calls(name).count;
  uint64_t total = 0;
  for (const auto& [known, record] : access.driver.calls) total += record.count;
  return total;
}

uint64_t CountOwnCalls(const char* name) {
  if (name != nullptr) Access().Calls(name);
  uint64_t total = 0;
  for (size_t i = 0; i < EntryPoints().size(); ++i) {
    if (name == nullptr || EntryPoints()[i].name == name) total += ThreadState::Get().calls[i];
  }
  return total;
}

void FailCall(const char* name, uint64_t nth, int error) {
  const Access access;
  CallRecord& record = access.Calls(name);
  record.failures[record.count + nth] = static_cast<CUresult>(error);
}

void Fault(int gpu, int error) {
  Access access;
  access.Checked(gpu);
  // By index, since contexts may be added while this waits.
  for (size_t i = 0; i < access.driver.contexts.size(); ++i) {  // NOLINT(modernize-loop-convert)
    Context& context = access.driver.contexts[i];
    if (context.gpu != gpu) continue;
    access.driver.scheduler.Fault(access.lock, context, static_cast<CUresult>(error));
  }
}

void Pause(int gpu, bool paused) {
  const Access access;
  access.driver.scheduler.Pause(access.Checked(gpu), paused);
}

void HoldHostFunctions(bool held) { Access().driver.scheduler.HoldHostFunctions(held); }

int LiveContexts(int gpu) {
  const Access access;
  return access.driver.CountContexts(access.Checked(gpu));
}

int CreatedContexts(int gpu) {
  const Access access;
  return access.driver.created_contexts[access.Checked(gpu)];
}

uint64_t LiveObjects() {
  const Access access;
  uint64_t total = 0;
  for (const auto& [kind, count] : access.driver.CountObjects()) total += count;
  return total;
}

uint64_t AllocatedBytes(int gpu) {
  const Access access;
  return access.driver.memory.used_bytes(access.Checked(gpu));
}

}  // namespace

extern "C" const Control halyard_sim_cuda_control = {
    .count_calls = CountCalls,
    .count_own_calls = CountOwnCalls,
    .fail_call = FailCall,
    .fault = Fault,
    .pause = Pause,
    .hold_host_functions = HoldHostFunctions,
    .live_contexts = LiveContexts,
    .created_contexts = CreatedContexts,
    .live_objects = LiveObjects,
    .allocated_bytes = AllocatedBytes,
};

}  // namespace halyard::sim::cuda
