// A VkDevice, and ownership of the objects made from it.

#ifndef HALYARD_DRIVERS_VULKAN_CONTEXT_H_
#define HALYARD_DRIVERS_VULKAN_CONTEXT_H_

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "drivers/common/exit_gate.h"
#include "drivers/vulkan/library.h"
#include "drivers/vulkan/physical_device.h"
#include "halyard/driver/process.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {

template <typename Handle>
class Owned;

template <typename Handle>
using DestroyFunction = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

class Context {
 public:
  // `library` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Context>> Open(Library& library, PhysicalDevice physical);

  Context(Library& library, PhysicalDevice physical);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  VkInstance instance() const { return library_.instance(); }
  VkDevice device() const { return device_; }
  const Symbols& vk() const { return vk_; }
  const PhysicalDevice& physical() const { return physical_; }

  // Every call to the vendor must hold a pass. `Enter` returns DataLoss once the process is
  // exiting.
  using Pass = common::ExitGate::Pass;
  absl::StatusOr<Pass> Enter() const;

  // Returns a number that is unique in this context, unlike handles and addresses, which recur.
  uint64_t NextSerial() const { return next_serial_.fetch_add(1, std::memory_order_relaxed); }

  // A flag that kernels set if their loops were cut short: see `Workarounds::check_loops`.
  const std::atomic<uint32_t>& loops_were_cut() const { return loops_were_cut_; }

  // Returns a token that counts as one device allocation while it lives. A device may allow as few
  // as 4,096. ResourceExhausted if all are in use.
  absl::StatusOr<std::shared_ptr<const void>> CountAllocation() const;

  // Calls `create`, a vkCreate function whose name is `call`, and owns the result.
  template <typename Info, typename Handle>
  absl::StatusOr<Owned<Handle>> Create(const char* call,
                                       VkResult (*create)(VkDevice, const Info*,
                                                          const VkAllocationCallbacks*, Handle*),
                                       DestroyFunction<Handle> destroy, const Info& info) const {
    HALYARD_ASSIGN_OR_RETURN(const Pass pass, Enter());
    Handle handle = VK_NULL_HANDLE;
    HALYARD_RETURN_IF_ERROR(Check(create(device_, &info, nullptr, &handle), call));
    return Owned<Handle>(*this, handle, destroy);
  }

 private:
  Library& library_;
  PhysicalDevice physical_;
  Symbols vk_;
  VkDevice device_ = VK_NULL_HANDLE;
  mutable std::atomic<uint64_t> next_serial_ = 1;
  mutable std::atomic<uint32_t> allocations_ = 0;
  std::atomic<uint32_t> loops_were_cut_ = 0;
  std::unique_ptr<common::ExitGate> gate_;
};

// Creates an `Owned` object. `Kind` is the type's name without "Vk", such as QueryPool.
#define HALYARD_VULKAN_CREATE(context, Kind, info)                  \
  (context).Create("vkCreate" #Kind, (context).vk().vkCreate##Kind, \
                   (context).vk().vkDestroy##Kind, info)

template <typename Handle>
class Owned {
 public:
  Owned() = default;
  Owned(const Context& context, Handle handle, DestroyFunction<Handle> destroy)
      : context_(&context), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (handle_ == VK_NULL_HANDLE) return;
    if (const auto pass = context_->Enter(); pass.ok()) {
      // Freeing compiled code takes a lock of the vendor's compiler.
      std::optional<driver::ForkDelay> fork_delay;
      if constexpr (std::is_same_v<Handle, VkPipeline>) fork_delay.emplace();
      destroy_(context_->device(), handle_, nullptr);
    }
  }

  const Handle& get() const { return handle_; }

 private:
  const Context* context_ = nullptr;
  Handle handle_ = VK_NULL_HANDLE;
  DestroyFunction<Handle> destroy_ = nullptr;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_CONTEXT_H_
