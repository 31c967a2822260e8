// What is behind the handles of the C API.

#ifndef BINDINGS_C_SRC_HANDLES_H_
#define BINDINGS_C_SRC_HANDLES_H_

#include <array>
#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "bindings/c/src/boundary.h"
#include "halyard/halyard.h"

namespace halyard::c {

template <typename Value>
struct Handle {
  explicit Handle(Value&& value) : value(std::move(value)) {}

  const Value value;
  std::atomic<size_t> references = 1;
};

// Owns the structs of halyard/c/info.h, and what they point to.
class Arena {
 public:
  template <typename T>
  const T* Keep(T object) {
    auto kept = std::make_shared<const T>(std::move(object));
    objects_.push_back(kept);
    return kept.get();
  }

 private:
  std::vector<std::shared_ptr<const void>> objects_;
};

// A handle with a description for each physical device.
template <typename Value, typename Info>
struct DescribedHandle : Handle<Value> {
  explicit DescribedHandle(Value value);

  Arena arena;
  std::vector<const Info*> infos;
};

// A C struct with the arena that holds what it points to.
template <typename Struct>
struct Owned : Struct {
  Arena arena;
};

// An executable's descriptions are made on demand, since that reads all its kernels. They are
// published without a lock, which a fork could leave held.
struct ExecutableHandle : Handle<Executable> {
  using Handle::Handle;
  ~ExecutableHandle() {
    for (const auto& info : infos) delete info.load();
  }

  // One for each bit of an affinity.
  mutable std::array<std::atomic<const Owned<halyard_executable_info>*>, 64> infos = {};
};

// Passes a result on as a new handle.
template <typename CHandle, typename Value>
absl::Status Give(absl::StatusOr<Value> result, CHandle** to) {
  if (!result.ok()) return result.status();
  *to = new CHandle(*std::move(result));
  return absl::OkStatus();
}

// For a buffer whose making cannot be undone, so that its handle has to be allocated first.
template <typename Make, typename CHandle>
absl::Status GiveMade(Make make, CHandle** to) {
  std::unique_ptr<void, void (*)(void*)> room(operator new(sizeof(CHandle)), operator delete);
  HALYARD_ASSIGN_OR_RETURN(Buffer buffer, make());
  *to = new (room.release()) CHandle(std::move(buffer));
  return absl::OkStatus();
}

// The value of a handle that may be null.
template <typename Value>
Value ValueOf(const Handle<Value>* handle) {
  return handle != nullptr ? handle->value : Value();
}

}  // namespace halyard::c

#define HALYARD_C_HANDLE(name, ...) \
  struct name : __VA_ARGS__ {       \
    using Base = __VA_ARGS__;       \
    using Base::Base;               \
  }

HALYARD_C_HANDLE(halyard_bound_plan, halyard::c::Handle<halyard::BoundPlan>);
HALYARD_C_HANDLE(halyard_command_buffer, halyard::c::Handle<halyard::CommandBuffer>);
HALYARD_C_HANDLE(halyard_buffer, halyard::c::Handle<halyard::Buffer>);
HALYARD_C_HANDLE(halyard_plan, halyard::c::Handle<halyard::MemoryPlan>);
HALYARD_C_HANDLE(halyard_queue, halyard::c::Handle<halyard::Queue>);
HALYARD_C_HANDLE(halyard_semaphore, halyard::c::Handle<halyard::Semaphore>);
HALYARD_C_HANDLE(halyard_device, halyard::c::DescribedHandle<halyard::Device, halyard_device_info>);
HALYARD_C_HANDLE(halyard_executable, halyard::c::ExecutableHandle);
HALYARD_C_HANDLE(halyard_kernel, halyard::c::DescribedHandle<halyard::Kernel, halyard_kernel_info>);

#endif  // BINDINGS_C_SRC_HANDLES_H_
