// What buffers are views of.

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

// Where memory is. All zero for none.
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

// What may not write a storage.
enum class Protection : uint8_t {
  kNone,
  kConstant,  // Kernels, as with a `__constant__` global.
  kReadOnly,  // Anything, as with an import of immutable memory.
};

struct FailedWrite;

// Memory that it does not own. Subclasses release theirs when the last reference goes.
class Storage {
 public:
  Storage(std::shared_ptr<PhysicalDevice> device, Memory memory, Location location)
      : device_(std::move(device)), memory_(memory), location_(location) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  const std::shared_ptr<PhysicalDevice>& device() const { return device_; }
  Memory memory() const { return memory_; }

  // None for a queue-ordered allocation, which has to be asked where it is at the time.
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
  // The error for a use on a device that it is not reachable from.
  absl::Status OutOfReach(const PhysicalDevice& device) const;

  // The label, the protection and `all_globals` are set before any handle is given out.
  std::string label;
  Protection protection = Protection::kNone;
  // Of a global: what stands for all the globals of its executable, which any of its kernels
  // writes.
  Storage* all_globals = nullptr;

  Attachments attachments;
  mutable std::shared_ptr<FailedWrite> failed_write;  // The scheduling lock guards it.

 private:
  // Vendors open only their own allocations to peers.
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

  // Tells the pool that from now on only issued work holds this.
  void MarkDraining();

 private:
  bool from_pool() const override { return true; }

  const Pool::Block block_;
  bool draining_ = false;
};

// Whether a reference is `ReadOnly`, or names memory that was imported as such.
inline bool IsReadOnly(const Ref& ref) {
  const Storage* storage = Access::state(Access::buffer(ref)).get();
  return Access::read_only(ref) ||
         (storage != nullptr && storage->protection == Protection::kReadOnly);
}

// All 0 unless the buffer has a location.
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
