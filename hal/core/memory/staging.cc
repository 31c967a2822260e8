#include "hal/core/memory/staging.h"

#include "hal/core/base/access.h"
#include "hal/core/memory/storage.h"
#include "halyard/driver/align.h"

namespace halyard::internal {

std::optional<Buffer> Staging::Take(uint64_t size_bytes) {
  constexpr uint64_t kCacheLineBytes = 64;
  if (size_bytes > kChunkBytes) return std::nullopt;
  driver::MutexLock lock(mutex_);
  if (chunks_.empty() || used_bytes_ + size_bytes > kChunkBytes) {
    if (!ChooseChunk()) return std::nullopt;
    used_bytes_ = 0;
  }
  const uint64_t offset_bytes = used_bytes_;
  used_bytes_ += driver::AlignUp(size_bytes, kCacheLineBytes);
  return Access::View(chunks_.back(), offset_bytes, size_bytes);
}

void Staging::Trim() {
  driver::MutexLock lock(mutex_);
  chunks_.clear();
}

bool Staging::ChooseChunk() {
  for (std::shared_ptr<Storage>& chunk : chunks_) {
    if (chunk.use_count() != 1) continue;
    // The count is read without ordering. Dropping a reference acquires what earlier users did.
    std::shared_ptr<Storage>(chunk).reset();
    std::swap(chunk, chunks_.back());
    return true;
  }
  if (chunks_.size() == kMaxChunks) return false;
  const absl::StatusOr<Buffer> chunk = AllocateBuffer(device_, kChunkBytes, Memory::kHost);
  if (chunk.ok()) chunks_.push_back(Access::state(*chunk));
  return chunk.ok();
}

}  // namespace halyard::internal
