#include "drivers/cuda/format.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "drivers/common/identify.h"
#include "halyard/driver/elf_tables.h"

namespace halyard::cuda {
namespace {

// From CUDA 13 on, a record in .nv.compat tells that a cubin is for one architecture alone.
bool HasOwnFeaturesRecord(const driver::ElfTables& elf) {
  constexpr uint8_t kSizedFormat = 4;
  constexpr uint8_t kOwnFeatures = 9;
  if (!elf.CheckLimits().ok()) return false;
  const auto section = std::ranges::find_if(
      elf.sections, [&elf](const Elf64_Shdr& each) { return elf.Name(each) == ".nv.compat"; });
  if (section == elf.sections.end()) return false;
  for (driver::ByteReader records(elf.Content(*section)); records.ok();) {
    const auto [format, attribute] = records.Read<std::array<uint8_t, 2>>();
    const auto value = records.Read<uint16_t>();
    if (attribute == kOwnFeatures) return value != 0;
    if (format == kSizedFormat) records.Take(value);
  }
  return false;
}

// A cubin for a family, such as sm_100f, has the same flags as the plain one and runs as it does.
std::optional<std::string> IdentifyCubin(std::span<const std::byte>& image,
                                         std::string_view /*bundle_id*/) {
  if (common::ElfMachine(image) != EM_CUDA) return std::nullopt;
  constexpr uint8_t kSecondAbiVersion = 8;  // This version moved the flags.
  const auto header = driver::ByteReader(image).Read<Elf64_Ehdr>();
  const bool is_second = header.e_ident[EI_ABIVERSION] >= kSecondAbiVersion;
  const uint32_t architecture = (header.e_flags >> (is_second ? 8 : 0)) & 0xff;
  const std::optional<driver::ElfTables> elf = driver::ElfTables::Read(image);
  const bool has_own_features =
      (header.e_flags & (is_second ? 0x8 : 0x800)) != 0 || (elf && HasOwnFeaturesRecord(*elf));
  if (architecture == 0) return "cubin";
  return absl::StrCat("sm_", architecture, has_own_features ? "a" : "");
}

uint64_t MeasureFatbin(std::span<const std::byte> bytes) {
  if (driver::ByteReader(bytes).Read<uint32_t>() != FatbinHeader::kMagic) return 0;
  const auto header = driver::ByteReader(bytes).Read<FatbinHeader>();
  return std::max<uint64_t>(header.header_bytes, sizeof(header)) +
         std::min<uint64_t>(header.entries_bytes, bytes.size());
}

std::optional<std::string> IdentifyFatbin(std::span<const std::byte>& image,
                                          std::string_view /*bundle_id*/) {
  if (MeasureFatbin(image) == 0) return std::nullopt;
  return "fatbin";
}

const char* AdviseOnHostFile(std::string_view file) {
  using std::string_view_literals::operator""sv;
  if (file.find("__nv_relfatbin\0"sv) != std::string_view::npos) {
    return "compile it with nvcc -fatbin, and without -rdc";
  }
  const bool has_fatbin = file.find(".nv_fatbin\0"sv) != std::string_view::npos;
  return has_fatbin ? "compile it with nvcc -fatbin" : nullptr;
}

// Skips white space and comments.
std::string_view SkipBlanks(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\f\v"), text.size()));
    if (!text.starts_with("//") && !text.starts_with("/*")) return text;
    const std::string_view end = text[1] == '/' ? "\n" : "*/";
    const size_t found = text.find(end, 2);
    text = found == std::string_view::npos ? "" : text.substr(found + end.size());
  }
}

// PTX begins, after its comments, with the directives .version and .target.
std::optional<std::string> IdentifyPtx(std::span<const std::byte>& image,
                                       std::string_view /*bundle_id*/) {
  // Editors add a byte order mark, and CUDA's compiler rejects it.
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (driver::AsText(image).starts_with(kByteOrderMark)) {
    image = image.subspan(kByteOrderMark.size());
  }
  std::string_view text = driver::AsText(image);
  text = SkipBlanks(text.substr(0, text.find('\0')));
  if (!text.starts_with(".version")) return std::nullopt;
  while (!text.empty() && !text.starts_with("sm_")) text = SkipBlanks(text.substr(1));
  return "ptx-" + common::FindProcessor(text, "sm_", "unknown");
}

}  // namespace

constinit const driver::Format kCubin = {.name = "cubin", .identify = IdentifyCubin};
constinit const driver::Format kFatbin = {.name = "fatbin",
                                          .identify = IdentifyFatbin,
                                          .measure = MeasureFatbin,
                                          .advise = AdviseOnHostFile};
constinit const driver::Format kPtx = {.name = "PTX", .identify = IdentifyPtx};

}  // namespace halyard::cuda
