// Helpers that the drivers' formats share for identifying an image.

#ifndef HALYARD_DRIVERS_COMMON_IDENTIFY_H_
#define HALYARD_DRIVERS_COMMON_IDENTIFY_H_

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "halyard/driver/byte_reader.h"

namespace halyard::common {

// Returns the `e_machine` of an ELF file, or nullopt for any other bytes.
inline std::optional<uint16_t> ElfMachine(std::span<const std::byte> image) {
  driver::ByteReader reader(image, offsetof(Elf64_Ehdr, e_machine));
  const auto machine = reader.Read<uint16_t>();
  if (!driver::AsText(image).starts_with(ELFMAG) || !reader.ok()) return std::nullopt;
  return machine;
}

// Returns the processor name in `text` that starts with `prefix`, including features such as
// ":xnack+", or `otherwise` if there is none.
inline std::string FindProcessor(std::string_view text, std::string_view prefix,
                                 const char* otherwise) {
  const size_t start = text.find(prefix);
  if (start == std::string_view::npos) return otherwise;
  text = text.substr(start, 64);
  const auto end = std::ranges::find_if(text, [](char c) {
    return !absl::ascii_isalnum(c) && std::string_view("_-+:").find(c) == std::string_view::npos;
  });
  return {text.begin(), end};
}

}  // namespace halyard::common

#endif  // HALYARD_DRIVERS_COMMON_IDENTIFY_H_
