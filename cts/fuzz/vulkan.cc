// What Halyard reads from SPIR-V, before and after validation, and what it changes in it.

#include <cstdint>
#include <vector>

#include "cts/fuzz/harness.h"
#include "drivers/vulkan/program.h"
#include "drivers/vulkan/reflection.h"
#include "drivers/vulkan/validation.h"

namespace halyard::fuzz {
namespace {

// The module that a Vulkan driver would get is still valid.
const Fuzzer kSpirv("spirv", [](Input input) {
  // The globals of a module in a bundle are read without validation.
  vulkan::Program::Open({nullptr, "spirv", {input, {}}}, {.keeps_printf = false}).IgnoreError();

  absl::StatusOr<vulkan::Program> program = vulkan::Program::Open({nullptr, "spirv", {input}}, {});
  if (absl::IsUnimplemented(program.status()) || !Accepted(program.status())) return;
  const absl::StatusOr<ExecutableInfo> info = program->DescribeAll();
  CheckOk(info.status());
  CheckReflection(*info);
  for (size_t i = 0; i < info->kernels.size(); ++i) {
    if (!info->kernels[i].problem.empty()) continue;
    const auto [module, entry, is_translated] = *program->Load(i);
    const KernelOptions options = {.constants = {{0, 0U}, {1, ~0U}, {vulkan::kLaunchSizeId, 3U}}};
    const absl::StatusOr<vulkan::Reflection> reflection =
        vulkan::Reflect(module, entry, program->globals(), options,
                        vulkan::TypeSizes(module, entry, options.constants));
    if (!reflection.ok()) continue;
    CheckOk(vulkan::Validate(vulkan::Module(module.Edit(entry, reflection->edits))));
  }
});

}  // namespace
}  // namespace halyard::fuzz
