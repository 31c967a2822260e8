// A kernel that runs until the host tells it to stop.

#include <halyard/kernel.h>

// Waits for the second word to be set, and gives the first.
HALYARD_KERNEL(await_flag, uint32_t* to, const uint32_t* words) {
  while (__atomic_load_n(&words[1], __ATOMIC_ACQUIRE) == 0) {
  }
  *to = words[0];
}
