#include "hal/core/memory/ordered_storage.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "hal/core/base/errors.h"
#include "halyard/device.h"
#include "halyard/driver/align.h"

namespace halyard::internal {
namespace {

// Once this many bytes are draining, a busy queue waits for them instead of growing the pool.
// Otherwise a host that runs ahead of the device would reserve the whole budget.
constexpr uint64_t kDrainingThresholdBytes = 256 << 20;

}  // namespace

OrderedStorage::OrderedStorage(std::shared_ptr<PhysicalDevice> device, Memory memory,
                               uint64_t size_bytes)
    : Storage(std::move(device), memory, {}), size_bytes_(size_bytes) {}

OrderedStorage::~OrderedStorage() {
  if (block_) block_->MarkDraining();
}

absl::StatusOr<bool> OrderedStorage::Bind(bool queue_is_busy) {
  driver::MutexLock lock(mutex_);
  if (stage_ != Stage::kWaiting) return true;

  Pool& pool = device()->pool(memory());
  const uint64_t block_bytes = driver::AlignUp(size_bytes_, kAllocationAlignment);
  // Read the usage first, so that a block freed later is either reused below or counted here.
  const Pool::Usage usage = pool.usage();
  std::optional<Pool::Block> block = block_bytes == 0 ? Pool::Block() : pool.Reuse(block_bytes);
  if (!block) {
    if (queue_is_busy && usage.draining_bytes >= std::max(block_bytes, kDrainingThresholdBytes)) {
      return false;
    }
    const absl::StatusOr<Pool::Block> grown = pool.Allocate(block_bytes);
    if (!grown.ok()) {
      const bool could_fit =
          usage.live_bytes - usage.draining_bytes + block_bytes <= pool.budget_bytes();
      if (absl::IsResourceExhausted(grown.status()) && usage.draining_bytes > 0 && could_fit) {
        return false;
      }
      return WithLabel(grown.status(), "buffer", label);
    }
    block = *grown;
  }
  block_ = std::make_shared<PooledStorage>(device(), memory(), *block);
  stage_ = Stage::kBound;
  return true;
}

void OrderedStorage::EndAllocate() {
  driver::MutexLock lock(mutex_);
  if (stage_ == Stage::kWaiting) stage_ = Stage::kNeverBound;
}

absl::Status OrderedStorage::BeginFree(const LogicalQueue& queue) {
  driver::MutexLock lock(mutex_);
  if (freeing_queue_ != nullptr || stage_ == Stage::kFreed) return NoBlockError(Stage::kFreed);
  freeing_queue_ = &queue;
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Storage>> OrderedStorage::Unbind() {
  driver::MutexLock lock(mutex_);
  if (stage_ != Stage::kBound) return NoBlockError(stage_);
  stage_ = Stage::kFreed;
  block_->MarkDraining();
  return std::shared_ptr<Storage>(std::move(block_));
}

void OrderedStorage::EndFree() {
  driver::MutexLock lock(mutex_);
  freeing_queue_ = nullptr;
}

void OrderedStorage::ExplainFree(std::string clause) {
  driver::MutexLock lock(mutex_);
  free_clause_ = std::move(clause);
}

absl::Status OrderedStorage::CheckUsable(const LogicalQueue* queue) const {
  HALYARD_RETURN_IF_ERROR(device()->CheckProcess());
  driver::MutexLock lock(mutex_);
  // A `Free` that is held on another queue may well be waiting for this work.
  if (queue != nullptr && queue == freeing_queue_) return NoBlockError(Stage::kFreed);
  return stage_ == Stage::kFreed ? NoBlockError(stage_) : absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Storage>> OrderedStorage::Pin() const {
  HALYARD_RETURN_IF_ERROR(device()->CheckProcess());
  driver::MutexLock lock(mutex_);
  if (stage_ != Stage::kBound) return NoBlockError(stage_);
  return std::shared_ptr<Storage>(block_);
}

absl::Status OrderedStorage::NoBlockError(Stage stage) const {
  const char* reason = stage == Stage::kFreed     ? "is used after its Free"
                       : stage == Stage::kWaiting ? "is used before its Allocate"
                                                  : "has no memory, since its Allocate failed";
  return Error(absl::StatusCode::kFailedPrecondition, Labelled("a queue-ordered buffer", label),
               " of ", size_bytes_, " bytes ", reason, stage == Stage::kFreed ? free_clause_ : "");
}

}  // namespace halyard::internal
