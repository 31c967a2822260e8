#include "drivers/vulkan/builtins.h"

#include <spirv-tools/libspirv.hpp>
#include <vector>

#include "absl/strings/str_cat.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

constexpr char kFillAssembly[] =
#include "fill.spvasm.inc"
    ;

constexpr char kWidenAssembly[] =
#include "widen_timestamp.spvasm.inc"
    ;

}  // namespace

absl::StatusOr<const Pipeline*> Builtins::Fill() {
  const driver::MutexLock lock(mutex_);
  return Build(fill_, kFillAssembly, "fill", sizeof(FillArguments));
}

absl::StatusOr<const Pipeline*> Builtins::WidenTimestamp() {
  const driver::MutexLock lock(mutex_);
  return Build(widen_, kWidenAssembly, "widen", sizeof(WidenArguments));
}

absl::StatusOr<const Pipeline*> Builtins::Build(std::optional<Pipeline>& pipeline,
                                                const char* assembly, const char* name,
                                                uint32_t push_size_bytes) {
  if (!pipeline) {
    std::vector<uint32_t> code;
    if (!spvtools::SpirvTools(SPV_ENV_VULKAN_1_2).Assemble(assembly, &code)) {
      return absl::InternalError(absl::StrCat("the builtin kernel ", name, " does not assemble"));
    }
    HALYARD_ASSIGN_OR_RETURN(
        pipeline,
        Pipeline::Create(context_,
                         {.code = code, .entry_point = name, .push_size_bytes = push_size_bytes}));
  }
  return &*pipeline;
}

}  // namespace halyard::vulkan
