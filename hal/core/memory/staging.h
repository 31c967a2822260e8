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

// A bounded set of chunks. Each is handed out front to back, and starts over once nothing refers to
// any part of it.
class Staging {
 public:
  static constexpr uint64_t kChunkBytes = 1 << 20;
  static constexpr size_t kMaxChunks = 8;

  explicit Staging(std::shared_ptr<PhysicalDevice> device) : device_(std::move(device)) {}

  // Nothing if the size is above a chunk's, or there is no room. Never waits for the device.
  std::optional<Buffer> Take(uint64_t size_bytes);

  // Lets go of the chunks. Those in use go back to the pool when their work retires.
  void Trim();

 private:
  bool ChooseChunk() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::shared_ptr<PhysicalDevice> device_;
  driver::Mutex mutex_;
  // The last one is being handed out.
  std::vector<std::shared_ptr<Storage>> chunks_ ABSL_GUARDED_BY(mutex_);
  uint64_t used_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_MEMORY_STAGING_H_
