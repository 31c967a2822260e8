// Kernels that run until the host tells them to stop, and one that is only slow.

#include <halyard/kernel.h>

#include <chrono>
#include <thread>

// NOLINTNEXTLINE(bugprone-reserved-identifier): ThreadSanitizer defines it.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(const void* address);

// Kernels are not instrumented, so this tells ThreadSanitizer of the order that the flag gives.
static void AwaitFlag(const uint32_t* flag) {
  while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) == 0) {
  }
  if (__tsan_acquire != nullptr) __tsan_acquire(flag);
}

// Waits for the second word to be set, and gives the first.
HALYARD_KERNEL(await_flag, uint32_t* to, const uint32_t* words) {
  AwaitFlag(&words[1]);
  *to = words[0];
}

// Likewise, but it is free to write the words.
HALYARD_KERNEL(await_writable_flag, uint32_t* to, uint32_t* words) {
  AwaitFlag(&words[1]);
  *to = 7;
}

// Adds one to the word after some time.
HALYARD_KERNEL(add_slowly, uint32_t* word, uint32_t milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
  ++*word;
}
