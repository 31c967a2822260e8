// A driver that does as the core's tests say: it can fail any call, and pause any queue.

#ifndef HAL_TESTING_FAKE_DRIVER_H_
#define HAL_TESTING_FAKE_DRIVER_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "halyard/device_info.h"

namespace halyard::fake {

enum class Hook : uint8_t {
  kCreate,
  kEnumerate,
  kOpen,
  kGrantAccess,
  kAllocate,
  kFreeBytes,
  kImport,
  kImportNative,
  kLoad,
  kCreateKernel,
  kPrepare,
  kFindGlobal,
  kCompile,
  kStart,
  kSubmit,
  kPoll,  // `Wait` polls too.
  kWait,
  kCount,
};

DeviceInfo UsualDevice();

// The state of the drivers "fake" and, after it, "spare", which always has one usual device. There
// is one at a time, and it outlives their devices.
class World {
 public:
  static constexpr size_t kQueueCount = 4;
  static constexpr uint64_t kVendorFreeBytes = 1000;

  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  // Makes the call of `hook` that is `count` calls from now give `error`.
  void FailCall(Hook hook, int count, const absl::Status& error);
  // Counts a call, and gives its result.
  absl::Status Call(Hook hook);
  int calls(Hook hook) const { return calls_[static_cast<size_t>(hook)]; }

  // To be set before a device is opened.
  std::vector<DeviceInfo> devices = {UsualDevice()};
  size_t queue_count = kQueueCount;
  bool prefers_batches = false;
  bool mapped = false;  // Whether the host can reach device memory.
  uint64_t largest_free_bytes = std::numeric_limits<uint64_t>::max();

  // Work runs when its queue is polled, unless that queue or one that it waits for is paused.
  std::array<std::atomic<bool>, kQueueCount> paused = {};
  // For each hardware queue: its submissions, and the most commands that one of them has had.
  std::array<std::atomic<int>, kQueueCount> submissions = {};
  std::array<std::atomic<size_t>, kQueueCount> longest_list = {};
  std::array<std::atomic<QueuePriority>, kQueueCount> priorities = {};
  std::atomic<int> most_threads_in_wait = 0;
  std::atomic<int> live_objects = 0;
  std::atomic<int> dependencies = 0;
  std::atomic<std::thread::id> last_submitter;

 private:
  static constexpr size_t kHookCount = static_cast<size_t>(Hook::kCount);

  std::array<std::atomic<int>, kHookCount> calls_ = {};
  std::array<std::atomic<int>, kHookCount> failing_call_ = {};
  std::array<absl::Status, kHookCount> errors_;
};

// An executable with the global `uint32_t counter` and the kernel `add(uint32_t* to, uint32_t n)`,
// each invocation of which adds `n` to `*to`, or to `counter` if `to` is null.
std::span<const std::byte> Program();

}  // namespace halyard::fake

#endif  // HAL_TESTING_FAKE_DRIVER_H_
