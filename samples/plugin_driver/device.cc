#include "device.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "executable.h"
#include "halyard/device.h"
#include "halyard/status_macros.h"
#include "queue.h"

namespace serial {
namespace {

namespace driver = halyard::driver;

// The device's addresses are the host's.
class View : public driver::Buffer {
 public:
  explicit View(void* data)
      : Buffer(reinterpret_cast<uintptr_t>(data), static_cast<std::byte*>(data)) {}
};

class Allocation final : public View {
 public:
  using View::View;
  ~Allocation() override { std::free(data()); }
};

class Device final : public driver::Device {
 public:
  absl::Status Start() { return queue_.StartThread(); }

  std::vector<driver::Queue*> queues() override { return {&queue_}; }

  // The core pools these, so speed does not matter.
  absl::StatusOr<std::unique_ptr<driver::Buffer>> Allocate(uint64_t size_bytes,
                                                           halyard::Memory /*memory*/) override {
    if (void* data = std::aligned_alloc(halyard::kAllocationAlignment, size_bytes)) {
      return std::make_unique<Allocation>(data);
    }
    return absl::ResourceExhaustedError(absl::StrCat("the host refused ", size_bytes, " bytes"));
  }

  // An optional hook, which `Capabilities::host_import` announces.
  absl::StatusOr<std::unique_ptr<driver::Buffer>> Import(std::span<std::byte> memory) override {
    return std::make_unique<View>(memory.data());
  }

  absl::StatusOr<std::unique_ptr<driver::Executable>> Load(
      const driver::Variant& variant) override {
    return LoadExecutable(variant.images.front());
  }

 private:
  Queue queue_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<driver::Device>> OpenDevice() {
  auto device = std::make_unique<Device>();
  HALYARD_RETURN_IF_ERROR(device->Start());
  return device;
}

}  // namespace serial
