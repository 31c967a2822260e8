// The forms of kernel in <halyard/kernel.h>: fixed sizes, strided kernels, templates and their
// requirements. One host program serves every driver.

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "cts/cases/capture/fixture.h"
#include "cts/support/fixture.h"
#include "cts_form_kernels.h"

namespace halyard::cts {
namespace {

// g++ adds a sanitizer's checks before it vectorizes.
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
constexpr bool kHostIsVectorized = false;
#else
constexpr bool kHostIsVectorized = true;
#endif

class KernelFormsTest : public DeviceTest {
 protected:
  using Size = std::optional<std::array<uint32_t, 3>>;

  void SetUp() override {
    DeviceTest::SetUp();
    if (!Takes(cts_form_kernels())) GTEST_SKIP() << "the kernels were not built for this device";
    forms_ = Must(device_.LoadExecutable(cts_form_kernels()));
  }

  void TearDown() override {
    forms_.reset();
    DeviceTest::TearDown();
  }

  Kernel Form(std::string_view name) { return Must(forms_->FindKernel(name)); }

  Buffer MakeFloats(const std::vector<float>& values) { return MakeBytes(AsBytes(values)); }

  void ExpectFloats(const Buffer& buffer, const std::vector<float>& expected,
                    Where where = Where::current()) {
    ExpectBytes(buffer, AsBytes(expected), where);
  }

  bool Lists(std::string_view name) const {
    return std::ranges::count(forms_->info().kernels, name, &KernelInfo::name) != 0;
  }

  bool IsOnHost() const {
    const std::string& target = forms_->info().target;
    return target.starts_with("x86_64") || target.starts_with("aarch64");
  }

  // What `strided_report` stores for a grid of `x` by `y` workgroups.
  Words Report(uint32_t x, uint32_t y) const {
    const uint32_t invocations = IsOnHost() ? 1 : 96;
    const uint32_t size = 10'100 + invocations;
    Words words;
    for (uint32_t i = 0; i < x * y; ++i) {
      words.insert(words.end(),
                   {invocations, size, size, 100 * (i / x) + i % x, 10'000 + 100 * y + x});
    }
    return words;
  }

  template <typename T>
  void ExpectApplied(const std::string& name, T operand, const std::vector<T>& from,
                     const std::vector<T>& expected) {
    SCOPED_TRACE(name);
    const Buffer to = MakeBytes(Noise(sizeof(T) * from.size()));
    const auto count = static_cast<uint32_t>(from.size());
    Must(queue_.Dispatch(Form(name), {}, {MakeBytes(AsBytes(from)), to, operand, count}));
    ExpectBytes(to, AsBytes(expected));
  }

  std::optional<Executable> forms_;
};

TEST_F(KernelFormsTest, EachVariantDeclaresTheSize) {
  for (const ExecutableInfo& variant : Must(InspectExecutable(cts_form_kernels()))) {
    for (const KernelInfo& kernel : variant.kernels) {
      const auto expect = [&](std::string_view name, Size size) {
        if (kernel.name == name) {
          EXPECT_EQ(kernel.workgroup_size, size) << name << " for " << variant.target;
        }
      };
      expect("fixed_box", {{4, 2, 3}});
      expect("fixed_plane", {{8, 2, 1}});
      expect("fixed_row", {{12, 1, 1}});
      expect("strided_report", {{96, 1, 1}});
      expect("apply_add_f32", {{32, 1, 1}});
      expect("apply_add_u8", {{8, 1, 1}});
      expect("step_twice", std::nullopt);
    }
  }
  EXPECT_EQ(Form("fixed_plane").info().workgroup_size, Size({8, 2, 1}));
}

TEST_F(KernelFormsTest, AFixedKernelRunsAtItsSize) {
  Words expected;
  for (uint32_t i = 0; i < 2 * 24; ++i) {
    const uint32_t other = 23 - i % 24;
    expected.push_back(30'204);
    expected.push_back(10'000 * (other / 8) + 100 * (other / 4 % 2) + other % 4);
  }
  for (const WorkgroupSize& size : {WorkgroupSize(), WorkgroupSize(4, 2, 3)}) {
    const Buffer to = MakeWords(Words(expected.size()));
    Must(queue_.Dispatch(Form("fixed_box"), {.workgroups = {2}, .workgroup_size = size}, {to}));
    ExpectWords(to, expected);
  }
  const Buffer row = MakeWords(Words(36));
  Must(queue_.Dispatch(Form("fixed_plane"), {}, {}));
  Must(queue_.Dispatch(Form("fixed_row"), {.workgroups = {3}}, {row}));
  ExpectWords(row, Words(36, 7));
}

TEST_F(KernelFormsTest, AStridedWorkgroupHasOneInvocationOnTheHostAlone) {
  for (const WorkgroupSize& size : {WorkgroupSize(), WorkgroupSize(96)}) {
    const Buffer to = MakeWords(Words(5 * 6));
    Must(queue_.Dispatch(Form("strided_report"),
                         {.workgroups = {3, 2}, .workgroup_size = size, .shared_memory_bytes = 4},
                         {to}));
    ExpectWords(to, Report(3, 2));
  }
}

TEST_F(KernelFormsTest, AnotherSizeIsRefusedOnEveryDriver) {
  const Buffer to = MakeWords(Words(48));
  ExpectError(queue_.Dispatch(Form("strided_report"), {.workgroup_size = {1}}, {to}),
              kInvalidArgument, {"the kernel declares 96"});
  ExpectError(queue_.Dispatch(Form("fixed_box"), {.workgroup_size = {24}}, {to}), kInvalidArgument,
              {"the kernel declares 4x2x3"});
}

TEST_F(KernelFormsTest, AnIndirectDispatchCountsWorkgroups) {
  const Buffer to = MakeWords(Words(5 * 4));
  const Buffer row = MakeWords(Words(12));
  Must(queue_.Dispatch(Form("strided_report"),
                       {.workgroups = Indirect(MakeWords({2, 2, 1})), .shared_memory_bytes = 4},
                       {to}));
  Must(queue_.Dispatch(Form("fixed_row"), {}, {row}));
  ExpectWords(to, Report(2, 2));
  ExpectWords(row, Words(12, 7));
}

TEST_F(KernelFormsTest, AStridedKernelCoversRowsOfAnyLength) {
  constexpr uint16_t kHalves[] = {0x3c00, 0x4200, 0xc000};  // 1, 3 and -2.
  constexpr float kFloats[] = {1, 3, -2};
  for (const uint32_t length : {1, 7, 128, 333}) {
    SCOPED_TRACE(length);
    std::vector<uint16_t> x;
    std::vector<float> values;
    for (uint32_t i = 0; i < 2 * length; ++i) {
      x.push_back(kHalves[i * i % 7 % 3]);
      values.push_back(kFloats[i * i % 7 % 3]);
    }
    const Buffer y = MakeBytes(Noise(4 * x.size()));
    Must(queue_.Dispatch(Form("normalize"), {.workgroups = {2}},
                         {MakeBytes(AsBytes(x)), y, length}));
    std::vector<float> results(x.size());
    std::memcpy(results.data(), ReadBytes(y).data(), y.size_bytes());
    double sums[2] = {};
    for (uint32_t i = 0; i < x.size(); ++i) sums[i / length] += values[i];
    for (uint32_t i = 0; i < x.size(); ++i) {
      ASSERT_NEAR(results[i], values[i] - sums[i / length] / length, 2e-6) << i;
    }
  }
}

TEST_F(KernelFormsTest, OnlyAStridedKernelReordersItsSums) {
  // In order, each one is lost in rounding. Any other order keeps most of them.
  std::vector<float> values(1024, 1);
  values[0] = 0x1p24f;
  const Buffer from = MakeBytes(AsBytes(values));
  const Buffer ordered = MakeWords({0});
  const Buffer strided = MakeWords({0});
  Must(queue_.Dispatch(Form("ordered_sum"), {}, {from, 1024U, ordered}));
  Must(queue_.Dispatch(Form("strided_sum"), {}, {from, 1024U, strided}));
  ExpectWords(ordered, {std::bit_cast<uint32_t>(0x1p24f)});
  float sum = 0;
  std::memcpy(&sum, ReadBytes(strided).data(), sizeof(sum));
  EXPECT_GE(sum, 0x1p24f + (kHostIsVectorized ? 512 : 0)) << "the loop was not vectorized";
  EXPECT_LE(sum, 0x1p24f + 1024);
}

TEST_F(KernelFormsTest, ATableHasAKernelForEachOperationAndType) {
  ExpectApplied<float>("apply_add_f32", 0.5f, {1, -2}, {1.5f, -1.5f});
  ExpectApplied<float>("apply_mul_f32", 0.5f, {1, -2}, {0.5f, -1});
  ExpectApplied<uint32_t>("apply_add_u32", 3, Iota(100), Iota(100, 3));
  ExpectApplied<uint32_t>("apply_mul_u32", 3, {1, 100}, {3, 300});
  ExpectApplied<uint8_t>("apply_add_u8", 200, {1, 2, 3, 100}, {201, 202, 203, 44});
  ExpectApplied<uint8_t>("apply_mul_u8", 3, {1, 2, 3, 100}, {3, 6, 9, 44});
}

TEST_F(KernelFormsTest, AnInstanceHasItsOwnSizeAndWorkgroupMemory) {
  const Buffer two = MakeWords(Words(2));
  const Buffer five = MakeWords(Words(5));
  Must(queue_.Dispatch(Form("reverse_short"), {}, {two}));
  Must(queue_.Dispatch(Form("reverse_long"), {}, {five}));
  ExpectWords(two, {11, 10});
  ExpectWords(five, {24, 23, 22, 21, 20});
}

TEST_F(KernelFormsTest, AnInstanceTakesAStructAndTheSizeOfItsLaunch) {
  const Buffer to = MakeWords(Words(3));
  const std::array<uint32_t, 4> step = {5, 10, 20, 30};
  Must(queue_.Dispatch(Form("step_twice"), {.workgroup_size = {3}}, {to, Bytes(step)}));
  ExpectWords(to, {25, 45, 65});
}

TEST_F(KernelFormsTest, AnInstanceHasItsParametersNamesAndTypes) {
  const KernelInfo real = Form("apply_mul_f32").info();
  const KernelInfo byte = Form("apply_mul_u8").info();
  ASSERT_EQ(real.parameters.size(), 4);
  ASSERT_EQ(byte.parameters.size(), 4);
  EXPECT_EQ(real.parameters[0].mutability, Mutability::kConst);
  EXPECT_EQ(real.parameters[1].mutability, Mutability::kMutable);
  EXPECT_EQ(real.parameters[2].number_kind, NumberKind::kFloat);
  EXPECT_EQ(byte.parameters[2].number_kind, NumberKind::kInteger);
  EXPECT_EQ(byte.parameters[2].size_bytes, 1);

  // PTX and AMD's code objects keep no names of parameters.
  if (!IsOnHost() && forms_->info().target != "spirv") return;
  std::string names;
  for (const ParameterInfo& parameter : real.parameters) names += parameter.name + " ";
  EXPECT_EQ(names, "from to operand count ");
}

TEST_F(KernelFormsTest, AKernelIsAbsentWhereItsRequirementIsNotMet) {
  EXPECT_FALSE(Lists("never"));
  ExpectError(forms_->FindKernel("never"), kNotFound, {"never"});
  ExpectError(forms_->DescribeKernel("never"), kNotFound, {"never"});

  const Buffer features = MakeWords({2, 2});
  Must(queue_.Dispatch(Form("report_features"), {}, {features}));
  const Data has = ReadBytes(features);
  for (const auto& [feature, byte] : {std::pair("dot", has[0]), std::pair("matrix", has[4])}) {
    const std::string name = std::string("feature_with_") + feature;
    SCOPED_TRACE(name);
    EXPECT_EQ(Lists(name), byte == std::byte{1});
    if (byte == std::byte{0}) ExpectError(forms_->FindKernel(name), kNotFound, {name});

    const Buffer to = MakeWords({2});
    const std::string present =
        byte == std::byte{1} ? name : std::string("feature_without_") + feature;
    Must(queue_.Dispatch(Form(present), {}, {to}));
    ExpectWords(to, {static_cast<uint32_t>(byte)});
  }
}

TEST_F(KernelFormsTest, TheGuidesFirstKernelAddsItsBias) {
  if (!device_.info().capabilities.globals) GTEST_SKIP() << "no globals";
  const Buffer y = MakeFloats({1, 2, 3});
  Must(queue_.Fill(Must(forms_->FindGlobal("bias")), 0.5f));
  Must(queue_.Dispatch(Form("saxpy"), {.workgroup_size = {4}},
                       {MakeFloats({10, 20, 30}), y, 2.0f, 3U}));
  ExpectFloats(y, {21.5f, 42.5f, 63.5f});
}

TEST_F(KernelFormsTest, TheGuidesReductionsSumEachRow) {
  std::vector<float> values(2 * 300);
  std::iota(values.begin(), values.end(), 1);
  for (const std::string_view name : {"sum_by_tree", "sum_rows", "sum_on_host"}) {
    if (name == "sum_on_host" && !IsOnHost()) continue;
    SCOPED_TRACE(name);
    const Buffer sums = MakeFloats({0, 0});
    Must(queue_.Dispatch(Form(name), {.workgroups = {2}}, {MakeFloats(values), sums, 300U}));
    ExpectFloats(sums, {45'150, 135'150});
  }
}

TEST_F(KernelFormsTest, TheGuidesTemplatesGiveTheKernelsThatItNames) {
  // These pairs are -2 and 32. Both functions leave 0 and 32 as they are.
  const Buffer halves = MakeWords({0x5000'c000});
  const Buffer bfloats = MakeWords({0x4200'c000});
  const Buffer floats = MakeFloats({0, 32});
  Must(queue_.Dispatch(Form("activate_relu_f16"), {.workgroups = {2}}, {halves, 1U}));
  Must(queue_.Dispatch(Form("activate_silu_f16"), {}, {halves, 2U}));
  Must(queue_.Dispatch(Form("relu_bf16"), {}, {bfloats, 2U}));
  Must(queue_.Dispatch(Form("activate_silu_f32"), {}, {floats, 2U}));
  ExpectWords(halves, {0x5000'0000});
  ExpectWords(bfloats, {0x4200'0000});
  ExpectFloats(floats, {0, 32});

  ASSERT_EQ(Lists("dot_words"), Lists("feature_with_dot"));
  if (!Lists("dot_words")) return;
  const Buffer dots = MakeWords({0});
  Must(queue_.Dispatch(Form("dot_words"), {},
                       {MakeWords({0x0102'03ff}), MakeWords({0x0101'0202}), dots}));
  ExpectWords(dots, {7});
}

TEST_F(KernelFormsTest, TheGuidesProductScalesEachBlock) {
  // Each row has three blocks with a scale of 2, and each block's nibbles are 9 and then `high`.
  std::vector<uint16_t> weights;
  for (const uint16_t high : {0, 0, 0, 15, 15, 15}) {
    weights.push_back(0x4000);
    weights.insert(weights.end(), 8, 0x0909 | high * 0x1010);
  }
  // Each block's inputs are 1 and then -2.
  Words inputs;
  for (const float scale : {1.0f, 2.0f, 4.0f}) {
    inputs.push_back(std::bit_cast<uint32_t>(scale));
    inputs.insert(inputs.end(), 4, 0x0101'0101);
    inputs.insert(inputs.end(), 4, 0xfefe'fefe);
  }
  const Buffer y = MakeFloats({0, 0});
  Must(queue_.Dispatch(Form("matvec"), {.workgroups = {2}},
                       {MakeBytes(AsBytes(weights)), MakeWords(inputs), y, 3U}));
  ExpectFloats(y, {2 * 7 * 16 * (1 + 16), 2 * 7 * 16 * (1 - 14)});
}

TEST_F(CaptureTest, AStridedKernelIsReplayedOnAnotherDriver) {
  if (!Takes(cts_form_kernels())) GTEST_SKIP() << "the kernels were not built for this device";
  const Executable forms = Must(device_.LoadExecutable(cts_form_kernels()));
  const Buffer words = MakeWords(Iota(100));
  Must(queue_.Dispatch(Must(forms.FindKernel("apply_add_u32")), {}, {words, words, 1U, 100U}));
  ExpectWords(words, Iota(100, 1));
  ExpectVerified(400);
  if (device_.physical_device_count() <= 2) {
    EXPECT_GE(Must(Replay(Must(OpenDevice("cpu://0,0")))).compared_bytes, 400);
  }
}

}  // namespace
}  // namespace halyard::cts
