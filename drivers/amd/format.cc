#include "drivers/amd/format.h"

#include "drivers/common/identify.h"

namespace halyard::amd {
namespace {

// A build with an AMD driver has `NameTarget` read the exact name from the file.
std::optional<std::string> IdentifyCodeObject(std::span<const std::byte>& image,
                                              std::string_view bundle_id) {
  if (common::ElfMachine(image) != EM_AMDGPU) return std::nullopt;
  return common::FindProcessor(bundle_id, "gfx", "amdgcn");
}

}  // namespace

constinit const driver::Format kCodeObject = {.name = "AMD code object",
                                              .identify = IdentifyCodeObject};

}  // namespace halyard::amd
