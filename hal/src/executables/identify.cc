#include "hal/src/executables/identify.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "hal/src/device/driver_list.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/driver/elf_tables.h"

namespace halyard::internal {
namespace {

using driver::Format;

constexpr uint32_t kSwappedSpirvMagic = 0x03022307;
constexpr uint32_t kFatbinMagic = 0xba55ed50;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// The processor's name that starts with `prefix` in `text`, with features such as ":xnack+".
std::string FindProcessor(std::string_view text, std::string_view prefix, const char* otherwise) {
  const size_t start = text.find(prefix);
  if (start == std::string_view::npos) return otherwise;
  text = text.substr(start, 64);
  const auto end = std::ranges::find_if(text, [](char c) {
    return !absl::ascii_isalnum(c) && std::string_view("_-+:").find(c) == std::string_view::npos;
  });
  return {text.begin(), end};
}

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

// A cubin for a family, such as sm_100f, is marked and runs just as the plain one does.
std::string CubinTarget(std::span<const std::byte> image) {
  constexpr uint8_t kSecondAbiVersion = 8;  // It moved the flags.
  const auto header = driver::ByteReader(image).Read<Elf64_Ehdr>();
  const bool is_second = header.e_ident[EI_ABIVERSION] >= kSecondAbiVersion;
  const uint32_t architecture = (header.e_flags >> (is_second ? 8 : 0)) & 0xff;
  const std::optional<driver::ElfTables> elf = driver::ElfTables::Read(image);
  const bool has_own_features =
      (header.e_flags & (is_second ? 0x8 : 0x800)) != 0 || (elf && HasOwnFeaturesRecord(*elf));
  if (architecture == 0) return "cubin";
  return absl::StrCat("sm_", architecture, has_own_features ? "a" : "");
}

std::pair<Format, std::string> IdentifyElf(std::span<const std::byte> image, uint16_t machine,
                                           std::string_view bundle_id) {
  switch (machine) {
    case EM_AMDGPU:
      return {Format::kAmdgpuObject, FindProcessor(bundle_id, "gfx", "amdgcn")};
    case EM_CUDA:
      return {Format::kCubin, CubinTarget(image)};
    case EM_X86_64:
      return {Format::kHostObject, "x86_64"};
    case EM_AARCH64:
      return {Format::kHostObject, "aarch64"};
    default:
      return {Format::kHostObject, absl::StrCat("elf-machine-", machine)};
  }
}

// Passes over white space and comments.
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
std::optional<std::string> PtxTarget(std::string_view text) {
  text = SkipBlanks(text.substr(0, text.find('\0')));
  if (!text.starts_with(".version")) return std::nullopt;
  while (!text.empty() && !text.starts_with("sm_")) text = SkipBlanks(text.substr(1));
  return "ptx-" + FindProcessor(text, "sm_", "unknown");
}

}  // namespace

const driver::DriverEntry* FindReader(Format format) {
  for (const driver::DriverEntry* entry : ListDrivers().entries) {
    if (std::ranges::count(entry->formats, format) != 0) return entry;
  }
  return nullptr;
}

std::optional<driver::Variant> Identify(std::span<const std::byte> image,
                                        std::string_view bundle_id) {
  const auto variant = [&image](Format format, std::string target) {
    const driver::DriverEntry* reader = FindReader(format);
    if (reader != nullptr && reader->name_target != nullptr) target = reader->name_target(image);
    return driver::Variant{format, std::move(target), {image}};
  };
  const auto magic = driver::ByteReader(image).Read<uint32_t>();
  if (magic == kSpirvMagic || magic == kSwappedSpirvMagic) return variant(Format::kSpirv, "spirv");
  if (magic == kFatbinMagic) return variant(Format::kFatbin, "fatbin");
  if (driver::AsText(image).starts_with(ELFMAG)) {
    driver::ByteReader reader(image, offsetof(Elf64_Ehdr, e_machine));
    auto [format, target] = IdentifyElf(image, reader.Read<uint16_t>(), bundle_id);
    if (reader.ok()) return variant(format, std::move(target));
  }
  // Editors add it, and CUDA's compiler refuses it.
  if (driver::AsText(image).starts_with(kByteOrderMark))
    image = image.subspan(kByteOrderMark.size());
  if (std::optional<std::string> target = PtxTarget(driver::AsText(image))) {
    return variant(Format::kPtx, *std::move(target));
  }
  return std::nullopt;
}

}  // namespace halyard::internal
