#include "hal/src/capture/mapping.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>

#include "hal/src/base/access.h"
#include "hal/src/memory/ordered_storage.h"

namespace halyard::internal::capturing {
namespace {

// Whole numbers, so that none ends up with some bytes of the run and some of the replay.
constexpr uint64_t kStoreGrain = 8;
// With their surroundings, so that a stray write of the replay shows too.
constexpr uint64_t kExpectGrain = 4096;

// The start of the storage, kept in place. Null while a queue-ordered allocation has no memory.
std::shared_ptr<std::byte> PinData(const Buffer& buffer) {
  const absl::StatusOr<std::shared_ptr<Storage>> storage = Pin(Access::state(buffer));
  if (!storage.ok()) return nullptr;
  return {*storage, (*storage)->location().data};
}

std::pair<uint64_t, uint64_t> IntervalOf(const Buffer& range) {
  return {range.offset_bytes(), range.offset_bytes() + range.size_bytes()};
}

}  // namespace

void Mapping::Expose(const Buffer& buffer) {
  const std::shared_ptr<std::byte> data = PinData(buffer);
  driver::MutexLock lock(mutex_);
  if (!data || std::exchange(exposed_, true) || !used_) return;
  known_.resize(size_bytes_);
  LogChanges<format::Expect>(data.get(), {0, size_bytes_}, kExpectGrain);
}

void Mapping::BeginUse(const Buffer& range, bool writes) {
  const std::shared_ptr<std::byte> data = PinData(range);
  driver::MutexLock lock(mutex_);
  if (data && !std::exchange(used_, true)) {
    // Both runs start alike, so that bytes which nothing writes do not show as a difference.
    format::Data contents(data.get(), size_bytes_);
    if (exposed_) {
      known_.assign(contents.begin(), contents.end());
      contents = known_;
    } else {
      std::memset(data.get(), 0, size_bytes_);
    }
    name_.log().AddBytes<format::Store>(name_.id(), 0, contents);
  } else if (data && exposed_) {
    LogChanges<format::Store>(data.get(), IntervalOf(range), kStoreGrain);
  }
  if (writes) being_written_.insert(IntervalOf(range));
}

void Mapping::EndWrite(const Buffer& range, bool succeeded) {
  const std::shared_ptr<std::byte> data = PinData(range);
  driver::MutexLock lock(mutex_);
  being_written_.erase(being_written_.find(IntervalOf(range)));
  if (!succeeded || !data || !exposed_) return;
  LogChanges<format::Expect>(data.get(), IntervalOf(range), kExpectGrain);
}

std::vector<Mapping::Interval> Mapping::QuietParts(Interval interval) const {
  std::vector<Interval> parts;
  auto [begin, end] = interval;
  for (const auto& [busy_begin, busy_end] : being_written_) {
    if (busy_begin >= end) break;
    if (busy_begin > begin) parts.emplace_back(begin, busy_begin);
    begin = std::max(begin, busy_end);
  }
  if (begin < end) parts.emplace_back(begin, end);
  return parts;
}

template <typename Entry>
void Mapping::LogChanges(const std::byte* data, Interval interval, uint64_t grain) {
  // A small result counts even if it stayed as it was, as a count of errors does.
  const bool always =
      std::is_same_v<Entry, format::Expect> && interval.second - interval.first <= kExpectGrain;
  for (const auto& [begin, end] : QuietParts(interval)) {
    const auto next = [end](uint64_t at, uint64_t step) {
      return std::min(end, (at / step + 1) * step);
    };
    const auto differs = [&, known = known_.data()](uint64_t at, uint64_t step) {
      return always || std::memcmp(data + at, known + at, next(at, step) - at) != 0;
    };
    for (uint64_t at = begin; at < end;) {
      if (!differs(at, kExpectGrain)) {
        at = next(at, kExpectGrain);
        continue;
      }
      while (at < end && !differs(at, grain)) at = next(at, grain);
      const uint64_t first = at;
      while (at < end && differs(at, grain)) at = next(at, grain);
      const std::span<std::byte> run = std::span(known_).subspan(first, at - first);
      std::copy_n(data + first, run.size(), run.begin());
      name_.log().AddBytes<Entry>(name_.id(), first, run);
    }
  }
}

}  // namespace halyard::internal::capturing
