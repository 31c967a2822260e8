// The files that nvcc has written for the tests.

#ifndef HALYARD_DRIVERS_CUDA_TESTING_STOCK_H_
#define HALYARD_DRIVERS_CUDA_TESTING_STOCK_H_

#include <fstream>
#include <iterator>
#include <string>

#include "drivers/cuda/testing/images.h"

namespace halyard::cts {

inline Data Stock(const std::string& name) {
  std::ifstream file(HALYARD_STOCK_FOLDER "/" + name, std::ios::binary);
  return Text({std::istreambuf_iterator<char>(file), {}});
}

}  // namespace halyard::cts

#endif  // HALYARD_DRIVERS_CUDA_TESTING_STOCK_H_
