// The math of <halyard/kernel.h>, on one device.

#include <cmath>
#include <limits>
#include <vector>

#include "cts/support/fixture.h"
#include "math_test_kernels.h"

namespace halyard::cts {
namespace {

class KernelMathTest : public testing::Test {
 protected:
  // Runs a kernel once for each of the values, which it may change, and gives its other output.
  template <typename T>
  std::vector<T> Run(const char* name, std::vector<float>& values, size_t results_each) {
    const Device device = Must(OpenDevice(DeviceUri()));
    const Queue queue = Must(device.CreateQueue());
    const Kernel kernel = Must(Must(device.LoadExecutable(math_test_kernels())).FindKernel(name));
    std::vector<T> results(values.size() * results_each);
    const Buffer in = Must(device.Allocate(AsBytes(values).size()));
    const Buffer out = Must(device.Allocate(AsBytes(results).size()));
    Must(queue.Upload(in, AsBytes(values)));
    Must(queue.Dispatch(kernel, {.workgroups = {values.size()}}, {out, in}));
    Must(queue.Download(std::as_writable_bytes(std::span(values)), in));
    Must(queue.Download(std::as_writable_bytes(std::span(results)), out));
    return results;
  }
};

TEST_F(KernelMathTest, FunctionsKeepTheirStatedErrors) {
  std::vector<float> inputs = {0};
  while (inputs.back() < 98'000) inputs.push_back(inputs.back() * 1.01f + 0.01f);
  for (size_t i = 1, count = inputs.size(); i < count; ++i) inputs.push_back(-inputs[i]);
  const std::vector<float> results = Run<float>("functions", inputs, 4);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double x = inputs[i];
    SCOPED_TRACE(x);
    if (std::abs(x) < 87) {
      EXPECT_NEAR(results[4 * i] / std::exp(x), 1, 1e-5);
    }
    if (x >= 0) {
      EXPECT_EQ(results[4 * i + 1], static_cast<float>(std::sqrt(x)));
    }
    EXPECT_NEAR(results[4 * i + 2], std::sin(x), 2e-6);
    EXPECT_NEAR(results[4 * i + 3], std::cos(x), 2e-6);
  }
}

TEST_F(KernelMathTest, HalvesRoundToTheNearestAndTiesToEven) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  std::vector<float> values = {-2, 1 + 0x1p-11f, 1 + 0x3p-11f, 0x1p-24f, 65504, 65520};
  EXPECT_EQ(Run<uint32_t>("round_to_half", values, 1),
            Words({0xc000, 0x3c00, 0x3c02, 0x0001, 0x7bff, 0x7c00}));
  EXPECT_EQ(values, std::vector<float>({-2, 1, 1 + 0x1p-9f, 0x1p-24f, 65504, kInfinity}));
}

}  // namespace
}  // namespace halyard::cts
