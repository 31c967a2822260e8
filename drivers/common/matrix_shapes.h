// One row of a driver's table of matrix instructions.

#ifndef HALYARD_DRIVERS_COMMON_MATRIX_SHAPES_H_
#define HALYARD_DRIVERS_COMMON_MATRIX_SHAPES_H_

#include <cstdint>
#include <vector>

#include "halyard/device_info.h"

namespace halyard::common {

// The shapes of an instruction whose two factors may each have any of the types in `factors`.
struct MatrixShapes {
  void AppendTo(std::vector<MatrixShape>& shapes) const {
    for (const ElementType a : factors) {
      for (const ElementType b : factors) shapes.push_back({m, n, k, a, b, sum, sum});
    }
  }

  uint32_t m;
  uint32_t n;
  uint32_t k;
  std::vector<ElementType> factors;
  ElementType sum;
};

}  // namespace halyard::common

#endif  // HALYARD_DRIVERS_COMMON_MATRIX_SHAPES_H_
