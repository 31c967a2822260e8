// Pinned memory for small uploads and downloads.

#ifndef HAL_CORE_MEMORY_STAGING_H_
#define HAL_CORE_MEMORY_STAGING_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "hal/core/device/physical_device.h"
#include "halyard/buffer.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

// A bounded set of chunks. Each chunk is handed out front to back, and is reused once nothing
// refers to any part of it.
class Staging {
 public:
  static constexpr uint64_t kChunkBytes = 1 << 20;
  static constexpr size_t kMaxChunks = 8;

  explicit Staging(std::shared_ptr<PhysicalDevice> device) : device_(std::move(device)) {}

  // Returns nullopt if the size exceeds a chunk or none is available. Never waits for the device.
  std::optional<Buffer> Take(uint64_t size_bytes);

  // Drops the chunks. A chunk that is in use returns to the pool when its work retires.
  void Trim();

 private:
  bool ChooseChunk() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::shared_ptr<PhysicalDevice> device_;
  driver::Mutex mutex_;
  // `Take` allocates from the last chunk.
  std::vector<std::shared_ptr<Storage>> chunks_ ABSL_GUARDED_BY(mutex_);
  uint64_t used_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_MEMORY_STAGING_H_
