#include "drivers/common/mangled_name.h"

#include <cxxabi.h>

#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "drivers/common/testing/traits.h"
#include "gtest/gtest.h"

namespace halyard::common {
namespace {

std::string TraitsFromName(const std::string& name, const std::vector<uint32_t>& sizes) {
  KernelInfo kernel = {.name = name};
  for (const uint32_t size_bytes : sizes) kernel.parameters.push_back({.size_bytes = size_bytes});
  CompleteFromMangledName(kernel);
  return TraitsOf(kernel);
}

// Each name below is what g++ and clang++ both give the declaration in its comment.
TEST(MangledNameTest, BuiltinTypesAndPointersAreRead) {
  // k(const float*, float*, float, int, unsigned short, short, bool, double, size_t, void*)
  EXPECT_EQ(TraitsFromName("_Z1kPKfPffitsbdmPv", {8, 8, 4, 4, 2, 2, 1, 8, 8, 8}),
            "const mutable float integer ? integer integer float integer mutable");
  // k(const volatile int*, volatile int*, const int**, int* const*)
  EXPECT_EQ(TraitsFromName("_Z1kPVKiPViPPKiPKPi", {8, 8, 8, 8}), "const mutable mutable const");
}

constexpr char kNested[] = "_ZN1a1b1kEPKNS_1SEPS1_S3_S1_S4_PNS_1VIfEEPKS6_";
constexpr char kTemplate[] = "_ZN1a1tIKfiLi128ELb1EEEvPT_PT0_S2_S4_PKS4_NS_1VIS4_EES5_";

TEST(MangledNameTest, SubstitutionsAreFollowedThroughNamespacesAndClasses) {
  // a::b::k(const a::S*, a::S*, const a::S*, a::S, a::S*, a::V<float>*, const a::V<float>*)
  EXPECT_EQ(TraitsFromName(kNested, {8, 8, 8, 12, 8, 8, 8}),
            "const mutable const ? mutable mutable const");
  // static k(float*, float*)
  EXPECT_EQ(TraitsFromName("_ZL1kPfS_", {8, 8}), "mutable mutable");
}

TEST(MangledNameTest, TemplateParametersStandForTheirArguments) {
  // a::t<T = const float, U = int, 128, true>(T*, U*, T, U, const U*, a::V<U>, U*)
  EXPECT_EQ(TraitsFromName(kTemplate, {8, 8, 4, 4, 8, 4, 8}),
            "const mutable float integer const ? mutable");
}

TEST(MangledNameTest, NameThatIsNotUnderstoodOrDoesNotFitClaimsNothing) {
  for (const char* name : {"k", "_Z", "_Z1k", "_Z1kPf", "_Z1kPfff", "_Z1kPfd", "_Z1kPA4_Kff",
                           "_Z1kPfSt4byte", "_Z1kPfS0_", "_Z1kIJPffEEvDpT_", "_Z1kPff.clone"}) {
    EXPECT_EQ(TraitsFromName(name, {8, 4}), "? ?") << name;
  }
  EXPECT_EQ(TraitsFromName("_Z1k" + std::string(1 << 20, 'P') + "f", {8}), "?");
}

// Gives the parameters as the C++ library's demangler spells them, or none if it refuses the name.
std::vector<std::string> Demangle(const std::string& name) {
  char* made = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr);
  const std::string text = made != nullptr ? made : "";
  std::free(made);
  if (!text.ends_with(')')) return {};
  const size_t first = text.find('(') + 1;
  return absl::StrSplit(text.substr(first, text.size() - 1 - first), ", ");
}

TEST(MangledNameTest, ClaimsAboutMutatedNamesAgreeWithTheDemangler) {
  constexpr std::string_view kLetters = "PKVSTNILE_0123456dl";
  const int seed = GTEST_FLAG_GET(random_seed);
  SCOPED_TRACE(testing::Message() << "--gtest_random_seed=" << seed);
  std::mt19937 random(seed);
  int claims = 0;
  for (int round = 0; round < 20'000; ++round) {
    KernelInfo kernel = {.name = kNested, .parameters = {7, {.size_bytes = 8}}};
    for (int i = 0; i <= round % 2; ++i) {
      kernel.name[random() % kernel.name.size()] = kLetters[random() % kLetters.size()];
    }
    CompleteFromMangledName(kernel);
    const std::vector<std::string> types = Demangle(kernel.name);
    for (size_t i = 0; types.size() == kernel.parameters.size() && i < types.size(); ++i) {
      const Mutability claim = kernel.parameters[i].mutability;
      if (claim == Mutability::kUnknown) continue;
      ++claims;
      const std::string_view target = std::string_view(types[i]).substr(0, types[i].rfind('*'));
      EXPECT_NE(target, types[i]) << kernel.name;
      EXPECT_EQ(claim == Mutability::kConst,
                target.ends_with(" const") || target.ends_with(" const volatile"))
          << kernel.name;
    }
  }
  EXPECT_GT(claims, 1000);
}

}  // namespace
}  // namespace halyard::common
