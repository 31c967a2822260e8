#include <array>
#include <cstring>
#include <vector>

#include "gtest/gtest.h"
#include "tools/sim/amdgpu/isa/testing/built.h"
#include "tools/sim/text.h"

namespace halyard::sim::amdgpu::isa {
namespace {

class ExamplesTest : public testing::TestWithParam<Build> {};

TEST_P(ExamplesTest, RarerInstructionsGiveTheResultsOfTheirDefinitions) {
  Machine machine = GetParam().Load("examples");
  uint32_t count = 0;
  std::memcpy(&count, machine.Symbol("example_count"), sizeof(count));
  ASSERT_GT(count, 0U);
  std::vector<std::array<uint32_t, 2>> pairs(count, {0, 1});
  machine.Run("Examples", {.workgroup_size = {1, 1, 1}}, machine.Map(pairs));
  for (const auto [result, expected] : pairs) {
    EXPECT_EQ(result, expected) << Text("the line of examples.s that expects ", Hex{expected});
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, ExamplesTest, testing::Values(kGfx90a, kGfx950));

}  // namespace
}  // namespace halyard::sim::amdgpu::isa
