#include "tools/sim/cuda/driver/scheduler.h"

#include <algorithm>
#include <cfenv>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include "tools/sim/cuda/error.h"

namespace halyard::sim::cuda {
namespace {

// Work that started at once would nearly always run in the order of submission, and hide a missing
// dependency. So some of it is held back for a moment.
constexpr uint32_t kOneDelayIn = 8;
constexpr uint32_t kMaxDelayMicroseconds = 200;

thread_local bool in_host_function = false;

// What the kernels of one context can reach.
class ContextMemory : public ptx::GlobalMemory {
 public:
  ContextMemory(std::mutex& mutex, const Memory& memory, const Context& context)
      : mutex_(mutex), memory_(memory), context_(context) {}

  ptx::Region Find(uint64_t address) override {
    const Lock lock(mutex_);
    const Allocation* found = memory_.Find(address);
    if (found == nullptr || !found->IsReachableFrom(context_)) return {};
    return found->region;
  }

 private:
  std::mutex& mutex_;
  const Memory& memory_;
  const Context& context_;
};

// Returns a kernel that has not begun, and that may start before `task` has ended; or null.
std::shared_ptr<Task> FindOverlapping(const Task& task) {
  if (!std::holds_alternative<KernelRun>(*task.work)) return nullptr;
  for (const std::shared_ptr<Task>& next : task.successors) {
    const auto* run = std::get_if<KernelRun>(next->work.get());
    if (run != nullptr && run->launch.overlaps && next->blockers == 1 && !next->stepper)
      return next;
  }
  return nullptr;
}

}  // namespace

bool Scheduler::InHostFunction() { return in_host_function; }

void Scheduler::Start(int gpu) {
  for (Engine* engine : {&engines_[gpu], &host()}) {
    if (!std::exchange(engine->started, true)) std::thread([=, this] { Serve(*engine); }).detach();
  }
}

std::shared_ptr<Task> Scheduler::Submit(Context& context, std::shared_ptr<const Work> work,
                                        std::span<const std::shared_ptr<Task>> after) {
  auto task = std::make_shared<Task>();
  task->context = &context;
  task->work = std::move(work);
  task->number = ++submitted_;
  context.pending.emplace_hint(context.pending.end(), task->number, task.get());
  for (const std::shared_ptr<Task>& earlier : after) {
    if (earlier == nullptr || earlier->done) continue;
    earlier->successors.push_back(task);
    ++task->blockers;
  }
  if (task->blockers == 0) Release(task);
  return task;
}

std::shared_ptr<Task> Scheduler::Append(Stream& stream, std::shared_ptr<const Work> work,
                                        std::shared_ptr<Task> other) {
  Context& context = *stream.context;
  std::vector<std::shared_ptr<Task>> after = {stream.last, std::move(other)};
  if (&stream == context.null_stream.get()) {
    for (const std::weak_ptr<Stream>& weak : context.blocking_streams) {
      if (const std::shared_ptr<Stream> blocking = weak.lock()) after.push_back(blocking->last);
    }
  } else if (stream.blocking) {
    after.push_back(context.null_stream->last);
  }
  stream.last = Submit(context, std::move(work), after);
  return stream.last;
}

// Queues a task that nothing blocks. One with nothing to do, or whose context has failed, is done
// at once, which releases others in turn.
void Scheduler::Release(std::shared_ptr<Task> task) {
  std::vector<std::shared_ptr<Task>> free = {std::move(task)};
  while (!free.empty()) {
    task = std::move(free.back());
    free.pop_back();
    if (task->work != nullptr && task->context->error == CUDA_SUCCESS) {
      if (random_() % kOneDelayIn == 0) {
        const std::chrono::microseconds delay(random_() % kMaxDelayMicroseconds);
        task->not_before = Clock::now() + delay;
      }
      const bool on_host = std::holds_alternative<HostCall>(*task->work);
      Engine& engine = on_host ? host() : engines_[task->context->gpu];
      engine.ready.push_back(std::move(task));
      engine.wake.notify_one();
      continue;
    }
    task->done = true;
    task->stepper = nullptr;
    task->work = nullptr;
    task->context->pending.erase(task->number);
    for (std::shared_ptr<Task>& successor : std::exchange(task->successors, {})) {
      if (--successor->blockers == 0) free.push_back(std::move(successor));
    }
    progress_.notify_all();
  }
}

std::shared_ptr<Task> Scheduler::TakeTask(Lock& lock, Engine& engine) {
  while (true) {
    std::optional<Clock::time_point> soonest;
    const Clock::time_point now = Clock::now();
    const size_t count = engine.interrupters == 0 ? engine.ready.size() : 0;
    const size_t first = count > 1 ? random_() % count : 0;
    for (size_t i = 0; i < count; ++i) {
      std::shared_ptr<Task>& candidate = engine.ready[(first + i) % count];
      if (paused_[candidate->context->gpu]) continue;
      if (candidate->not_before > now) {
        soonest = std::min(soonest.value_or(candidate->not_before), candidate->not_before);
        continue;
      }
      std::swap(candidate, engine.ready.back());
      std::shared_ptr<Task> task = std::move(engine.ready.back());
      engine.ready.pop_back();
      return task;
    }
    if (soonest) {
      engine.wake.wait_until(lock, *soonest);
    } else {
      engine.wake.wait(lock);
    }
  }
}

void Scheduler::Serve(Engine& engine) {
  // A thread inherits its maker's rounding mode and flushing.
  std::fesetenv(FE_DFL_ENV);
  in_host_function = &engine == &host();
  std::map<const Context*, ContextMemory> views;
  Lock lock(mutex_);
  while (true) {
    const std::shared_ptr<Task> task = TakeTask(lock, engine);
    if (in_host_function) engine.wake.wait(lock, [this] { return !host_functions_held_; });
    Context& context = *task->context;
    ContextMemory& view = views.try_emplace(&context, mutex_, memory_, context).first->second;
    if (!task->stepper) task->stepper = Begin(*task->work, view, random_());
    const std::shared_ptr<Task> early = FindOverlapping(*task);
    if (early != nullptr) early->stepper = Begin(*early->work, view, random_());

    bool finished = true;
    CUresult fault = CUDA_SUCCESS;
    engine.stepping = true;
    lock.unlock();
    try {
      if (early != nullptr) early->stepper(/*is_early=*/true);
      finished = task->stepper(/*is_early=*/false);
    } catch (const Error& error) {
      Report("kernel ", error.what());
      fault = error.code();
    }
    lock.lock();
    engine.stepping = false;
    if (engine.interrupters != 0) progress_.notify_all();

    if (fault != CUDA_SUCCESS) Fail(context, fault);
    if (!finished) {
      engine.ready.push_back(task);
      continue;
    }
    task->stepper = nullptr;
    task->work = nullptr;
    Release(task);
  }
}

void Scheduler::Await(Lock& lock, std::shared_ptr<Task> task) {
  progress_.wait(lock, [task = std::move(task)] { return task == nullptr || task->done; });
}

void Scheduler::Drain(Lock& lock, const Context& context) {
  progress_.wait(lock, [&context, last = submitted_] {
    return context.pending.empty() || context.pending.begin()->first > last;
  });
}

void Scheduler::Fault(Lock& lock, Context& context, CUresult error) {
  Engine& engine = engines_[context.gpu];
  ++engine.interrupters;
  progress_.wait(lock, [&engine] { return !engine.stepping; });
  --engine.interrupters;
  if (context.references > 0) Fail(context, error);
  engine.wake.notify_one();
}

void Scheduler::Fail(Context& context, CUresult error) {
  if (context.error == CUDA_SUCCESS) context.error = error;
  for (Engine* engine : {&engines_[context.gpu], &host()}) {
    for (std::shared_ptr<Task>& task : std::exchange(engine->ready, {})) Release(std::move(task));
  }
}

void Scheduler::Pause(int gpu, bool paused) {
  paused_[gpu] = paused;
  engines_[gpu].wake.notify_one();
  host().wake.notify_one();
}

void Scheduler::HoldHostFunctions(bool held) {
  host_functions_held_ = held;
  host().wake.notify_one();
}

}  // namespace halyard::sim::cuda
