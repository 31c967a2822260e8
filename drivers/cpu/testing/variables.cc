// Each kind of definition that the system's loader would let objects share.

#include <halyard/kernel.h>

#include <cstdint>
#include <string>

#ifndef STEP
#define STEP 1
#endif

inline constexpr uint32_t kTable[2] = {STEP, 2 * STEP};
inline uint32_t inline_variable = 0;
inline thread_local uint32_t inline_thread_local = 0;
uint32_t exported_by_both = 0;
uint32_t daylight = 0;  // The C library has a variable of this name, and a function of the next.
extern "C" [[gnu::noinline]] uint32_t sync() { return STEP; }

template <typename T>
struct Holder {
  static inline T value = 0;
};

[[gnu::noinline]] inline uint32_t& FunctionStatic() {
  static uint32_t value = 0;
  return value;
}

[[gnu::weak]] uint32_t WeakFunction() { return STEP; }

struct Polymorphic {
  virtual uint32_t Get() const { return STEP; }
};

// Each of the nine results is STEP times the number of calls so far.
HALYARD_KERNEL(advance, uint32_t* out, uint32_t zero) {
  static uint32_t calls = 0;
  ++calls;
  const Polymorphic object;
  const Polymorphic* volatile pointer = &object;
  *out++ = kTable[zero] * calls;
  *out++ = inline_variable += STEP;
  *out++ = inline_thread_local += STEP;
  *out++ = exported_by_both += STEP;
  *out++ = daylight += sync();
  *out++ = Holder<uint32_t>::value += STEP;
  *out++ = FunctionStatic() += STEP;
  *out++ = WeakFunction() * calls;
  *out++ = pointer->Get() * calls;
}

// Appends a digit to the number at `log` when it is destroyed.
struct Logger {
  ~Logger() { *log = *log * 10 + digit; }

  uint32_t* log;
  uint32_t digit;
  std::string heap = std::string(100, ' ');
};

HALYARD_KERNEL(make_loggers, uint32_t* log) {
  static const Logger first = {log, 3};
  static const Logger second = {log, 2};
  thread_local const Logger of_thread = {log, 1};
}
