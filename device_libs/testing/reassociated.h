// The kernel library's plain code, as the project's compiler builds it for the baseline instruction
// set when it may reorder arithmetic.

#ifndef DEVICE_LIBS_TESTING_REASSOCIATED_H_
#define DEVICE_LIBS_TESTING_REASSOCIATED_H_

#include <cstdint>

namespace halyard::kernel::reassociated {

// As `cts::library::Evaluate`.
void Evaluate(float* to, const float* xs, const float* ys, uint32_t count);

void Widen(float* to, const uint16_t* halves, uint32_t count);
void Narrow(uint16_t* halves, const float* from, uint32_t count);

}  // namespace halyard::kernel::reassociated

#endif  // DEVICE_LIBS_TESTING_REASSOCIATED_H_
