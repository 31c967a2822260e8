#include "hal/layers/trace/operation.h"

#include <algorithm>
#include <span>
#include <utility>

#include "hal/core/base/access.h"
#include "hal/core/memory/storage.h"
#include "hal/core/scheduling/scheduler.h"

namespace halyard::internal::trace {

void DeviceLog::CountMemory(PhysicalDevice& device) {
  driver::MutexLock lock(mutex);
  const Pool::Usage usage = device.pool(Memory::kDevice).usage();
  const std::array now = {usage.live_bytes, usage.reserved_bytes,
                          device.pool(Memory::kHost).usage().reserved_bytes};
  if (std::exchange(counted_, now) == now) return;
  writer.Counters(process, writer.Now(), "memory",
                  absl::StrCat(R"("live_bytes":)", now[0], R"(,"reserved_bytes":)", now[1],
                               R"(,"host_reserved_bytes":)", now[2]));
}

TracedOperation::TracedOperation(const std::shared_ptr<PhysicalDevice>& device, QueueLog& log,
                                 OperationInfo info)
    : device_(device), log_(log), info_(std::move(info)) {}

void TracedOperation::Issue(const Work& work, driver::Submission& submission) {
  takes_time_ = !submission.list->commands.empty() || work.native;
  if (!submission.list->commands.empty() && device_->info().capabilities.timestamps) {
    if (info_.commands == nullptr || &info_.commands->original != submission.list) {
      own_list_ = std::make_unique<TimedList>(*submission.list);
    }
    const TimedList& timed = own_list_ ? *own_list_ : info_.commands->timed;
    // If the timestamps cannot be allocated, the work is timed from the host.
    ticks_ = AllocateBuffer(device_, sizeof(uint64_t) * timed.timestamp_count, Memory::kHost)
                 .value_or(Buffer());
    if (ticks_.size_bytes() != 0) {
      timed_ = &timed;
      const Location& location = Access::state(ticks_)->location();
      std::fill_n(location.data, ticks_.size_bytes(), std::byte{0});
      ranges_.assign(submission.bindings.ranges.begin(), submission.bindings.ranges.end());
      buffers_.assign(submission.bindings.buffers.begin(), submission.bindings.buffers.end());
      ranges_.push_back({location.address, ticks_.size_bytes()});
      buffers_.push_back(location.buffer);
      submission.list = &timed.list;
      submission.compiled = own_list_ ? nullptr : info_.commands->compiled.get();
      submission.bindings = {ranges_, buffers_};
    }
  }
  issued_ns_ = log_.device.writer.Now();
}

absl::Status TracedOperation::RunHostStep(Step step) {
  {
    driver::MutexLock lock(log_.device.mutex);
    issued_ns_ = log_.free_ns = std::max(log_.free_ns, log_.device.writer.Now());
  }
  is_host_step_ = true;
  absl::Status status = step();
  if (!status.ok()) {
    const int64_t now_ns = log_.device.writer.Now();
    const std::string error = absl::StrCat(R"("error":)", JsonText(status.ToString()));
    log_.device.writer.Slice(log_.track, now_ns, now_ns, Describe("failure", "Failed", error));
  }
  return status;
}

Observer::Owner TracedOperation::ObservePart() {
  return Owner(info_.shows_commands ? new TracedOperation(device_, log_, {.shows_commands = true})
                                    : nullptr);
}

std::vector<int64_t> TracedOperation::Times(int64_t earliest_ns, int64_t now_ns) const {
  const std::span ticks(reinterpret_cast<const uint64_t*>(ticks_.data()),
                        ticks_.size_bytes() / sizeof(uint64_t));
  if (ticks.empty() || ticks.back() == 0) return {earliest_ns, takes_time_ ? now_ns : earliest_ns};
  DeviceClock& clock = log_.device.clock;
  clock.Observe(issued_ns_, ticks.front(), ticks.back(), now_ns);
  std::vector<int64_t> times;
  times.reserve(ticks.size());
  for (const uint64_t tick : ticks) {
    earliest_ns = std::max(earliest_ns, std::min(clock.ToHost(tick), now_ns));
    times.push_back(earliest_ns);
  }
  return times;
}

TracedOperation::~TracedOperation() {
  if (issued_ns_ < 0) return;
  Writer& writer = log_.device.writer;
  std::vector<std::pair<TrackTime, std::string>> arrows;
  int64_t earliest_ns = issued_ns_;
  for (const auto& [history, value] : info_.waits) {
    if (const std::optional<TrackTime> signal = history->Find(value)) {
      arrows.emplace_back(*signal, history->NameOf(value));
      earliest_ns = std::max(earliest_ns, signal->time_ns + 1);
    }
  }

  std::vector<int64_t> times;
  TrackTime start = {log_.track};
  TrackTime last = {log_.track};
  {
    driver::MutexLock lock(log_.device.mutex);
    times = Times(is_host_step_ ? issued_ns_ : std::max(earliest_ns, log_.free_ns), writer.Now());
    // The operation has a nanosecond to itself at each end, where its arrows attach.
    start.time_ns = times.front()++;
    for (int64_t& time : times) time = std::max(time, start.time_ns + 1);
    last.time_ns = std::max(times.back(), log_.free_ns);
    log_.free_ns = last.time_ns + 1;
  }

  if (!info_.description.empty())
    writer.Slice(log_.track, start.time_ns, last.time_ns + 1, info_.description);
  if (timed_ != nullptr && info_.shows_commands && times.size() == timed_->timestamp_count) {
    for (const TimedList::Part& part : timed_->parts) {
      writer.Slice(log_.track, times[part.first_timestamp], times[part.first_timestamp + 1],
                   part.description.empty() ? timed_->Describe(part, {ranges_, buffers_})
                                            : part.description);
    }
  }
  for (const auto& [signal, name] : arrows) writer.Arrow(signal, start, name);
  for (const auto& [history, value] : info_.signals) history->Record(value, last);
  log_.device.CountMemory(*device_);
}

}  // namespace halyard::internal::trace
