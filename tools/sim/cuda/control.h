// What a test can ask of the stand-in libcuda.so.1. docs/simulators.md is the guide.
//
//   const halyard::sim::cuda::Control* control = halyard::sim::cuda::FindControl();
//   control->fail_call("cuMemAlloc", 1, CUDA_ERROR_OUT_OF_MEMORY);

#ifndef HALYARD_TOOLS_SIM_CUDA_CONTROL_H_
#define HALYARD_TOOLS_SIM_CUDA_CONTROL_H_

#include <dlfcn.h>

#include <cstdint>

namespace halyard::sim::cuda {

// Entry points are named without their version suffix; a name that the stand-in lacks aborts.
// `gpu` numbers the simulated cards before CUDA_VISIBLE_DEVICES is applied. `error` is a CUresult.
// Every function may be called from any thread, before cuInit too.
struct Control {
  // Calls of `name` since the process began, or of all entry points if it is null.
  uint64_t (*count_calls)(const char* name);

  // Those of them that the calling thread made.
  uint64_t (*count_own_calls)(const char* name);

  // Makes the `nth` call of `name` from now (1 is the next) give `error` and do nothing.
  void (*fail_call)(const char* name, uint64_t nth, int error);

  // Gives each context on `gpu` the sticky `error`, as a faulting kernel would.
  void (*fault)(int gpu, int error);

  // While a card is paused, its streams accept work and start none of it.
  void (*pause)(int gpu, bool paused);

  // While they are held, a host function that has started does not reach its first instruction.
  void (*hold_host_functions)(bool held);

  // Contexts on `gpu`, primary or not: those that exist now, and all that were ever made.
  int (*live_contexts)(int gpu);
  int (*created_contexts)(int gpu);

  // Allocations, registrations, streams, events, modules, graphs and graph execs that exist now.
  uint64_t (*live_objects)();

  // Device memory that is allocated on `gpu` now.
  uint64_t (*allocated_bytes)(int gpu);
};

// Opens libcuda.so.1 for good. Null unless that is the stand-in.
inline const Control* FindControl() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) return nullptr;
  return static_cast<const Control*>(dlsym(library, "halyard_sim_cuda_control"));
}

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_CONTROL_H_
