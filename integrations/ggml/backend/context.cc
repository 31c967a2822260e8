#include "integrations/ggml/backend/context.h"

#include <algorithm>
#include <utility>

#include "integrations/ggml/log.h"
#include "integrations/ggml/ops/graph.h"

namespace halyard::ggml {

Context::Context(std::string name, const Device& device, Queue queue)
    : name_(std::move(name)),
      device_(device),
      queue_(std::move(queue)),
      description_(absl::StrCat(info().name, " (", info().uri, ")")),
      workspace_{KernelCache(device), queue_.affinity(), info()} {}

bool Context::Check(const absl::Status& status) {
  if (status.ok()) return true;
  const std::scoped_lock lock(mutex_);
  if (failure_.ok()) Log(GGML_LOG_LEVEL_ERROR, name_, ": ", status.message());
  failure_.Update(status);
  return false;
}

absl::Status Context::Submit(const ggml_cgraph& graph, uint32_t threads) {
  const std::scoped_lock lock(mutex_);
  HALYARD_RETURN_IF_ERROR(failure_);
  if (std::ranges::none_of(NodesOf(graph),
                           [](const Tensor* node) { return NeedsComputing(*node); })) {
    return absl::OkStatus();
  }
  if (info().kind == DeviceKind::kCpu) {
    workspace_.info.compute_units =
        std::min(threads == 0 ? UINT32_MAX : threads, info().compute_units);
  }
  HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, recordings_.Get(workspace_, graph));
  return queue_.Execute(commands);
}

ggml_status Context::Compute(const ggml_cgraph& graph, uint32_t threads) {
  const absl::Status status = Submit(graph, threads);
  if (status.ok()) return GGML_STATUS_SUCCESS;
  Log(GGML_LOG_LEVEL_ERROR, name_, ": ", status.message());
  return absl::IsResourceExhausted(status) ? GGML_STATUS_ALLOC_FAILED : GGML_STATUS_FAILED;
}

void Context::Forget() {
  const std::scoped_lock lock(mutex_);
  recordings_.Clear();
  workspace_.scratch = {};
}

}  // namespace halyard::ggml
