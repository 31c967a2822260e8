// Clang's PTX against the host's build of the same kernels.

#include <halyard/halyard.h>

#include <span>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "sim_portable_kernels.h"
#include "tools/sim/testing/functions.h"
#include "tools/sim/testing/inputs.h"

namespace halyard::sim::cuda::ptx {
namespace {

std::vector<uint64_t> RunOn(const char* uri, const char* name,
                            const std::vector<uint64_t>& inputs) {
  std::vector<uint64_t> results(inputs.size() / 2);
  const Device device = OpenDevice(uri).value();
  const Queue queue = device.CreateQueue().value();
  const Kernel kernel =
      device.LoadExecutable(sim_portable_kernels()).value().FindKernel(name).value();
  const Buffer in = device.Allocate(8 * inputs.size()).value();
  const Buffer out = device.Allocate(8 * results.size()).value();
  const auto groups = static_cast<uint32_t>(results.size() / 64);
  EXPECT_TRUE(queue.Upload(in, std::as_bytes(std::span(inputs))).ok());
  EXPECT_TRUE(queue.Fill(out, uint8_t{0}).ok());
  EXPECT_TRUE(
      queue.Dispatch(kernel, {.workgroups = {groups}, .workgroup_size = {64}}, {out, in}).ok());
  EXPECT_TRUE(queue.Download(std::as_writable_bytes(std::span(results)), out).ok());
  EXPECT_TRUE(queue.Finish().ok());
  return results;
}

class PortableTest : public testing::TestWithParam<const char*> {};

TEST_P(PortableTest, GivesTheBitsThatTheCpuGives) {
  const std::vector<uint64_t> inputs = samples::RandomWords(8192, 20);
  EXPECT_EQ(RunOn("cuda", GetParam(), inputs), RunOn("cpu", GetParam(), inputs));
}

#define SIM_NAME(name) #name,
INSTANTIATE_TEST_SUITE_P(Kernels, PortableTest,
                         testing::Values(SIM_FUNCTIONS(SIM_NAME) "Scan", "Halves"));

}  // namespace

}  // namespace halyard::sim::cuda::ptx
