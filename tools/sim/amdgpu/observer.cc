// Watches the HSA API, through the table that ROCr offers to profilers. Every call goes on to ROCr
// unchanged, unless the settings ask for intercepted queues.
//
// A doorbell or a signal is plain memory, and a write to it tells no thread. The packet processor
// finds each write by polling; seeing the calls lets it sleep long, wake at once, and count
// exactly.

#include <dlfcn.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_api_trace.h>

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "tools/sim/amdgpu/machine.h"

namespace halyard::sim::amdgpu {
namespace {

// Has the entry `kEntry` of a table call `Hook::Call` with ROCr's function and the arguments.
template <typename Hook, auto kEntry, typename Result, typename... Args>
void Replace(Result (*&entry)(Args...)) {
  static Result (*real)(Args...) = nullptr;
  Result (*const hook)(Args...) = [](Args... args) { return Hook::Call(real, args...); };
  if (entry != hook) real = std::exchange(entry, hook);
}

template <typename Hook, auto... kEntries>
void Watch(CoreApiTable& table) {
  (Replace<Hook, kEntries>(table.*kEntries), ...);
}

// The vendor's table has gained entries in its middle. So the place of `name` is found by calling
// ROCr's export, which only jumps through the table, with one entry at a time set to succeed.
template <typename Result, typename... Args>
auto* FindEntry(AmdExtTable& table, const char* name, Result (*AmdExtTable::*)(Args...)) {
  using Function = Result (*)(Args...);
  void* rocr = dlopen("libhsa-runtime64.so.1", RTLD_NOW | RTLD_NOLOAD);
  const auto exported = reinterpret_cast<Function>(dlsym(rocr, name));
  dlclose(rocr);

  const size_t count = (table.version.minor_id - sizeof(table.version)) / sizeof(Function);
  const std::span entries(reinterpret_cast<Function*>(&table.version + 1), count);
  const std::vector<Function> saved(entries.begin(), entries.end());
  std::ranges::fill(entries, [](Args...) { return HSA_STATUS_ERROR; });
  const auto entry = std::ranges::find_if(entries, [&](Function& candidate) {
    candidate = [](Args...) { return HSA_STATUS_SUCCESS; };
    return exported(Args()...) == HSA_STATUS_SUCCESS;
  });
  std::ranges::copy(saved, entries.begin());
  if (entry == entries.end()) Abort("ROCr's table has no entry for ", name);
  return &*entry;
}

template <typename Hook, auto kEntry>
void Watch(AmdExtTable& table, const char* name) {
  Replace<Hook, kEntry>(*FindEntry(table, name, kEntry));
}

// Has all queues made as profilers have theirs. ROCr does not export that function, whose entry
// comes two before one that it does.
void InterceptQueues(CoreApiTable& core, AmdExtTable& amd) {
  const auto* later =
      FindEntry(amd, "hsa_amd_queue_set_priority", &AmdExtTable::hsa_amd_queue_set_priority_fn);
  core.hsa_queue_create_fn =
      *reinterpret_cast<const decltype(core.hsa_queue_create_fn)*>(later - 2);
}

void WakeCards() {
  Machine& machine = Machine::Get();
  const Machine::Lock lock = machine.Enter();
  machine.Wake();
}

Queue* FindQueue(const Machine& machine, const void* address) {
  for (const auto& [id, queue] : machine.queues()) {
    if (queue->address() == reinterpret_cast<uint64_t>(address)) return queue.get();
  }
  return nullptr;
}

struct ChangeSignal {
  static void Call(void (*real)(hsa_signal_t, hsa_signal_value_t), hsa_signal_t signal,
                   hsa_signal_value_t value) {
    const auto* fields = reinterpret_cast<const amd_signal_t*>(signal.handle);
    if (fields == nullptr || fields->kind != AMD_SIGNAL_KIND_DOORBELL) {
      real(signal, value);
      return WakeCards();
    }
    // The lock keeps another thread's write from replacing this one before it is counted.
    Machine& machine = Machine::Get();
    const Machine::Lock lock = machine.Enter();
    real(signal, value);
    if (Queue* queue = FindQueue(machine, fields->queue_ptr)) queue->CollectDoorbell();
    machine.Wake();
  }
};

// For calls in which ROCr rings a queue of its own.
struct SubmitInside {
  static hsa_status_t Call(auto real, auto... args) {
    WakeCards();
    const hsa_status_t status = real(args...);
    WakeCards();
    return status;
  }
};

template <uint64_t Machine::* kCounter>
struct CountSuccess {
  static hsa_status_t Call(auto real, auto... args) {
    const hsa_status_t status = real(args...);
    Machine& machine = Machine::Get();
    const Machine::Lock lock = machine.Enter();
    if (status == HSA_STATUS_SUCCESS) ++(machine.*kCounter);
    return status;
  }
};

struct CreateQueue {
  static hsa_status_t Call(auto real, auto... args) {
    const hsa_status_t status = real(args...);
    if (status != HSA_STATUS_SUCCESS) return status;
    const hsa_queue_t* created = *std::get<hsa_queue_t**>(std::tuple(args...));
    Machine& machine = Machine::Get();
    const Machine::Lock lock = machine.Enter();
    if (Queue* queue = FindQueue(machine, created)) queue->MarkAsApplications();
    return status;
  }
};

}  // namespace

// ROCr calls this at the end of hsa_init.
extern "C" bool OnLoad(HsaApiTable* table, uint64_t /*version*/, uint64_t /*failed_tools*/,
                       const char* const* /*failed_names*/) {
  using Core = CoreApiTable;
  using Amd = AmdExtTable;
  Core& core = *table->core_;
  Amd& amd = *table->amd_ext_;
  Watch<ChangeSignal, &Core::hsa_signal_store_relaxed_fn, &Core::hsa_signal_store_screlease_fn,
        &Core::hsa_signal_silent_store_relaxed_fn, &Core::hsa_signal_silent_store_screlease_fn,
        &Core::hsa_signal_subtract_relaxed_fn, &Core::hsa_signal_subtract_screlease_fn,
        &Core::hsa_signal_add_relaxed_fn, &Core::hsa_signal_add_screlease_fn>(core);
  Watch<SubmitInside, &Core::hsa_memory_copy_fn, &Core::hsa_executable_freeze_fn,
        &Core::hsa_executable_destroy_fn>(core);
  Watch<SubmitInside, &Amd::hsa_amd_memory_async_copy_fn>(amd, "hsa_amd_memory_async_copy");
  Watch<SubmitInside, &Amd::hsa_amd_memory_fill_fn>(amd, "hsa_amd_memory_fill");
  Watch<CountSuccess<&Machine::created_signals>, &Core::hsa_signal_create_fn>(core);
  Watch<CountSuccess<&Machine::created_signals>, &Amd::hsa_amd_signal_create_fn>(
      amd, "hsa_amd_signal_create");
  Watch<CountSuccess<&Machine::destroyed_signals>, &Core::hsa_signal_destroy_fn>(core);
  if (Machine::Get().settings().intercepts_queues) InterceptQueues(core, amd);
  Watch<CreateQueue, &Core::hsa_queue_create_fn>(core);
  return true;
}

}  // namespace halyard::sim::amdgpu
