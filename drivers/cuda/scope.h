// Saves and restores CUDA's per-thread state, which belongs to the application.

#ifndef HALYARD_DRIVERS_CUDA_SCOPE_H_
#define HALYARD_DRIVERS_CUDA_SCOPE_H_

#include <cuda.h>

#include "drivers/common/exit_gate.h"
#include "drivers/cuda/api.h"
#include "drivers/stream/library.h"

namespace halyard::cuda {

// A scope changes the thread's state only when a call needs that, and restores it on destruction.
// If scopes are nested, the innermost one applies.
class ThreadScope {
 public:
  ThreadScope(const Api& cu, CUcontext context, const common::ExitGate& gate);
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;
  ~ThreadScope();

  // Sets up the state in `needs`. After an error, skip the call: it might reach another context.
  CUresult Provide(stream::Needs needs);

 private:
  CUresult MakeCurrent();
  CUresult Relax();

  const Api& cu_;
  CUcontext const context_;
  const common::ExitGate::Pass pass_;
  ThreadScope* const outer_;
  bool is_current_ = false;
  bool pushed_ = false;
  bool is_relaxed_ = false;
  CUstreamCaptureMode other_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_SCOPE_H_
