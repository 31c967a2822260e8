#include "hal/core/executables/declarations.h"

#include <array>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

namespace halyard::internal {
namespace {

TEST(DeclarationsTest, VariantsThatDisagreeGiveNoDefaultToOneThatDeclaresNone) {
  using Size = std::array<uint32_t, 3>;
  const auto read = [](const driver::Variant& /*variant*/) {
    return std::vector<KernelInfo>{{.name = "k", .workgroup_size = Size{8, 2, 1}},
                                   {.name = "k", .workgroup_size = Size{16, 2, 1}}};
  };
  const driver::Format other = {.read_declarations = read};
  const driver::Format loaded;
  const driver::Variant variant = {&other};
  Declarations declarations({&variant, 1}, &loaded);
  EXPECT_EQ(declarations.DefaultSize({.name = "k"}).status(),
            absl::InvalidArgumentError("workgroup_size must be given, since the bundle's other "
                                       "variants declare 8x2x1 and 16x2x1"));
  const Size own = {4, 1, 1};
  EXPECT_EQ(declarations.DefaultSize({.name = "k", .workgroup_size = own}).value(), own);
  EXPECT_EQ(declarations.DefaultSize({.name = "other"}).value(), (Size{1, 1, 1}));
}

TEST(DeclarationsTest, VariantIsReadOnceAndOnlyForWhatAKernelLacks) {
  static int reads;
  reads = 0;
  const auto read_source = [](const driver::Variant& /*variant*/) {
    const ParameterInfo real = {.size_bytes = 4, .number_kind = NumberKind::kFloat};
    return std::vector<KernelInfo>{{.name = "typed", .parameters = {real}}};
  };
  const auto read_binary = [](const driver::Variant& /*variant*/) {
    ++reads;
    const ParameterInfo whole = {.size_bytes = 4, .number_kind = NumberKind::kInteger};
    return std::vector<KernelInfo>{{.name = "untyped", .parameters = {whole}}};
  };
  const driver::Format source = {.read_declarations = read_source, .has_source_types = true};
  const driver::Format binary = {.read_declarations = read_binary};
  const driver::Format loaded;
  const driver::Variant variants[] = {{&binary}, {&source}};
  Declarations declarations(variants, &loaded);

  KernelInfo typed = {
      .name = "typed", .parameters = {{.size_bytes = 4}}, .workgroup_size = {{4, 1, 1}}};
  declarations.Complete(typed);
  EXPECT_EQ(typed.parameters[0].number_kind, NumberKind::kFloat);
  EXPECT_TRUE(declarations.DefaultSize(typed).ok());
  EXPECT_EQ(reads, 0);

  KernelInfo untyped = {.name = "untyped", .parameters = {{.size_bytes = 4}}};
  declarations.Complete(untyped);
  EXPECT_EQ(untyped.parameters[0].number_kind, NumberKind::kInteger);
  EXPECT_TRUE(declarations.DefaultSize(untyped).ok());
  EXPECT_EQ(reads, 1);
}

}  // namespace
}  // namespace halyard::internal
