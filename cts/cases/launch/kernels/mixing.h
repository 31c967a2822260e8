// The argument of the kernel `mix_through`. Freestanding.

#ifndef CTS_CASES_LAUNCH_KERNELS_MIXING_H_
#define CTS_CASES_LAUNCH_KERNELS_MIXING_H_

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): device compilers have no C++ library.

namespace halyard::cts {

struct Mixing {
  uint32_t add;
  uint32_t* to;
  const uint32_t* from;
};

}  // namespace halyard::cts

#endif  // CTS_CASES_LAUNCH_KERNELS_MIXING_H_
