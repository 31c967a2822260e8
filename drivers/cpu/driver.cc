#include "drivers/cpu/driver.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "drivers/cpu/buffer.h"
#include "drivers/cpu/device_limits.h"
#include "drivers/cpu/executable.h"
#include "drivers/cpu/format.h"
#include "drivers/cpu/host_object.h"
#include "drivers/cpu/instruction_sets.h"
#include "drivers/cpu/machine.h"
#include "drivers/cpu/queue.h"
#include "halyard/driver/errors.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::cpu {
namespace {

class Device final : public driver::Device {
 public:
  Device(Machine machine, uint64_t limit_bytes, uint32_t workers, std::vector<std::string> targets)
      : machine_(std::move(machine)),
        limit_bytes_(limit_bytes),
        workers_(workers),
        targets_(std::move(targets)) {}

  absl::Status Start(uint32_t processors, driver::WaitPolicy wait) {
    HALYARD_ASSIGN_OR_RETURN(queue_, Queue::Start(machine_, {workers_, processors, wait}));
    return absl::OkStatus();
  }

  void AmendInfo(DeviceInfo& info) const override {
    info.compute_units = workers_;
    info.targets = targets_;
  }

  // One queue is enough, since each of its commands can use every worker.
  std::vector<driver::Queue*> queues() override { return {queue_.get()}; }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> Allocate(uint64_t size_bytes,
                                                           Memory /*memory*/) override {
    return AllocatePages(size_bytes, limit_bytes_);
  }

  std::optional<uint64_t> FreeBytes() override { return machine_.FreeBytes(); }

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
    return LoadExecutable(variant.images.front(), workers_);
  }

 private:
  const Machine machine_;
  const uint64_t limit_bytes_;  // The cgroups' memory limit, or UINT64_MAX.
  const uint32_t workers_;
  const std::vector<std::string> targets_;
  std::unique_ptr<Queue> queue_;
};

// Linux has a model name for x86 processors only.
std::string ProcessorName(const std::string& architecture) {
  // Use a small buffer: Linux describes as many processors as fit in a read, which is slow.
  std::array<char, 256> buffer;
  std::ifstream file;
  file.rdbuf()->pubsetbuf(buffer.data(), buffer.size());
  file.open("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    if (line.starts_with("model name")) {
      return std::string(absl::StripAsciiWhitespace(line.substr(line.find(':') + 1)));
    }
  }
  return architecture;
}

absl::StatusOr<uint32_t> CountWorkers(uint32_t processors, const driver::OpenOptions& options) {
  const auto option = options.values.find("threads");
  if (option == options.values.end()) return processors;
  const std::string& text = option->second;
  const uint32_t most = std::max(processors, 1024U);
  uint32_t count = 0;
  if (!std::ranges::all_of(text, absl::ascii_isdigit) || !absl::SimpleAtoi(text, &count) ||
      count == 0 || count > most) {
    return driver::Invalid("threads is ", driver::Quoted(text), "; it takes a count from 1 to ",
                           most);
  }
  return count;
}

// Leaves out the targets that are better than the one that the URI names.
absl::StatusOr<std::vector<std::string>> LimitTargets(const std::vector<std::string>& targets,
                                                      const driver::OpenOptions& options) {
  const auto option = options.values.find("target");
  if (option == options.values.end()) return targets;
  const auto best = std::ranges::find(targets, option->second);
  if (best == targets.end()) {
    return driver::Invalid("target is ", driver::Quoted(option->second), "; this processor takes ",
                           absl::StrJoin(targets, ", "));
  }
  return std::vector(best, targets.end());
}

class Driver final : public driver::Driver {
 public:
  absl::StatusOr<std::vector<DeviceInfo>> Enumerate() override {
    const std::vector<std::string> targets = HostTargets();
    const uint64_t memory_bytes = machine_.LimitMemory(installed_bytes_);
    return std::vector<DeviceInfo>{{
        .name = ProcessorName(targets.back()),
        .kind = DeviceKind::kCpu,
        .targets = targets,
        .memory_bytes = memory_bytes,
        .compute_units = machine_.LimitProcessors(driver::AvailableProcessors()),
        .limits = {.max_allocation_bytes = memory_bytes,
                   .max_workgroups = kMaxWorkgroups,
                   .max_workgroup_size = {kMaxInvocations, kMaxInvocations, kMaxInvocations},
                   .max_workgroup_invocations = kMaxInvocations,
                   .max_shared_memory_bytes = kMaxSharedMemoryBytes},
        .capabilities = {.globals = true,
                         .timestamps = true,
                         .host_import = true,
                         .device_import = true,
                         .device_indirect_dispatch = true,
                         .cooperative_launch = true},
        .features = {.int8 = true,
                     .int16 = true,
                     .int64 = true,
                     .float16 = true,
                     .float64 = true,
                     .subgroup_vote = true,
                     .subgroup_ballot = true,
                     .subgroup_shuffle = true,
                     .subgroup_arithmetic = true},
    }};
  }

  absl::StatusOr<std::unique_ptr<driver::Device>> Open(
      const DeviceInfo& info, const driver::OpenOptions& options) override {
    HALYARD_ASSIGN_OR_RETURN(const uint32_t workers, CountWorkers(info.compute_units, options));
    HALYARD_ASSIGN_OR_RETURN(auto targets, LimitTargets(info.targets, options));
    const uint64_t limit_bytes =
        info.memory_bytes < installed_bytes_ ? info.memory_bytes : UINT64_MAX;
    auto device = std::make_unique<Device>(machine_, limit_bytes, workers, std::move(targets));
    HALYARD_RETURN_IF_ERROR(device->Start(info.compute_units, options.wait));
    return device;
  }

 private:
  const Machine machine_;
  const uint64_t installed_bytes_ = sysconf(_SC_PHYS_PAGES) * getpagesize();
};

}  // namespace

driver::DriverEntry Entry() {
  static constexpr const driver::Format* kFormats[] = {&kHostObject};
  static constexpr const char* kKeys[] = {"target", "threads"};
  return {
      .name = "cpu",
      .keys = kKeys,
      .create = []() -> absl::StatusOr<std::unique_ptr<driver::Driver>> {
        return std::make_unique<Driver>();
      },
      .formats = kFormats,
      .reflect =
          [](const driver::Variant& variant) { return ReflectHostObject(variant.images.front()); },
  };
}

}  // namespace halyard::cpu
