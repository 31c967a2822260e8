// Kernels that lean on the C and C++ runtimes.

#include <halyard/kernel.h>
#include <pthread.h>

#include <cstdint>
#include <stdexcept>

namespace hk = halyard::kernel;

HALYARD_KERNEL(throw_after_barrier, uint32_t thrower) {
  hk::Barrier();
  if (hk::LocalId().x == thrower) throw std::runtime_error("on purpose");
}

// Makes a key that nothing deletes, and gives its thread a value.
HALYARD_KERNEL(leave_key, uint32_t* key) {
  pthread_key_create(key, [](void* value) { ++*static_cast<uint32_t*>(value); });
  static uint32_t value = 0;
  pthread_setspecific(*key, &value);
}
