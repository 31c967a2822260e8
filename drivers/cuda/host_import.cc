// Imported host memory. CUDA registers each byte at most once in a process, while imports may
// overlap in any way and belong to any device, so they share registrations.
//
// A registration covers exactly the bytes of live imports, for two reasons. The rest of a page may
// belong to another library, which could then neither register nor copy it; CUDA does let two
// registrations share a page. And a released import may be unmapped, after which a registration
// would show the GPU the old pages in place of whatever is mapped there next.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/cuda/context.h"
#include "drivers/stream/buffer.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {
namespace {

// Returns the end of the pinned range that contains `address`, or 0.
absl::StatusOr<uint64_t> PinnedEnd(const Library& cu, uint64_t address) {
  unsigned type = 0;
  CUdeviceptr on_device = 0;
  CUdeviceptr start = 0;
  size_t size_bytes = 0;
  CUpointer_attribute attributes[] = {
      CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void* values[] = {&type, &on_device, &start, &size_bytes};
  HALYARD_RETURN_IF_ERROR(
      cu.Call(cu.pointer_get_attributes, std::size(attributes), attributes, values, address));
  const bool is_pinned =
      type == CU_MEMORYTYPE_HOST && on_device == address && address - start < size_bytes;
  return is_pinned ? start + size_bytes : 0;
}

struct ImportedRange {
  auto operator<=>(const ImportedRange&) const = default;

  uint64_t begin;
  uint64_t end;
  uint64_t serial;           // Tells equal ranges apart.
  stream::Streams* streams;  // The streams of the device that owns the import.
};

struct Registration {
  absl::Status Register() const {
    constexpr unsigned kFlags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    const Context::Scope scope(*context);
    const Library& cu = context->api();
    return cu.Call(cu.mem_host_register, reinterpret_cast<void*>(begin), end - begin, kFlags);
  }

  absl::Status Unregister() const {
    const Context::Scope scope(*context);
    const Library& cu = context->api();
    return cu.Call(cu.mem_host_unregister, reinterpret_cast<void*>(begin));
  }

  uint64_t begin;
  uint64_t end;
  std::shared_ptr<const Context> context;  // Keeps alive the context that registered it.
  std::set<ImportedRange> imports = {};
};

// Returns the parts of `whole` that its imports cover, or nullopt if one part covers all of it. No
// import is divided between two parts.
std::optional<std::vector<Registration>> PartsInUse(const Registration& whole) {
  std::vector<Registration> parts;
  for (const ImportedRange& import : whole.imports) {
    const uint64_t begin = std::max(import.begin, whole.begin);
    if (parts.empty() || begin >= parts.back().end) parts.push_back({begin, begin, whole.context});
    Registration& part = parts.back();
    part.end = std::max(part.end, std::min(import.end, whole.end));
    part.imports.insert(import);
    if (part.begin == whole.begin && part.end == whole.end) return std::nullopt;
  }
  return parts;
}

// Registers `parts` in place of `whole`. On failure, keeps `whole` and returns false.
bool Replace(const Registration& whole, std::span<const Registration> parts) {
  // If no import remains, the entry can go anyway. The error is most likely a device loss.
  if (!whole.Unregister().ok()) return parts.empty();
  for (size_t made = 0; made < parts.size(); ++made) {
    if (parts[made].Register().ok()) continue;
    for (const Registration& part : parts.first(made)) part.Unregister().IgnoreError();
    whole.Register().IgnoreError();
    return false;
  }
  return true;
}

// The process's registrations.
class Registry {
 public:
  static Registry& Get() {
    static Registry* const registry = new Registry;
    return *registry;
  }

  // Pins a part of `import` that starts at `begin`, and returns the end of that part.
  absl::StatusOr<uint64_t> Pin(const std::shared_ptr<const Context>& context,
                               const ImportedRange& import, uint64_t begin) {
    driver::MutexLock lock(mutex_);
    auto entry = registrations_.upper_bound(begin);
    if (entry == registrations_.end() || entry->second.begin > begin) {
      // If someone else has pinned the memory, it stays pinned for as long as it exists.
      HALYARD_ASSIGN_OR_RETURN(const uint64_t pinned_end, PinnedEnd(context->api(), begin));
      if (pinned_end > begin) return pinned_end;

      Registration made = {begin, import.end, context};
      if (entry != registrations_.end()) made.end = std::min(made.end, entry->second.begin);
      HALYARD_RETURN_IF_ERROR(made.Register());
      entry = registrations_.emplace_hint(entry, made.end, made);
    }
    entry->second.imports.insert(import);
    return entry->second.end;
  }

  void Release(const ImportedRange& import) {
    driver::MutexLock lock(mutex_);
    for (auto next = registrations_.upper_bound(import.begin);
         next != registrations_.end() && next->second.begin < import.end;) {
      const auto entry = next++;
      if (entry->second.imports.erase(import) == 0) continue;
      Shrink(entry);
    }
  }

 private:
  using Registrations = std::map<uint64_t, Registration>;  // Keyed by end address.

  // Reduces a registration to the parts in use. CUDA cannot unpin a part, so the remaining imports
  // are briefly unpinned too, while their devices are kept idle.
  void Shrink(Registrations::iterator entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const Registration& whole = entry->second;
    std::optional<std::vector<Registration>> parts = PartsInUse(whole);
    if (!parts) return;
    std::set<stream::Streams*> devices;
    for (const ImportedRange& import : whole.imports) devices.insert(import.streams);
    bool is_replaced = false;
    stream::WhileAllIdle(devices.begin(), devices.end(),
                         [&] { is_replaced = Replace(whole, *parts); });
    if (!is_replaced) return;
    registrations_.erase(entry);
    for (Registration& part : *parts) registrations_.emplace(part.end, std::move(part));
  }

  driver::Mutex mutex_;
  Registrations registrations_ ABSL_GUARDED_BY(mutex_);
};

struct Releaser {
  void operator()(Registry* registry) const { registry->Release(import); }

  ImportedRange import;
};
using Pins = std::unique_ptr<Registry, Releaser>;

}  // namespace

absl::StatusOr<std::unique_ptr<driver::Buffer>> Context::Import(
    const std::shared_ptr<const Context>& context, stream::Streams& streams,
    std::span<std::byte> memory) {
  const auto begin = reinterpret_cast<uint64_t>(memory.data());
  static constinit std::atomic<uint64_t> imports = 0;
  const ImportedRange import = {begin, begin + memory.size(), ++imports, &streams};
  Pins pins(&Registry::Get(), {import});
  size_t pieces = 0;
  for (uint64_t next = begin; next < import.end; ++pieces) {
    HALYARD_ASSIGN_OR_RETURN(next, pins->Pin(context, import, next));
  }
  using Kind = stream::Buffer::Kind;
  return std::make_unique<stream::OwningBuffer<Pins>>(
      begin, memory.data(), pieces == 1 ? Kind::kHost : Kind::kHostForKernels, std::move(pins));
}

}  // namespace halyard::cuda
