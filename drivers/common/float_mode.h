// Keeps the caller's floating-point mode and a vendor's library apart.

#ifndef HALYARD_DRIVERS_COMMON_FLOAT_MODE_H_
#define HALYARD_DRIVERS_COMMON_FLOAT_MODE_H_

#include <cfenv>

namespace halyard::common {

// Gives the thread the default mode while it lives, and then restores the caller's. It covers calls
// in which a vendor loads a library, which may switch denormals off; compiles, which may trap; or
// starts a thread, which inherits the mode.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_ = {};
};

}  // namespace halyard::common

#endif  // HALYARD_DRIVERS_COMMON_FLOAT_MODE_H_
