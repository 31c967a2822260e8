// A small user of libhalyard.so, which it opens at run time.

#ifndef BINDINGS_C_GUEST_ENGINE_H_
#define BINDINGS_C_GUEST_ENGINE_H_

#include <halyard/c_api.h>

#include <memory>

namespace halyard::c {

template <typename T>
using Owned = std::shared_ptr<T>;

// Has one of each kind of handle, on the device under test. A call that fails throws.
struct Engine {
  Engine();

  // Runs a kernel, which needs only `queue`, `count` and `counter`, and checks its result.
  void Work() const;
  // Leaves work in flight, and work that is held.
  void LeaveBusy() const;
  void Close() const;

  Owned<void> library;  // First, so that it is closed last.
  Owned<halyard_semaphore> gate;
  Owned<halyard_device> device;
  Owned<halyard_queue> queue;
  Owned<halyard_executable> program;
  Owned<halyard_kernel> count;
  Owned<halyard_buffer> counter;
};

bool LibraryIsLoaded();

}  // namespace halyard::c

#endif  // BINDINGS_C_GUEST_ENGINE_H_
