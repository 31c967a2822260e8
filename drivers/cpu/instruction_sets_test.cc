// Which host variant of a bundle runs.

#include "drivers/cpu/instruction_sets.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "cpu_test_variants.h"
#include "drivers/cpu/testing/fixture.h"

namespace halyard::cpu {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Exactly the bits that AVX-512 code needs, as Intel's manual numbers them.
constexpr X86Features kLeastAvx512 = {.leaf1_ecx = 0x34d81201,
                                      .leaf7_ebx = 0xd0030128,
                                      .leaf7_ecx = 0x800,
                                      .leaf7_1_eax = 0x20,
                                      .extended1_ecx = 0x20,
                                      .saved_state = 0xe6};

TEST(InstructionSetTest, EachBitThatAnX86TargetNeedsIsChecked) {
  EXPECT_THAT(X86Targets(kLeastAvx512), ElementsAre("x86_64-avx512", "x86_64-avx2", "x86_64"));
  const auto clear_each = [](auto X86Features::* word, uint64_t only_for_avx512) {
    for (uint32_t bit = 1; bit != 0; bit <<= 1) {
      if ((kLeastAvx512.*word & bit) == 0) continue;
      X86Features features = kLeastAvx512;
      features.*word &= ~bit;
      EXPECT_EQ(X86Targets(features).front(), only_for_avx512 & bit ? "x86_64-avx2" : "x86_64");
    }
  };
  clear_each(&X86Features::leaf1_ecx, 0);
  clear_each(&X86Features::leaf7_ebx, 0xffff0000);
  clear_each(&X86Features::leaf7_ecx, ~0U);
  clear_each(&X86Features::leaf7_1_eax, ~0U);
  clear_each(&X86Features::extended1_ecx, 0);
  clear_each(&X86Features::saved_state, 0xe0);
}

TEST(InstructionSetTest, ArmNeedsDotProductsAndTheAtomicsThatComeWithThem) {
  constexpr uint64_t kArmv80 = 0xff, kAtomics = 1 << 8, kRounding = 1 << 12, kDots = 1 << 20;
  EXPECT_THAT(ArmTargets(kArmv80 | kAtomics | kRounding | kDots),
              ElementsAre("aarch64-dotprod", "aarch64"));
  EXPECT_THAT(ArmTargets(kArmv80 | kAtomics | kRounding), ElementsAre("aarch64"));
  EXPECT_THAT(ArmTargets(kArmv80 | kRounding | kDots), ElementsAre("aarch64"));
}

TEST(InstructionSetTest, TheDeviceListsWhatLinuxSaysThatTheProcessorHas) {
  std::ifstream file("/proc/cpuinfo");
  std::string line;
  while (std::getline(file, line) && !line.starts_with("flags") && !line.starts_with("Features")) {
  }
  const std::set<std::string> flags = absl::StrSplit(line, ' ');
  const std::vector<std::string> targets = Rig().device.info().targets;
  const auto lists = [&](const char* target) { return std::ranges::count(targets, target) == 1; };
  EXPECT_EQ(lists("x86_64-avx2"), flags.contains("avx2") && flags.contains("fma"));
  EXPECT_EQ(lists("x86_64-avx512"), flags.contains("avx512_vnni") && flags.contains("avx512_bf16"));
  EXPECT_EQ(lists("aarch64-dotprod"), flags.contains("asimddp"));
}

TEST(InstructionSetTest, EachTargetOfTheDeviceCanBeAskedForAndRunsItsOwnCode) {
  const std::vector<std::string> all = Rig().device.info().targets;
  for (auto best = all.begin(); best != all.end(); ++best) {
    Rig rig(best == all.begin() ? "cpu" : "cpu?target=" + *best);
    EXPECT_EQ(rig.device.info().targets, std::vector(best, all.end()));
    const Executable program = rig.device.LoadExecutable(cpu_test_variants()).value();
    EXPECT_EQ(program.info().target, *best);
    const std::span<uint32_t> name = rig.NewWords(8);
    ASSERT_TRUE(rig.Perform(program, "name_target", {}, {rig.buffer}).ok());
    EXPECT_EQ(reinterpret_cast<const char*>(name.data()), *best);
  }
}

TEST(InstructionSetTest, ATargetThatTheProcessorLacksIsRefusedWithThoseThatItHas) {
  const absl::Status status = OpenDevice("cpu?target=x86_64-avx1024").status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
  EXPECT_THAT(status.ToString(), HasSubstr("this processor takes " + HostTargets().front()));
}

TEST(InstructionSetTest, AStrippedObjectOutsideItsBundleStillSaysWhatItNeeds) {
  const std::string object = ReadObject("needs_more");
  const std::string target = HostTargets().back() + "-more";
  EXPECT_EQ(InspectExecutable(BytesOf(object)).value().at(0).target, target);
  EXPECT_THAT(Rig().device.LoadExecutable(BytesOf(object)).status().ToString(),
              HasSubstr("it has " + target));
}

}  // namespace
}  // namespace halyard::cpu
