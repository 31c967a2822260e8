// The devices that the engine's tests run on.

#ifndef HALYARD_SAMPLES_LLM_TESTING_TEST_DEVICE_H_
#define HALYARD_SAMPLES_LLM_TESTING_TEST_DEVICE_H_

#include <cstddef>
#include <span>
#include <string>

#include "gtest/gtest.h"
#include "llm_kernels.h"
#include "llm_portable_kernels.h"

namespace halyard::llm {

// The parameter is a driver, or "portable" for the GPUs' kernels on the CPU, or "vulkan_matrices"
// for those that use cooperative matrices even with small subgroups. It ends each test's name, so
// that a filter picks the device.
class DeviceTest : public ::testing::TestWithParam<std::string> {
 public:
  static auto Names() {
    return ::testing::Values("cpu", "portable", "vulkan", "vulkan_matrices", "cuda", "amdgpu",
                             "hip");
  }
  static std::string Name(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

 protected:
  static std::string Driver() {
    if (GetParam() == "portable") return "cpu";
    return GetParam() == "vulkan_matrices" ? "vulkan" : GetParam();
  }
  static std::span<const std::byte> Kernels() {
    return GetParam() == Driver() ? llm_kernels() : llm_portable_kernels();
  }
};

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_TESTING_TEST_DEVICE_H_
