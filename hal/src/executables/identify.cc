#include "hal/src/executables/identify.h"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "halyard/driver/byte_reader.h"

namespace halyard::internal {
namespace {

using driver::Format;

constexpr uint32_t kSpirvMagic = 0x07230203;
constexpr uint32_t kSwappedSpirvMagic = 0x03022307;
constexpr uint32_t kFatbinMagic = 0xba55ed50;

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

std::pair<Format, std::string> IdentifyElf(uint16_t machine, std::string_view bundle_id) {
  switch (machine) {
    case EM_AMDGPU:
      return {Format::kAmdgpuObject, FindProcessor(bundle_id, "gfx", "amdgcn")};
    case EM_CUDA:
      return {Format::kCubin, FindProcessor(bundle_id, "sm_", "cubin")};
    case EM_X86_64:
      return {Format::kHostObject, "x86_64"};
    case EM_AARCH64:
      return {Format::kHostObject, "aarch64"};
    default:
      return {Format::kHostObject, absl::StrCat("elf-machine-", machine)};
  }
}

// PTX begins, after its comments, with the directives .version and .target.
std::optional<std::string> PtxTarget(std::string_view text) {
  constexpr size_t kLongestPreamble = 1 << 16;
  text = text.substr(0, std::min(kLongestPreamble, text.find('\0')));
  const size_t target = text.find(".target", text.find(".version"));
  if (target == std::string_view::npos) return std::nullopt;
  return "ptx-" + FindProcessor(text.substr(target), "sm_", "unknown");
}

}  // namespace

std::optional<driver::Variant> Identify(std::span<const std::byte> image,
                                        std::string_view bundle_id) {
  const auto variant = [image](Format format, std::string target) {
    return driver::Variant{format, std::move(target), {image}};
  };
  const auto magic = driver::ByteReader(image).Read<uint32_t>();
  if (magic == kSpirvMagic || magic == kSwappedSpirvMagic) return variant(Format::kSpirv, "spirv");
  if (magic == kFatbinMagic) return variant(Format::kFatbin, "fatbin");
  if (driver::AsText(image).starts_with(ELFMAG)) {
    driver::ByteReader reader(image, offsetof(Elf64_Ehdr, e_machine));
    auto [format, target] = IdentifyElf(reader.Read<uint16_t>(), bundle_id);
    if (reader.ok()) return variant(format, std::move(target));
  }
  if (std::optional<std::string> target = PtxTarget(driver::AsText(image))) {
    return variant(Format::kPtx, *std::move(target));
  }
  return std::nullopt;
}

}  // namespace halyard::internal
