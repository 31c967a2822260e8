#include "hal/core/memory/storage.h"

#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/fork.h"
#include "hal/core/memory/exposed_constants.h"
#include "halyard/device.h"
#include "halyard/driver/align.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

class ImportedStorage : public Storage {
 public:
  ImportedStorage(std::shared_ptr<PhysicalDevice> device, Memory memory, Location location,
                  std::shared_ptr<const void> owner, absl::AnyInvocable<void()> release)
      : Storage(std::move(device), memory, location),
        owner_(std::move(owner)),
        release_(std::move(release)) {}

  ~ImportedStorage() override {
    owner_.reset();  // The vendor must let go of the memory before its owner frees it.
    if (release_) release_();
  }

 private:
  std::shared_ptr<const void> owner_;  // Keeps the driver's buffer alive.
  absl::AnyInvocable<void()> release_;
};

absl::Status CheckImport(const PhysicalDevice& device, Memory memory, uint64_t start,
                         uint64_t size_bytes) {
  HALYARD_RETURN_IF_ERROR(device.status());
  HALYARD_RETURN_IF_ERROR(
      memory == Memory::kHost
          ? device.Require(&Capabilities::host_import, "import of host memory")
          : device.Require(&Capabilities::device_import, "import of device memory"));
  HALYARD_RETURN_IF_ERROR(PooledStorage::BlockSize(device, size_bytes).status());
  if (size_bytes == 0 || (start != 0 && start + size_bytes >= start)) return absl::OkStatus();
  return Invalid("cannot import ", size_bytes, " bytes at ",
                 start == 0 ? "null" : "the end of the address space");
}

// Implements both kinds of import. `wrap` calls the driver to make its buffer.
template <typename Wrap>
absl::StatusOr<Buffer> Import(const std::shared_ptr<PhysicalDevice>& device, Memory memory,
                              uint64_t start, uint64_t size_bytes, ImportOptions options,
                              Wrap wrap) {
  HALYARD_RETURN_IF_ERROR(
      WithLabel(CheckImport(*device, memory, start, size_bytes), "buffer", options.label));
  absl::StatusOr<std::unique_ptr<driver::Buffer>> buffer = nullptr;
  if (size_bytes != 0) buffer = wrap();
  HALYARD_RETURN_IF_ERROR(WithLabel(buffer.status(), "buffer", options.label));
  Location location = *buffer ? Location::In(**buffer, 0) : Location();
  std::shared_ptr<const void> owner = *std::move(buffer);
  Protection protection = Protection::kNone;
  if (const auto constant = memory == Memory::kDevice && size_bytes != 0
                                ? ExposedConstants::Find(*device, {start, size_bytes})
                                : nullptr) {
    // The driver needs the global's own buffer to know how the memory may be written.
    location.buffer = constant->location().buffer;
    owner = constant;
    protection = Protection::kConstant;
  }
  auto storage = MakeState<ImportedStorage>(device, memory, location, std::move(owner),
                                            std::move(options.release));
  storage->label = std::move(options.label);
  storage->protection = options.read_only ? Protection::kReadOnly : protection;
  return Access::View(std::move(storage), 0, size_bytes);
}

}  // namespace

absl::Status Storage::UnreachableError(const PhysicalDevice& device) const {
  HALYARD_RETURN_IF_ERROR(device.CheckSibling(*device_, "the buffer"));
  return Invalid(from_pool() ? "the buffer" : "the import or global", " belongs to ",
                 device_->Describe(), ", and ", device.Describe(),
                 " cannot reach it; copy it there first");
}

absl::StatusOr<uint64_t> PooledStorage::BlockSize(const PhysicalDevice& device,
                                                  uint64_t size_bytes) {
  const uint64_t limit = device.info().limits.max_allocation_bytes;
  if (size_bytes > limit) {
    return OutOfRange("a buffer of ", size_bytes, " bytes is over the limit max_allocation_bytes, ",
                      limit, ", of ", device.info().uri);
  }
  return driver::AlignUp(size_bytes, kAllocationAlignment);
}

PooledStorage::PooledStorage(std::shared_ptr<PhysicalDevice> device, Memory memory,
                             const Pool::Block& block)
    : Storage(std::move(device), memory,
              block.slab != nullptr ? Location::In(*block.slab, block.offset_bytes) : Location()),
      block_(block) {}

PooledStorage::~PooledStorage() {
  if (block_.size_bytes != 0) device()->pool(memory()).Free(block_, draining_);
}

void PooledStorage::MarkDraining() {
  device()->pool(memory()).MarkDraining(block_);
  draining_ = true;
}

NativeBuffer Export(const Buffer& buffer) {
  const Location location = Access::state(buffer) ? Access::state(buffer)->location() : Location();
  if (location.buffer == nullptr) return {};
  return location.buffer->Export(location.address + buffer.offset_bytes(), buffer.size_bytes());
}

absl::StatusOr<Buffer> AllocateBuffer(const std::shared_ptr<PhysicalDevice>& device,
                                      uint64_t size_bytes, Memory memory,
                                      const std::string& label) {
  HALYARD_ASSIGN_OR_RETURN(const uint64_t block_bytes,
                           PooledStorage::BlockSize(*device, size_bytes));
  Pool::Block block;
  if (block_bytes != 0) {
    HALYARD_ASSIGN_OR_RETURN(block, device->pool(memory).Allocate(block_bytes));
  }
  auto storage = MakeState<PooledStorage>(device, memory, block);
  storage->label = label;
  return Access::View(std::move(storage), 0, size_bytes);
}

absl::StatusOr<Buffer> ImportBuffer(const std::shared_ptr<PhysicalDevice>& device,
                                    std::span<std::byte> memory, ImportOptions options) {
  return Import(device, Memory::kHost, reinterpret_cast<uintptr_t>(memory.data()), memory.size(),
                std::move(options), [&] { return device->vendor().Import(memory); });
}

absl::StatusOr<Buffer> ImportBuffer(const std::shared_ptr<PhysicalDevice>& device,
                                    const NativeBuffer& memory, ImportOptions options) {
  return Import(device, Memory::kDevice, memory.address, memory.size_bytes, std::move(options),
                [&] { return device->vendor().ImportNative(memory); });
}

}  // namespace halyard::internal
