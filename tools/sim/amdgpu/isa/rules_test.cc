// What the interpreter refuses although hardware might not. The kernels are in testing/rules.s.

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "gmock/gmock.h"
#include "tools/sim/amdgpu/isa/lanes.h"
#include "tools/sim/amdgpu/isa/testing/built.h"

namespace halyard::sim::amdgpu::isa {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using enum Fault::Kind;

struct Rule {
  const char* kernel;
  Fault::Kind kind;
  const char* message;
};

void PrintTo(const Rule& rule, std::ostream* stream) { *stream << rule.kernel; }

constexpr Rule kRules[] = {
    {"VectorLoadNeedsItsWait", kViolation,
     "v1 is used before the s_waitcnt vmcnt for the load into it: global_store_dword"},
    {"VectorLoadsAndStoresCompleteInOrder", kViolation, "v1 is used before the s_waitcnt vmcnt"},
    {"LoadedRegisterIsNotOverwrittenEarly", kViolation, "v2 is used before the s_waitcnt vmcnt"},
    {"ScalarLoadsCompleteInAnyOrder", kViolation, "is used before the s_waitcnt lgkmcnt"},
    {"LdsReadsCompleteInOrder", kViolation, "v1 is used before the s_waitcnt lgkmcnt"},
    {"ScalarLoadMayOvertakeLds", kViolation, "v1 is used before the s_waitcnt lgkmcnt"},
    {"FlatLoadFromLdsMayOvertakeGlobalMemory", kViolation, "v1 is used before the s_waitcnt vmcnt"},
    {"PermuteNeedsItsWait", kViolation, "v1 is used before the s_waitcnt lgkmcnt"},
    {"CopyNeedsItsWait", kViolation, "before the s_waitcnt for the copy"},
    {"CopiesLandInOrder", kViolation, "before the s_waitcnt for the copy"},
    {"CopyNeedsABarrierAfterItsWaitForAnotherWave", kViolation, "no barrier after another wave"},
    {"CopyNeedsABarrierAfterAnotherWavesRead", kViolation, "no barrier after another wave's use"},
    {"BufferCopyNeedsItsWait", kViolation, "before the s_waitcnt for the copy"},
    {"LdsEndsWhereThePacketSays", kViolation, "0x800 is outside the workgroup's 2048 bytes"},
    {"ScratchEndsWhereThePacketSays", kViolation, "0x10 is outside the work-item's 16 bytes"},
    {"FlatScratchIsSetUpFirst", kViolation, "FLAT_SCRATCH is not set up"},
    {"ScalarLoadsAreAligned", kViolation, "is misaligned: s_load_dword"},
    {"RegistersEndWhereTheDescriptorSays", kViolation, "a8 is not among the kernel's registers"},
    {"UnmappedMemoryIsNotRead", kRead, "is not mapped"},
    {"ReadOnlyMemoryIsNotWritten", kWrite, "is not writable"},
    {"DataIsNotExecuted", kExecute, "is not executable"},
    {"AtomicsAreAligned", kViolation, "an atomic is misaligned"},
    {"UnknownOpcodeIsNamed", kIllegalInstruction, "does not know VOP3 opcode 452"},
    {"MatrixProductNeedsEveryLane", kViolation, "needs all 64 lanes, but EXEC is 0xffffffff"},
    {"MatrixProductWaitsForItsOperands", kViolation, "a3 is used before the s_waitcnt vmcnt"},
    {"OnlyADebugTrapReturns", kTrap, "trap 2"},
};

class AssemblyTest : public testing::Test {
 protected:
  AssemblyTest() { std::iota(input_.begin(), input_.end(), 1000); }

  std::optional<Fault> Launch(Machine& machine, const char* kernel,
                              Shape shape = {.workgroup_size = {128, 1, 1}}) {
    const std::span<const uint32_t> input(input_.data(), input_words_);
    try {
      machine.Run(kernel, shape, machine.Map(output_), machine.Map(input));
    } catch (const Fault& fault) {
      return fault;
    }
    return std::nullopt;
  }

  std::vector<uint32_t> Input() const { return {input_.begin(), input_.begin() + 128}; }

  size_t input_words_ = 128;
  std::vector<uint32_t> input_ = std::vector<uint32_t>(256);
  std::vector<uint32_t> output_ = std::vector<uint32_t>(128);
};

class RuleTest : public AssemblyTest,
                 public testing::WithParamInterface<std::tuple<Build, Rule>> {};

TEST_P(RuleTest, KernelThatKeepsItPasses) {
  const auto& [build, rule] = GetParam();
  Machine machine = build.Load("right");
  const std::optional<Fault> fault = Launch(machine, rule.kernel);
  ASSERT_FALSE(fault) << fault->what();
  EXPECT_EQ(output_, Input());
}

TEST_P(RuleTest, KernelThatBreaksItFaults) {
  const auto& [build, rule] = GetParam();
  Machine machine = build.Load("wrong");
  const std::optional<Fault> fault = Launch(machine, rule.kernel);
  ASSERT_TRUE(fault);
  EXPECT_EQ(fault->kind(), rule.kind);
  EXPECT_THAT(fault->what(), HasSubstr(rule.message));
}

INSTANTIATE_TEST_SUITE_P(Rules, RuleTest,
                         testing::Combine(testing::Values(kGfx90a, kGfx942),
                                          testing::ValuesIn(kRules)));

TEST_F(AssemblyTest, MemoryFaultHasTheFirstBadAddress) {
  Machine machine = kGfx90a.Load("wrong");
  EXPECT_EQ(Launch(machine, "UnmappedMemoryIsNotRead").value().address(),
            reinterpret_cast<uintptr_t>(&input_[128]));
}

TEST_F(AssemblyTest, AccessesGoOnIntoTheNextRegion) {
  Machine machine = kGfx90a.Load("right");
  const auto split = [&](auto bytes) {
    for (size_t i = 0; i < bytes.size(); i += 2) machine.MapBytes(bytes.subspan(i, 2), true, true);
  };
  split(std::as_bytes(std::span(input_)));
  split(std::as_bytes(std::span(output_)));
  split(std::span<const std::byte>(machine.Symbol("VectorLoadNeedsItsWait"), 64));
  machine.Run("VectorLoadNeedsItsWait", {.workgroup_size = {128, 1, 1}}, output_.data(),
              input_.data());
  EXPECT_EQ(output_, Input());
}

TEST_F(AssemblyTest, RegistersAndLdsAreFreshPoisonInEachWorkgroup) {
  Machine machine = kGfx90a.Load("right");
  ASSERT_FALSE(Launch(machine, "ReadsWhatWasNeverWritten",
                      {.workgroups = {2, 1, 1}, .workgroup_size = {128, 1, 1}}));
  EXPECT_THAT(output_, Each(kPoison));
}

TEST_F(AssemblyTest, OtherCodeAtTheSameAddressIsDecodedAgain) {
  Machine machine = kGfx90a.Load("right");
  ASSERT_FALSE(Launch(machine, "StoresRight"));
  EXPECT_THAT(output_, Each(1));
  constexpr size_t kSlotBytes = 256;
  std::copy_n(kGfx90a.Load("wrong").Symbol("StoresRight"), kSlotBytes,
              machine.Symbol("StoresRight"));
  ASSERT_FALSE(Launch(machine, "StoresRight"));
  EXPECT_THAT(output_, Each(0));
}

TEST_F(AssemblyTest, ModeDecidesWhetherSubnormalsAreFlushed) {
  Machine keeps = kGfx90a.Load("right");
  ASSERT_FALSE(Launch(keeps, "FlushesSubnormalsOnRequest"));
  EXPECT_EQ(output_, Input());
  Machine flushes = kGfx90a.Load("wrong");
  ASSERT_FALSE(Launch(flushes, "FlushesSubnormalsOnRequest"));
  EXPECT_THAT(output_, Each(0));
}

TEST_F(AssemblyTest, WideCopiesTakeSixteenBytesOfLdsForEachLane) {
  input_words_ = 256;
  Machine sixteen = kGfx950.Load("right");
  ASSERT_FALSE(Launch(sixteen, "CopiesWide", {}));
  for (size_t i = 0; i < 64; ++i) EXPECT_EQ(output_[i], input_[i]);
  Machine twelve = kGfx950.Load("wrong");
  ASSERT_FALSE(Launch(twelve, "CopiesWide", {}));
  for (size_t i = 0; i < 64; ++i) EXPECT_EQ(output_[i], i % 4 == 3 ? kPoison : input_[i]);
}

TEST_F(AssemblyTest, LaunchPastTheHardwaresLimitsIsRefused) {
  Machine machine = kGfx90a.Load("right");
  EXPECT_THAT(Launch(machine, "StoresRight", {.workgroup_size = {1025, 1, 1}}).value().what(),
              HasSubstr("1025 work-items"));
  EXPECT_THAT(Launch(machine, "StoresRight", {.dynamic_lds_bytes = 63 << 10}).value().what(),
              HasSubstr("66560 bytes of LDS, not 2048 to 65536"));
}

}  // namespace
}  // namespace halyard::sim::amdgpu::isa
