// What Halyard reads from SPIR-V that Khronos's validator has passed, and what it changes in it.

#include <cstdint>
#include <vector>

#include "cts/fuzz/harness.h"
#include "drivers/vulkan/module.h"
#include "drivers/vulkan/reflection.h"
#include "drivers/vulkan/workgroup.h"

namespace halyard::fuzz {
namespace {

// The module that a Vulkan driver would get is still valid.
const Fuzzer kSpirv("spirv", [](Input input) {
  const absl::StatusOr<vulkan::Program> program = vulkan::Reflect({nullptr, "spirv", {input}});
  if (!Accepted(program.status())) return;
  CheckReflection(program->info);
  const vulkan::Module& module = program->modules.front();
  for (const vulkan::KernelLayout& layout : program->layouts) {
    const vulkan::EntryPoint& entry = module.entry_points()[layout.entry_point];
    const Constant constants[] = {{0, 0U}, {1, ~0U}, {vulkan::kLaunchSizeId, 3U}};
    Accepted(vulkan::MeasureWorkgroup(module, entry, constants).status());
    const std::vector<uint32_t> edited = module.Edit(entry, layout.edits);
    CheckOk(vulkan::Module::Parse(std::as_bytes(std::span(edited))).status());
  }
});

}  // namespace
}  // namespace halyard::fuzz
