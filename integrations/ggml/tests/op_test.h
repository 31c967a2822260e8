// Compares a graph on the backend's first device with the host's own CPU backend.

#ifndef HALYARD_INTEGRATIONS_GGML_TESTS_OP_TEST_H_
#define HALYARD_INTEGRATIONS_GGML_TESTS_OP_TEST_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "ggml-backend.h"
#include "ggml-cpp.h"
#include "ggml.h"
#include "gtest/gtest.h"

namespace halyard::ggml {

using Shape = std::vector<int64_t>;

// Loads the file in GGML_BACKEND_PATH, or else the one that was built with this program.
ggml_backend_reg_t Backend();

bool IsOnCpu();

// All that the host has been given to log since this was last called.
std::string TakeLog();

// The tolerance bounds the squared error over the squared norm of `wanted`.
testing::AssertionResult IsClose(const std::vector<float>& got, const std::vector<float>& wanted,
                                 double tolerance);

class OpTest : public testing::Test {
 protected:
  // These are tolerances for `IsClose`.
  static constexpr double kExact = 0, kRounding = 1e-7, kQuantizing = 5e-4;

  OpTest();

  // These return an input whose value with each number is given, is random, or is below `count`
  // and differs from the others of its row.
  ggml_tensor* Values(ggml_type type, const Shape& shape,
                      const std::function<float(size_t)>& value);
  ggml_tensor* Random(ggml_type type, const Shape& shape, float least = -1, float most = 1);
  ggml_tensor* Indices(ggml_type type, const Shape& shape, int count);

  bool Supports(const ggml_tensor* node) const;

  // Computes the outputs, once as recorded and once replayed, and expects the host's results and
  // untouched memory between the tensors. Returns the number of dispatches.
  int Check(const std::vector<ggml_tensor*>& outputs, double tolerance = kRounding);
  int Check(ggml_tensor* output, double tolerance = kRounding) {
    return Check(std::vector{output}, tolerance);
  }

  // In the next `Check`, `result` takes the memory of `dead`, which must be as large, from this
  // offset on. ggml's allocator does that once no later node needs `dead`.
  void Reuse(ggml_tensor* result, ggml_tensor* dead, size_t offset_bytes = 0) {
    reused_[result] = {dead, offset_bytes};
  }

  ggml_context_ptr owned_context;
  ggml_context* const context;
  ggml_backend_ptr stream;

 private:
  // Gives each tensor memory that is `kGuardBytes` away from any other's.
  ggml_backend_buffer_ptr Place(const std::vector<ggml_tensor*>& tensors, ggml_backend_t backend);
  void Run(ggml_backend_t backend, ggml_cgraph* graph, const std::vector<ggml_tensor*>& tensors);

  std::mt19937 random_;
  std::map<ggml_tensor*, std::vector<std::byte>> contents_;
  std::map<ggml_tensor*, std::pair<ggml_tensor*, size_t>> reused_;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_TESTS_OP_TEST_H_
