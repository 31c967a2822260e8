// Times one operation of a queue, and writes its events when it has ended.

#ifndef HAL_LAYERS_TRACE_OPERATION_H_
#define HAL_LAYERS_TRACE_OPERATION_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "hal/core/base/attachments.h"
#include "hal/core/device/physical_device.h"
#include "hal/core/scheduling/observer.h"
#include "hal/layers/trace/device_clock.h"
#include "hal/layers/trace/signal_history.h"
#include "hal/layers/trace/timed_list.h"
#include "hal/layers/trace/writer.h"
#include "halyard/driver/thread.h"

namespace halyard::internal::trace {

// The state that the queues of one physical device share.
class DeviceLog {
 public:
  DeviceLog(Writer& writer, const PhysicalDevice& device)
      : writer(writer), process(device.index() + 1), clock(device.info().timestamp_period_ns) {}

  // Writes the memory counters, if they have changed.
  void CountMemory(PhysicalDevice& device);

  Writer& writer;
  const uint32_t process;
  driver::Mutex mutex;
  DeviceClock clock ABSL_GUARDED_BY(mutex);

 private:
  std::array<uint64_t, 3> counted_ ABSL_GUARDED_BY(mutex) = {};
};

// The tracer's attachment on a queue. The queue outlives its operations.
struct QueueLog : Attachment {
  QueueLog(DeviceLog& device, uint64_t number) : device(device), track{device.process, number} {}

  DeviceLog& device;
  const Track track;
  int64_t free_ns ABSL_GUARDED_BY(device.mutex) = 0;  // When its last slice ended.
};

// The tracer's attachment on a command buffer.
struct TimedCommands : Attachment {
  explicit TimedCommands(const driver::CommandList& list) : original(list), timed(list) {}

  const driver::CommandList& original;
  const TimedList timed;
  std::unique_ptr<driver::CompiledCommands> compiled;
};

struct TracedPoint {
  std::shared_ptr<SignalHistory> history;
  uint64_t value = 0;
};

// Describes an operation, from the call that submits it.
struct OperationInfo {
  std::string description = {};  // From `Describe`; empty for a part of a host step.
  bool shows_commands = false;
  const TimedCommands* commands = nullptr;
  std::vector<TracedPoint> waits = {};
  std::vector<TracedPoint> signals = {};
  std::shared_ptr<void> keeps_file_open = nullptr;
};

class TracedOperation final : public Observer {
 public:
  TracedOperation(const std::shared_ptr<PhysicalDevice>& device, QueueLog& log, OperationInfo info);
  ~TracedOperation() override;

  void Issue(const Work& work, driver::Submission& submission) override;
  absl::Status RunHostStep(Step step) override;
  Owner ObservePart() override;

 private:
  // Returns the host time of each timestamp, or just the start and the end if there are none.
  std::vector<int64_t> Times(int64_t earliest_ns, int64_t now_ns) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(log_.device.mutex);

  const std::shared_ptr<PhysicalDevice>& device_;
  QueueLog& log_;
  const OperationInfo info_;
  int64_t issued_ns_ = -1;
  bool takes_time_ = true;
  bool is_host_step_ = false;

  std::unique_ptr<const TimedList> own_list_;
  const TimedList* timed_ = nullptr;
  Buffer ticks_;
  std::vector<reference::Binding> ranges_;
  std::vector<const driver::Buffer*> buffers_;
};

}  // namespace halyard::internal::trace

#endif  // HAL_LAYERS_TRACE_OPERATION_H_
