#include "drivers/vulkan/buffer.h"

#include <unistd.h>

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "halyard/device.h"
#include "halyard/driver/align.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

using Storage = Buffer::Storage;

// Allocates memory of `type` for `storage`, or wraps the host memory at `import` if that is set.
absl::Status AddMemory(const Context& context, uint64_t size_bytes, const MemoryType& type,
                       std::byte* import, Storage& storage) {
  const Symbols& vk = context.vk();
  const VkImportMemoryHostPointerInfoEXT host = {
      .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
      .handleType = kHostAllocation,
      .pHostPointer = import};
  const VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                           .pNext = import != nullptr ? &host : nullptr,
                                           .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                     .pNext = &flags,
                                     .allocationSize = size_bytes,
                                     .memoryTypeIndex = type.index};
  HALYARD_ASSIGN_OR_RETURN(
      Owned<VkDeviceMemory> memory,
      context.Create("vkAllocateMemory", vk.vkAllocateMemory, vk.vkFreeMemory, info));
  void* data = import;
  if (type.is_mapped && import == nullptr) {
    HALYARD_RETURN_IF_ERROR(Check(
        vk.vkMapMemory(context.device(), memory.get(), 0, VK_WHOLE_SIZE, 0, &data), "vkMapMemory"));
  }
  storage.memory = std::move(memory);
  storage.data = static_cast<std::byte*>(data);
  storage.is_cached = type.is_cached;
  return absl::OkStatus();
}

absl::Status AllocateMemory(const Context& context, const VkMemoryRequirements& needs,
                            Placement placement, Storage& storage) {
  const std::vector<MemoryType> types = ChooseTypes(context.physical().memory, needs, placement);
  if (types.empty()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("no suitable Vulkan memory heap holds ", needs.size, " bytes"));
  }
  absl::Status status;
  for (const MemoryType& type : types) {
    status = AddMemory(context, needs.size, type, /*import=*/nullptr, storage);
    if (!absl::IsResourceExhausted(status)) break;
  }
  return status;
}

absl::Status ImportMemory(const Context& context, VkMemoryRequirements needs,
                          std::span<std::byte> pages, Storage& storage) {
  VkMemoryHostPointerPropertiesEXT pointer = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
  HALYARD_RETURN_IF_ERROR(Check(context.vk().vkGetMemoryHostPointerPropertiesEXT(
                                    context.device(), kHostAllocation, pages.data(), &pointer),
                                "vkGetMemoryHostPointerPropertiesEXT"));
  needs.memoryTypeBits &= pointer.memoryTypeBits;
  const std::vector<MemoryType> types =
      ChooseTypes(context.physical().memory, needs, Placement::kHost);
  // The import must not extend past the given pages.
  if (types.empty() || needs.size > pages.size()) {
    return driver::Invalid("the device cannot use these ", pages.size(),
                           " bytes of host memory as a coherent buffer");
  }
  return AddMemory(context, pages.size(), types.front(), pages.data(), storage);
}

// Allocates memory, or wraps the host memory at `import`, and binds a buffer to all of it.
absl::StatusOr<std::shared_ptr<Storage>> CreateStorage(const Context& context, uint64_t size_bytes,
                                                       Placement placement,
                                                       std::byte* import = nullptr) {
  HALYARD_ASSIGN_OR_RETURN(const Context::Pass pass, context.Enter());
  // The core has checked the size that it asked for, but not the padding added since.
  if (const uint64_t limit = context.physical().info.limits.max_allocation_bytes;
      size_bytes > limit) {
    return driver::OutOfRange("with its alignment the buffer takes ", size_bytes,
                              " bytes; the device's limit is ", limit);
  }
  const Symbols& vk = context.vk();
  const VkDevice device = context.device();
  auto storage = std::make_shared<Storage>();
  storage->serial = context.NextSerial();
  HALYARD_ASSIGN_OR_RETURN(storage->counted, context.CountAllocation());

  const VkExternalMemoryBufferCreateInfo external = {
      .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
      .handleTypes = kHostAllocation};
  VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .pNext = import != nullptr ? &external : nullptr,
                               .size = size_bytes,
                               .usage = kBufferUsage};
  // Many queues use parts of one buffer at once, so its ownership cannot pass between families.
  const uint32_t families[] = {context.physical().queue_family, context.physical().copy_family};
  if (context.physical().copy_queue_count > 0) {
    buffer.sharingMode = VK_SHARING_MODE_CONCURRENT;
    buffer.queueFamilyIndexCount = std::size(families);
    buffer.pQueueFamilyIndices = families;
  }
  HALYARD_ASSIGN_OR_RETURN(storage->buffer, HALYARD_VULKAN_CREATE(context, Buffer, buffer));
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(device, storage->buffer.get(), &needs);
  HALYARD_RETURN_IF_ERROR(import != nullptr
                              ? ImportMemory(context, needs, {import, size_bytes}, *storage)
                              : AllocateMemory(context, needs, placement, *storage));
  HALYARD_RETURN_IF_ERROR(
      Check(vk.vkBindBufferMemory(device, storage->buffer.get(), storage->memory.get(), 0),
            "vkBindBufferMemory"));
  const VkBufferDeviceAddressInfo address = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                             .buffer = storage->buffer.get()};
  storage->address = vk.vkGetBufferDeviceAddress(device, &address);
  return storage;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Buffer>> Buffer::Allocate(const Context& context,
                                                         uint64_t size_bytes, Placement placement) {
  HALYARD_ASSIGN_OR_RETURN(std::shared_ptr<Storage> storage,
                           CreateStorage(context, size_bytes, placement));
  // Pad only when needed: always padding would put the largest size over the vendor's limit.
  if (storage->address % kAllocationAlignment != 0) {
    storage.reset();
    HALYARD_ASSIGN_OR_RETURN(storage,
                             CreateStorage(context, size_bytes + kAllocationAlignment, placement));
  }
  const uint64_t skipped =
      driver::AlignUp(storage->address, kAllocationAlignment) - storage->address;
  std::byte* data = storage->data != nullptr ? storage->data + skipped : nullptr;
  return std::make_unique<Buffer>(std::move(storage), skipped, data);
}

absl::StatusOr<std::unique_ptr<Buffer>> Buffer::Import(const Context& context,
                                                       std::span<std::byte> memory) {
  // Vulkan imports whole pages. No command touches the bytes that rounding adds.
  const uint64_t page = getpagesize();
  const auto start = reinterpret_cast<uintptr_t>(memory.data());
  const uint64_t skipped = start % page;
  const uint64_t size_bytes = driver::AlignUp(skipped + memory.size(), page);
  HALYARD_ASSIGN_OR_RETURN(std::shared_ptr<Storage> storage,
                           CreateStorage(context, size_bytes, Placement::kHost,
                                         reinterpret_cast<std::byte*>(start - skipped)));
  return std::make_unique<Buffer>(std::move(storage), skipped, memory.data());
}

absl::StatusOr<std::unique_ptr<Buffer>> Buffer::Import(const Context& context,
                                                       const NativeBuffer& memory) {
  if (memory.handle == 0) return driver::Invalid("Vulkan needs the VkBuffer as `handle`");
  auto storage = std::make_shared<Storage>();
  storage->foreign = reinterpret_cast<VkBuffer>(memory.handle);
  storage->serial = context.NextSerial();
  HALYARD_ASSIGN_OR_RETURN(const Context::Pass pass, context.Enter());
  const VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                          .buffer = storage->foreign};
  storage->address = context.vk().vkGetBufferDeviceAddress(context.device(), &info);
  VkMemoryRequirements whole;
  context.vk().vkGetBufferMemoryRequirements(context.device(), storage->foreign, &whole);
  if (memory.offset_bytes > whole.size || memory.size_bytes > whole.size - memory.offset_bytes ||
      memory.address != storage->address + memory.offset_bytes) {
    return driver::Invalid(memory.size_bytes, " bytes at address ", memory.address,
                           " are not at offset ", memory.offset_bytes, " of a VkBuffer of ",
                           whole.size, " bytes at address ", storage->address);
  }
  return std::make_unique<Buffer>(std::move(storage), memory.offset_bytes, nullptr);
}

std::unique_ptr<Buffer> Buffer::View(uint64_t offset_bytes, bool unified) const {
  const bool mapped = unified && storage_->is_cached;
  return std::make_unique<Buffer>(storage_, OffsetOf(address()) + offset_bytes,
                                  mapped ? data() + offset_bytes : nullptr);
}

}  // namespace halyard::vulkan
