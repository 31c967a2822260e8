#include "integrations/ggml/backend/context.h"

#include <algorithm>
#include <utility>

#include "integrations/ggml/log.h"
#include "integrations/ggml/ops/graph.h"

namespace halyard::ggml {
namespace {

void Poison(std::span<std::byte> memory) { std::ranges::fill(memory, std::byte{0xff}); }

// Some vendors of Vulkan devices do not count their compute units.
DeviceInfo WithComputeUnits(DeviceInfo info) {
  if (info.compute_units == 0) info.compute_units = info.kind == DeviceKind::kDiscreteGpu ? 96 : 16;
  return info;
}

}  // namespace

Context::Context(std::string name, size_t uri_index, const Device& device, Queue queue)
    : name_(std::move(name)),
      uri_index_(uri_index),
      device_(device),
      queue_(std::move(queue)),
      description_(absl::StrCat(info().name, " (", info().uri, ")")),
      workspace_{KernelCache(device), queue_.affinity(), WithComputeUnits(info())} {}

void Context::Note(const absl::Status& status) {
  if (failure_.ok() && !status.ok()) Log(GGML_LOG_LEVEL_ERROR, name_, ": ", status.message());
  failure_.Update(status);
}

bool Context::Check(const absl::Status& status) {
  if (status.ok()) return true;
  const std::scoped_lock lock(mutex_);
  Note(status);
  queue_.Finish().IgnoreError();
  DropFinishedDownloads();
  for (const Download& download : std::exchange(downloads_, {})) {
    Poison(download.to);
  }
  return false;
}

const Queue& Context::Flushed() {
  const std::scoped_lock lock(mutex_);
  Note(held_writes_.Submit(device_, queue_));
  return queue_;
}

void Context::Write(const absl::StatusOr<Buffer>& to, std::span<const std::byte> from) {
  if (const std::scoped_lock lock(mutex_); to.ok() && held_writes_.Hold(*to, from)) return;
  Check(Flushed().Upload(to, from));
}

void Context::DropFinishedDownloads() {
  while (!downloads_.empty() &&
         downloaded_.Wait(downloads_.front().number, absl::ZeroDuration()).ok()) {
    downloads_.pop_front();
  }
}

void Context::StartDownload(std::span<std::byte> to, const Ref& from,
                            const std::optional<Buffer>& pinned) {
  std::unique_lock lock(mutex_);
  DropFinishedDownloads();
  downloads_.push_back({++download_count_, to});
  const Order order = {.signal = {downloaded_.At(download_count_)}};
  absl::Status status = held_writes_.Submit(device_, queue_);
  if (status.ok()) {
    status = pinned ? queue_.Copy(*pinned, from, order) : queue_.DownloadAsync(to, from, order);
  }
  if (status.ok()) return;
  downloads_.pop_back();
  lock.unlock();
  Poison(to);
  Check(status);
}

// The old scratch is gone before the new one is allocated. Spare room saves most later growth.
absl::Status Context::GrowScratch() {
  recordings_.Clear();
  workspace_.scratch = {};
  HALYARD_RETURN_IF_ERROR(queue_.Finish());
  const uint64_t size_bytes = workspace_.wanted_scratch_bytes;
  const AllocateOptions options = {.affinity = queue_.affinity(), .label = "ggml scratch"};
  absl::StatusOr<Buffer> scratch = device_.Allocate(size_bytes + size_bytes / 4, options);
  if (!scratch.ok()) scratch = device_.Allocate(size_bytes, options);
  HALYARD_ASSIGN_OR_RETURN(workspace_.scratch, std::move(scratch));
  return absl::OkStatus();
}

absl::Status Context::Submit(const ggml_cgraph& graph, uint32_t threads) {
  const std::scoped_lock lock(mutex_);
  Note(held_writes_.Submit(device_, queue_));
  HALYARD_RETURN_IF_ERROR(failure_);
  if (std::ranges::none_of(NodesOf(graph),
                           [](const Tensor* node) { return NeedsComputing(*node); })) {
    return absl::OkStatus();
  }
  if (info().kind == DeviceKind::kCpu) {
    workspace_.info.compute_units =
        std::min(threads == 0 ? UINT32_MAX : threads, info().compute_units);
  }
  absl::StatusOr<CommandBuffer> commands = recordings_.Get(workspace_, graph);
  if (!commands.ok() && workspace_.lacks_scratch()) {
    HALYARD_RETURN_IF_ERROR(GrowScratch());
    commands = recordings_.Get(workspace_, graph);
  }
  return commands.ok() ? queue_.Execute(*commands) : commands.status();
}

ggml_status Context::Compute(const ggml_cgraph& graph, uint32_t threads) {
  const absl::Status status = Submit(graph, threads);
  if (status.ok()) return GGML_STATUS_SUCCESS;
  Log(GGML_LOG_LEVEL_ERROR, name_, ": ", status.message());
  return absl::IsResourceExhausted(status) ? GGML_STATUS_ALLOC_FAILED : GGML_STATUS_FAILED;
}

void Context::Forget() {
  const std::scoped_lock lock(mutex_);
  Note(held_writes_.Submit(device_, queue_));
  recordings_.Clear();
  workspace_.scratch = {};
}

void Context::ReleaseIfUnused() {
  const std::scoped_lock lock(mutex_);
  if (device_.memory(queue_.affinity()).live_bytes != 0) return;
  recordings_.Clear();
  workspace_ = {KernelCache({}), workspace_.affinity, {}};
  queue_ = {};
  device_ = {};
}

}  // namespace halyard::ggml
