#include "drivers/cpu/elf_file.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "halyard/status_macros.h"

namespace halyard::cpu {
namespace {

using driver::ReadTable;

bool Holds(uint64_t start, uint64_t size, uint64_t inner_start, uint64_t inner_size) {
  return inner_start >= start && inner_size <= size && inner_start - start <= size - inner_size;
}

// A table that the loader finds through the dynamic section, and the section type it must have.
struct DynamicTable {
  int64_t address_tag;
  int64_t size_tag;  // DT_NULL if no tag gives the size.
  uint32_t section_type;
};

constexpr DynamicTable kDynamicTables[] = {
    {DT_SYMTAB, DT_NULL, SHT_DYNSYM},
    {DT_STRTAB, DT_STRSZ, SHT_STRTAB},
    {DT_HASH, DT_NULL, SHT_HASH},
    {DT_GNU_HASH, DT_NULL, SHT_GNU_HASH},
    {DT_RELA, DT_RELASZ, SHT_RELA},
    {DT_JMPREL, DT_PLTRELSZ, SHT_RELA},
    {DT_VERSYM, DT_NULL, SHT_GNU_versym},
    {DT_VERNEED, DT_NULL, SHT_GNU_verneed},
    {DT_INIT_ARRAY, DT_INIT_ARRAYSZ, SHT_INIT_ARRAY},
    {DT_FINI_ARRAY, DT_FINI_ARRAYSZ, SHT_FINI_ARRAY},
    {DT_INIT, DT_NULL, SHT_PROGBITS},
    {DT_FINI, DT_NULL, SHT_PROGBITS},
};

}  // namespace

absl::Status Damaged(std::string_view what) {
  return absl::InvalidArgumentError("the host object is damaged: " + std::string(what));
}

bool IsRuntime(std::string_view library) {
  static constexpr std::string_view kRuntimes[] = {
      "ld-linux", "libc.so", "libdl.so", "libgcc_s.so", "libm.so", "libpthread.so", "libstdc++.so"};
  return std::ranges::any_of(kRuntimes, [library](auto name) { return library.starts_with(name); });
}

absl::StatusOr<ElfFile> ElfFile::Parse(std::span<const std::byte> image) {
  std::optional<driver::ElfTables> tables = driver::ElfTables::Read(image);
  if (!tables) return Damaged(absl::StrCat("it is cut off at ", image.size(), " bytes"));
  ElfFile file(*std::move(tables));
  HALYARD_RETURN_IF_ERROR(file.CheckHeader());
  if (const absl::Status status = file.tables_.CheckLimits(); !status.ok()) {
    return Damaged(std::string(status.message()));
  }
  HALYARD_RETURN_IF_ERROR(file.CheckLayout());
  HALYARD_RETURN_IF_ERROR(file.ReadDynamicTable());
  HALYARD_RETURN_IF_ERROR(file.ReadSymbols());
  return file;
}

std::vector<std::string_view> ElfFile::ExtraLibraries() const {
  const uint32_t strings = FindSection(SHT_DYNAMIC)->sh_link;
  std::vector<std::string_view> names;
  for (const Elf64_Dyn& entry : dynamic_) {
    if (entry.d_tag != DT_NEEDED) continue;
    const std::string_view name = tables_.String(strings, entry.d_un.d_val).value_or("");
    if (!IsRuntime(name)) names.push_back(name);
  }
  return names;
}

std::span<const std::byte> ElfFile::Content(uint64_t address, uint64_t size_bytes) const {
  const Elf64_Phdr* segment = FindSegment(PT_LOAD, PF_R, address, size_bytes);
  if (segment == nullptr || !Holds(segment->p_vaddr, segment->p_filesz, address, size_bytes)) {
    return {};
  }
  return tables_.image.subspan(segment->p_offset + (address - segment->p_vaddr), size_bytes);
}

bool ElfFile::StaysWritable(uint64_t address, uint64_t size_bytes) const {
  return FindSegment(PT_LOAD, PF_W, address, size_bytes) != nullptr &&
         FindSegment(PT_GNU_RELRO, 0, address, 1) == nullptr;
}

absl::Status ElfFile::CheckHeader() const {
  const Elf64_Ehdr& header = tables_.header;
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
      header.e_type != ET_DYN) {
    return absl::InvalidArgumentError(
        "the ELF file is no 64-bit little-endian shared object; link it with -shared");
  }
  if (header.e_phentsize != sizeof(Elf64_Phdr) || header.e_shentsize != sizeof(Elf64_Shdr)) {
    return Damaged("its headers have the wrong size");
  }
  return absl::OkStatus();
}

absl::Status ElfFile::CheckLayout() {
  constexpr uint64_t kAddressSpaceBytes = uint64_t{1} << 40;
  for (const Elf64_Phdr& segment : tables_.segments) {
    const bool is_loaded = segment.p_type == PT_LOAD;
    if (!Holds(0, tables_.image.size(), segment.p_offset, segment.p_filesz) ||
        !Holds(0, kAddressSpaceBytes, segment.p_vaddr, segment.p_memsz) ||
        segment.p_filesz > segment.p_memsz || (is_loaded && segment.p_vaddr < end_address_)) {
      return Damaged("a segment is out of place");
    }
    if (is_loaded) end_address_ = segment.p_vaddr + segment.p_memsz;
    if (segment.p_filesz != 0 &&
        Content(segment.p_vaddr, 1).data() != tables_.image.data() + segment.p_offset &&
        (segment.p_flags & PF_R) != 0) {
      return Damaged("a segment is not where it is loaded from");
    }
  }
  for (const Elf64_Shdr& section : tables_.sections) {
    if (section.sh_type == SHT_NOBITS || section.sh_size == 0) continue;
    if (tables_.Content(section).empty()) return Damaged("a section lies outside the file");
    if ((section.sh_flags & SHF_ALLOC) == 0) continue;
    const uint32_t flags = ((section.sh_flags & SHF_WRITE) != 0 ? PF_W : 0) |
                           ((section.sh_flags & SHF_EXECINSTR) != 0 ? PF_X : 0);
    if (Content(section.sh_addr, section.sh_size).data() != tables_.Content(section).data() ||
        FindSegment(PT_LOAD, flags, section.sh_addr, section.sh_size) == nullptr) {
      return Damaged("a section disagrees with its segment");
    }
  }
  return absl::OkStatus();
}

absl::Status ElfFile::ReadDynamicTable() {
  const Elf64_Shdr* dynamic = FindSection(SHT_DYNAMIC);
  const Elf64_Phdr* segment =
      dynamic ? FindSegment(PT_DYNAMIC, 0, dynamic->sh_addr, dynamic->sh_size) : nullptr;
  if (segment == nullptr || segment->p_vaddr != dynamic->sh_addr) {
    return Damaged("it has no dynamic table");
  }
  std::multimap<int64_t, uint64_t> values;
  for (const Elf64_Dyn& entry : ReadTable<Elf64_Dyn>(tables_.Content(*dynamic))) {
    values.emplace(entry.d_tag, entry.d_un.d_val);
    if (entry.d_tag == DT_NULL) break;
    dynamic_.push_back(entry);
  }
  const auto value = [&values](int64_t tag) -> uint64_t {
    return values.count(tag) == 1 ? values.find(tag)->second : 0;
  };

  bool sound = values.contains(DT_NULL) && value(DT_SYMTAB) != 0 && value(DT_STRTAB) != 0 &&
               (!values.contains(DT_RELA) || value(DT_RELAENT) == sizeof(Elf64_Rela)) &&
               (!values.contains(DT_JMPREL) || value(DT_PLTREL) == DT_RELA);
  for (const auto& [tag, offset] : values) {
    const bool is_name = tag == DT_NEEDED || tag == DT_SONAME || tag == DT_RUNPATH;
    sound = sound && (!is_name || offset < value(DT_STRSZ));
  }
  for (const DynamicTable& table : kDynamicTables) {
    const uint64_t address = value(table.address_tag);
    const uint64_t size_bytes = value(table.size_tag);
    const auto is_it = [&](const Elf64_Shdr& section) {
      return section.sh_type == table.section_type && section.sh_addr == address &&
             (table.size_tag == DT_NULL || section.sh_size == size_bytes);
    };
    sound = sound &&
            (!values.contains(table.address_tag) || std::ranges::any_of(tables_.sections, is_it));
  }
  return sound ? absl::OkStatus() : Damaged("its dynamic table disagrees with its sections");
}

absl::Status ElfFile::ReadSymbols() {
  const Elf64_Shdr* table = FindSection(SHT_DYNSYM);
  if (table == nullptr) return Damaged("it has no symbols");
  const std::vector<Elf64_Sym> symbols = ReadTable<Elf64_Sym>(tables_.Content(*table));
  for (const Elf64_Sym& symbol : symbols) {
    const std::optional<std::string_view> name = tables_.String(table->sh_link, symbol.st_name);
    if (!name) return Damaged("a symbol has no name");
    symbols_.push_back({*name, symbol});
  }
  return CheckRelocations(symbols.size());
}

absl::Status ElfFile::CheckRelocations(uint64_t symbol_count) const {
  for (const Elf64_Shdr& section : tables_.sections) {
    if (section.sh_type != SHT_RELA || (section.sh_flags & SHF_ALLOC) == 0) continue;
    for (const Elf64_Rela& relocation : ReadTable<Elf64_Rela>(tables_.Content(section))) {
      if (relocation.r_info == 0) continue;  // Linkers leave unused entries empty.
      if (ELF64_R_SYM(relocation.r_info) >= symbol_count ||
          FindSegment(PT_LOAD, PF_W, relocation.r_offset, sizeof(uint64_t)) == nullptr) {
        return Damaged("a relocation is out of range");
      }
    }
  }
  return absl::OkStatus();
}

const Elf64_Phdr* ElfFile::FindSegment(uint32_t type, uint32_t flags, uint64_t address,
                                       uint64_t size_bytes) const {
  const auto found = std::ranges::find_if(tables_.segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == type && (segment.p_flags & flags) == flags &&
           Holds(0, tables_.image.size(), segment.p_offset, segment.p_filesz) &&
           Holds(segment.p_vaddr, segment.p_memsz, address, size_bytes);
  });
  return found != tables_.segments.end() ? &*found : nullptr;
}

const Elf64_Shdr* ElfFile::FindSection(uint32_t type) const {
  const auto found = std::ranges::find(tables_.sections, type, &Elf64_Shdr::sh_type);
  return found != tables_.sections.end() ? &*found : nullptr;
}

}  // namespace halyard::cpu
