#include "drivers/cpu/format.h"

#include "absl/strings/str_cat.h"
#include "drivers/common/identify.h"

namespace halyard::cpu {
namespace {

std::optional<std::string> IdentifyHostObject(std::span<const std::byte>& image,
                                              std::string_view /*bundle_id*/) {
  const std::optional<uint16_t> machine = common::ElfMachine(image);
  if (!machine) return std::nullopt;
  if (machine == EM_X86_64) return "x86_64";
  return machine == EM_AARCH64 ? "aarch64" : absl::StrCat("elf-machine-", *machine);
}

}  // namespace

constinit const driver::Format kHostObject = {
    .name = "ELF object", .identify = IdentifyHostObject, .has_source_types = true};

}  // namespace halyard::cpu
