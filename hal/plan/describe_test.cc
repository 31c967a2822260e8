#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

#include "hal/plan/testing/fixture.h"
#include "hal/plan/testing/graphs.h"

namespace halyard {
namespace {

using DescribeTest = PlannerTest;
using testing::HasSubstr;
using testing::Not;

TEST_F(DescribeTest, TableHasALineForEachValue) {
  planner.Constant("bias", 16);
  const PlanValue weight = planner.Constant("weight", 131072);
  planner.View("row", planner.External("input", 512), {.offset_bytes = 256});
  planner.Tie("reshaped", weight, 0, {.writes = false});
  const PlanValue product = planner.Transient("product", 256, 0);
  planner.Use(kAfterLastStep, {planner.Tie("sum", product, 1)});
  EXPECT_EQ(Plan().ToTable(),
            R"(constants: 131328 bytes; transients: 256 bytes (live peak 256); allocations: 2
allocation  offset   bytes  steps  value
         0       0      16    all  "bias": constant
         0     256  131072    all  "weight": constant
         -       0     512    all  "input": external
         -     256     256    all  "row": view of "input"
         0     256  131072    0-0  "reshaped": tied to "weight"
         1       0     256  0-end  "product": transient
         1       0     256  1-end  "sum": overwrites "product"
)");
}

TEST_F(DescribeTest, NamesStayTextInTablesPicturesAndErrors) {
  using std::string_literals::operator""s;
  const std::string name =
      "</text>&\"'%s\\\n\0\x1b\xc2\x9b\xff\xed\xa0\x80\xef\xbf\xbf重み\xe2\x82"s;
  const std::string tail = R"(\x0a\x00\x1b\xc2\x9b\xff\xed\xa0\x80\xef\xbf\xbf重み\xe2\x82)";
  const std::string quoted = R"("</text>&\"'%s\\)" + tail + "\"";
  planner.Transient(name, 8, 0);
  const MemoryPlan plan = Plan();
  EXPECT_THAT(plan.ToTable(), HasSubstr(quoted + ": transient\n"));
  EXPECT_THAT(plan.ToSvg(), HasSubstr(R"(>&lt;/text&gt;&amp;"'%s\\)" + tail + "</text>"));
  EXPECT_THAT(plan.ToSvg(), HasSubstr(R"(<title>"&lt;/text&gt;&amp;\"'%s\\)" + tail));
  planner.Constant(name, 8);
  EXPECT_TRUE(Refuses(kInvalidArgument, quoted));
}

TEST_F(DescribeTest, LongNameIsCutBetweenCharactersExceptInItsOwnLine) {
  std::string name;
  for (int i = 0; i < 1000; ++i) name += "重";
  planner.View("view", planner.Transient(name, 8, 0));
  const std::string table = Plan().ToTable();
  EXPECT_THAT(table, HasSubstr(name));
  EXPECT_THAT(table, HasSubstr("view of \"" + name.substr(0, 199 * 3) + "…\"\n"));
}

TEST_F(DescribeTest, PictureOfALargePlanStaysSmall) {
  graphs::Declare(graphs::RandomTransients({.count = 20'000}), planner);
  const std::string svg = Plan().ToSvg();
  EXPECT_THAT(svg, HasSubstr("the 18000 smallest"));
  EXPECT_LT(svg.size(), 1 << 20);
}

TEST_F(DescribeTest, EmptyAndExtremePlansAreDescribed) {
  EXPECT_THAT(MemoryPlan().ToTable(), HasSubstr("allocations: 0"));
  EXPECT_THAT(MemoryPlan().ToSvg(), HasSubstr("allocations: 0"));
  EXPECT_THAT(Plan().ToSvg(), HasSubstr("allocations: 0"));
  planner.Transient("last", 1, kAfterLastStep);
  EXPECT_THAT(Plan().ToSvg(), HasSubstr("steps end-end"));
  planner.Transient("first", uint64_t{1} << 61, 0);
  planner.Transient("late", 1, kAfterLastStep - 1);
  const std::string svg = Plan().ToSvg();
  EXPECT_THAT(svg, HasSubstr("1024 PiB"));
  EXPECT_THAT(svg, Not(testing::ContainsRegex("'-?(nan|inf)")));
  EXPECT_LT(svg.size(), 1 << 14);
}

TEST_F(DescribeTest, ManualShowsTheCurrentPicture) {
  const graphs::TransformerShape shape = {.layers = 1,
                                          .hidden = 512,
                                          .intermediate = 1024,
                                          .heads = 4,
                                          .kv_heads = 2,
                                          .vocabulary = 1024,
                                          .tokens = 128,
                                          .context = 256,
                                          .scores = true,
                                          .fused = true,
                                          .in_place = true,
                                          .all_logits = true};
  graphs::Declare(graphs::Transformer(shape), planner);
  const std::string svg = Plan().ToSvg();
  std::ostringstream shown;
  shown << std::ifstream(HALYARD_MANUAL_PICTURE).rdbuf();
  if (shown.str() == svg) return;
  std::ofstream(HALYARD_FRESH_PICTURE) << svg;
  ADD_FAILURE() << "look at " HALYARD_FRESH_PICTURE ", and copy it to " HALYARD_MANUAL_PICTURE;
}

}  // namespace
}  // namespace halyard
