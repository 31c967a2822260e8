#include "drivers/vulkan/builtins.h"

#include <spirv-tools/libspirv.hpp>
#include <vector>

#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

constexpr char kFillAssembly[] =
#include "fill.spvasm.inc"
    ;

}  // namespace

absl::StatusOr<const Pipeline*> Builtins::Fill() {
  const driver::MutexLock lock(mutex_);
  if (!fill_) {
    std::vector<uint32_t> code;
    if (!spvtools::SpirvTools(SPV_ENV_VULKAN_1_2).Assemble(kFillAssembly, &code)) {
      return absl::InternalError("the builtin fill kernel does not assemble");
    }
    HALYARD_ASSIGN_OR_RETURN(
        fill_, Pipeline::Create(context_, {.code = code,
                                           .entry_point = "fill",
                                           .push_size_bytes = sizeof(FillArguments)}));
  }
  return &*fill_;
}

}  // namespace halyard::vulkan
