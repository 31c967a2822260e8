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
  const Declarations declarations({&variant, 1}, &loaded);
  EXPECT_EQ(declarations.DefaultSize({.name = "k"}).status(),
            absl::InvalidArgumentError("workgroup_size must be given, since the bundle's other "
                                       "variants declare 8x2x1 and 16x2x1"));
  const Size own = {4, 1, 1};
  EXPECT_EQ(declarations.DefaultSize({.name = "k", .workgroup_size = own}).value(), own);
  EXPECT_EQ(declarations.DefaultSize({.name = "other"}).value(), (Size{1, 1, 1}));
}

}  // namespace
}  // namespace halyard::internal
