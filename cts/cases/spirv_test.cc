// Stock SPIR-V, for devices that take it: descriptors, push constants and specialization.

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "cts/support/fixture.h"
#include "cts_spirv_kernels.h"

namespace halyard::cts {
namespace {

class SpirvTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!Takes(cts_spirv_kernels())) GTEST_SKIP() << "SPIR-V is not among the targets";
    stock_ = Must(device_.LoadExecutable(cts_spirv_kernels()));
    descriptors_ = Must(stock_.FindKernel("descriptors"));
  }

  void TearDown() override {
    descriptors_ = {};
    stock_ = {};
    DeviceTest::TearDown();
  }

  Executable stock_;
  Kernel descriptors_;  // to = scale * left + right + add, as far as `to` goes.
};

TEST_F(SpirvTest, ArgumentsGoBySetAndBindingAndThenByPushConstant) {
  const std::vector<ParameterInfo>& parameters = descriptors_.info().parameters;
  ASSERT_EQ(parameters.size(), 5U);
  EXPECT_EQ(std::ranges::count(parameters, ParameterKind::kDescriptor, &ParameterInfo::kind), 3);
  EXPECT_EQ(parameters[2].size_bytes, 0U);
  EXPECT_EQ(parameters[4].offset_bytes, 4U);
  const Buffer to = MakeWords(Words(4));
  Must(queue_.Dispatch(descriptors_, {},
                       {MakeWords({1, 2, 3, 4}), MakeWords({10, 20, 30, 40}), to, 2, 100}));
  ExpectWords(to, {112, 124, 136, 148});
}

TEST_F(SpirvTest, DescriptorCoversExactlyItsSlice) {
  const Buffer input = MakeWords(Words(8, 1));
  const Buffer to = MakeWords(Words(72));
  Must(queue_.Dispatch(descriptors_, {.workgroups = {2}}, {input, input, to.Slice(256, 12), 2, 3}));
  Words expected(72);
  std::fill_n(expected.begin() + 64, 3, 6);
  ExpectWords(to, expected);
}

TEST_F(SpirvTest, EachDispatchHasItsOwnDescriptorsThoughOnlyAnOffsetOrASizeDiffers) {
  const Buffer ones = MakeWords(Words(4, 1));
  const Buffer to = MakeWords(Words(68));
  Recorder recorder = device_.Record();
  recorder.Dispatch(descriptors_, {}, {ones, ones, to.Slice(0, 8), 0, 1});
  recorder.Dispatch(descriptors_, {}, {ones, ones, to.Slice(256, 8), 0, 2});
  recorder.Dispatch(descriptors_, {}, {ones, ones, to.Slice(256, 4), 0, 3});
  Must(queue_.Execute(Must(recorder.Finish())));
  Words expected(68);
  expected[0] = expected[1] = 2;
  expected[64] = 4;
  expected[65] = 3;
  ExpectWords(to, expected);
}

TEST_F(SpirvTest, DescriptorsInSlotsAreReboundWhileInFlight) {
  const Buffer zero = MakeWords({0});
  Recorder recorder = device_.Record();
  recorder.Dispatch(descriptors_, {}, {Slot(0), zero, Slot(1), 2, 1});
  const CommandBuffer commands = Must(recorder.Finish());
  std::vector<Buffer> chain(12);
  for (Buffer& link : chain) link = MakeWords({0});
  for (size_t i = 1; i < chain.size(); ++i) {
    Must(queue_.Execute(commands, {chain[i - 1], chain[i]}));
  }
  for (size_t i = 0; i < chain.size(); ++i) ExpectWords(chain[i], {(1U << i) - 1});
}

TEST_F(SpirvTest, DescriptorThatIsNullEmptyMisalignedOrAValueIsRefused) {
  const Buffer words = MakeWords(Words(128));
  Recorder recorder = device_.Record();
  recorder.Dispatch(descriptors_, {}, {Slot(0), words, words, 0, 0});
  const CommandBuffer commands = Must(recorder.Finish());
  std::vector<Ref> refused = {nullptr, words.Slice(0, 0)};
  const uint32_t alignment = descriptors_.info().parameters.at(0).buffer_alignment_bytes;
  if (alignment > 1) refused.emplace_back(words.Slice(alignment / 2));
  for (const Ref& bad : refused) {
    ExpectMisuse(queue_.Dispatch(descriptors_, {}, {bad, words, words, 0, 0}));
    ExpectMisuse(queue_.Execute(commands, {bad}));
  }
  ExpectMisuse(queue_.Dispatch(descriptors_, {}, {AddressOf(words), words, words, 0, 0}));
}

TEST_F(SpirvTest, DescriptorPastTheLimitIsRefusedButAPointerIsNot) {
  const uint64_t limit = device_.info().limits.max_descriptor_bytes;
  if (limit + 4 >
      std::min(device_.info().limits.max_allocation_bytes, device_.memory().budget_bytes / 2)) {
    GTEST_SKIP() << "no allocation is larger than max_descriptor_bytes";
  }
  const Buffer large = Must(device_.Allocate(limit + 4));
  const Buffer to = MakeWords({0});
  ExpectError(queue_.Dispatch(descriptors_, {}, {large, to, to, 1, 0}), kOutOfRange);
  Must(queue_.Fill(large.Slice(0, 4), 1));
  Must(queue_.Dispatch(Find("count"), {}, {large}));
  Must(queue_.Dispatch(descriptors_, {}, {large.Slice(0, limit), large.Slice(0, 4), to, 2, 0}));
  ExpectWords(to, {6});
}

TEST_F(SpirvTest, AddressAmongPushConstantsTakesABufferOrASlot) {
  const Kernel pushed = Must(stock_.FindKernel("pushed"));
  const Buffer words = MakeWords(Words(9));
  Must(queue_.Dispatch(pushed, {}, {1, words, Bytes(std::array{2, 3})}));
  Recorder recorder = device_.Record();
  recorder.Dispatch(pushed, {}, {4, Slot(0, 12), Bytes(std::array{5, 6})});
  const CommandBuffer commands = Must(recorder.Finish());
  Must(queue_.Execute(commands, {words}));
  Must(queue_.Execute(commands, {words.Slice(12)}));
  ExpectWords(words, {1, 2, 3, 4, 5, 6, 4, 5, 6});
}

TEST_F(SpirvTest, OneBytesMayCoverThePushConstantBlock) {
  const Buffer one = MakeWords({1});
  const Buffer to = MakeWords({0});
  for (const size_t wrong_size : {4, 20}) {
    ExpectError(queue_.Dispatch(descriptors_, {}, {one, one, to, Bytes(AsBytes(Data(wrong_size)))}),
                kInvalidArgument);
  }
  Must(queue_.Dispatch(descriptors_, {}, {one, one, to, Bytes(std::array{20, 300})}));
  ExpectWords(to, {321});
}

TEST_F(SpirvTest, DeclaredWorkgroupSizeIsTheDefaultAndTheOnlyOne) {
  EXPECT_EQ(descriptors_.info().workgroup_size, (std::array<uint32_t, 3>{4, 1, 1}));
  const Buffer ones = MakeWords(Words(5, 1));
  const Buffer to = MakeWords(Words(5));
  const std::vector<Argument> arguments = {ones, ones, to, 1, 1};
  ExpectError(queue_.Dispatch(descriptors_, {.workgroup_size = {5}}, arguments), kInvalidArgument);
  ExpectError(queue_.Dispatch(descriptors_, {.workgroup_size = {1}}, arguments), kInvalidArgument);
  Must(queue_.Dispatch(descriptors_, {.workgroup_size = {4}}, arguments));
  ExpectWords(to, {3, 3, 3, 3, 0});
}

TEST_F(SpirvTest, EachSetOfConstantsIsAKernelOfItsOwn) {
  const Kernel plain = Must(stock_.FindKernel("specialized"));
  const Kernel number = Must(stock_.FindKernel("specialized", {.constants = {{1, 99}}}));
  const Kernel all =
      Must(stock_.FindKernel("specialized", {.constants = {{7, 16}, {4, 1}, {1, 5}}}));
  EXPECT_EQ(all.info().workgroup_size, (std::array<uint32_t, 3>{16, 1, 1}));
  const std::pair<Kernel, Words> runs[] = {
      {plain, {11, 0, 2}}, {number, {99, 0, 2}}, {all, {5, 1, 16}}};
  for (const auto& [kernel, expected] : runs) {
    const Buffer to = MakeWords(Words(3));
    Must(queue_.Dispatch(kernel, {}, {to}));
    ExpectWords(to, expected);
  }
}

TEST_F(SpirvTest, ConstantsAreReflectedAndMustBeGivenOnceAtTheirSize) {
  const Kernel kernel = Must(stock_.FindKernel("specialized"));
  Words ids;
  for (const ConstantInfo& constant : kernel.info().constants) {
    ids.push_back(constant.id);
    EXPECT_EQ(constant.size_bytes, 4U);
  }
  std::ranges::sort(ids);
  EXPECT_EQ(ids, (Words{1, 4, 7}));
  ExpectError(stock_.FindKernel("specialized", {.constants = {{1, uint64_t{1}}}}),
              kInvalidArgument);
  ExpectError(stock_.FindKernel("specialized", {.constants = {{4, true}}}), kInvalidArgument);
  ExpectError(stock_.FindKernel("specialized", {.constants = {{1, 1}, {1, 2}}}), kInvalidArgument);
}

TEST_F(SpirvTest, KernelThatDeclaresTooLargeAWorkgroupIsRefusedWhenItIsLookedUp) {
  const uint32_t over = device_.info().limits.max_workgroup_invocations + 1;
  ExpectError(stock_.FindKernel("specialized", {.constants = {{7, over}}}), kOutOfRange,
              {"specialized", std::to_string(over)});
}

}  // namespace
}  // namespace halyard::cts
