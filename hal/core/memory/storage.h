// The memory that `Buffer` handles are views of.

#ifndef HAL_CORE_MEMORY_STORAGE_H_
#define HAL_CORE_MEMORY_STORAGE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "hal/core/base/access.h"
#include "hal/core/base/attachments.h"
#include "hal/core/device/physical_device.h"
#include "hal/core/device/pool.h"
#include "hal/core/memory/region.h"
#include "halyard/buffer.h"
#include "halyard/driver/buffer.h"

namespace halyard::internal {

// The addresses of some memory. All members are zero if there is no memory.
struct Location {
  static Location In(const driver::Buffer& buffer, uint64_t offset_bytes) {
    return {&buffer, buffer.address() + offset_bytes,
            buffer.data() != nullptr ? buffer.data() + offset_bytes : nullptr};
  }

  const driver::Buffer* buffer = nullptr;
  uint64_t address = 0;
  std::byte* data = nullptr;  // Null if the host has no mapping.
};

class OrderedStorage;

// Restricts the writers of a storage.
enum class Protection : uint8_t {
  kNone,
  kConstant,  // Kernels may not write it, as with a `__constant__` global.
  kReadOnly,  // Nothing may write it, as with an import of immutable memory.
};

struct FailedWrite;

// The base class does not own its memory. Subclasses release theirs with the last reference.
class Storage {
 public:
  Storage(std::shared_ptr<PhysicalDevice> device, Memory memory, Location location)
      : device_(std::move(device)), memory_(memory), location_(location) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  const std::shared_ptr<PhysicalDevice>& device() const { return device_; }
  Memory memory() const { return memory_; }

  // The location is empty for a queue-ordered allocation; use `Pin` to find its current memory.
  const Location& location() const { return location_; }
  virtual OrderedStorage* ordered() { return nullptr; }

  Region RegionAt(uint64_t offset_bytes, uint64_t size_bytes) const {
    const void* space =
        location_.buffer != nullptr ? device_.get() : static_cast<const void*>(this);
    return Region{space, location_.address, reinterpret_cast<uintptr_t>(location_.data)}.Slice(
        offset_bytes, size_bytes);
  }

  bool IsReachableFrom(const PhysicalDevice& device) const {
    return device_.get() == &device || (from_pool() && device.Reaches(*device_));
  }
  // Returns the error for a use on `device`, which cannot reach this storage.
  absl::Status UnreachableError(const PhysicalDevice& device) const;

  // The label, the protection and `all_globals` are set before any handle is given out.
  std::string label;
  Protection protection = Protection::kNone;
  // For a global, the placeholder for all its executable's globals, which each dispatch may write.
  Storage* all_globals = nullptr;

  Attachments attachments;
  mutable std::shared_ptr<FailedWrite> failed_write;  // The scheduling lock guards it.

 private:
  // Only pooled memory is reachable from peers, since vendors share only their own allocations.
  virtual bool from_pool() const { return false; }

  const std::shared_ptr<PhysicalDevice> device_;
  const Memory memory_;
  const Location location_;
};

// A block of one of the device's pools, or nothing if the block's size is 0.
class PooledStorage : public Storage {
 public:
  // Checks a requested size against the device's limit, and gives the size of its block.
  static absl::StatusOr<uint64_t> BlockSize(const PhysicalDevice& device, uint64_t size_bytes);

  PooledStorage(std::shared_ptr<PhysicalDevice> device, Memory memory, const Pool::Block& block);
  ~PooledStorage() override;

  // Tells the pool that only issued work still holds the block.
  void MarkDraining();

 private:
  bool from_pool() const override { return true; }

  const Pool::Block block_;
  bool draining_ = false;
};

// Returns true if `ref` is marked `ReadOnly`, or names memory that was imported as read-only.
inline bool IsReadOnly(const Ref& ref) {
  const Storage* storage = Access::state(Access::buffer(ref)).get();
  return Access::read_only(ref) ||
         (storage != nullptr && storage->protection == Protection::kReadOnly);
}

// Returns the vendor's view of `buffer`, or all zeros if it has no location.
NativeBuffer Export(const Buffer& buffer);

absl::StatusOr<Buffer> AllocateBuffer(const std::shared_ptr<PhysicalDevice>& device,
                                      uint64_t size_bytes, Memory memory,
                                      const std::string& label = {});

absl::StatusOr<Buffer> ImportBuffer(const std::shared_ptr<PhysicalDevice>& device,
                                    std::span<std::byte> memory, ImportOptions options);
absl::StatusOr<Buffer> ImportBuffer(const std::shared_ptr<PhysicalDevice>& device,
                                    const NativeBuffer& memory, ImportOptions options);

}  // namespace halyard::internal

#endif  // HAL_CORE_MEMORY_STORAGE_H_
