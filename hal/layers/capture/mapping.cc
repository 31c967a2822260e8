#include "hal/layers/capture/mapping.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>

#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/memory/storage.h"

namespace halyard::internal::capturing {
namespace {

// Stores cover whole words, so that no number mixes bytes of the run with bytes of the replay.
constexpr uint64_t kStoreGranularity = 8;
// Results are compared in whole pages, so that a stray write of the replay shows too.
constexpr uint64_t kExpectGranularity = 4096;

std::byte* StartOfStorage(const Buffer& buffer) { return Access::state(buffer)->location().data; }

uint64_t AddressOf(const std::byte* data) { return reinterpret_cast<uintptr_t>(data); }

Interval AddressesOf(const Buffer& range) {
  const uint64_t address = AddressOf(StartOfStorage(range)) + range.offset_bytes();
  return {address, address + range.size_bytes()};
}

// Calls `visit(first, end)` for each run of units of `granularity` bytes in which `now` and `known`
// differ. Both hold the bytes of a buffer from the offset `begin` to `end`.
template <typename Visit>
void ForEachChange(const std::byte* now, const std::byte* known, uint64_t begin, uint64_t end,
                   uint64_t granularity, Visit visit) {
  const auto next = [end](uint64_t at, uint64_t step) {
    return std::min(end, (at / step + 1) * step);
  };
  const auto differs = [&](uint64_t at, uint64_t step) {
    return std::memcmp(now + (at - begin), known + (at - begin), next(at, step) - at) != 0;
  };
  for (uint64_t at = begin; at < end;) {
    if (!differs(at, kExpectGranularity)) {
      at = next(at, kExpectGranularity);
      continue;
    }
    while (at < end && !differs(at, granularity)) at = next(at, granularity);
    const uint64_t first = at;
    while (at < end && differs(at, granularity)) at = next(at, granularity);
    visit(first, at);
  }
}

}  // namespace

Mapping::Mapping(const ScopedId& id, uint64_t size_bytes)
    : id_(id), size_bytes_(size_bytes), known_(std::make_shared<KnownMemory>()) {}

Mapping::Mapping(const ScopedId& id, std::span<const std::byte> memory,
                 std::shared_ptr<KnownMemory> known)
    : id_(id),
      size_bytes_(memory.size()),
      imported_(AddressOf(memory.data()), AddressOf(memory.data()) + memory.size()),
      known_(std::move(known)),
      exposed_(true) {
  if (memory.empty()) return;
  driver::MutexLock lock(known_->mutex);
  known_->imports.Add(imported_);
  known_->import_starts.insert(imported_.lower());
}

Mapping::~Mapping() {
  if (boost::icl::is_empty(imported_)) return;
  driver::MutexLock lock(known_->mutex);
  known_->import_starts.erase(known_->import_starts.find(imported_.lower()));
  for (const Interval& gap : known_->imports.Remove(imported_)) known_->contents.erase(gap);
}

bool Mapping::Expose(const Buffer& buffer) {
  driver::MutexLock lock(known_->mutex);
  if (std::exchange(exposed_, true)) return false;
  if (cleared_) {
    const Buffer whole = Access::View(Access::state(buffer), 0, size_bytes_);
    AddContents(AddressesOf(whole));
    LogChanges<format::Expect>(whole, kExpectGranularity);
  }
  return true;
}

void Mapping::BeginUse(const Buffer& range, bool writes) {
  driver::MutexLock lock(known_->mutex);
  if (exposed_) {
    LogChanges<format::Store>(range, kStoreGranularity);
    StoreUnknownParts(range);
  } else if (!std::exchange(cleared_, true)) {
    // Zero the memory in the run and the replay, so that unwritten bytes compare equal.
    std::memset(StartOfStorage(range), 0, size_bytes_);
    id_.log().AddBytes<format::Store>(id_.value(), 0, {StartOfStorage(range), size_bytes_});
  }
  if (writes) known_->writers.add({AddressesOf(range), 1});
}

void Mapping::EndWrite(const Buffer& range, bool succeeded) {
  driver::MutexLock lock(known_->mutex);
  known_->writers.subtract({AddressesOf(range), 1});
  if (!exposed_) return;
  if (succeeded) return LogChanges<format::Expect>(range, kExpectGranularity);
  known_->contents.erase(AddressesOf(range));  // The replay's contents are now unknown.
}

bool Mapping::EndRead(const Buffer& range, Id progress) {
  driver::MutexLock lock(known_->mutex);
  bool has_changed = false;
  FindChanges(range, kStoreGranularity, [&](uint64_t offset_bytes, std::span<std::byte> known) {
    has_changed = true;
    const format::Data now(StartOfStorage(range) + offset_bytes, known.size());
    for (uint64_t start = 0; start < now.size(); start += format::kPieceBytes) {
      id_.log().Add(format::ConcurrentStore{
          progress, {id_.value(), offset_bytes + start, Log::PieceAt(now, start)}});
    }
  });
  return has_changed;
}

std::byte* Mapping::AddContents(Interval interval) {
  const uint64_t size_bytes = boost::icl::length(interval);
  const std::shared_ptr<std::byte> bytes(static_cast<std::byte*>(std::calloc(size_bytes, 1)),
                                         std::free);
  if (bytes) {
    known_->contents.insert({interval, {bytes, interval.lower()}});
    if (!known_->imports.empty()) known_->imports.Use(interval);
  } else {
    id_.log().Fail(Error(absl::StatusCode::kResourceExhausted, "no host memory for a copy of ",
                         size_bytes, " mapped bytes"));
  }
  return bytes.get();
}

void Mapping::StoreUnknownParts(const Buffer& range) {
  for (const Interval& gap : Gaps(known_->contents, AddressesOf(range))) {
    std::byte* copy = AddContents(gap);
    if (copy == nullptr) return;
    const uint64_t offset_bytes = gap.lower() - AddressOf(StartOfStorage(range));
    const uint64_t size_bytes = boost::icl::length(gap);
    std::copy_n(StartOfStorage(range) + offset_bytes, size_bytes, copy);
    id_.log().AddBytes<format::Store>(id_.value(), offset_bytes, {copy, size_bytes});
  }
}

void Mapping::FindChanges(const Buffer& range, uint64_t granularity, Visit visit) {
  const std::byte* data = StartOfStorage(range);
  for (const Interval& quiet : Gaps(known_->writers, AddressesOf(range))) {
    for (const auto& [covered, copy] : Overlapping(known_->contents, quiet)) {
      const Interval part = covered & quiet;
      const uint64_t begin = part.lower() - AddressOf(data);
      const uint64_t end = part.upper() - AddressOf(data);
      std::byte* known = copy.bytes.get() + (part.lower() - copy.address);
      const auto found = [&](uint64_t first, uint64_t last) {
        visit(first, {known + (first - begin), last - first});
      };
      granularity == 0 ? found(begin, end)
                       : ForEachChange(data + begin, known, begin, end, granularity, found);
    }
  }
}

template <typename Entry>
void Mapping::LogChanges(const Buffer& range, uint64_t granularity) {
  // A small result is logged even if it is unchanged, as an error count of zero would be.
  const bool always =
      std::is_same_v<Entry, format::Expect> && range.size_bytes() <= kExpectGranularity;
  FindChanges(range, always ? 0 : granularity,
              [&](uint64_t offset_bytes, std::span<std::byte> known) {
                std::copy_n(StartOfStorage(range) + offset_bytes, known.size(), known.begin());
                id_.log().AddBytes<Entry>(id_.value(), offset_bytes, known);
              });
}

void HostMemory::AddAllocation(const std::shared_ptr<Storage>& storage, uint64_t size_bytes) {
  if (size_bytes == 0) return;
  const uint64_t address = AddressOf(storage->location().data);
  driver::MutexLock lock(mutex_);
  auto old = by_end_.upper_bound(address);
  while (old != by_end_.end() && old->second.address < address + size_bytes) {
    old = by_end_.erase(old);
  }
  by_end_.emplace(address + size_bytes, Allocation{storage, address});
  if (by_end_.size() < size_to_prune_at_) return;
  std::erase_if(by_end_, [](const auto& entry) { return entry.second.storage.expired(); });
  size_to_prune_at_ = 2 * by_end_.size();
}

uint64_t HostMemory::FindAllocation(uint64_t address, uint64_t size_bytes) {
  driver::MutexLock lock(mutex_);
  auto next = size_bytes == 0 ? by_end_.end() : by_end_.upper_bound(address);
  while (next != by_end_.end() && next->second.address < address + size_bytes) {
    if (!next->second.storage.expired()) return next->second.address;
    next = by_end_.erase(next);
  }
  return 0;
}

bool HostMemory::IsPointer(uint64_t word) {
  // The heap of a program that is not position-independent lies among ordinary sizes and offsets.
  const bool must_be_start = word <= UINT32_MAX;
  if (const uint64_t start = FindAllocation(word, 1)) return !must_be_start || word == start;
  driver::MutexLock lock(imported_->mutex);
  return must_be_start ? imported_->import_starts.contains(word) : imported_->imports.Has(word);
}

}  // namespace halyard::internal::capturing
