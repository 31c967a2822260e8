// What a driver must leave as it was in its caller's process.

#ifndef HALYARD_DRIVERS_COMMON_TESTING_PROCESS_STATE_H_
#define HALYARD_DRIVERS_COMMON_TESTING_PROCESS_STATE_H_

#include <fenv.h>  // NOLINT(modernize-deprecated-headers): it has the GNU extensions.

#include <cfloat>
#include <csignal>
#include <cstddef>
#include <filesystem>
#include <iterator>
#include <string>

#include "absl/strings/str_cat.h"

namespace halyard::common {

// Describes the thread's floating-point mode and signal mask, and the process's signal handlers.
inline std::string DescribeModeAndSignals() {
  const volatile float smallest = FLT_MIN;
  const volatile float denormal = smallest / 2;
  std::string text = absl::StrCat("rounding ", fegetround(), ", traps ", fegetexcept(),
                                  denormal > 0 ? ", denormals" : ", no denormals");
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    const auto handler = reinterpret_cast<uintptr_t>(action.sa_handler);
    if (handler != 0) absl::StrAppend(&text, ", ", signal, " goes to ", absl::Hex(handler));
    if (sigismember(&blocked, signal) == 1) absl::StrAppend(&text, ", ", signal, " is blocked");
  }
  return text;
}

// Sets a mode that no vendor expects.
inline void SetUnusualFloatMode() {
  fesetround(FE_UPWARD);
  feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
}

inline ptrdiff_t CountDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace halyard::common

#endif  // HALYARD_DRIVERS_COMMON_TESTING_PROCESS_STATE_H_
