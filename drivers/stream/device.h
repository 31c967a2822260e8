// The stream driver's open device.

#ifndef HALYARD_DRIVERS_STREAM_DEVICE_H_
#define HALYARD_DRIVERS_STREAM_DEVICE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "drivers/stream/buffer.h"
#include "drivers/stream/builtins.h"
#include "drivers/stream/commands.h"
#include "drivers/stream/constants.h"
#include "drivers/stream/executable.h"
#include "drivers/stream/host_notifier.h"
#include "drivers/stream/library.h"
#include "drivers/stream/queue.h"
#include "halyard/device_info.h"
#include "halyard/driver/device.h"
#include "halyard/driver/process.h"
#include "halyard/native.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

template <StreamVendor Vendor>
class Device final : public driver::Device, private Streams {
 public:
  static absl::StatusOr<std::unique_ptr<driver::Device>> Open(std::shared_ptr<const Vendor> vendor,
                                                              const DeviceInfo& info) {
    auto device = std::make_unique<Device>(std::move(vendor), info);
    HALYARD_RETURN_IF_ERROR(device->Start());
    return device;
  }

  Device(std::shared_ptr<const Vendor> vendor, const DeviceInfo& info)
      : vendor_(std::move(vendor)),
        shared_memory_bytes_(info.limits.max_shared_memory_bytes),
        builtins_(*vendor_, info.compute_units),
        notifier_(*vendor_) {}

  std::vector<driver::Queue*> queues() override {
    std::vector<driver::Queue*> queues;
    queues.reserve(queues_.size());
    for (const auto& queue : queues_) queues.push_back(queue.get());
    return queues;
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> Allocate(uint64_t size_bytes,
                                                           Memory memory) override {
    const Scope scope(*vendor_);
    LoadBuiltinsEarly();
    return memory == Memory::kHost
               ? AsBuffer(vendor_->AllocateHost(size_bytes), Buffer::Kind::kHost)
               : AsBuffer(vendor_->AllocateDevice(size_bytes), Buffer::Kind::kDevice);
  }

  std::optional<uint64_t> FreeBytes() override {
    const Scope scope(*vendor_);
    const absl::StatusOr<uint64_t> free_bytes = vendor_->FreeBytes();
    return free_bytes.ok() ? std::optional(*free_bytes) : std::nullopt;
  }

  bool GrantAccess(driver::Device& peer) override {
    Device& accessor = static_cast<Device&>(peer);
    const Scope scope(*accessor.vendor_);
    if (!accessor.vendor_->EnableAccessTo(*vendor_)) return false;
    for (const auto& queue : accessor.queues_) queue->ExpectPeers();
    return true;
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> Import(std::span<std::byte> memory) override {
    const Scope scope(*vendor_);
    LoadBuiltinsEarly();
    return Vendor::Import(vendor_, *this, memory);
  }

  // Only the first and last bytes are checked, since the range may span adjacent allocations.
  absl::StatusOr<std::unique_ptr<driver::Buffer>> ImportNative(
      const NativeBuffer& memory) override {
    const Scope scope(*vendor_);
    for (const uint64_t address : {memory.address, memory.address + memory.size_bytes - 1}) {
      HALYARD_ASSIGN_OR_RETURN(const bool is_own, vendor_->OwnsAddress(address));
      if (is_own) continue;
      return absl::InvalidArgumentError(
          absl::StrCat("address 0x", absl::Hex(address), " is not in this device's memory"));
    }
    return std::make_unique<Buffer>(memory.address, nullptr, Buffer::Kind::kDevice, vendor_.get());
  }

  NativeDevice native() const override { return vendor_->native(); }

  absl::StatusOr<std::unique_ptr<driver::Executable>> Load(
      const driver::Variant& variant) override {
    const driver::DefaultFloatMode float_mode;
    const Scope scope(*vendor_);
    HALYARD_ASSIGN_OR_RETURN(LoadedModule<Vendor> module, vendor_->Load(variant));
    LoadBuiltinsEarly();
    return std::make_unique<Executable<Vendor>>(*vendor_, std::move(module), shared_memory_bytes_);
  }

  const char* no_code_error() const override { return Vendor::kNoCodeError; }
  bool calls_native_functions() const override { return true; }

  absl::StatusOr<std::unique_ptr<driver::CompiledCommands>> Compile(
      const driver::CommandList& list) override {
    const GraphRules rules = vendor_->graph_rules();
    const size_t commands = list.commands.size();
    if (!vendor_->api().has(Feature::kGraphs)) return nullptr;
    if (commands < rules.min_commands || commands > rules.max_commands) return nullptr;
    Destinations destinations(list);
    if (destinations.NameAConstant()) return nullptr;
    const Scope scope(*vendor_);
    if (std::ranges::any_of(list.commands, IsBuiltin)) HALYARD_RETURN_IF_ERROR(builtins_.Load());
    return CompiledCommands<Vendor>::Create({*vendor_, builtins_, list}, std::move(destinations));
  }

 private:
  using Scope = typename Vendor::Scope;

  void WhileIdle(absl::FunctionRef<void()> body) override {
    WhileAllIdle(queues_.begin(), queues_.end(), body);
  }

  absl::Status Start() {
    const Scope scope(*vendor_);
    if (!Vendor::kLoadsBuiltinsLazily) {
      HALYARD_RETURN_IF_ERROR(builtins_.Load());
    } else if (absl::Status probe = vendor_->FreeBytes().status(); absl::IsDataLoss(probe)) {
      return probe;  // An earlier fault has left the shared context unusable.
    }
    if (Vendor::kHasSignalWords && vendor_->switches().signal_words) {
      HALYARD_ASSIGN_OR_RETURN(words_, vendor_->AllocateHost(kQueueCount * sizeof(SignalWord)));
    }
    for (size_t i = 0; i < kQueueCount; ++i) {
      SignalWord* word =
          words_ ? std::construct_at(reinterpret_cast<SignalWord*>(words_.get()) + i) : nullptr;
      queues_.push_back(std::make_unique<Queue<Vendor>>(*vendor_, builtins_, notifier_, i, word));
    }
    return absl::OkStatus();
  }

  // Loads the builtin kernels during a call that may wait for the device anyway, so that a
  // submission does not have to. The first command that needs them reports any error.
  void LoadBuiltinsEarly() { builtins_.Load().IgnoreError(); }

  template <typename Owner>
  absl::StatusOr<std::unique_ptr<driver::Buffer>> AsBuffer(absl::StatusOr<Owner> memory,
                                                           Buffer::Kind kind) const {
    if (!memory.ok()) return memory.status();
    const auto address = reinterpret_cast<uint64_t>(memory->get());
    auto* data = kind == Buffer::Kind::kHost ? reinterpret_cast<std::byte*>(address) : nullptr;
    return std::make_unique<OwningBuffer<Owner>>(address, data, kind, *std::move(memory),
                                                 vendor_.get());
  }

  const std::shared_ptr<const Vendor> vendor_;
  const uint32_t shared_memory_bytes_;
  Builtins<Vendor> builtins_;
  Owned<Vendor, typename Vendor::HostMemory> words_;  // It outlives the streams that wait for it.
  HostNotifier<Vendor> notifier_;
  std::vector<std::unique_ptr<Queue<Vendor>>> queues_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_DEVICE_H_
