// Structs that cases pass to kernels by value. Freestanding.

#ifndef CTS_KERNELS_RECORDS_H_
#define CTS_KERNELS_RECORDS_H_

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): device compilers have no C++ library.

namespace halyard::cts {

// Has padding inside and at its end.
struct Mixed {
  uint8_t narrow;
  uint64_t wide;
  uint16_t halves[3];
};

// Larger than any device's push constants.
struct Block {
  uint32_t words[256];
};

}  // namespace halyard::cts

#endif  // CTS_KERNELS_RECORDS_H_
