#include "drivers/cpu/driver.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "drivers/cpu/buffer.h"
#include "drivers/cpu/executable.h"
#include "drivers/cpu/host_object.h"
#include "drivers/cpu/queue.h"
#include "drivers/cpu/workgroup_runner.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::cpu {
namespace {

class Device final : public driver::Device {
 public:
  explicit Device(std::unique_ptr<Queue> queue) : queue_(std::move(queue)) {}

  // One is enough: each of its commands can use every worker.
  std::vector<driver::Queue*> queues() override { return {queue_.get()}; }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> Allocate(uint64_t size_bytes,
                                                           Memory /*memory*/) override {
    return MapPages(size_bytes, Pages::kHuge);
  }

  // Linux counts as available the caches that it would drop to make room.
  std::optional<uint64_t> FreeBytes() override {
    std::ifstream file("/proc/meminfo");
    for (std::string word; file >> word;) {
      if (uint64_t kib = 0; word == "MemAvailable:" && file >> kib) return kib << 10;
    }
    return std::nullopt;
  }

  bool GrantAccess(driver::Device& /*peer*/) override { return true; }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> Import(std::span<std::byte> memory) override {
    return ViewOf(memory.data());
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> ImportNative(
      const NativeBuffer& memory) override {
    return ViewOf(reinterpret_cast<std::byte*>(memory.address));
  }

  absl::StatusOr<std::unique_ptr<driver::Executable>> Load(
      const driver::Variant& variant) override {
    return LoadExecutable(variant.images.front());
  }

 private:
  const std::unique_ptr<Queue> queue_;
};

// Linux has a model name for x86 processors only.
std::string ProcessorName(const char* architecture) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    if (line.starts_with("model name")) {
      return std::string(absl::StripAsciiWhitespace(line.substr(line.find(':') + 1)));
    }
  }
  return architecture;
}

class Driver final : public driver::Driver {
 public:
  absl::StatusOr<std::vector<DeviceInfo>> Enumerate() override {
    utsname system = {};
    uname(&system);
    const auto memory_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * getpagesize());
    return std::vector<DeviceInfo>{{
        .name = ProcessorName(system.machine),
        .kind = DeviceKind::kCpu,
        .targets = {system.machine},
        .memory_bytes = memory_bytes,
        .compute_units = driver::AvailableProcessors(),
        .limits = {.max_allocation_bytes = memory_bytes,
                   .max_workgroups = kMaxWorkgroups,
                   .max_workgroup_size = {kMaxInvocations, kMaxInvocations, kMaxInvocations},
                   .max_workgroup_invocations = kMaxInvocations,
                   .max_shared_memory_bytes = kMaxSharedMemoryBytes},
        .capabilities = {.globals = true,
                         .timestamps = true,
                         .host_import = true,
                         .device_import = true,
                         .device_indirect_dispatch = true},
    }};
  }

  absl::StatusOr<std::unique_ptr<driver::Device>> Open(
      const DeviceInfo& info, const driver::OpenOptions& options) override {
    HALYARD_ASSIGN_OR_RETURN(auto queue, Queue::Start(info.compute_units, options.wait));
    return std::make_unique<Device>(std::move(queue));
  }
};

}  // namespace

driver::DriverEntry Entry() {
  static constexpr driver::Format kFormats[] = {driver::Format::kHostObject};
  return {
      .name = "cpu",
      .create = []() -> absl::StatusOr<std::unique_ptr<driver::Driver>> {
        return std::make_unique<Driver>();
      },
      .formats = kFormats,
      .reflect =
          [](const driver::Variant& variant) { return ReflectHostObject(variant.images.front()); },
  };
}

}  // namespace halyard::cpu
