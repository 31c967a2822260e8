#include "drivers/cuda/scope.h"

#include <utility>

namespace halyard::cuda {
namespace {

constinit thread_local ThreadScope* innermost_scope = nullptr;

}  // namespace

// Only the calls that come before there is a context are made outside a scope.
CUresult Api::Provide(stream::Needs needs) {
  return innermost_scope == nullptr ? CUDA_SUCCESS : innermost_scope->Provide(needs);
}

ThreadScope::ThreadScope(const Api& cu, CUcontext context, const common::ExitGate& gate)
    : cu_(cu),
      context_(context),
      pass_(gate.Enter()),
      outer_(std::exchange(innermost_scope, this)) {}

ThreadScope::~ThreadScope() {
  innermost_scope = outer_;
  if (is_relaxed_) cu_.exchange_capture_mode(&other_mode_);
  CUcontext popped = nullptr;
  if (pushed_) cu_.ctx_pop_current(&popped);
}

CUresult ThreadScope::Provide(stream::Needs needs) {
  using enum stream::Needs;
  if (pass_ == nullptr) return CUDA_ERROR_DEINITIALIZED;
  if (!is_current_ && (needs == kContext || needs == kBoth)) {
    if (const CUresult result = MakeCurrent(); result != CUDA_SUCCESS) return result;
  }
  return !is_relaxed_ && (needs == kRelaxed || needs == kBoth) ? Relax() : CUDA_SUCCESS;
}

CUresult ThreadScope::MakeCurrent() {
  CUcontext current = nullptr;
  if (cu_.ctx_get_current(&current) != CUDA_SUCCESS || current != context_) {
    if (const CUresult result = cu_.ctx_push_current(context_); result != CUDA_SUCCESS) {
      return result;
    }
    pushed_ = true;
  }
  is_current_ = true;
  return CUDA_SUCCESS;
}

CUresult ThreadScope::Relax() {
  const CUresult result = cu_.exchange_capture_mode(&other_mode_);
  is_relaxed_ = result == CUDA_SUCCESS;
  return result;
}

}  // namespace halyard::cuda
