// Modules that are newer than the validator. The assembler is as old, so `!` gives it their words.

#include <cstring>
#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "drivers/vulkan/normalize.h"
#include "drivers/vulkan/program.h"
#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Changes = std::initializer_list<std::pair<absl::string_view, absl::string_view>>;

// It stores 7. Each line in capitals is a place for `Changes`.
constexpr char kPlain[] = R"(
    OpCapability Shader
    ;CAPABILITIES
    ;EXTENSIONS
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %to
    OpExecutionMode %main LocalSize 64 1 1
    ;DEBUG
    OpDecorate %Words ArrayStride 4
    OpDecorate %To Block
    OpMemberDecorate %To 0 Offset 0
    OpDecorate %to DescriptorSet 0
    OpDecorate %to Binding 0
    ;DECORATIONS
    %void = OpTypeVoid
    %Main = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    %zero = OpConstant %uint 0
    %seven = OpConstant %uint 7
    %Words = OpTypeRuntimeArray %uint
    %To = OpTypeStruct %Words
    %ToPtr = OpTypePointer StorageBuffer %To
    %UintPtr = OpTypePointer StorageBuffer %uint
    %to = OpVariable %ToPtr StorageBuffer
    ;TYPES
    %main = OpFunction %void None %Main
    %start = OpLabel
    %first = OpAccessChain %UintPtr %to %zero %zero
    OpStore %first %seven
    ;CODE
    OpReturn
    OpFunctionEnd)";

Image Plain(Changes changes) { return Assemble(absl::StrReplaceAll(kPlain, changes)); }

// It loads a cooperative matrix, doubles it, and stores it.
Image WithMatrix(Changes changes = {}) {
  const std::string source = absl::StrReplaceAll(
      kPlain, {{";CAPABILITIES", "OpCapability VulkanMemoryModel OpCapability !6022"},
               {"GLSL450", "Vulkan"},
               {";EXTENSIONS", R"(OpExtension "SPV_KHR_cooperative_matrix")"},
               {";TYPES", R"(%two = OpConstant %uint 2
                             %three = OpConstant %uint 3
                             %eight = OpConstant %uint 8
                             !0x00071168 %Matrix %uint %three %eight %eight %two)"},
               {";CODE", R"(OpNoLine
                            !0x00061169 %Matrix %loaded %first %zero %eight
                            !0x00050080 %Matrix %sum %loaded %loaded
                            !0x0005116a %first %sum %zero %eight)"}});
  return Assemble(absl::StrReplaceAll(source, changes));
}

absl::Status Damage(const Image& module) { return InspectExecutable(module).status(); }

KernelInfo KernelOf(const Image& module) {
  return Must(InspectExecutable(module)).at(0).kernels.at(0);
}

class ValidationTest : public VulkanTest {
 protected:
  void ExpectSeven(const Image& module) {
    if (device_.physical_device_count() == 0) Open();
    const Buffer to = Make({0});
    Run(Load(module), {}, {to});
    EXPECT_THAT(Read(to), ElementsAre(7));
  }
};

TEST_F(ValidationTest, DebugInformationAndAnnotationsOfAnyAgeNeedNoFeature) {
  PoseAsVersion(VK_API_VERSION_1_2);
  ExpectSeven(Plain({{";DEBUG", "OpSource !99 1"}}));
  ExpectSeven(Plain({{";EXTENSIONS", R"(OpExtension "SPV_GOOGLE_user_type")"},
                     {";DECORATIONS", R"(OpDecorateString %to UserTypeGOOGLE "buffer")"}}));
  ExpectSeven(
      Plain({{";EXTENSIONS", R"(OpExtension "SPV_KHR_non_semantic_info"
                                        OpExtension "SPV_KHR_relaxed_extended_instruction"
                                        %set = OpExtInstImport "NonSemantic.Future")"},
             {";DEBUG", R"(OpName %note "note")"},
             {";TYPES", "%later = OpConstant %uint 1 !0x00061151 %void %early %set 5 %note"},
             {";CODE", "%note = OpExtInst %void %set 1 %early"}}));
}

TEST_F(ValidationTest, DecorationGroupsApplyToTheirTargets) {
  const Image module = Plain({{"OpDecorate %to Binding 0", R"(OpDecorate %bound Binding 9
                                                              %bound = OpDecorationGroup
                                                              OpGroupDecorate %bound %to)"},
                              {"OpMemberDecorate %To 0 Offset 0", R"(OpDecorate %placed Offset 0
                                                                     %placed = OpDecorationGroup
                                                                     OpGroupMemberDecorate %placed %To 0)"}});
  EXPECT_EQ(KernelOf(module).parameters.at(0).binding, 9);
  ExpectSeven(module);
}

TEST_F(ValidationTest, WhatTheDriverDoesNotKnowIsUnimplementedByName) {
  Open();
  const auto find = [&](const Image& module) {
    return Must(device_.LoadExecutable(module)).FindKernel("main").status();
  };
  EXPECT_THAT(find(Plain({{";CAPABILITIES", "OpCapability !9999"},
                          {";EXTENSIONS", R"(OpExtension "SPV_KHR_future")"}})),
              IsError(kUnimplemented, "SPV_KHR_future"));
  EXPECT_THAT(find(Plain({{";CAPABILITIES", "OpCapability RayQueryKHR"},
                          {";EXTENSIONS", R"(OpExtension "SPV_KHR_ray_query")"}})),
              IsError(kUnimplemented, "SPV_KHR_ray_query"));
  EXPECT_THAT(find(Plain({{";CAPABILITIES", "OpCapability Geometry"}})),
              IsError(kUnimplemented, "capability Geometry,"));
  Image later = Plain({});
  later[5] = std::byte{7};
  EXPECT_THAT(find(later), IsError(kUnimplemented, "SPIR-V 1.7"));
  EXPECT_THAT(Damage(Plain({{";CAPABILITIES", "OpCapability !9999"}})),
              IsError(kInvalidArgument, "9999"));
}

TEST(StandInTest, AModuleWithMatricesIsReflected) {
  const KernelInfo kernel = KernelOf(WithMatrix({{"OpStore %first %seven", ""}}));
  EXPECT_EQ(kernel.problem, "");
  EXPECT_EQ(kernel.parameters.at(0).mutability, Mutability::kMutable);
}

TEST(StandInTest, DamageInAModuleWithMatricesIsRefused) {
  Must(Damage(WithMatrix()));
  const std::pair<absl::string_view, absl::string_view> kDamage[] = {
      {"OpStore %first %seven", "OpStore %seven %first"},  // In an old instruction.
      {"OpReturn", ""},                                    // In the control flow.
      {"OpCapability !6022", ""},                          // The capability is missing.
      {"%loaded %first %zero", "%loaded %seven %zero"},    // A number is no pointer.
      {"%loaded %first %zero", "%loaded %undefined %zero"},
      {"%first %sum %zero", "%first %seven %zero"},  // A number is no matrix.
      {"%sum %loaded %loaded", "%sum %loaded %seven"},
      {"%sum %loaded %loaded", "%sum %loaded %sum"},  // It is not defined yet.
      {"!0x0005116a %first %sum %zero %eight", "!0x0003116a %first %sum"},
      {"!0x00050080 %Matrix %sum", "!0x00050089 %Matrix %sum"},  // Only vectors have a remainder.
      {"!0x00050080 %Matrix %sum", "!0x00050081 %Matrix %sum"},  // These are no floats.
      {"!0x00050080 %Matrix %sum", "!0x0005008f %Matrix %sum"},  // A matrix is no scalar.
      {"OpReturn", "%cut = OpUConvert %uint %sum OpReturn"},
      {"OpReturn", "%part = OpVectorExtractDynamic %uint %sum %zero OpReturn"},
      {"OpReturn", "%two_parts = OpCompositeConstruct %Matrix %zero %zero OpReturn"},
      {"%loaded %first %zero", "%loaded %to %zero"},  // A block has no elements to load.
      {"%main = OpFunction",
       "%Shared = OpTypePointer Workgroup %Matrix "
       "%shared = OpVariable %Shared Workgroup %main = OpFunction"},
      {"%Matrix %uint %three", "%Matrix %void %three"},
      {"%three %eight %eight", "%three %to %eight"},
  };
  for (const auto& damage : kDamage) {
    EXPECT_THAT(Damage(WithMatrix({damage})), IsError(kInvalidArgument, "not valid"))
        << damage.second;
  }
}

TEST(StandInTest, AnIdPastTheBoundIsNotTakenForOneOfTheStandIns) {
  const uint32_t bound = Must(Normalize(WithMatrix(), /*keeps_printf=*/false))[kIdBoundWord];
  for (uint32_t id = bound; id < bound + 8; ++id) {
    const std::string store = absl::StrCat("OpStore %first !", id, " OpReturn");
    EXPECT_THAT(Damage(WithMatrix({{"OpReturn", store}})), IsError(kInvalidArgument, "not valid"));
  }
}

TEST(StandInTest, AnyElementOfAMatrixInAnArrayCanBeExtracted) {
  Must(Damage(
      WithMatrix({{"%main = OpFunction", "%Pair = OpTypeArray %Matrix %two %main = OpFunction"},
                  {"OpReturn", R"(%pair = OpCompositeConstruct %Pair %sum %sum
                                          %fifth = OpCompositeExtract %uint %pair 1 5
                                          OpReturn)"}})));
}

TEST(StandInTest, AnExtensionIsTakenUnderItsNewName) {
  EXPECT_EQ(KernelOf(Plain({{";CAPABILITIES", "OpCapability ComputeDerivativeGroupLinearNV"},
                            {";EXTENSIONS", R"(OpExtension "SPV_KHR_compute_shader_derivatives")"},
                            {";DEBUG", "OpExecutionMode %main DerivativeGroupLinearNV"}}))
                .problem,
            "");
}

TEST(StandInTest, AnAddressIsTracedThroughCopiesAndInitializers) {
  const KernelInfo copied =
      KernelOf(Plain({{";CAPABILITIES", "OpCapability PhysicalStorageBufferAddresses"},
                      {"Logical", "PhysicalStorageBuffer64"},
                      {"\"main\" %to", "\"main\" %to %push"},
                      {";DECORATIONS",
                       "OpDecorate %Push Block OpMemberDecorate %Push 0 Offset 0 OpMemberDecorate "
                       "%Push 1 Offset 8"},
                      {";TYPES", R"(%Address = OpTypePointer PhysicalStorageBuffer %uint
                     %Empty = OpTypeStruct
                     %Push = OpTypeStruct %Address %Empty
                     %PushPtr = OpTypePointer PushConstant %Push
                     %MemberPtr = OpTypePointer PushConstant %Address
                     %push = OpVariable %PushPtr PushConstant)"},
                      {";CODE", R"(%member = OpAccessChain %MemberPtr %push %zero
                    %copy = OpCopyObject %MemberPtr %member
                    %address = OpLoad %Address %copy
                    OpStore %address %seven Aligned 4)"}}));
  ASSERT_EQ(copied.parameters.size(), 2) << "an empty struct is no parameter";
  EXPECT_EQ(copied.parameters[1].mutability, Mutability::kMutable);

  const KernelInfo initialized = KernelOf(
      Plain({{";CAPABILITIES", "OpCapability VariablePointers"},
             {"\"main\" %to", "\"main\" %to %alias"},
             {";TYPES",
              "%AliasPtr = OpTypePointer Private %ToPtr %alias = OpVariable %AliasPtr Private %to"},
             {"%first = OpAccessChain %UintPtr %to",
              "%base = OpLoad %ToPtr %alias %first = OpAccessChain %UintPtr %base"}}));
  EXPECT_EQ(initialized.parameters.at(0).mutability, Mutability::kMutable);
}

TEST(StandInTest, MutatedModulesAreReadOrRefused) {
  const int seed = GTEST_FLAG_GET(random_seed);
  SCOPED_TRACE(testing::Message() << "--gtest_random_seed=" << seed);
  std::mt19937 random(seed);
  const Image module = WithMatrix();
  int refused = 0;
  constexpr int kRounds = 3000;
  for (int round = 0; round < kRounds; ++round) {
    Words words(module.size() / sizeof(uint32_t));
    std::memcpy(words.data(), module.data(), module.size());
    uint32_t& word = words[1 + random() % (words.size() - 1)];
    word = round % 2 == 0 ? word ^ 1u << random() % 32 : random() % 32;
    const absl::Status status = InspectExecutable(std::as_bytes(std::span(words))).status();
    ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status)) << round << ": " << status;
    refused += status.ok() ? 0 : 1;
  }
  EXPECT_GT(refused, kRounds * 3 / 4);
}

TEST(ProgramTest, AModuleAmongOthersIsValidatedOnlyWhenItsKernelIsUsed) {
  const Image good = Plain({{"\"main\"", "\"good\""}});
  const Image damaged = Plain({{"OpStore %first %seven", "OpStore %seven %first"}});
  Program program = Must(Program::Open({nullptr, "spirv", {good, damaged}}, {}));
  EXPECT_EQ(program.outline().kernels.size(), 2);
  EXPECT_EQ(Must(program.Describe(0)).parameters.size(), 1);
  EXPECT_THAT(program.Describe(1).status(), IsError(kInvalidArgument, "kernel 'main'"));
  EXPECT_THAT(std::string(program.DescribeAll().status().message()), HasSubstr("not valid"));
}

}  // namespace
}  // namespace halyard::vulkan
