#include "drivers/vulkan/buffer.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "halyard/device.h"
#include "halyard/driver/align.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

using Storage = Buffer::Storage;

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags kCoherent = kVisible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = kCoherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr auto kHostAllocation = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;

// A kind of memory that suits a placement.
struct Choice {
  VkMemoryPropertyFlags with;
  VkMemoryPropertyFlags without;
};

// Best first. Device memory stays out of a discrete card's small host-visible window, and host
// memory stays off the card.
std::span<const Choice> ChoicesFor(Placement placement) {
  static constexpr Choice kUnified[] = {{kLocal | kCached, 0}, {kLocal, kVisible}, {kLocal, 0}};
  static constexpr Choice kShared[] = {
      {kLocal | kCoherent, 0}, {kCached, kLocal}, {kCoherent, kLocal}};
  static constexpr Choice kHost[] = {
      {kCached, kLocal}, {kCached, 0}, {kCoherent, kLocal}, {kCoherent, 0}};
  if (placement == Placement::kUnified) return kUnified;
  if (placement == Placement::kDevice) return std::span(kUnified).subspan(1);
  if (placement == Placement::kShared) return kShared;
  return kHost;
}

std::optional<uint32_t> ChooseType(const VkPhysicalDeviceMemoryProperties& memory,
                                   uint32_t allowed_types, uint64_t size_bytes,
                                   Placement placement) {
  for (const Choice& choice : ChoicesFor(placement)) {
    // Any other property marks memory for a special use, such as protected content.
    const VkMemoryPropertyFlags without = choice.without | ~(kLocal | kCached);
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      const VkMemoryType& type = memory.memoryTypes[i];
      if ((allowed_types >> i & 1) != 0 && (type.propertyFlags & choice.with) == choice.with &&
          (type.propertyFlags & without) == 0 &&
          size_bytes <= memory.memoryHeaps[type.heapIndex].size) {
        return i;
      }
    }
  }
  return std::nullopt;
}

// Allocates memory, or with `import` wraps the host's, and binds a buffer to all of it.
absl::StatusOr<std::shared_ptr<Storage>> CreateStorage(const Context& context, uint64_t size_bytes,
                                                       Placement placement,
                                                       std::byte* import = nullptr) {
  HALYARD_ASSIGN_OR_RETURN(const Context::Pass pass, context.Enter());
  const Symbols& vk = context.vk();
  const VkDevice device = context.device();
  auto storage = std::make_shared<Storage>();
  storage->serial = context.NextSerial();
  HALYARD_ASSIGN_OR_RETURN(storage->counted, context.CountAllocation());

  const VkExternalMemoryBufferCreateInfo external = {
      .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
      .handleTypes = kHostAllocation};
  const VkBufferCreateInfo buffer = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .pNext = import != nullptr ? &external : nullptr,
      .size = size_bytes,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
               VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  HALYARD_ASSIGN_OR_RETURN(storage->buffer, HALYARD_VULKAN_CREATE(context, Buffer, buffer));
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(device, storage->buffer.get(), &needs);
  if (import != nullptr) {
    VkMemoryHostPointerPropertiesEXT pointer = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    HALYARD_RETURN_IF_ERROR(
        Check(vk.vkGetMemoryHostPointerPropertiesEXT(device, kHostAllocation, import, &pointer),
              "vkGetMemoryHostPointerPropertiesEXT"));
    // More than the pages that were given must not be imported.
    needs.memoryTypeBits &= needs.size == size_bytes ? pointer.memoryTypeBits : 0;
  }

  const VkPhysicalDeviceMemoryProperties& types = context.physical().memory;
  const std::optional<uint32_t> type =
      ChooseType(types, needs.memoryTypeBits, needs.size, placement);
  if (!type) {
    return absl::ResourceExhaustedError(
        absl::StrCat("no suitable Vulkan memory heap holds ", needs.size, " bytes"));
  }
  const VkImportMemoryHostPointerInfoEXT host = {
      .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
      .handleType = kHostAllocation,
      .pHostPointer = import};
  const VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                           .pNext = import != nullptr ? &host : nullptr,
                                           .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                       .pNext = &flags,
                                       .allocationSize = needs.size,
                                       .memoryTypeIndex = *type};
  HALYARD_ASSIGN_OR_RETURN(storage->memory, context.Create("vkAllocateMemory", vk.vkAllocateMemory,
                                                           vk.vkFreeMemory, memory));
  HALYARD_RETURN_IF_ERROR(
      Check(vk.vkBindBufferMemory(device, storage->buffer.get(), storage->memory.get(), 0),
            "vkBindBufferMemory"));
  const VkBufferDeviceAddressInfo address = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                             .buffer = storage->buffer.get()};
  storage->address = vk.vkGetBufferDeviceAddress(device, &address);

  const bool is_cached = (types.memoryTypes[*type].propertyFlags & kCached) == kCached;
  const bool map = placement == Placement::kUnified ? is_cached : placement != Placement::kDevice;
  if (map && import == nullptr) {
    void* data = nullptr;
    HALYARD_RETURN_IF_ERROR(Check(
        vk.vkMapMemory(device, storage->memory.get(), 0, VK_WHOLE_SIZE, 0, &data), "vkMapMemory"));
    storage->data = static_cast<std::byte*>(data);
  }
  return storage;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Buffer>> Buffer::Allocate(const Context& context,
                                                         uint64_t size_bytes, Placement placement) {
  absl::StatusOr<std::shared_ptr<Storage>> created = CreateStorage(context, size_bytes, placement);
  if (placement == Placement::kShared && absl::IsResourceExhausted(created.status())) {
    return Allocate(context, size_bytes, Placement::kHost);
  }
  HALYARD_ASSIGN_OR_RETURN(std::shared_ptr<Storage> storage, std::move(created));
  // Padding every allocation would put those of the largest size past the vendor's limit.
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
  // Vulkan imports whole pages. No command touches the bytes that this adds.
  const uint64_t page = context.physical().import_alignment_bytes;
  const auto start = reinterpret_cast<uintptr_t>(memory.data());
  const uint64_t skipped = start % page;
  const uint64_t size_bytes = driver::AlignUp(skipped + memory.size(), page);
  if (const uint64_t limit = context.physical().info.limits.max_allocation_bytes;
      size_bytes > limit) {
    return absl::OutOfRangeError(absl::StrCat("the pages of the import take ", size_bytes,
                                              " bytes; the device's limit is ", limit));
  }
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

std::unique_ptr<Buffer> Buffer::View(uint64_t offset_bytes, bool mapped) const {
  return std::make_unique<Buffer>(storage_, OffsetOf(address()) + offset_bytes,
                                  mapped ? data() + offset_bytes : nullptr);
}

}  // namespace halyard::vulkan
