// Remembers where a semaphore's recent values were signalled, to draw arrows to their waits.

#ifndef HAL_LAYERS_TRACE_SIGNAL_HISTORY_H_
#define HAL_LAYERS_TRACE_SIGNAL_HISTORY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/strings/str_cat.h"
#include "hal/layers/trace/writer.h"
#include "halyard/driver/thread.h"

namespace halyard::internal::trace {

class SignalHistory {
 public:
  explicit SignalHistory(std::string name) : name_(std::move(name)) {}

  std::string NameOf(uint64_t value) const { return absl::StrCat(name_, " = ", value); }

  // Records a signal of `value`. `end` is the last moment of the slice that signals.
  void Record(uint64_t value, const TrackTime& end) {
    driver::MutexLock lock(mutex_);
    if (value <= (signals_.empty() ? 0 : signals_.rbegin()->first)) return;
    signals_.emplace(value, end);
    if (signals_.size() > kMostSignals) forgotten_ = signals_.extract(signals_.begin()).key();
  }

  // Returns the signal that first reached `value`, if it is known.
  std::optional<TrackTime> Find(uint64_t value) const {
    driver::MutexLock lock(mutex_);
    const auto signal = signals_.lower_bound(value);
    if (value <= forgotten_ || signal == signals_.end()) return std::nullopt;
    return signal->second;
  }

 private:
  static constexpr size_t kMostSignals = 4096;

  const std::string name_;
  mutable driver::Mutex mutex_;
  std::map<uint64_t, TrackTime> signals_ ABSL_GUARDED_BY(mutex_);
  uint64_t forgotten_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace halyard::internal::trace

#endif  // HAL_LAYERS_TRACE_SIGNAL_HISTORY_H_
