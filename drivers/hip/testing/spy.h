// Stands between the driver and the real HIP. The test program is linked with wrappers of dlopen
// and dlsym, which hand out functions that count each call and then make it.

#ifndef HALYARD_DRIVERS_HIP_TESTING_SPY_H_
#define HALYARD_DRIVERS_HIP_TESTING_SPY_H_

#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <string>
#include <vector>

namespace halyard::cts::spy {

// Of the functions that give a `hipError_t`.
std::vector<std::string> Names();
uint64_t Count(const char* name);

// Makes the `nth` call of `name` from now (1 is the next) give `error` and do nothing.
void Fail(const char* name, uint64_t nth, hipError_t error);

// Makes every call do so from now on, as HIP 7 does after a kernel has faulted.
void FailAll(hipError_t error);

// While it lives, no library or symbol whose name has `part` in it is found.
class Hidden {
 public:
  explicit Hidden(const char* part);
  Hidden(const Hidden&) = delete;
  Hidden& operator=(const Hidden&) = delete;
  ~Hidden();
};

// While it lives, HIP claims to be of this version.
class Claim {
 public:
  Claim(int major, int minor);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();
};

}  // namespace halyard::cts::spy

#endif  // HALYARD_DRIVERS_HIP_TESTING_SPY_H_
