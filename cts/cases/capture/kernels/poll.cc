// Kernels that run until the host tells them to stop, and one that is only slow.

#include <halyard/kernel.h>

#include <chrono>
#include <thread>

// Waits for the second word to be set, and gives the first.
HALYARD_KERNEL(await_flag, uint32_t* to, const uint32_t* words) {
  while (__atomic_load_n(&words[1], __ATOMIC_ACQUIRE) == 0) {
  }
  *to = words[0];
}

// Likewise, but it is free to write the words.
HALYARD_KERNEL(await_writable_flag, uint32_t* to, uint32_t* words) {
  while (__atomic_load_n(&words[1], __ATOMIC_ACQUIRE) == 0) {
  }
  *to = 7;
}

// Adds one to the word after some time.
HALYARD_KERNEL(add_slowly, uint32_t* word, uint32_t milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
  ++*word;
}
