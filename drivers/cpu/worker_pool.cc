#include "drivers/cpu/worker_pool.h"

#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "drivers/cpu/device_limits.h"
#include "halyard/driver/errors.h"
#include "halyard/driver/host_library.h"
#include "halyard/status_macros.h"

// It is null unless the process has ThreadSanitizer, which leaves a program few addresses.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] void __tsan_init();

namespace halyard::cpu {
namespace {

// Returns the size of the guard below a worker's stack. It is wide because a variable-length array
// can step over a small one. Guards take only address space, and a small share of that.
size_t WideGuardBytes(uint32_t workers, size_t limit_bytes) {
  if (__tsan_init != nullptr) return kMaxLocalsBytes;
  constexpr size_t kMostBytes = size_t{64} << 30;
  const size_t all_bytes = std::bit_ceil(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
  const size_t share_bytes = std::min(all_bytes / 512, limit_bytes / 64);
  return std::clamp(std::bit_floor(share_bytes / workers), kMaxLocalsBytes, kMostBytes);
}

}  // namespace

WorkerPool::~WorkerPool() {
  stopping_ = true;
  items_event_.Notify();
  reserve_event_.Notify();
}

absl::StatusOr<driver::Thread> WorkerPool::StartWorker(const std::function<void()>& body) const {
  const auto start = [&body](size_t guard_bytes) {
    const auto main = [body] {
      driver::HostLibrary::AdoptThread();
      body();
    };
    return driver::Thread::Start("halyard-cpu", main, {{kWorkerStackBytes, guard_bytes}});
  };
  rlimit addresses = {};
  getrlimit(RLIMIT_AS, &addresses);
  absl::StatusOr<driver::Thread> thread = start(WideGuardBytes(size_, addresses.rlim_cur));
  if (!thread.ok()) thread = start(kMaxLocalsBytes);
  if (thread.ok() || addresses.rlim_cur == RLIM_INFINITY) return thread;
  return driver::Error(
      thread.status().code(), thread.status().message(), "; each of ", size_, " workers takes ",
      kWorkerStackBytes + kMaxLocalsBytes, " bytes of the ", addresses.rlim_cur,
      " that RLIMIT_AS (ulimit -v) allows, so raise that or ask for fewer with threads=");
}

absl::Status WorkerPool::Start() {
  for (uint32_t worker = 1; worker < size_; ++worker) {
    HALYARD_ASSIGN_OR_RETURN(driver::Thread thread, StartWorker([this, worker] { Serve(worker); }));
    threads_.push_back(std::move(thread));
  }
  return absl::OkStatus();
}

void WorkerPool::EnableReserve() {
  if (reserve_enabled_) return;
  reserve_enabled_ = true;
  reserve_event_.Notify();
}

void WorkerPool::Help(uint32_t worker) {
  // A run's limit is set before its items are.
  const uint64_t last = end_;
  if (worker >= limit_) return;
  const uint64_t taken = TakeItems(
      last, [&](uint64_t begin, uint64_t end) { (*body_)(worker, begin - first_, end - first_); });
  if (taken == 0) return;
  helped_ += taken;
  done_event_.Notify();
}

void WorkerPool::Serve(uint32_t worker) {
  const bool in_reserve = has_reserve_ && worker == size_ - 1;
  const auto parked = [&] { return worker >= limit_ || (in_reserve && !reserve_enabled_); };
  while (!stopping_) {
    reserve_event_.WaitUntil([&] { return !parked() || stopping_; }, {});
    items_event_.WaitUntil([&] { return HasItems() || parked() || stopping_; }, kWorkerSpinTime);
    if (!parked()) Help(worker);
  }
}

}  // namespace halyard::cpu
