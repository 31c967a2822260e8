// Stock clang's code against the host's build of the same functions, and against known results.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "tools/sim/amdgpu/isa/testing/built.h"
#include "tools/sim/amdgpu/isa/testing/names.h"
#include "tools/sim/testing/inputs.h"
#include "tools/sim/text.h"

namespace halyard::sim::amdgpu::isa {
namespace {

using ::testing::ElementsAre;

class StockTest : public testing::TestWithParam<Build> {
 protected:
  void ExpectSameBits(const std::string& name, uint64_t (*on_host)(uint64_t, uint64_t),
                      uint32_t workgroups, uint16_t size) {
    const std::vector<uint64_t> inputs = samples::RandomWords(2 * workgroups * size, 23);
    std::vector<uint64_t> results(inputs.size() / 2);
    machine_.Run(name, Grid1d(workgroups, size), machine_.Map(results), machine_.Map(inputs));
    for (size_t i = 0; i < results.size(); ++i) {
      const uint64_t a = inputs[2 * i];
      const uint64_t b = inputs[2 * i + 1];
      ASSERT_EQ(results[i], on_host(a, b)) << Text(name, " of ", Hex{a}, " and ", Hex{b});
    }
  }

  template <typename T>
  void ExpectAtomics(const char* kernel) {
    std::vector<T> inputs;
    for (const uint64_t word : samples::RandomWords(128, 24)) {
      inputs.push_back(static_cast<T>(word) / 256);
    }
    const T sum = std::accumulate(inputs.begin(), inputs.end(), T{0});
    const T parity = std::accumulate(inputs.begin(), inputs.end(), T{0}, std::bit_xor());
    std::vector<T> out(16);
    machine_.Run(kernel, Grid1d(1, 128), machine_.Map(out), machine_.Map(inputs));
    for (const T* cells : {&out[0], &out[8]}) {
      EXPECT_THAT((std::vector{cells[0], cells[1], cells[2], cells[3], cells[4] + cells[5],
                               cells[6], cells[7]}),
                  ElementsAre(sum, -sum, std::min(std::ranges::min(inputs), T{0}),
                              std::ranges::max(inputs), sum, sum, parity));
    }
  }

  static Shape Grid1d(uint32_t workgroups, uint16_t size) {
    return {.workgroups = {workgroups, 1, 1}, .workgroup_size = {size, 1, 1}, .stack_bytes = 2048};
  }

  Machine machine_ = GetParam().Load("stock");
};

TEST_P(StockTest, VectorInstructionsGiveTheBitsThatTheHostGives) {
#define SIM_COMPARE(name) ExpectSameBits(#name, name##OnHost, 16, 100);
  SIM_OPERATIONS(SIM_COMPARE)
}

TEST_P(StockTest, ScalarInstructionsGiveTheBitsThatTheHostGives) {
#define SIM_COMPARE_UNIFORM(name) ExpectSameBits(#name "Uniform", name##OnHost, 48, 1);
  SIM_OPERATIONS(SIM_COMPARE_UNIFORM)
}

TEST_P(StockTest, AccessesOfEveryWidthGiveWhatTheHostGives) {
  ExpectSameBits("WidthsInLds", WidthsInScratchOnHost, 2, 128);
  ExpectSameBits("WidthsInGlobalMemory", WidthsInScratchOnHost, 1, 128);
}

TEST_P(StockTest, MatrixIsTransposedThroughLds) {
  std::vector<uint64_t> matrix(64 * 64);
  std::iota(matrix.begin(), matrix.end(), 0);
  machine_.Run("Transpose", {}, machine_.Map(matrix));
  for (size_t i = 0; i < matrix.size(); ++i) ASSERT_EQ(matrix[i], i % 64 * 64 + i / 64);
}

TEST_P(StockTest, EachWorkItemRunsOnceWithItsIdsAlsoInPartialWorkgroups) {
  std::vector<uint32_t> ids(15 * 14 * 12);
  machine_.Run("Ids", {.workgroups = {3, 2, 4}, .workgroup_size = {6, 9, 3}, .short_by = {3, 4, 0}},
               machine_.Map(ids));
  for (uint32_t i = 0; i < ids.size(); ++i) {
    ASSERT_EQ(ids[i], i / 15 / 14 << 16 | i / 15 % 14 << 8 | i % 15);
  }
}

TEST_P(StockTest, WorkgroupReducesThroughSharedMemoryAndShuffles) {
  std::vector<int> inputs;
  for (int i = 0; i < 192; ++i) inputs.insert(inputs.end(), {i, i, 1, -1});
  std::vector<int> total(1);
  machine_.Run("Reduce", {.workgroup_size = {192, 1, 1}, .dynamic_lds_bytes = 192 * 16},
               machine_.Map(total), machine_.Map(inputs));
  EXPECT_EQ(total[0], 11 * (191 * 192 / 2) - 192 * 900);
  int odd_count = 0;
  std::memcpy(&odd_count, machine_.Symbol("odd_count"), sizeof(odd_count));
  EXPECT_EQ(odd_count, 5 + 96);
}

TEST_P(StockTest, AtomicsCombineEveryLaneInGlobalMemoryAndLds) {
  ExpectAtomics<int32_t>("Atomics32");
  ExpectAtomics<uint64_t>("Atomics64");
}

TEST_P(StockTest, FlatAddressesReachAllThreeApertures) {
  std::vector<uint32_t> out(64);
  machine_.Run("Apertures", {}, machine_.Map(out));
  for (size_t i = 0; i < out.size(); ++i) EXPECT_EQ(out[i], (std::array{113U, 131U, 311U}[i % 3]));
}

TEST_P(StockTest, ValuesMoveBetweenLanes) {
  std::vector<int> out(13 * 64);
  machine_.Run("Shuffles", {}, machine_.Map(out));
  constexpr std::array kReversed = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};
  for (int lane = 0; lane < 64; ++lane) {
    std::vector<int> moved;
    for (size_t i = lane; i < out.size(); i += 64) moved.push_back(out[i]);
    const int column = lane % 16;
    EXPECT_THAT(moved,
                ElementsAre(lane ^ 3, column < 13 ? lane + 3 : 99, column >= 2 ? lane - 2 : 0,
                            lane % 32 < 16 && column >= 4 ? lane - 1 : 99, lane > 0 ? lane - 1 : 99,
                            lane - column + 15 - column, lane ^ 16, (lane + 59) % 64, 41,
                            lane * (lane + 1) / 2, (lane & 32) + (lane + 3) % 32,
                            (lane & 32) + (lane + 31) % 32, (lane & 48) + kReversed[column]));
  }
}

TEST_P(StockTest, BuffersReadZerosAndDropWritesPastTheirEnds) {
  const std::vector<uint32_t> in = {1, 2, 3, 4, 5, 6};
  std::vector<uint32_t> out(10, 77);
  machine_.Run("CopyThroughBuffers", {}, machine_.Map(out), 36U, machine_.Map(in), 24U);
  EXPECT_THAT(out, ElementsAre(1, 2, 3, 4, 5, 6, 0, 0, 0, 77));
}

TEST_P(StockTest, ApproximationsAreCloseToTheHosts) {
  std::vector<float> in(64);
  std::ranges::generate(in, [x = -9.9F]() mutable { return x += 0.31F; });
  std::vector<std::array<float, 5>> out(in.size());
  machine_.Run("Approximations", {}, machine_.Map(out), machine_.Map(in));
  for (size_t i = 0; i < in.size(); ++i) {
    const double angle = 2 * std::numbers::pi * in[i];
    const std::array expected = {std::exp(in[i]), std::log(in[i] * in[i]),
                                 static_cast<float>(std::sin(angle)),
                                 static_cast<float>(std::cos(angle)), 1 / std::abs(in[i])};
    EXPECT_THAT(out[i], testing::Pointwise(testing::FloatEq(), expected));
  }
}

TEST_P(StockTest, KernelsReadTheRealTimeClock) {
  std::vector<uint64_t> ticks(1);
  const uint64_t before = RealTimeTicks();
  machine_.Run("Clock", {}, machine_.Map(ticks));
  EXPECT_GE(ticks[0], before);
  EXPECT_LE(ticks[0], RealTimeTicks());
}

TEST_P(StockTest, SpinningWaveLetsAnotherRun) {
  for (int order = 0; order < 4; ++order) {
    std::vector<uint32_t> flag(1);
    machine_.Run("Handshake", Grid1d(1, 128), machine_.Map(flag));
    EXPECT_EQ(flag[0], 1U);
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, StockTest,
                         testing::Values(kGfx90a, kGfx942, kGfx950,
                                         Build{Target::kGfx908, "gfx9-generic"},
                                         Build{Target::kGfx90a, "gfx90a-unoptimized"}));

TEST(Gfx950Test, OddRowsOfOneRegisterAreSwappedWithEvenRowsOfAnother) {
  Machine machine = kGfx950.Load("stock");
  std::vector<std::array<int, 4>> out(64);
  machine.Run("SwapsRows", {}, machine.Map(out));
  EXPECT_THAT(out[3], ElementsAre(3, 19, 3, 35));
  EXPECT_THAT(out[19], ElementsAre(103, 119, 19, 51));
  EXPECT_THAT(out[35], ElementsAre(35, 51, 103, 135));
  EXPECT_THAT(out[51], ElementsAre(135, 151, 119, 151));
}

template <typename Element>
void ExpectColumnsOfSixteen() {
  constexpr size_t kRows = 8 / sizeof(Element);
  std::vector<Element> data(64 * kRows);
  for (size_t i = 0; i < data.size(); ++i) data[i] = i % 251;
  Machine machine = kGfx950.Load("stock");
  machine.Run("LoadsTransposed", {}, machine.Map(data), sizeof(Element) == 1);
  for (size_t i = 0; i < data.size(); ++i) {
    const size_t lane = i / kRows;
    ASSERT_EQ(data[i], (lane / 16 * 16 * kRows + i % kRows * 16 + lane % 16) % 251) << i;
  }
}

TEST(Gfx950Test, TransposingLoadGivesEachLaneAColumn) {
  ExpectColumnsOfSixteen<uint16_t>();
  ExpectColumnsOfSixteen<uint8_t>();
}

}  // namespace
}  // namespace halyard::sim::amdgpu::isa
