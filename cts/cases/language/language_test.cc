// Portable C++ means the same on every driver. cts/random_kernels/ tries the combinations.

#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "cts/cases/language/kernels/shared.h"
#include "cts/support/fixture.h"
#include "cts_language_kernels.h"

namespace halyard::cts {
namespace {

class LanguageTest : public DeviceTest {
 protected:
  using Integers = std::vector<int32_t>;

  void SetUp() override {
    DeviceTest::SetUp();
    executable_ = Must(device_.LoadExecutable(cts_language_kernels()));
  }

  void TearDown() override {
    executable_ = {};
    DeviceTest::TearDown();
  }

  void Run(std::string_view name, uint32_t invocations, const ArgumentList& arguments) {
    Must(queue_.Dispatch(Must(executable_.FindKernel(name)),
                         {.workgroup_size = {invocations}, .shared_memory_bytes = 4}, arguments));
  }

  Buffer Global(std::string_view name) { return Must(executable_.FindGlobal(name)); }

  static std::span<const std::byte> Text(std::string_view text) {
    return std::as_bytes(std::span(text));
  }

  Executable executable_;
};

TEST_F(LanguageTest, ClassTemplateAndGenericLambdaWorkForEachType) {
  const Buffer result = MakeWords(Words(24));
  Run("join_digits", 8, {result});
  Words expected;
  for (const uint32_t joined : {0, 1, 21, 321, 4321, 54'321, 654'321, 7'654'321}) {
    expected.insert(expected.end(), {joined % 256, joined, joined});
  }
  ExpectWords(result, expected);
}

TEST_F(LanguageTest, InvocationsLeaveNestedLoopsByDifferentWaysAndRunDestructors) {
  const Buffer numbers = MakeWords({0, 4, 13, 15, 49, 77, 121, 35});
  const Buffer rows = MakeWords(Words(8));
  Run("factorize", 8, {numbers, rows});
  ExpectWords(numbers, {0, 202, 0, 305, 707, 711, 0, 507});
  ExpectWords(rows, {1, 1, 8, 2, 6, 6, 8, 4});
}

TEST_F(LanguageTest, InvocationsEnterOneLoopAtDifferentPlaces) {
  const Buffer paths = MakeWords(Words(8));
  Run("enter_loop", 8, {paths});
  ExpectWords(paths, {123, 23, 3, 123'123, 23'123, 3123, 123'123'123, 23'123'123});
}

TEST_F(LanguageTest, WorkgroupMemoryIsReadAtAnotherWidthThanItWasWritten) {
  const Buffer result = MakeWords(Words(8));
  Run("pun_shared", 8, {result});
  ExpectWords(result, {0x4401'2200, 0x0244'0122, 0x6602'4401, 0x0366'0244, 0x8803'6602, 0x0488'0366,
                       0x2204'8803, 0x0522'0488});
}

TEST_F(LanguageTest, CopyOfUnknownLengthOverwritesPartOfALocalFloat) {
  const Buffer result = MakeWords(Words(16));
  Run("pun_local", 8, {result, MakeWords({0x3322'1100, 0x7766'5544})});
  ExpectWords(result, {0x3F80'0000, 0xC000'0000, 0x3F80'0011, 0xC000'0000, 0x3F80'2211, 0xC000'0000,
                       0x3F33'2211, 0xC000'0000, 0x4433'2211, 0xC000'0000, 0x4433'2211, 0xC000'0055,
                       0x4433'2211, 0xC000'6655, 0x4433'2211, 0xC077'6655});
}

TEST_F(LanguageTest, OnePointerReachesEveryKindOfMemory) {
  const Buffer result = MakeWords(Words(12));
  const Buffer buffer = MakeWords({2});
  Run("mix_pointers", 6, {result, buffer, nullptr});
  ExpectWords(result, {202, 303, 404, 510, 1, 0xEDB8'8320, 101, 1001, 1, 1, 1, 1});
  ExpectWords(buffer, {202});
}

TEST_F(LanguageTest, EachInvocationHasItsOwnCopyOfAStructArgument) {
  const Buffer result = MakeWords(Words(15));
  const language::Colour colour = {{1, 20, 200}};
  const language::Shape shape = {{1, -10, 100, 7, -1000}, {{4, 5, 255}}, 19, -1000, 2.75};
  Run("change_structs", 3, {result, Bytes(colour), Bytes(shape)});
  ExpectBytes(result, AsBytes(Integers{-912, 220, 504, -19'000, 11,  //
                                       -879, 201, 605, -19'019, 11,  //
                                       -1209, 21, 255, -19'038, 11}));
}

TEST_F(LanguageTest, HostSeesTheInitialValuesOfGlobals) {
  if (!device_.info().capabilities.globals) GTEST_SKIP() << "no globals";
  ExpectBytes(Global("steps"), AsBytes(std::vector<int8_t>{-1, 2, -3}));
  ExpectWords(Global("ring"), {10, 20, 30, 40});
  ExpectWords(Global("divisions"), {100});
  ExpectWords(Must(Global("settings").Slice(4)),
              {std::bit_cast<uint32_t>(1.5F), 0x89AB'CDEF, 0x0123'4567});
  ExpectBytes(Global("ring_cursor"), AsBytes(std::vector{AddressOf(Global("ring")) + 4}));
}

TEST_F(LanguageTest, GlobalsKeepWhatKernelsAndTheHostWriteUntilTheNextLoad) {
  if (!device_.info().capabilities.globals) GTEST_SKIP() << "no globals";
  const Buffer result = MakeWords(Words(3));
  Run("use_globals", 1, {result, 2});
  ExpectBytes(result, AsBytes(Integers{-321, 4, 20}));
  Must(queue_.Fill(Global("settings").Slice(4, 4), 8.0F));
  Run("use_globals", 1, {result, 2});
  ExpectBytes(result, AsBytes(Integers{-314, 17, 30}));
  ExpectWords(Global("ring"), {10, 0, 0, 40});

  executable_ = Must(device_.LoadExecutable(cts_language_kernels()));
  Run("use_globals", 1, {result, 2});
  ExpectBytes(result, AsBytes(Integers{-321, 4, 20}));
}

TEST_F(LanguageTest, TableFromCompileTimeGivesTheCheckValueOfCrc32) {
  const Buffer result = MakeWords({0});
  Run("checksum", 1, {result, MakeBytes(Text("123456789")), 9});
  ExpectWords(result, {0xCBF4'3926});
}

TEST_F(LanguageTest, ConstantTablesPointToStringsAndToOtherConstants) {
  const Buffer text = MakeBytes(Text("................"));
  const Buffer sums = MakeWords(Words(4));
  Run("follow_tables", 4, {text, sums});
  ExpectBytes(text, Text("zeroone.two....."));
  ExpectWords(sums, {321, 20, 320, 321});
}

TEST_F(LanguageTest, AtomicBuiltinsLoseNoUpdate) {
  const Buffer tallies = MakeWords({0, 0, 0, ~0U, 0, 1000});
  const Buffer slots = MakeWords(Words(30));
  Must(queue_.Dispatch(Must(executable_.FindKernel("tally")),
                       {.workgroups = {3}, .workgroup_size = {10}}, {tallies, slots}));
  ExpectWords(tallies, {-30U, 29, 0x3FFF'FFFF, 0x8000'0001, 0x4000'0001, 565});
  ExpectWords(slots, Words(30, 1));
}

TEST_F(LanguageTest, KernelUsesFunctionsAndVariablesOfAnotherSource) {
  const Buffer result = MakeWords({1000, 0, 0, 0, 0, 0});
  Run("call_elsewhere", 1, {result, 47, 7});
  Run("call_private", 1, {result.Slice(20)});
  ExpectWords(result, {1007, 7, 25, 101, 1, 2});
}

TEST_F(LanguageTest, PointerParametersKeepTheirConstnessAndAnyAlignmentIsTheirTypes) {
  const Kernel kernel = Must(executable_.FindKernel("take_pointers"));
  const std::vector<ParameterInfo>& parameters = kernel.info().parameters;
  const uint32_t alignments[] = {1, 2, 8, 16, 1};
  ASSERT_EQ(parameters.size(), 5U);
  // Not every format records alignments, but one that does has them all.
  const bool recorded = parameters[3].buffer_alignment_bytes != 1;
  for (size_t i = 0; i < 5; ++i) {
    SCOPED_TRACE(i);
    EXPECT_TRUE(parameters[i].mutability ==
                (i % 2 == 0 ? Mutability::kConst : Mutability::kMutable));
    EXPECT_EQ(parameters[i].buffer_alignment_bytes, recorded ? alignments[i] : 1);
  }

  // Each argument has the least alignment that will do.
  const Buffer input = MakeWords({0x0200'0100, 0, 0, 0x4010'0000});
  const Buffer output = MakeWords(Words(8));
  Run("take_pointers", 1,
      {input.Slice(1), output.Slice(2), input.Slice(8), output.Slice(16), input.Slice(3)});
  ExpectWords(output, {0x0007'0000, 0, 0, 0, 0x3F80'0000, 0x4000'0000, 0x4040'0000, 0x4080'0000});
}

}  // namespace
}  // namespace halyard::cts
