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

const char* AdviseOnHostFile(std::string_view file) {
  using std::string_view_literals::operator""sv;
  if (file.find(".hip_fatbin\0"sv) != std::string_view::npos)
    return "compile it with hipcc --genco";
  const bool is_relocatable = file.find("__CLANG_OFFLOAD_BUNDLE__hip") != std::string_view::npos;
  return is_relocatable ? "compile it with hipcc --genco, and without -fgpu-rdc" : nullptr;
}

}  // namespace

constinit const driver::Format kCodeObject = {
    .name = "AMD code object", .identify = IdentifyCodeObject, .advise = AdviseOnHostFile};

}  // namespace halyard::amd
