// Imported host memory. A vendor pins each page at most once in a process, while imports may
// overlap in any way and belong to any device, so they share counted registrations.

#ifndef HALYARD_DRIVERS_COMMON_HOST_IMPORT_H_
#define HALYARD_DRIVERS_COMMON_HOST_IMPORT_H_

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/common/buffer.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

template <typename Vendor>
class HostImport {
 public:
  static absl::StatusOr<std::unique_ptr<driver::Buffer>> Create(
      const std::shared_ptr<const Vendor>& vendor, std::span<std::byte> memory) {
    const auto begin = reinterpret_cast<uint64_t>(memory.data());
    const uint64_t end = begin + memory.size();
    auto import = std::make_unique<HostImport>();
    const typename Vendor::Scope scope(*vendor);
    size_t pieces = 0;
    for (uint64_t next = begin; next < end; ++pieces) {
      HALYARD_ASSIGN_OR_RETURN(next, import->Pin(vendor, next, end));
    }
    return std::make_unique<OwningBuffer<std::unique_ptr<HostImport>>>(
        begin, pieces == 1 ? Buffer::Kind::kHost : Buffer::Kind::kHostInPieces, std::move(import));
  }

  HostImport() = default;
  HostImport(const HostImport&) = delete;
  HostImport& operator=(const HostImport&) = delete;

  ~HostImport() {
    driver::MutexLock lock(table_.mutex);
    for (const auto entry : held_) {
      if (--entry->second.imports != 0) continue;
      {
        const typename Vendor::Scope scope(*entry->second.vendor);
        entry->second.vendor->Unregister(entry->first);
      }
      table_.registrations.erase(entry);
    }
  }

 private:
  struct Registration {
    uint64_t end;
    std::shared_ptr<const Vendor> vendor;  // The registration would end with its context.
    size_t imports = 0;
  };
  using Registrations = std::map<uint64_t, Registration>;  // By their first address.

  struct Table {
    driver::Mutex mutex;
    Registrations registrations ABSL_GUARDED_BY(mutex);
  };

  static Table& ProcessTable() {
    static Table* const table = new Table;
    return *table;
  }

  // A page that the range covers only in part is registered alone. Otherwise a neighbour that
  // shares it would keep all the rest pinned, after its owner may have unmapped it.
  static uint64_t PieceEnd(uint64_t begin, uint64_t end, uint64_t page_bytes) {
    const uint64_t first_page_end = begin / page_bytes * page_bytes + page_bytes;
    if (begin % page_bytes != 0) return first_page_end;
    return std::max(first_page_end, end / page_bytes * page_bytes);
  }

  // Keeps some of the range pinned, from its beginning on, and gives the end of that part.
  absl::StatusOr<uint64_t> Pin(const std::shared_ptr<const Vendor>& vendor, uint64_t begin,
                               uint64_t end) {
    driver::MutexLock lock(table_.mutex);
    Registrations& registrations = table_.registrations;
    const auto after = registrations.upper_bound(begin);
    if (after != registrations.begin() && std::prev(after)->second.end > begin) {
      return Hold(std::prev(after));
    }
    // Whoever has pinned the memory already keeps it so for as long as it exists.
    HALYARD_ASSIGN_OR_RETURN(const uint64_t pinned_end, vendor->PinnedEnd(begin));
    if (pinned_end > begin) return pinned_end;

    const auto page_bytes = static_cast<uint64_t>(getpagesize());
    const uint64_t first = begin / page_bytes * page_bytes;
    uint64_t last = PieceEnd(begin, end, page_bytes);
    if (after != registrations.end()) last = std::min(last, after->first);
    HALYARD_RETURN_IF_ERROR(vendor->Register(first, last - first));
    return Hold(registrations.emplace_hint(after, first, Registration{last, vendor}));
  }

  uint64_t Hold(typename Registrations::iterator entry) {
    ++entry->second.imports;
    held_.push_back(entry);
    return entry->second.end;
  }

  Table& table_ = ProcessTable();
  std::vector<typename Registrations::iterator> held_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_COMMON_HOST_IMPORT_H_
