#include "drivers/cpu/format.h"

#include "absl/strings/str_cat.h"
#include "drivers/common/identify.h"
#include "halyard/driver/elf_tables.h"

namespace halyard::cpu {
namespace {

// An object that needs more than its architecture's baseline has a note that says so, such as
// `halyard_needs_avx2`. Returns "-avx2" for that one, and "" for an object that has none.
std::string InstructionSetSuffix(std::span<const std::byte> image) {
  constexpr std::string_view kPrefix = "halyard_needs_";
  const std::optional<driver::ElfTables> elf = driver::ElfTables::Read(image);
  if (!elf || !elf->CheckLimits().ok()) return "";
  for (const Elf64_Shdr& section : elf->sections) {
    if (section.sh_type != SHT_NOTE) continue;
    const std::string_view notes = driver::AsText(elf->Content(section));
    const std::string mark = common::FindProcessor(notes, kPrefix, "");
    if (!mark.empty()) return "-" + mark.substr(kPrefix.size());
  }
  return "";
}

std::optional<std::string> IdentifyHostObject(std::span<const std::byte>& image,
                                              std::string_view /*bundle_id*/) {
  const std::optional<uint16_t> machine = common::ElfMachine(image);
  if (!machine) return std::nullopt;
  if (machine == EM_X86_64) return "x86_64" + InstructionSetSuffix(image);
  if (machine == EM_AARCH64) return "aarch64" + InstructionSetSuffix(image);
  return absl::StrCat("elf-machine-", *machine);
}

}  // namespace

constinit const driver::Format kHostObject = {
    .name = "ELF object", .identify = IdentifyHostObject, .has_source_types = true};

}  // namespace halyard::cpu
