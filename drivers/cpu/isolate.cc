#include "drivers/cpu/isolate.h"

#include <algorithm>
#include <cstdint>
#include <span>

#include "drivers/cpu/destructors.h"

namespace halyard::cpu {
namespace {

// The loader binds a reference to a local symbol without a search, and passes over local symbols
// when it searches for others. That also ends the process-wide meaning of STB_GNU_UNIQUE.
std::vector<Elf64_Sym> LocalSymbols(const ElfFile& file) {
  std::vector<Elf64_Sym> symbols;
  for (const ElfFile::Symbol& symbol : file.symbols()) {
    Elf64_Sym& entry = symbols.emplace_back(symbol.entry);
    if (!symbol.is_defined()) {
      const uintptr_t substitute = FindSubstitute(symbol.name);
      if (substitute == 0) continue;
      entry.st_shndx = SHN_ABS;
      entry.st_value = substitute;
    }
    entry.st_info = ELF64_ST_INFO(STB_LOCAL, ELF64_ST_TYPE(entry.st_info));
  }
  return symbols;
}

// With a SONAME, the object would stand in for any library of that name that is asked for later.
std::vector<Elf64_Dyn> AnonymousDynamicTable(const ElfFile& file) {
  std::vector<Elf64_Dyn> entries;
  for (Elf64_Dyn entry : file.dynamic()) {
    if (entry.d_tag == DT_FLAGS_1) entry.d_un.d_val &= ~uint64_t{DF_1_NODELETE};
    if (entry.d_tag != DT_SONAME) entries.push_back(entry);
  }
  entries.resize(file.dynamic().size(), {.d_tag = DT_NULL, .d_un = {}});
  return entries;
}

// An object that asks for an executable stack would make every thread's stack executable.
std::vector<Elf64_Phdr> SegmentsWithPlainStack(const ElfFile& file) {
  std::vector<Elf64_Phdr> segments = file.tables().segments;
  for (Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_GNU_STACK) segment.p_flags &= ~PF_X;
  }
  return segments;
}

}  // namespace

std::vector<std::byte> Isolate(const ElfFile& file) {
  std::vector<std::byte> image(file.tables().image.begin(), file.tables().image.end());
  const auto replace = [&image](uint64_t offset, const auto& table) {
    std::ranges::copy(std::as_bytes(std::span(table)), image.data() + offset);
  };
  replace(file.FindSection(SHT_DYNSYM)->sh_offset, LocalSymbols(file));
  replace(file.FindSection(SHT_DYNAMIC)->sh_offset, AnonymousDynamicTable(file));
  replace(file.tables().header.e_phoff, SegmentsWithPlainStack(file));
  return image;
}

}  // namespace halyard::cpu
