// `Queue::Native`.

#include "halyard/native.h"

#include <utility>
#include <vector>

#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/queue/submit.h"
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
  return internal::SubmitCall(*this, internal::call::Native(), order, [&](internal::Work& work) {
    if (!function) return internal::Invalid("the function is null");
    for (size_t i = 0; i < refs.size(); ++i) {
      const absl::Status status =
          work.single.Declare(refs[i], {.nullable = true}, internal::AccessMode::kMayWrite);
      HALYARD_RETURN_IF_ERROR(internal::Within(status, "reference ", i));
    }
    internal::NativeCall call(std::move(function), refs);
    if (state_->scheduler->device()->info().capabilities.native_stream) {
      // What the function has enqueued runs whatever it returns, so its error waits for that to
      // end.
      work.native = [call = std::move(call), &late = work.late_failure](void* stream) mutable {
        const internal::NativeScope scope;
        late = call(stream);
      };
    } else {
      work.host_step = [call = std::move(call)]() mutable { return call(nullptr); };
      work.is_call = true;
    }
    return absl::OkStatus();
  });
}

}  // namespace halyard
