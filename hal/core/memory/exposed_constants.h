// Tracks the constant globals whose addresses have been given out. No vendor reports whether an
// address is constant memory, so an import looks it up here.

#ifndef HAL_CORE_MEMORY_EXPOSED_CONSTANTS_H_
#define HAL_CORE_MEMORY_EXPOSED_CONSTANTS_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "hal/core/base/access.h"
#include "hal/core/base/fork.h"
#include "hal/core/memory/storage.h"

namespace halyard::internal {

// The list is process-wide, since a card may be open as several devices. Thread-safe.
class ExposedConstants {
 public:
  static void Add(const Buffer& constant) {
    const std::shared_ptr<Storage>& storage = Access::state(constant);
    const uint64_t begin = storage->location().address;
    const uint64_t end = begin + constant.offset_bytes() + constant.size_bytes();
    driver::MutexLock lock(process_mutex);
    if (entries_ == nullptr) {
      const auto entries = std::make_shared<std::vector<Entry>>();
      entries_ = entries.get();
      Leak(entries);
    }
    std::erase_if(*entries_, [](const Entry& entry) { return entry.storage.expired(); });
    const auto known = std::ranges::find(*entries_, storage.get(), &Entry::identity);
    if (known != entries_->end()) {
      known->end = std::max(known->end, end);
    } else {
      entries_->push_back({storage, storage.get(), storage->device()->info().driver, begin, end});
    }
  }

  // Returns an exposed constant of `device`'s driver that overlaps `memory`, or null.
  static std::shared_ptr<const Storage> Find(const PhysicalDevice& device,
                                             const NativeBuffer& memory) {
    driver::MutexLock lock(process_mutex);
    if (entries_ == nullptr) return nullptr;
    for (const Entry& entry : *entries_) {
      if (entry.begin < memory.address + memory.size_bytes && memory.address < entry.end &&
          entry.driver == device.info().driver && !entry.storage.expired()) {
        return entry.storage.lock();
      }
    }
    return nullptr;
  }

 private:
  struct Entry {
    std::weak_ptr<const Storage> storage;
    const Storage* identity;
    std::string driver;
    uint64_t begin;
    uint64_t end;
  };

  static constinit inline std::vector<Entry>* entries_ ABSL_GUARDED_BY(process_mutex) = nullptr;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_MEMORY_EXPOSED_CONSTANTS_H_
