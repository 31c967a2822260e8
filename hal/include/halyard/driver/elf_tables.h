// The tables of a 64-bit little-endian ELF file that may be damaged.

#ifndef HALYARD_DRIVER_ELF_TABLES_H_
#define HALYARD_DRIVER_ELF_TABLES_H_

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/driver/errors.h"

namespace halyard::driver {

template <typename T>
std::vector<T> ReadTable(std::span<const std::byte> bytes) {
  std::vector<T> table(bytes.size() / sizeof(T));
  ByteReader reader(bytes);
  for (T& entry : table) entry = reader.Read<T>();
  return table;
}

struct ElfTables {
  // Returns nullopt if `image` ends before its header or either table does.
  static std::optional<ElfTables> Read(std::span<const std::byte> image) {
    ByteReader reader(image);
    const auto header = reader.Read<Elf64_Ehdr>();
    ByteReader segments(image, header.e_phoff);
    ByteReader sections(image, header.e_shoff);
    ElfTables tables = {image, header,
                        ReadTable<Elf64_Phdr>(segments.Take(header.e_phnum * sizeof(Elf64_Phdr))),
                        ReadTable<Elf64_Shdr>(sections.Take(header.e_shnum * sizeof(Elf64_Shdr)))};
    if (!reader.ok() || !segments.ok() || !sections.ok()) return std::nullopt;
    return tables;
  }

  // Refuses a file whose entries name the same bytes too often. If it passes, a walk through all
  // names, symbols, relocations and notes costs time and memory in proportion to the file's size.
  absl::Status CheckLimits() const {
    constexpr size_t kMostSegments = 256;
    constexpr uint64_t kMostRepeats = 16;
    if (segments.size() > kMostSegments) {
      return Invalid("it has ", segments.size(), " segments, over the limit of ", kMostSegments);
    }
    uint64_t total_bytes = 0;
    const auto fits = [&](uint64_t size_bytes) {
      return (total_bytes += size_bytes) <= kMostRepeats * image.size();
    };
    const auto name_fits = [&](uint64_t index, uint64_t offset) {
      const std::string_view table =
          index < sections.size() ? AsText(Content(sections[index])) : "";
      return offset >= table.size() ||
             fits(std::min(table.find('\0', offset), table.size()) - offset);
    };
    const auto section_fits = [&](const Elf64_Shdr& section) {
      if (!name_fits(header.e_shstrndx, section.sh_name)) return false;
      const uint32_t type = section.sh_type;
      const std::span<const std::byte> content = Content(section);
      if (type == SHT_REL || type == SHT_RELA || type == SHT_NOTE) return fits(content.size());
      if (type != SHT_SYMTAB && type != SHT_DYNSYM) return true;
      return std::ranges::all_of(ReadTable<Elf64_Sym>(content), [&](const Elf64_Sym& symbol) {
        return fits(sizeof(symbol)) && name_fits(section.sh_link, symbol.st_name);
      });
    };
    if (std::ranges::all_of(sections, section_fits)) return absl::OkStatus();
    return Invalid("its names and tables add up to over ", kMostRepeats, " times its size");
  }

  // Returns the bytes of `section`, or an empty span if they lie outside the file.
  std::span<const std::byte> Content(const Elf64_Shdr& section) const {
    return ByteReader(image, section.sh_offset).Take(section.sh_size);
  }

  // Returns the string at `offset` in the string table of section `index`, if there is one.
  std::optional<std::string_view> String(uint64_t index, uint64_t offset) const {
    if (index >= sections.size()) return std::nullopt;
    ByteReader reader(Content(sections[index]), offset);
    const std::string_view text = reader.ReadString();
    return reader.ok() ? std::optional(text) : std::nullopt;
  }

  std::optional<std::string_view> Name(const Elf64_Shdr& section) const {
    return String(header.e_shstrndx, section.sh_name);
  }

  std::span<const std::byte> image;
  Elf64_Ehdr header;
  std::vector<Elf64_Phdr> segments;
  std::vector<Elf64_Shdr> sections;
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_ELF_TABLES_H_
