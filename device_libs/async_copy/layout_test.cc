#include "halyard/async_copy/layout.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace halyard::kernel {
namespace {

using ::testing::HasSubstr;

constexpr CopyLayoutOptions kHalves = {
    .element_bytes = 2, .subgroup_size = 64, .invocations = 64, .transfer_bytes = {4, 16}};

// The layout is there at compile time too.
static_assert(LayOutCopy(Dims{16, 64}, kHalves).transfer_bytes == 16);

CopyLayoutOptions HalvesWith(uint32_t CopyLayoutOptions::* option, uint32_t value) {
  CopyLayoutOptions options = kHalves;
  options.*option = value;
  return options;
}

template <size_t Rank>
std::string Refusal(const Dims<Rank>& shape, const CopyLayoutOptions& options = kHalves) {
  const CopyLayout layout = LayOutCopy(shape, options);
  EXPECT_FALSE(layout.ok());
  return layout.error();
}

TEST(LayoutTest, TakesTheLargestTransferThatDivides) {
  const CopyLayout layout = LayOutCopy(Dims{16, 64}, kHalves);
  ASSERT_TRUE(layout.ok()) << layout.error();
  EXPECT_STREQ(layout.error(), "");
  EXPECT_EQ(layout.element, Dims(1, 8));
  EXPECT_EQ(layout.thread, Dims(8, 8));
  EXPECT_EQ(layout.outer, Dims(1, 1));
  EXPECT_EQ(layout.subgroup, Dims(1, 1));
  EXPECT_EQ(layout.batch, Dims(2, 1));
}

TEST(LayoutTest, FallsBackToASmallerTransfer) {
  const CopyLayout layout = LayOutCopy(Dims{2, 64}, kHalves);
  ASSERT_TRUE(layout.ok()) << layout.error();
  EXPECT_EQ(layout.transfer_bytes, 4);
  EXPECT_EQ(layout.element, Dims(1, 2));
  EXPECT_EQ(layout.thread, Dims(2, 32));
  EXPECT_EQ(layout.batch, Dims(1, 1));
}

TEST(LayoutTest, SubgroupsTakeTheOutermostDimensionsFirst) {
  const CopyLayout layout =
      LayOutCopy(Dims{2, 6, 1024}, HalvesWith(&CopyLayoutOptions::invocations, 256));
  ASSERT_TRUE(layout.ok()) << layout.error();
  EXPECT_EQ(layout.thread, Dims(1, 1, 64));
  EXPECT_EQ(layout.subgroup, Dims(2, 2, 1));
  EXPECT_EQ(layout.batch, Dims(1, 3, 2));
}

TEST(LayoutTest, SwizzleLimitsTheTransfer) {
  const CopyLayoutOptions options = HalvesWith(&CopyLayoutOptions::swizzle_bytes, 8);
  EXPECT_EQ(LayOutCopy(Dims{16, 64}, options).transfer_bytes, 4);
}

TEST(LayoutTest, RefusalNamesEachSizeAndItsDimension) {
  EXPECT_EQ(Refusal(Dims{3, 12}),
            "cannot spread a tile of 3x12 2-byte elements over 64 invocations in subgroups of 64: "
            "with 16-byte transfers, dimension 1 has 12 left, which does not divide among 8 "
            "elements; with 4-byte transfers, dimension 1 has 6 left, which does not divide among "
            "64 lanes");
  EXPECT_THAT(Refusal(Dims{6, 64}, HalvesWith(&CopyLayoutOptions::invocations, 128)),
              HasSubstr("dimension 0 has 3 left, which does not divide among 2 subgroups"));
}

TEST(LayoutTest, RefusesWhatTheDestinationCannotTake) {
  EXPECT_THAT(Refusal(Dims{16, 64}, HalvesWith(&CopyLayoutOptions::row_padding, 8)),
              HasSubstr("4-byte transfers, the destination is not contiguous"));
  EXPECT_THAT(Refusal(Dims{16, 512}, HalvesWith(&CopyLayoutOptions::row_padding, 1)),
              HasSubstr("the padding after dimension 1 misaligns the rows"));
  EXPECT_THAT(Refusal(Dims{16, 64}, HalvesWith(&CopyLayoutOptions::swizzle_bytes, 2)),
              HasSubstr("the swizzle of 2 bytes in dimension 1 is narrower than a transfer"));
  for (const uint32_t swizzle : {24U, 128U, 1U << 31}) {
    EXPECT_THAT(Refusal(Dims{16, 96}, HalvesWith(&CopyLayoutOptions::swizzle_bytes, swizzle)),
                HasSubstr("a power of two that cuts the 192 bytes of dimension 1"));
  }
}

TEST(LayoutTest, RefusesRequestsThatMakeNoSense) {
  EXPECT_THAT(Refusal(Dims{16, 64}, HalvesWith(&CopyLayoutOptions::invocations, 96)),
              HasSubstr("partial subgroup of 32"));
  EXPECT_THAT(Refusal(Dims{16, 64}, HalvesWith(&CopyLayoutOptions::element_bytes, 3)),
              HasSubstr("not a whole number of elements"));
  EXPECT_THAT(Refusal(Dims{16, 0}), HasSubstr("dimension 1 is empty"));
  EXPECT_THAT(Refusal(Dims{1 << 16, 1 << 16}), HasSubstr("dimension 1 takes it past 1 GiB"));
  EXPECT_THAT(Refusal(Dims{64}, {}), HasSubstr("must not be 0"));
  EXPECT_THAT(Refusal(Dims{64}, {.element_bytes = 4, .subgroup_size = 32, .invocations = 32}),
              HasSubstr("no size of transfer"));
}

TEST(SwizzleTest, PermutesEachRowAndSpreadsAColumnOverAllBanks) {
  for (const uint32_t swizzle : {4, 8, 16}) {
    for (const uint32_t columns : {8, 16, 24, 32, 48, 64, 96, 256}) {
      SCOPED_TRACE(testing::Message() << columns << " words in pieces of " << swizzle << " bytes");
      std::set<uint32_t> banks;
      for (uint32_t row = 0; row < 128 / swizzle; ++row) {
        const auto moved = [&](uint32_t c) {
          return internal::Swizzle(row, c, columns, 4, swizzle);
        };
        for (uint32_t c = 0; c < columns; ++c) {
          ASSERT_TRUE(moved(c) < columns && moved(moved(c)) == c) << row << ", " << c;
        }
        for (uint32_t c = 0; c < swizzle / 4; ++c) banks.insert((row * columns + moved(c)) % 32);
      }
      EXPECT_EQ(banks.size(), 32);
    }
  }
}

class LayoutPropertyTest : public testing::Test {
 protected:
  uint32_t Pick(std::initializer_list<uint32_t> values) {
    return values.begin()[random_() % values.size()];
  }

  // Where the element is in workgroup memory, before any swizzle.
  template <size_t Rank>
  static size_t Offset(const Dims<Rank>& position, const Dims<Rank>& shape, uint32_t padding) {
    size_t offset = 0;
    for (size_t d = 0; d < Rank; ++d) {
      if (position[d] >= shape[d]) ADD_FAILURE() << "outside dimension " << d;
      offset = offset * (shape[d] + (d + 1 == Rank ? padding : 0)) + position[d];
    }
    return offset;
  }

  template <size_t Rank>
  static void CheckLayout(const Dims<Rank>& shape, const CopyLayoutOptions& options,
                          const CopyLayout<Rank>& layout) {
    const uint32_t subgroups = options.invocations / options.subgroup_size;
    const uint32_t elements = layout.transfer_bytes / options.element_bytes;
    ASSERT_EQ(layout.element.Product(), elements);
    ASSERT_EQ(layout.thread.Product(), options.subgroup_size);
    ASSERT_EQ(layout.outer.Product(), 1);
    ASSERT_EQ(layout.subgroup.Product(), subgroups);

    std::vector<size_t> written;
    for (uint32_t run = 0; run < subgroups * layout.batch.Product(); ++run) {
      const size_t run_start = written.size();
      for (uint32_t i = 0; i < options.subgroup_size * elements; ++i) {
        Dims position = layout.Position(run % subgroups, run / subgroups, i / elements);
        const Dims within = internal::Unflatten(i % elements, layout.element);
        for (size_t d = 0; d < Rank; ++d) position[d] += within[d];
        written.push_back(Offset(position, shape, options.row_padding));
        if (written.back() != written[run_start] + i) FAIL() << "a gap in run " << run;
      }
      ASSERT_EQ(written[run_start] % elements, 0) << "run " << run << " is misaligned";
    }
    ASSERT_EQ(written.size(), shape.Product());
    ASSERT_EQ(std::set(written.begin(), written.end()).size(), shape.Product());
  }

  template <size_t Rank>
  void CheckRandomLayouts() {
    for (int valid = 0; valid < 100 && !HasFailure();) {
      Dims<Rank> shape;
      uint64_t count = 1;
      for (uint32_t& size : shape.values) {
        size = Pick({1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 48, 64, 128, 192, 512, 1536});
        count *= size;
      }
      if (count > 3072) continue;
      CopyLayoutOptions options = {.element_bytes = Pick({1, 2, 4, 8}),
                                   .subgroup_size = Pick({8, 32, 64}),
                                   .transfer_bytes = {4, Pick({0, 8, 12}), Pick({0, 16})},
                                   .row_padding = Pick({0, 0, 1, 4})};
      options.invocations = options.subgroup_size * Pick({1, 2, 3, 4, 6});
      const CopyLayout layout = LayOutCopy(shape, options);
      if (!layout.ok()) continue;
      ++valid;
      SCOPED_TRACE(testing::Message() << "--gtest_random_seed=" << seed_ << ", shape "
                                      << testing::PrintToString(shape.values));
      CheckLayout(shape, options, layout);

      for (uint32_t& size : options.transfer_bytes) size = size > layout.transfer_bytes ? size : 0;
      EXPECT_FALSE(LayOutCopy(shape, options).ok()) << "a larger transfer would have done";
    }
  }

  const int seed_ = std::max(GTEST_FLAG_GET(random_seed), 1);
  std::mt19937 random_ = std::mt19937(seed_);
};

TEST_F(LayoutPropertyTest, EveryValidLayoutCoversEachElementOnceInContiguousRuns) {
  CheckRandomLayouts<1>();
  CheckRandomLayouts<2>();
  CheckRandomLayouts<3>();
  CheckRandomLayouts<5>();
}

}  // namespace
}  // namespace halyard::kernel
