#include "tools/sim/cuda/driver/driver.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tools/sim/cuda/error.h"

namespace halyard::sim::cuda {
namespace {

constexpr int kLeakExitStatus = 70;

bool forked = false;

const char* KindName(Allocation::Kind kind) {
  switch (kind) {
    case Allocation::Kind::kDevice:
    case Allocation::Kind::kPooled:
      return "device allocation";
    case Allocation::Kind::kPinned:
      return "host allocation";
    case Allocation::Kind::kRegistered:
      return "host registration";
    default:
      return nullptr;
  }
}

std::string List(const std::map<std::string, uint64_t>& counts) {
  std::string list;
  for (const auto& [kind, count] : counts) {
    list += Text(list.empty() ? "" : ", ", count, " ", kind, count == 1 ? "" : "s");
  }
  return list;
}

// As the real driver does, it shuts down before the statics that were made before cuInit.
void ShutDown() {
  if (forked) return;
  Driver& driver = Driver::Get();
  const Lock lock(driver.mutex);
  driver.phase = Driver::Phase::kExiting;
  std::map<std::string, uint64_t> counts = driver.CountObjects();
  for (const Context& context : driver.contexts) {
    if (context.references > 0) ++counts["context"];
  }
  if (counts.empty()) return;
  if (getpid() != driver.settings.tidy_process) return Report("left at exit: ", List(counts));
  Report("leaked at exit: ", List(counts));
  std::fflush(nullptr);
  _exit(kLeakExitStatus);
}

}  // namespace

bool IsForkedChild() { return forked; }

Driver& Driver::Get() {
  static Driver* const driver = [] {
    try {
      return new Driver(ReadSettings());
    } catch (const std::exception& error) {
      Abort(error.what());
    }
  }();
  return *driver;
}

Driver::Driver(Settings read)
    : settings(std::move(read)),
      contexts(settings.gpus),
      created_contexts(settings.gpus),
      memory(settings.gpus, settings.memory_bytes),
      scheduler(mutex, memory, settings.gpus, settings.seed) {
  for (int gpu = 0; gpu < settings.gpus; ++gpu) {
    contexts[gpu].gpu = gpu;
    contexts[gpu].primary = true;
  }
}

void Driver::Initialize() {
  if (phase == Phase::kInitialized) return;
  if (settings.init_error != CUDA_SUCCESS) throw Error(settings.init_error);
  visible = VisibleGpus(settings.gpus);
  if (visible.empty()) throw Error(CUDA_ERROR_NO_DEVICE);
  phase = Phase::kInitialized;
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  std::atexit(ShutDown);
}

void Driver::Retain(Context& context) {
  if (context.references++ > 0) return;
  context.error = CUDA_SUCCESS;
  context.null_stream = std::make_shared<Stream>();
  context.null_stream->context = &context;
  ++created_contexts[context.gpu];
  scheduler.Start(context.gpu);
}

void Driver::Release(Lock& lock, Context& context) {
  if (context.references == 1) scheduler.Drain(lock, context);
  if (--context.references > 0) return;
  // After a sticky error nothing can be freed any other way.
  const std::map<std::string, uint64_t> left = CountObjects(&context);
  if (!left.empty() && context.error == CUDA_SUCCESS) {
    Abort("a context was destroyed that leaked ", List(left));
  }
  std::erase_if(objects, [&](const auto& entry) { return entry.second->context == &context; });
  memory.FreeAll(context);
  context.null_stream = nullptr;
  context.blocking_streams.clear();
  context.peers.clear();
  for (Context& other : contexts) other.peers.erase(&context);
}

std::map<std::string, uint64_t> Driver::CountObjects(std::optional<const Context*> owner) const {
  std::map<std::string, uint64_t> counts;
  const auto count = [&](const char* kind, const Context* context) {
    if (kind != nullptr && owner.value_or(context) == context) ++counts[kind];
  };
  for (const auto& [handle, object] : objects) count(object->kind(), object->context);
  for (const auto& [address, allocation] : memory.allocations()) {
    count(KindName(allocation.kind), allocation.context);
  }
  return counts;
}

int Driver::CountContexts(int gpu) const {
  return static_cast<int>(std::ranges::count_if(contexts, [gpu](const Context& context) {
    return context.gpu == gpu && context.references > 0;
  }));
}

}  // namespace halyard::sim::cuda
