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

  explicit NativeCall(Function function) : function_(std::move(function)) {}

  absl::Status Add(const LogicalQueue& queue, const Ref& ref) {
    HALYARD_RETURN_IF_ERROR(CheckBuffer(*queue.scheduler->device(), ref, {.nullable = true}));
    const Buffer& buffer = buffers_.emplace_back(Access::buffer(ref));
    const OrderedStorage* ordered =
        Access::state(buffer) ? Access::state(buffer)->ordered() : nullptr;
    return ordered != nullptr ? ordered->CheckUsable(&queue) : absl::OkStatus();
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
  if (!state_) return internal::EmptyHandle("Queue");
  if (!function) return state_->Refusal("Native", internal::Invalid("the function is null"));
  internal::NativeCall call(std::move(function));
  for (size_t i = 0; i < refs.size(); ++i) {
    HALYARD_RETURN_IF_ERROR(
        state_->Refusal("Native", internal::Within(call.Add(*state_, refs[i]), "reference ", i)));
  }

  internal::Scheduler& scheduler = *state_->scheduler;
  if (!scheduler.device()->info().capabilities.native_stream) {
    return Call([call = std::move(call)]() mutable { return call(nullptr); }, order);
  }
  internal::Scheduler::Draft draft = scheduler.NewOperation();
  // What the function has enqueued runs whatever it returns, so its error waits for that to end.
  draft->work.native = [call = std::move(call), &late = draft->work.late_failure](
                           void* stream) mutable { late = call(stream); };
  return scheduler.Submit(*state_, std::move(draft), order).status();
}

}  // namespace halyard
