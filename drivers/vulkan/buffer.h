// Device memory, host memory and imports.

#ifndef HALYARD_DRIVERS_VULKAN_BUFFER_H_
#define HALYARD_DRIVERS_VULKAN_BUFFER_H_

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/memory_types.h"
#include "halyard/driver/buffer.h"

namespace halyard::vulkan {

// A range of a VkBuffer. Unless the user supplied it, the VkBuffer covers a whole VkDeviceMemory.
class Buffer final : public driver::Buffer {
 public:
  struct Storage {
    std::shared_ptr<const void> counted = {};
    Owned<VkDeviceMemory> memory = {};
    Owned<VkBuffer> buffer = {};
    VkBuffer foreign = VK_NULL_HANDLE;  // The user's buffer, in place of the three above.
    uint64_t address = 0;
    uint64_t serial = 0;
    std::byte* data = nullptr;
    bool is_cached = false;  // True if the host caches the memory.
  };

  // The result's address is a multiple of `kAllocationAlignment`.
  static absl::StatusOr<std::unique_ptr<Buffer>> Allocate(const Context& context,
                                                          uint64_t size_bytes, Placement placement);
  static absl::StatusOr<std::unique_ptr<Buffer>> Import(const Context& context,
                                                        std::span<std::byte> memory);
  static absl::StatusOr<std::unique_ptr<Buffer>> Import(const Context& context,
                                                        const NativeBuffer& memory);

  static const Buffer& From(const driver::Buffer* buffer) {
    return *static_cast<const Buffer*>(buffer);
  }

  Buffer(std::shared_ptr<const Storage> storage, uint64_t offset_bytes, std::byte* data)
      : driver::Buffer(storage->address + offset_bytes, data), storage_(std::move(storage)) {}

  // Returns a device-memory view that starts at `offset_bytes`. The view is mapped only if
  // `unified` is set and the host reads the memory at full speed.
  std::unique_ptr<Buffer> View(uint64_t offset_bytes, bool unified) const;

  NativeBuffer Export(uint64_t address, uint64_t size_bytes) const override {
    return {address, size_bytes, reinterpret_cast<uint64_t>(handle()), OffsetOf(address)};
  }

  VkBuffer handle() const { return storage_->foreign ? storage_->foreign : storage_->buffer.get(); }
  // True if the user made the VkBuffer, which may then belong to the compute family alone.
  bool is_foreign() const { return storage_->foreign != VK_NULL_HANDLE; }
  // Converts a device address to an offset in `handle()`.
  VkDeviceSize OffsetOf(uint64_t address) const { return address - storage_->address; }
  // Distinguishes this VkBuffer from an earlier one with the same handle and address.
  uint64_t serial() const { return storage_->serial; }

 private:
  std::shared_ptr<const Storage> storage_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_BUFFER_H_
