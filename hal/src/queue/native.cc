// `Queue::Native`.

#include "halyard/native.h"

#include <utility>
#include <vector>

#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/layers/stack.h"
#include "hal/src/scheduling/scheduler.h"
#include "halyard/queue.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

// The user's function with its buffers, which it keeps alive until the work has ended.
class NativeCall {
 public:
  using Function = absl::AnyInvocable<absl::Status(const NativeWork&)>;

  NativeCall(Function function, absl::Span<const Ref> refs) : function_(std::move(function)) {
    for (const Ref& ref : refs) buffers_.push_back(Access::buffer(ref));
  }

  absl::Status operator()(void* stream) {
    std::vector<NativeBuffer> natives;
    natives.reserve(buffers_.size());
    for (Buffer& buffer : buffers_) {
      if (Access::state(buffer)) {
        HALYARD_ASSIGN_OR_RETURN(buffer, Pin(buffer));
      }
      natives.push_back(Export(buffer));
    }
    return function_({stream, natives});
  }

 private:
  Function function_;
  std::vector<Buffer> buffers_;
};

}  // namespace
}  // namespace internal

absl::Status Queue::Native(absl::Span<const Ref> refs,
                           absl::AnyInvocable<absl::Status(const NativeWork&)> function,
                           const Order& order) const {
  if (layers_) return layers_->Submit(*this, internal::call::Native{refs, function}, order);
  HALYARD_RETURN_IF_ERROR(CheckQueue(state_.get()));
  if (!function) return state_->Refusal("Native", internal::Invalid("the function is null"));
  internal::Scheduler& scheduler = *state_->scheduler;
  internal::Scheduler::Draft draft = scheduler.NewOperation();
  internal::Work& work = draft->work;
  for (size_t i = 0; i < refs.size(); ++i) {
    const absl::Status status = work.single.Declare(refs[i], {.nullable = true});
    HALYARD_RETURN_IF_ERROR(state_->Refusal("Native", internal::Within(status, "reference ", i)));
  }
  HALYARD_RETURN_IF_ERROR(state_->Refusal("Native", work.BindSingle(*state_)));

  internal::NativeCall call(std::move(function), refs);
  if (scheduler.device()->info().capabilities.native_stream) {
    // What the function has enqueued runs whatever it returns, so its error waits for that to end.
    work.native = [call = std::move(call), &late = work.late_failure](void* stream) mutable {
      const internal::NativeScope scope;
      late = call(stream);
    };
  } else {
    work.host_step = [call = std::move(call)]() mutable { return call(nullptr); };
    work.is_call = true;
  }
  return scheduler.Submit(*state_, std::move(draft), order).status();
}

}  // namespace halyard
