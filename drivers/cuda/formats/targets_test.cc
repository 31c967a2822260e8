#include "drivers/cuda/formats/targets.h"

#include "gmock/gmock.h"

namespace halyard::cuda {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

std::vector<std::string> Best(uint32_t architecture, size_t count) {
  std::vector<std::string> targets = TargetsOf(architecture);
  targets.resize(count);
  return targets;
}

TEST(TargetsTest, CubinsOfTheSameMajorVersionComeBeforeAnyPtx) {
  EXPECT_THAT(Best(89, 5), ElementsAre("sm_89", "sm_86", "sm_80", "fatbin", "ptx-sm_89"));
  EXPECT_THAT(TargetsOf(89), Contains("ptx-sm_50"));
  EXPECT_THAT(TargetsOf(86), Not(Contains("ptx-sm_89")));
}

TEST(TargetsTest, OwnFeaturesAreForThatArchitectureAlone) {
  EXPECT_THAT(Best(90, 5), ElementsAre("sm_90a", "sm_90", "fatbin", "ptx-sm_90a", "ptx-sm_90"));
  EXPECT_THAT(TargetsOf(100), Not(Contains("ptx-sm_90a")));
}

TEST(TargetsTest, FamilyPtxStaysInItsFamily) {
  EXPECT_THAT(Best(103, 10),
              ElementsAre("sm_103a", "sm_103", "sm_100", "fatbin", "ptx-sm_103a", "ptx-sm_103f",
                          "ptx-sm_103", "ptx-sm_101", "ptx-sm_100f", "ptx-sm_100"));
  EXPECT_THAT(TargetsOf(120), Not(Contains("ptx-sm_100f")));
}

TEST(TargetsTest, TegraTakesOnlyItsOwnCubins) {
  EXPECT_THAT(Best(87, 2), ElementsAre("sm_87", "fatbin"));
}

TEST(TargetsTest, FutureGpuTakesItsOwnCodeAndOlderPtx) {
  EXPECT_THAT(Best(130, 2), ElementsAre("sm_130a", "sm_130"));
  EXPECT_THAT(TargetsOf(130), Contains("ptx-sm_120"));
}

}  // namespace
}  // namespace halyard::cuda
