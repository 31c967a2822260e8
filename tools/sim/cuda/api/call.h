// What every entry point does first, and the checks that they share.

#ifndef HALYARD_TOOLS_SIM_CUDA_API_CALL_H_
#define HALYARD_TOOLS_SIM_CUDA_API_CALL_H_

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tools/sim/cuda/api/entry_points.h"
#include "tools/sim/cuda/driver/driver.h"
#include "tools/sim/cuda/error.h"

namespace halyard::sim::cuda {

struct ContextStack {
  Context* top() const { return size == 0 ? nullptr : entries[size - 1]; }

  std::array<Context*, 64> entries = {};  // The current one is last.
  size_t size = 0;
};

// What CUDA keeps for each thread. It has no destructor, so that it serves during exit.
struct ThreadState {
  static ThreadState& Get();

  ContextStack contexts;
  CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::array<uint64_t, 128> calls = {};  // In the order of `EntryPoints`.
};

// One call of an entry point, with the driver locked.
class Call {
 public:
  // Counts the call, and throws if it is to fail whatever its arguments.
  explicit Call(const EntryPoint& entry);

  Driver& driver() const { return driver_; }
  const Settings& settings() const { return driver_.settings; }
  Memory& memory() const { return driver_.memory; }
  Scheduler& scheduler() const { return driver_.scheduler; }
  Lock& lock() { return lock_; }
  static ContextStack& stack() { return ThreadState::Get().contexts; }

  // Aborts with the rule that the caller broke, unless `kept`.
  template <typename... Parts>
  void Require(bool kept, const Parts&... rule) const {
    if (!kept) Abort(entry_.name, ": ", rule...);
  }

  // Where a result is to go.
  template <typename T>
  T& Out(T* pointer) const {
    Require(pointer != nullptr, "the pointer for a result is null");
    return *pointer;
  }

  int GpuOf(CUdevice device) const;
  CUdevice OrdinalOf(const Context& context) const;
  Context& FindContext(CUcontext handle) const;

  // Throws the context's sticky error.
  Context& Current() const;

  template <typename Handle>
  Handle Add(std::shared_ptr<Object> object, Context* owner) const {
    object->context = owner;
    driver_.objects.emplace(++driver_.last_handle, std::move(object));
    return reinterpret_cast<Handle>(driver_.last_handle);
  }

  void Remove(const void* handle) const {
    driver_.objects.erase(reinterpret_cast<uintptr_t>(handle));
  }

  // An object of any context.
  template <typename T>
  std::shared_ptr<T> Find(const void* handle) const {
    const auto found = driver_.objects.find(reinterpret_cast<uintptr_t>(handle));
    Require(found != driver_.objects.end(), "handle ", handle, " was destroyed, or never made");
    std::shared_ptr<T> object = std::dynamic_pointer_cast<T>(found->second);
    Require(object != nullptr, "handle ", handle, " is of another kind");
    return object;
  }

  // An object of the current context.
  template <typename T>
  std::shared_ptr<T> Own(const void* handle) const {
    const Context& current = Current();
    std::shared_ptr<T> object = Find<T>(handle);
    Require(object->context == &current, "handle ", handle, " is not of the current context");
    return object;
  }

  // One that is not being captured. `AnyStream` may be of another context, or of none that is
  // current.
  std::shared_ptr<Stream> OwnStream(CUstream handle) const;
  std::shared_ptr<Stream> AnyStream(CUstream handle) const;

  // The capture of a stream of the current context, or null.
  Capture* CaptureOf(CUstream handle) const;

  // Adds a command to a stream of the current context, once its launch queue has room. If the
  // stream is being captured, this keeps `work` for the graph, and returns null.
  std::shared_ptr<Task> Enqueue(CUstream handle, std::shared_ptr<const Work> work,
                                std::shared_ptr<Task> after = nullptr);

  // These block, and then throw the current context's sticky error.
  void Await(std::shared_ptr<Task> task);
  void Synchronize();

 private:
  void RequireNoCaptureSpoilt() const;

  const EntryPoint& entry_;
  Driver& driver_;
  Lock lock_;
};

// Runs `body` as the entry point that is exported as `symbol`. It gives a CUresult or nothing.
template <typename Body>
CUresult Enter(std::string_view symbol, Body body) {
  static const EntryPoint& entry = FindExport(symbol);
  try {
    Call call(entry);
    if constexpr (std::is_void_v<decltype(body(call))>) {
      body(call);
      return CUDA_SUCCESS;
    } else {
      return body(call);
    }
  } catch (const Error& error) {
    return error.code();
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
}

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_API_CALL_H_
