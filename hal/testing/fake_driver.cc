#include "hal/testing/fake_driver.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <memory>
#include <new>
#include <utility>
#include <variant>

#include "absl/cleanup/cleanup.h"
#include "halyard/driver/driver.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::fake {
namespace {

World* world = nullptr;

struct Counted {
  Counted() { ++world->live_objects; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --world->live_objects; }
};

class Memory final : public driver::Buffer {
 public:
  static constexpr std::align_val_t kAlignment{256};

  Memory(void* start, bool mapped, bool owned)
      : Buffer(reinterpret_cast<uintptr_t>(start),
               mapped ? static_cast<std::byte*>(start) : nullptr),
        owned_(owned ? start : nullptr) {}
  ~Memory() override { operator delete(owned_, kAlignment); }

 private:
  Counted counted_;
  void* const owned_;
};

class Kernel final : public driver::Kernel {
 public:
  Kernel(const KernelInfo& info, uint32_t& counter) : info_(info), counter_(counter) {}
  uint32_t* counter() const { return &counter_; }
  const KernelInfo& info() const override { return info_; }
  absl::StatusOr<const driver::Kernel*> Prepare(const driver::WorkgroupShape& /*shape*/) override {
    HALYARD_RETURN_IF_ERROR(world->Call(Hook::kPrepare));
    return this;
  }

 private:
  Counted counted_;
  const KernelInfo& info_;
  uint32_t& counter_;
};

class Executable final : public driver::Executable {
 public:
  const ExecutableInfo& info() const override { return info_; }
  absl::StatusOr<std::unique_ptr<driver::Kernel>> CreateKernel(
      size_t index, const KernelOptions& /*options*/) override {
    HALYARD_RETURN_IF_ERROR(world->Call(Hook::kCreateKernel));
    return std::make_unique<Kernel>(info_.kernels[index], counter_);
  }
  absl::StatusOr<std::unique_ptr<driver::Buffer>> FindGlobal(size_t /*index*/) override {
    HALYARD_RETURN_IF_ERROR(world->Call(Hook::kFindGlobal));
    return std::make_unique<Memory>(&counter_, world->mapped, /*owned=*/false);
  }

 private:
  Counted counted_;
  const ExecutableInfo info_ = {
      .kernels = {{.name = "add",
                   .parameters = {{"to", ParameterKind::kPointer, 0, 8, 4},
                                  {"n", ParameterKind::kValue, 8, 4, 1}},
                   .argument_bytes = 12,
                   .constants = {{"unused", 7, 4}}}},
      .globals = {{"counter", 4}}};
  uint32_t counter_ = 0;
};

struct Compiled final : driver::CompiledCommands {
  Counted counted;
};

// Carries out one command.
struct Executor {
  template <typename T, typename Operand>
  T* Pointer(const Operand& operand) const {
    return reinterpret_cast<T*>(bindings.Resolve(operand).address);
  }

  void operator()(const driver::FillCommand& fill) const {
    for (uint64_t i = 0; i < bindings.Resolve(fill.to).size_bytes; i += fill.pattern_bytes) {
      std::memcpy(Pointer<char>(fill.to) + i, &fill.pattern, fill.pattern_bytes);
    }
  }
  void operator()(const driver::CopyCommand& copy) const {
    std::copy_n(Pointer<char>(copy.from), bindings.Resolve(copy.from).size_bytes,
                Pointer<char>(copy.to));
  }
  void operator()(const driver::DispatchCommand& dispatch) const {
    struct {
      uint32_t* to;
      uint32_t n;
    } arguments;
    auto* block = reinterpret_cast<std::byte*>(&arguments);
    std::ranges::copy(dispatch.arguments.Of(list.arguments), block);
    driver::ApplyPatches(dispatch.patches.Of(list.patches), bindings, block,
                         dispatch.arguments.first);
    uint32_t sum = arguments.n;
    for (const uint32_t count : std::get<0>(dispatch.workgroups)) sum *= count;
    for (const uint32_t size : dispatch.shape.size) sum *= size;
    const auto& kernel = static_cast<const Kernel&>(*dispatch.kernel);
    *(arguments.to != nullptr ? arguments.to : kernel.counter()) += sum;
  }
  void operator()(const driver::TimestampCommand& timestamp) const {
    *Pointer<uint64_t>(timestamp.to) = driver::Clock::now().time_since_epoch().count();
  }

  const driver::CommandList& list;
  const driver::Bindings& bindings;
};

// What a device's queues share. Each of them runs under this lock.
struct Engine {
  absl::Status Note(absl::Status status, bool loses_device) {
    if (loses_device && lost.ok()) lost = status;
    return lost.ok() ? std::move(status) : lost;
  }

  driver::Mutex mutex;
  absl::Status lost;
};

class Queue final : public driver::Queue {
 public:
  Queue(Engine& engine, size_t index) : engine_(engine), index_(index) {}

  absl::Status Start(QueuePriority priority) override {
    HALYARD_RETURN_IF_ERROR(world->Call(Hook::kStart));
    world->priorities[index_] = priority;
    is_started_ = true;
    return absl::OkStatus();
  }

  bool prefers_batches() const override { return world->prefers_batches; }

  absl::Status Submit(const driver::Submission& submission) override {
    if (!is_started_) return absl::InternalError("the core has not started the queue");
    driver::MutexLock lock(engine_.mutex);
    const absl::Status status = world->Call(Hook::kSubmit);
    HALYARD_RETURN_IF_ERROR(engine_.Note(status, absl::IsDataLoss(status)));
    if (submission.ticket != completed_ + pending_.size() + 1) {
      return absl::InternalError("the core skipped or repeated a ticket");
    }
    if (submission.native != nullptr) (*submission.native)(this);
    pending_.push_back(submission);
    world->longest_list[index_] =
        std::max(world->longest_list[index_].load(), submission.list->commands.size());
    ++world->submissions[index_];
    world->dependencies += static_cast<int>(submission.waits.size());
    world->last_submitter = std::this_thread::get_id();
    return absl::OkStatus();
  }

  absl::StatusOr<uint64_t> Poll() override {
    driver::MutexLock lock(engine_.mutex);
    HALYARD_RETURN_IF_ERROR(engine_.Note(world->Call(Hook::kPoll), /*loses_device=*/true));
    RunUpTo(completed_ + pending_.size());
    return completed_;
  }

  absl::StatusOr<uint64_t> Wait(uint64_t ticket, std::chrono::nanoseconds timeout) override {
    {
      driver::MutexLock lock(engine_.mutex);
      HALYARD_RETURN_IF_ERROR(engine_.Note(world->Call(Hook::kWait), /*loses_device=*/true));
      if (ticket > completed_ + pending_.size()) {
        return absl::InternalError("the core waits for a ticket that it has not submitted");
      }
      world->most_threads_in_wait =
          std::max(world->most_threads_in_wait.load(), ++threads_in_wait_);
    }
    const absl::Cleanup leave = [this] { --threads_in_wait_; };
    for (const auto deadline = driver::Clock::now() + timeout;;) {
      absl::StatusOr<uint64_t> completed = Poll();
      if (completed.value_or(ticket) >= ticket || driver::Clock::now() > deadline) return completed;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

 private:
  bool RunUpTo(uint64_t ticket) {
    for (; completed_ < ticket; ++completed_) {
      if (world->paused[index_]) return false;
      const driver::Submission& next = pending_.front();
      for (const driver::Dependency& wait : next.waits) {
        if (!static_cast<Queue*>(wait.queue)->RunUpTo(wait.ticket)) return false;
      }
      for (const driver::Command& command : next.list->commands) {
        std::visit(Executor{*next.list, next.bindings}, command.action);
      }
      pending_.pop_front();
    }
    return true;
  }

  Engine& engine_;
  const size_t index_;
  std::deque<driver::Submission> pending_;
  uint64_t completed_ = 0;
  std::atomic<bool> is_started_ = false;
  std::atomic<int> threads_in_wait_ = 0;
};

class Device final : public driver::Device {
 public:
  std::vector<driver::Queue*> queues() override {
    std::vector<driver::Queue*> all;
    all.reserve(World::kQueueCount);
    for (size_t i = 0; i < world->queue_count; ++i) {
      all.push_back(&queues_.emplace_back(engine_, i));
    }
    return all;
  }

  std::optional<uint64_t> FreeBytes() override {
    if (!world->Call(Hook::kFreeBytes).ok()) return std::nullopt;
    return World::kVendorFreeBytes;
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> Allocate(uint64_t size_bytes,
                                                           halyard::Memory memory) override {
    HALYARD_RETURN_IF_ERROR(world->Call(Hook::kAllocate));
    if (size_bytes > world->largest_free_bytes) return absl::ResourceExhaustedError("FAKE_NO_ROOM");
    return std::make_unique<Memory>(operator new(size_bytes, Memory::kAlignment),
                                    world->mapped || memory == halyard::Memory::kHost,
                                    /*owned=*/true);
  }

  bool GrantAccess(driver::Device& /*peer*/) override {
    return world->Call(Hook::kGrantAccess).ok();
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> Import(std::span<std::byte> memory) override {
    HALYARD_RETURN_IF_ERROR(world->Call(Hook::kImport));
    return std::make_unique<Memory>(memory.data(), /*mapped=*/true, /*owned=*/false);
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> ImportNative(
      const NativeBuffer& memory) override {
    HALYARD_RETURN_IF_ERROR(world->Call(Hook::kImportNative));
    return std::make_unique<Memory>(reinterpret_cast<void*>(memory.address), /*mapped=*/false,
                                    /*owned=*/false);
  }

  absl::StatusOr<std::unique_ptr<driver::Executable>> Load(
      const driver::Variant& /*variant*/) override {
    HALYARD_RETURN_IF_ERROR(world->Call(Hook::kLoad));
    return std::make_unique<Executable>();
  }

  absl::StatusOr<std::unique_ptr<driver::CompiledCommands>> Compile(
      const driver::CommandList& /*list*/) override {
    HALYARD_RETURN_IF_ERROR(world->Call(Hook::kCompile));
    return std::make_unique<Compiled>();
  }

 private:
  Counted counted_;
  Engine engine_;
  std::deque<Queue> queues_;
};

class Driver final : public driver::Driver {
 public:
  explicit Driver(std::vector<DeviceInfo> devices) : devices_(std::move(devices)) {}

  absl::StatusOr<std::vector<DeviceInfo>> Enumerate() override {
    HALYARD_RETURN_IF_ERROR(world->Call(Hook::kEnumerate));
    return devices_;
  }

  absl::StatusOr<std::unique_ptr<driver::Device>> Open(
      const DeviceInfo& /*info*/, const driver::OpenOptions& /*options*/) override {
    HALYARD_RETURN_IF_ERROR(world->Call(Hook::kOpen));
    return std::make_unique<Device>();
  }

 private:
  Counted counted_;
  const std::vector<DeviceInfo> devices_;
};

template <bool IsSpare>
absl::StatusOr<std::unique_ptr<driver::Driver>> Create() {
  HALYARD_RETURN_IF_ERROR(world->Call(Hook::kCreate));
  return std::make_unique<Driver>(IsSpare ? std::vector{UsualDevice()} : world->devices);
}

}  // namespace

DeviceInfo UsualDevice() {
  return {.name = "Fake",
          .kind = DeviceKind::kDiscreteGpu,
          .targets = {"spirv"},
          .memory_bytes = uint64_t{4} << 30,
          .subgroup_size = 16,  // The core derives the range of sizes from it.
          .limits = {.max_allocation_bytes = 1 << 30,
                     .max_workgroups = {1000, 1000, 1000},
                     .max_workgroup_size = {64, 64, 64},
                     .max_workgroup_invocations = 64},
          .capabilities = {.globals = true, .timestamps = true, .host_import = true},
          .features = {.int64 = true}};
}

World::World() { world = this; }
World::~World() { world = nullptr; }

void World::FailCall(Hook hook, int count, const absl::Status& error) {
  errors_[static_cast<size_t>(hook)] = error;
  failing_call_[static_cast<size_t>(hook)] = calls(hook) + count;
}

absl::Status World::Call(Hook hook) {
  const auto index = static_cast<size_t>(hook);
  return ++calls_[index] == failing_call_[index] ? errors_[index] : absl::OkStatus();
}

std::span<const std::byte> Program() {
  static constexpr uint32_t kSpirvMagic[] = {0x07230203};
  return std::as_bytes(std::span(kSpirvMagic));
}

}  // namespace halyard::fake

std::span<const halyard::driver::DriverEntry> halyard::driver::BuiltinDrivers() {
  static constexpr const char* kKeys[] = {"flavour"};
  static const DriverEntry kEntries[] = {
      {.name = "fake", .keys = kKeys, .create = fake::Create<false>},
      {.name = "spare", .create = fake::Create<true>},
  };
  return kEntries;
}
