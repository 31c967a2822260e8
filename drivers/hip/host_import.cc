// Imported host memory. A GPU may see each registration at a different address, so an import cannot
// span several: it lies within one, which may overlap others. HIP indexes registrations by their
// first byte alone, so it may attribute an address to the wrong one. That is why imports are copied
// by kernels.
//
// Only imports of the same pages share a registration. Otherwise the registration would keep the
// pages of a released import pinned, and their owner may unmap them.

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/hip/context.h"
#include "drivers/stream/buffer.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::hip {
namespace {

void* AsPointer(uint64_t address) { return reinterpret_cast<void*>(address); }

uint64_t PageOf(uint64_t address) { return address / static_cast<uint64_t>(getpagesize()); }

absl::StatusOr<uint64_t> DeviceAddress(const Library& hip, uint64_t address) {
  HALYARD_ASSIGN_OR_RETURN(void* const on_device,
                           hip.Get(hip.host_get_device_pointer, AsPointer(address), 0U));
  return reinterpret_cast<uint64_t>(on_device);
}

// The properties that all the bytes of one allocation or registration have in common.
struct Extent {
  void* start = nullptr;  // HIP reports this only for an allocation.
  size_t size_bytes = 0;
  uint64_t distance = 0;  // The GPU's address minus the host's.

  friend bool operator==(const Extent&, const Extent&) = default;
};

// Returns nullopt if HIP does not know `address`.
absl::StatusOr<std::optional<Extent>> FindExtent(const Library& hip, uint64_t address) {
  const absl::StatusOr<uint64_t> on_device = DeviceAddress(hip, address);
  if (absl::IsInvalidArgument(on_device.status())) return std::nullopt;
  HALYARD_RETURN_IF_ERROR(on_device.status());
  Extent extent = {.distance = *on_device - address};
  HALYARD_ASSIGN_OR_RETURN(
      extent.start, hip.Get(hip.mem_get_address_range, &extent.size_bytes, AsPointer(address)));
  return extent;
}

// Returns true if HIP has already pinned the range, or an error if it cannot be used as it is.
absl::StatusOr<bool> IsPinned(const Library& hip, uint64_t begin, uint64_t end) {
  HALYARD_ASSIGN_OR_RETURN(const std::optional<Extent> first, FindExtent(hip, begin));
  if (!first) return false;
  HALYARD_ASSIGN_OR_RETURN(const hipPointerAttribute_t attributes,
                           hip.Get(hip.pointer_get_attributes, AsPointer(begin)));
  if (hip.abi.IsDeviceMemory(attributes)) {
    return absl::InvalidArgumentError("the memory is a GPU's and not the host's; use ImportNative");
  }
  HALYARD_ASSIGN_OR_RETURN(const std::optional<Extent> last, FindExtent(hip, end - 1));
  if (first == last && first->size_bytes >= end - begin) return true;
  return absl::FailedPreconditionError(
      "only a part of the memory is pinned already (hipErrorHostMemoryAlreadyRegistered)");
}

// An import's claim on a registration.
struct Claim {
  uint64_t key = 0;
  bool has_all_pages = true;
};

// The process's registrations, by the address that HIP was given for each.
class Registry {
 public:
  // The registry is never destroyed, and is not on the heap, where unloading would leak it.
  static Registry& Get() {
    alignas(Registry) static std::byte storage[sizeof(Registry)];
    static auto* const registry = new (storage) Registry;
    return *registry;
  }

  // Pins the range until the result is passed to `Release`. Returns nullopt if someone else has
  // pinned the memory, which then stays pinned for as long as it exists.
  absl::StatusOr<std::optional<Claim>> Hold(const std::shared_ptr<const Context>& context,
                                            uint64_t begin, uint64_t end) {
    driver::MutexLock lock(mutex_);
    bool is_ours = false;
    std::optional<uint64_t> larger;
    for (auto& [key, registration] : registrations_) {
      if (begin < std::min(key, registration.begin) || begin >= registration.end) continue;
      is_ours = true;
      if (end > registration.end) continue;
      if (PageOf(begin) == PageOf(key) && PageOf(end - 1) == PageOf(registration.end - 1)) {
        return Share({key});
      }
      if (registration.imports_of_all_pages != 0) larger = key;
    }
    const Library& hip = context->api();
    if (!is_ours) {
      HALYARD_ASSIGN_OR_RETURN(const bool is_pinned, IsPinned(hip, begin, end));
      if (is_pinned) return std::nullopt;
    }
    HALYARD_ASSIGN_OR_RETURN(const uint64_t key, FreeKey(begin, end));
    const absl::Status status = hip.Call(hip.host_register, AsPointer(key), end - key,
                                         hipHostRegisterPortable | hipHostRegisterMapped);
    // Newer builds of HIP do not let registrations overlap.
    if (absl::IsFailedPrecondition(status) && larger) return Share({*larger, false});
    HALYARD_RETURN_IF_ERROR(status);
    registrations_.emplace(key, Registration{begin, end, context});
    return Share({key});
  }

  void Release(const Claim& claim) {
    driver::MutexLock lock(mutex_);
    const auto entry = registrations_.find(claim.key);
    if (claim.has_all_pages) --entry->second.imports_of_all_pages;
    if (--entry->second.imports != 0) return;
    const std::shared_ptr<const Context> context = std::move(entry->second.context);
    registrations_.erase(entry);
    const Context::Scope scope(*context);
    context->api().Call(context->api().host_unregister, AsPointer(claim.key)).IgnoreError();
  }

 private:
  struct Registration {
    uint64_t begin;
    uint64_t end;
    std::shared_ptr<const Context> context;
    size_t imports = 0;
    size_t imports_of_all_pages = 0;  // If 0, some of the pages may have been unmapped.
  };

  Claim Share(const Claim& claim) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    Registration& registration = registrations_.at(claim.key);
    ++registration.imports;
    if (claim.has_all_pages) ++registration.imports_of_all_pages;
    return claim;
  }

  // Returns an unused key. Whole pages are pinned, so any byte of the first page will do.
  absl::StatusOr<uint64_t> FreeKey(uint64_t begin, uint64_t end) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const auto page_bytes = static_cast<uint64_t>(getpagesize());
    for (uint64_t step = 0; step < page_bytes; ++step) {
      const uint64_t key = begin - begin % page_bytes + (begin + step) % page_bytes;
      if (key < end && !registrations_.contains(key)) return key;
    }
    return absl::ResourceExhaustedError("too many imports that overlap begin in the same page");
  }

  driver::Mutex mutex_;
  std::map<uint64_t, Registration> registrations_ ABSL_GUARDED_BY(mutex_);
};

struct Releaser {
  void operator()(Registry* registry) const { registry->Release(claim); }

  Claim claim;
};
using Pin = std::unique_ptr<Registry, Releaser>;

}  // namespace

absl::StatusOr<std::unique_ptr<driver::Buffer>> Context::Import(
    const std::shared_ptr<const Context>& context, stream::Streams& /*streams*/,
    std::span<std::byte> memory) {
  const auto begin = reinterpret_cast<uint64_t>(memory.data());
  Registry& registry = Registry::Get();
  HALYARD_ASSIGN_OR_RETURN(const std::optional<Claim> claim,
                           registry.Hold(context, begin, begin + memory.size()));
  Pin pin = claim ? Pin(&registry, {*claim}) : nullptr;
  const uint64_t known = claim ? claim->key : begin;
  HALYARD_ASSIGN_OR_RETURN(const uint64_t on_device, DeviceAddress(context->api(), known));
  return std::make_unique<stream::OwningBuffer<Pin>>(on_device + begin - known, memory.data(),
                                                     stream::Buffer::Kind::kHostForKernels,
                                                     std::move(pin));
}

}  // namespace halyard::hip
