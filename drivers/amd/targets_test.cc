#include "drivers/amd/targets.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "drivers/amd/builtins.h"
#include "drivers/amd/code_object.h"

namespace halyard::amd {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> Targets(const std::vector<std::string>& isas) { return TargetsOf(isas); }

// The target of the builtin kernels that a GPU gets, or the error.
std::string Chosen(const std::vector<std::string>& isas) {
  const auto image = FindBuiltins(Targets(isas));
  return image.ok() ? NameTarget(*image) : image.status().ToString();
}

TEST(TargetsTest, CodeForTheModesComesFirstAndCodeForOthersNowhere) {
  EXPECT_THAT(Targets({"amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-"}),
              ElementsAre("gfx90a:sramecc+:xnack-", "gfx90a:xnack-", "gfx90a:sramecc+", "gfx90a"));
  EXPECT_THAT(Targets({"gfx1010:xnack+"}), ElementsAre("gfx1010:xnack+", "gfx1010"));
  EXPECT_THAT(Targets({"gfx1100"}), ElementsAre("gfx1100"));
}

TEST(TargetsTest, GenericCodeComesLastInWhateverOrderItIsListed) {
  EXPECT_THAT(Targets({"gfx9-generic:xnack-", "gfx900:xnack-"}),
              ElementsAre("gfx900:xnack-", "gfx900", "gfx9-generic:xnack-", "gfx9-generic"));
}

TEST(TargetsTest, ModesAreSpelledInOneOrder) {
  EXPECT_EQ(CanonicalTarget("gfx942:xnack+:sramecc-"), "gfx942:sramecc-:xnack+");
}

TEST(TargetsTest, EverySpellingOfTheTripleIsDropped) {
  EXPECT_EQ(CanonicalTarget("amdgcn-amd-amdhsa--gfx942:xnack-"), "gfx942:xnack-");
  EXPECT_EQ(CanonicalTarget("amdgcn-amd-amdhsa-unknown-gfx9-4-generic"), "gfx9-4-generic");
  EXPECT_EQ(CanonicalTarget("amdgpu9.42-amd-amdhsa-unknown-gfx942"), "gfx942");
}

TEST(TargetsTest, AGenericTargetKeepsOnlyTheModesThatItHas) {
  EXPECT_EQ(GenericIsaOf("gfx906:sramecc+:xnack-"), "gfx9-generic:xnack-");
  EXPECT_EQ(GenericIsaOf("gfx950:sramecc+:xnack-"), "gfx9-4-generic:sramecc+:xnack-");
  EXPECT_EQ(GenericIsaOf("gfx1151"), "gfx11-generic");
  EXPECT_EQ(GenericIsaOf("gfx90a:sramecc+:xnack-"), std::nullopt);
  EXPECT_EQ(GenericIsaOf("gfx9999"), std::nullopt);
}

class PrebuiltChoiceTest : public ::testing::Test {
  void SetUp() override {
    if (!HALYARD_EMBEDS_ALL_PREBUILT) GTEST_SKIP() << "this build embeds targets of its own choice";
  }
};

TEST_F(PrebuiltChoiceTest, ExactBuiltinsComeBeforeGenericOnes) {
  EXPECT_EQ(Chosen({"gfx942:sramecc+:xnack+", "gfx9-4-generic:sramecc+:xnack+"}), "gfx942");
  EXPECT_EQ(Chosen({"gfx950:sramecc+:xnack-", "gfx9-4-generic:sramecc+:xnack-"}), "gfx9-4-generic");
  EXPECT_EQ(Chosen({"gfx1299", "gfx12-generic"}), "gfx12-generic");
}

TEST_F(PrebuiltChoiceTest, NoMatchListsWhatIsEmbeddedAndHowToBuildMore) {
  EXPECT_THAT(Chosen({"gfx1031"}),
              AllOf(HasSubstr("UNAVAILABLE"), HasSubstr("takes gfx1031"), HasSubstr("gfx90a, "),
                    HasSubstr("gfx10-3-generic"), HasSubstr("BUILD_MODE=source")));
}

}  // namespace
}  // namespace halyard::amd
