#include "tools/sim/amdgpu/machine.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <exception>
#include <set>
#include <thread>

#include "tools/sim/amdgpu/error.h"
#include "tools/sim/amdgpu/topology.h"

namespace halyard::sim::amdgpu {
namespace {

// A write to memory wakes nobody, so the processor looks again after half the time that it has
// been idle, within these bounds. Most writes come with a call of `Wake` and need none of it.
constexpr std::chrono::microseconds kShortestSleep{100};
constexpr std::chrono::milliseconds kLongestSleep{100};

// Work that finds the cards idle sometimes starts this late, so that more can arrive and pass it.
constexpr std::chrono::microseconds kLateStart{50};

constinit std::atomic<Machine*> current = nullptr;

// A card is not one of the application's threads, so it must take none of its signals.
template <typename Body>
void StartThread(Body body) {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  for (const int synchronous : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, synchronous);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  std::thread(body).detach();
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

}  // namespace

Machine& Machine::Get() {
  if (current != nullptr) return *current;
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
  static std::mutex creation;
  const std::lock_guard lock(creation);
  try {
    if (current == nullptr) current = new Machine(ReadSettings());
  } catch (const BadSetting& error) {
    Abort(error.what());
  }
  return *current;
}

Machine::Machine(const Settings& settings)
    : xnack(settings.xnack),
      settings_(settings),
      topology_(DescribeTopology(settings)),
      random_(settings.seed),
      memory_(settings_) {
  for (int gpu = 0; gpu < settings_.gpus; ++gpu) {
    gpus_.push_back({gpu, settings_.cards[gpu], mutex_, memory_, events_, random_});
  }
}

void Machine::CreateQueue(Gpu& gpu, kfd_ioctl_create_queue_args& args) {
  std::set<uint32_t> taken;
  for (const auto& [id, queue] : queues_) {
    if (&queue->gpu() == &gpu) taken.insert(queue->doorbell_index());
  }
  uint32_t doorbell = 0;
  while (taken.contains(doorbell)) ++doorbell;
  if (doorbell == Memory::kDoorbellsPerGpu) throw Refusal{ENOMEM};
  queues_.emplace(next_queue_id_, std::make_unique<Queue>(gpu, args, doorbell));
  if (next_queue_id_ == 0) StartThread([this] { Run(); });
  args.queue_id = next_queue_id_++;
  args.doorbell_offset = Memory::DoorbellOffset(gpu.index, doorbell);
  ++gpu.counts.created_queues;
  ++gpu.counts.live_queues;
  Wake();
}

void Machine::DestroyQueue(Lock& lock, uint32_t id) {
  Halt(lock);
  --GetQueue(id).gpu().counts.live_queues;
  queues_.erase(id);
}

Queue& Machine::GetQueue(uint32_t id) {
  const auto found = queues_.find(id);
  if (found == queues_.end()) throw Refusal{EINVAL};
  return *found->second;
}

void Machine::Wake() {
  last_activity_ = Clock::now();
  wake_.notify_one();
}

void Machine::Halt(Lock& lock) {
  ++halters_;
  halting_.wait(lock, [this] { return !in_slice_; });
  --halters_;
  halting_.notify_all();
}

void Machine::FaultMemory(Gpu& gpu, uint64_t address, isa::Fault::Kind access) {
  const bool is_mapped = memory_.Find(gpu.index, address) != nullptr;
  kfd_hsa_memory_exception_data fault = {};
  fault.failure.ReadOnly = is_mapped && access == isa::Fault::Kind::kWrite;
  fault.failure.NoExecute = is_mapped && access == isa::Fault::Kind::kExecute;
  fault.failure.NotPresent = !fault.failure.ReadOnly && !fault.failure.NoExecute;
  fault.va = address & ~uint64_t{0xfff};
  fault.gpu_id = GpuId(gpu.index);
  gpu.faulted = true;
  events_.ReportFault(fault);
}

template <typename Work, typename Id>
void Machine::Attempt(Queue& queue, Work work, Id id) {
  const auto describe = [&](const std::exception& error) {
    return Text("GPU ", queue.gpu().index, ", packet ", id(), ": ", error.what());
  };
  try {
    work();
  } catch (const BadPacket& error) {
    Report(describe(error));
    queue.Fail(error.error());
  } catch (const isa::Fault& fault) {
    if (fault.kind() == isa::Fault::Kind::kViolation) Abort(describe(fault));
    Report(describe(fault));
    if (fault.kind() == isa::Fault::Kind::kIllegalInstruction) {
      queue.Fail(QueueError::kIllegalInstruction);
    } else if (fault.kind() == isa::Fault::Kind::kTrap) {
      queue.Fail(QueueError::kTrap);
    } else {
      queue.exceptions().RaiseMemoryViolation();
      FaultMemory(queue.gpu(), fault.address(), fault.kind());
    }
  }
}

void Machine::Run() {
  pthread_setname_np(pthread_self(), "halyard-sim-gpu");
  Lock lock = Enter();
  while (true) {
    halting_.wait(lock, [this] { return halters_ == 0; });
    const bool advanced = AdvanceQueues();
    if (RunSlice(lock) || advanced) {
      last_activity_ = Clock::now();
    } else {
      Sleep(lock);
    }
  }
}

bool Machine::AdvanceQueues() {
  bool advanced = false;
  for (const auto& entry : queues_) {
    Queue& queue = *entry.second;
    Attempt(queue, [&] { advanced |= queue.Advance(); }, [&] { return queue.next_id(); });
  }
  return advanced;
}

bool Machine::RunSlice(Lock& lock) {
  // Each queue with work is as likely as any other.
  Queue* queue = nullptr;
  uint32_t candidates = 0;
  for (const auto& [id, other] : queues_) {
    if (other->can_run() && !other->running().empty() && random_() % ++candidates == 0) {
      queue = other.get();
    }
  }
  if (queue == nullptr) return false;
  Dispatch& dispatch = *queue->running()[random_() % queue->running().size()];

  bool finished = false;
  std::exception_ptr failure;
  queue->gpu().cache.Trim();
  in_slice_ = true;
  lock.unlock();
  try {
    finished = dispatch.Step();
  } catch (const isa::Fault&) {
    failure = std::current_exception();
  }
  lock.lock();
  in_slice_ = false;
  halting_.notify_all();

  const auto conclude = [&] {
    if (failure) std::rethrow_exception(failure);
    if (finished) queue->Complete(dispatch);
  };
  if (queue->is_alive()) Attempt(*queue, conclude, [id = dispatch.id()] { return id; });
  return true;
}

void Machine::Sleep(Lock& lock) {
  if (queues_.empty()) return wake_.wait(lock);
  const Clock::duration idle = Clock::now() - last_activity_;
  const Clock::duration time = std::clamp<Clock::duration>(idle / 2, kShortestSleep, kLongestSleep);
  if (wake_.wait_for(lock, time) == std::cv_status::timeout || random_() % 8 != 0) return;
  lock.unlock();
  std::this_thread::sleep_for(kLateStart);
  lock.lock();
}

}  // namespace halyard::sim::amdgpu
