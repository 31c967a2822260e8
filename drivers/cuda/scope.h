// The state that CUDA keeps for each thread, which belongs to the program around Halyard.

#ifndef HALYARD_DRIVERS_CUDA_SCOPE_H_
#define HALYARD_DRIVERS_CUDA_SCOPE_H_

#include <cuda.h>

#include "drivers/common/exit_gate.h"
#include "drivers/cuda/api.h"
#include "drivers/stream/library.h"

namespace halyard::cuda {

// Changes the thread's state only once a call within it needs that, and restores it at its end.
// Of nested scopes, the innermost serves.
class ThreadScope {
 public:
  ThreadScope(const Api& cu, CUcontext context, const common::ExitGate& gate);
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;
  ~ThreadScope();

  // After an error the call must not be made: it might reach another context.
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
