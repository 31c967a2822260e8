// The subgroup and workgroup operations of <halyard/kernel.h>.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <span>
#include <vector>

#include "cts/cases/kernel_library/fixture.h"

namespace halyard::cts::library {
namespace {

struct Extent {
  uint32_t x, y = 1, z = 1;
};

class KernelSubgroupTest : public LibraryTest {
 protected:
  // Whole and partial subgroups, one and many of them, in one to three dimensions.
  std::vector<Extent> WorkgroupSizes() const {
    std::vector<Extent> sizes = {{1}, {21}, {64}, {100}, {5, 7, 3}, {8, 4, 4}};
    if (device_.info().limits.max_workgroup_invocations >= 1024) sizes.push_back({512, 2});
    return sizes;
  }

  static testing::Message Describe(const Extent& size) {
    return testing::Message() << "a workgroup of " << size.x << " by " << size.y << " by "
                              << size.z;
  }
};

// Checks the records of one subgroup, given the invocation at each of its lanes.
void ExpectExchanged(const std::map<uint32_t, size_t>& lanes,
                     const std::vector<LaneRecord>& records, const Words& words, uint32_t mask) {
  uint64_t ballot = 0;
  for (const auto& [lane, i] : lanes) {
    if (lane < 64) ballot |= uint64_t{words[i] % 2} << lane;
  }
  const auto expect_word_of = [&](uint32_t lane, uint32_t word) {
    if (!lanes.contains(lane)) return;
    EXPECT_EQ(word, words[lanes.at(lane)]) << "from lane " << lane;
  };
  for (const auto& [lane, i] : lanes) {
    const LaneRecord& record = records[i];
    const uint32_t source = (words[i] >> 24) % record.size;
    EXPECT_EQ(record.ballot, ballot);
    expect_word_of(source, record.shuffled);
    if (lanes.contains(source)) {
      EXPECT_EQ(record.shuffled_byte, record.shuffled % 256);
      EXPECT_EQ(record.shuffled_wide, uint64_t{record.shuffled} * record.shuffled);
    }
    expect_word_of(2, record.from_lane_2);
    expect_word_of(lane ^ mask, record.flipped);
    for (uint32_t bit = 0; bit < 6; ++bit) expect_word_of(lane ^ 1U << bit, record.butterfly[bit]);
    ASSERT_FALSE(testing::Test::HasFailure()) << "at invocation " << i;
  }
}

TEST_F(KernelSubgroupTest, EachInvocationHasALaneOfItsOwnAndReadsTheOthers) {
  std::mt19937 random(NoteSeed());
  const Kernel kernel = FindKernel("exchange_lanes");
  const Features& features = device_.info().features;
  for (const Extent& size : WorkgroupSizes()) {
    SCOPED_TRACE(Describe(size));
    Words words(size.x * size.y * size.z);
    std::ranges::generate(words, std::ref(random));
    const uint32_t mask = 7 % features.min_subgroup_size;
    const Buffer to = MakeRoom<LaneRecord>(words.size());
    Must(queue_.Dispatch(kernel, {.workgroup_size = {size.x, size.y, size.z}},
                         {to, MakeWords(words), mask}));
    const std::vector<LaneRecord> records = Read<LaneRecord>(to);

    const uint32_t width = records[0].size;
    ASSERT_TRUE(std::has_single_bit(width) && width >= features.min_subgroup_size &&
                width <= features.max_subgroup_size)
        << width;
    ASSERT_LE(records[0].count, words.size());
    std::vector<std::map<uint32_t, size_t>> subgroups(records[0].count);
    for (size_t i = 0; i < records.size(); ++i) {
      const LaneRecord& record = records[i];
      ASSERT_TRUE(record.size == width && record.count == subgroups.size()) << "invocation " << i;
      ASSERT_TRUE(record.lane < width && record.subgroup < subgroups.size()) << "invocation " << i;
      ASSERT_TRUE(subgroups[record.subgroup].emplace(record.lane, i).second) << "invocation " << i;
      if (device_.info().driver == "vulkan") continue;
      ASSERT_EQ(record.subgroup * width + record.lane, i);
    }
    for (const auto& lanes : subgroups) {
      ASSERT_FALSE(lanes.empty());
      ASSERT_NO_FATAL_FAILURE(ExpectExchanged(lanes, records, words, mask));
    }
  }
}

// Checks that `members` all have the same results, and that those combine their inputs.
void ExpectReduced(const std::vector<size_t>& members, const std::vector<float>& reals,
                   const Words& words, const std::vector<ReducedNumbers>& results, size_t scope) {
  ReducedNumbers expected = {
      {0, INFINITY, -INFINITY}, {0, INT32_MAX, INT32_MIN}, {0, UINT32_MAX, 0}};
  double sum = 0;
  double sum_of_sizes = 0;
  for (const size_t i : members) {
    sum += reals[i];
    sum_of_sizes += std::abs(reals[i]);
    expected.real.least = std::fmin(expected.real.least, reals[i]);
    expected.real.greatest = std::fmax(expected.real.greatest, reals[i]);
    expected.integer.least = std::min(expected.integer.least, static_cast<int32_t>(words[i]));
    expected.integer.greatest = std::max(expected.integer.greatest, static_cast<int32_t>(words[i]));
    expected.natural.sum += words[i];
    expected.natural.least = std::min(expected.natural.least, words[i]);
    expected.natural.greatest = std::max(expected.natural.greatest, words[i]);
  }
  expected.integer.sum = static_cast<int32_t>(expected.natural.sum);

  expected.real.sum = results[2 * members[0] + scope].real.sum;
  if (std::isnan(sum)) {
    ASSERT_TRUE(std::isnan(expected.real.sum));
  } else {
    ASSERT_NEAR(expected.real.sum, sum,
                0x1p-24 * static_cast<double>(members.size()) * sum_of_sizes);
  }
  for (const size_t i : members) {
    ExpectSameBytes(std::as_bytes(std::span(&results[2 * i + scope], 1)),
                    std::as_bytes(std::span(&expected, 1)));
    ASSERT_FALSE(testing::Test::HasFailure()) << "at input " << i << " of scope " << scope;
  }
}

TEST_F(KernelSubgroupTest, ReductionsInALoopGiveEveryInvocationTheSameBitsOnEveryRun) {
  // The first round has positive numbers, the second negative ones, and the third both and NaN. So
  // a missing lane shows if it counts as zero.
  constexpr uint32_t kRounds = 3;
  std::mt19937 random(NoteSeed());
  const Kernel kernel = FindKernel("reduce_lanes");
  for (const Extent& size : WorkgroupSizes()) {
    SCOPED_TRACE(Describe(size));
    const size_t count = size.x * size.y * size.z;
    Words words;
    std::vector<float> reals;
    for (size_t i = 0; i < kRounds * count; ++i) {
      const uint32_t word = random();
      words.push_back(i < count ? word >> 1 : i < 2 * count ? word | 1U << 31 : word);
      reals.push_back(static_cast<float>(static_cast<int32_t>(words[i])) / 1e6f);
      if (i >= 2 * count && i % 5 == 2) reals[i] = std::copysign(NAN, reals[i]);
    }
    const Buffer ids = MakeRoom<uint32_t>(count);
    const Buffer first = MakeRoom<ReducedNumbers>(2 * words.size());
    const Buffer second = MakeRoom<ReducedNumbers>(2 * words.size());
    for (const Buffer& to : {first, second}) {
      Must(queue_.Dispatch(kernel, {.workgroup_size = {size.x, size.y, size.z}},
                           {to, ids, Make(reals), MakeWords(words), kRounds}));
    }
    const std::vector<ReducedNumbers> results = Read<ReducedNumbers>(first);
    ExpectBytes(second, AsBytes(results));

    const Words subgroup_of = Read<uint32_t>(ids);
    for (size_t round = 0; round < kRounds; ++round) {
      std::vector<size_t> workgroup;
      std::map<uint32_t, std::vector<size_t>> subgroups;
      for (size_t i = 0; i < count; ++i) {
        workgroup.push_back(round * count + i);
        subgroups[subgroup_of[i]].push_back(round * count + i);
      }
      for (const auto& [id, members] : subgroups) {
        ASSERT_NO_FATAL_FAILURE(ExpectReduced(members, reals, words, results, /*scope=*/0));
      }
      ASSERT_NO_FATAL_FAILURE(ExpectReduced(workgroup, reals, words, results, /*scope=*/1));
    }
  }
}

TEST_F(KernelSubgroupTest, LanesMeetAgainAfterAnInnerLoop) {
  constexpr uint32_t kLeast = 60;
  Words expected;
  for (uint32_t i = 0; i < 64; ++i) expected.push_back(7 * i + 1);
  const Buffer words = MakeWords(expected), ids = MakeRoom<uint32_t>(expected.size());
  Must(queue_.Dispatch(FindKernel("sum_after_inner_loop"), {}, {words, ids, kLeast}));

  std::map<uint32_t, std::vector<uint32_t*>> subgroups;
  for (size_t i = 0; const uint32_t id : Read<uint32_t>(ids)) {
    subgroups[id].push_back(&expected[i++]);
  }
  for (const auto& [id, members] : subgroups) {
    for (uint32_t sum = kLeast + 1; sum % 251 > kLeast;) {
      sum = 0;
      for (uint32_t* word : members) {
        do *word = *word * 5 + 1;
        while ((*word & 48) != 0);
        sum += *word;
      }
      for (uint32_t* word : members) *word += sum >> 3;
    }
  }
  EXPECT_EQ(Read<uint32_t>(words), expected);
}

TEST_F(KernelSubgroupTest, StridedKernelReducesEachElementOnce) {
  std::vector<float> values;
  for (int i = -300; i <= 700; ++i) values.push_back(static_cast<float>(i));
  std::ranges::shuffle(values, std::mt19937(NoteSeed()));
  const Buffer to = MakeRoom<float>(3);
  Must(queue_.Dispatch(FindKernel("reduce_strided"), {}, {to, Make(values), uint32_t{1001}}));
  EXPECT_EQ(Read<float>(to), std::vector<float>({1001 * 200, -300, 700}));
}

}  // namespace
}  // namespace halyard::cts::library
