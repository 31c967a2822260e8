#include "drivers/amd/elf_file.h"

#include <elf.h>

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "drivers/amd/damaged.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/driver/elf_tables.h"
#include "halyard/status_macros.h"

namespace halyard::amd {
namespace {

using driver::Quoted;

constexpr uint8_t kHsaAbi = 64;
constexpr uint32_t kVersionOfAbiZero = 2;
constexpr uint32_t kOldestVersion = 4;
constexpr uint32_t kNewestVersion = 6;
constexpr uint32_t kMostSections = 1024;  // Each kernel is looked up in every section.
constexpr uint32_t kMetadataNote = 32;
constexpr uint8_t kVersionTwoKernel = 10;                // A symbol's type.
constexpr uint64_t kMaxLoadedBytes = uint64_t{1} << 36;  // ROCr stages it all on the host.

bool Fits(uint64_t start, uint64_t size, uint64_t outer_start, uint64_t outer_size) {
  return start >= outer_start && size <= outer_size && start - outer_start <= outer_size - size;
}

bool IsSymbolTable(const Elf64_Shdr& section) {
  return section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM;
}

class ElfReader {
 public:
  explicit ElfReader(std::span<const std::byte> image) : image_(image) {}

  absl::StatusOr<ElfFile> Read() && {
    HALYARD_RETURN_IF_ERROR(ReadHeader());
    HALYARD_RETURN_IF_ERROR(ReadSegments());
    HALYARD_RETURN_IF_ERROR(ReadSections());
    for (size_t index = 1; index < sections_.size(); ++index) {
      HALYARD_RETURN_IF_ERROR(ReadName(index));
      if (sections_[index].sh_type == SHT_NOTE) HALYARD_RETURN_IF_ERROR(ReadNotes(index));
      if (sections_[index].sh_type == SHT_RELA) HALYARD_RETURN_IF_ERROR(CheckRelocations(index));
      if (IsSymbolTable(sections_[index])) HALYARD_RETURN_IF_ERROR(ReadSymbols(index));
    }
    // ROCr finds no kernel without .symtab, and HIP crashes without .strtab.
    if (!names_.contains(".symtab") || !names_.contains(".strtab")) {
      return driver::Invalid("the AMD code object is stripped; ROCm needs its .symtab and .strtab");
    }
    // ROCr reads one table and HIP the other.
    if (exports_[SHT_SYMTAB] != exports_[SHT_DYNSYM]) return Damaged("its symbol tables disagree");
    return std::move(file_);
  }

 private:
  bool IsInFile(uint64_t offset, uint64_t size) const {
    return Fits(offset, size, 0, image_.size());
  }

  // Returns the loaded segment that contains the whole range, or null.
  const Elf64_Phdr* SegmentOf(uint64_t address, uint64_t size) const {
    const auto found = std::ranges::find_if(loads_, [&](const Elf64_Phdr& load) {
      return Fits(address, size, load.p_vaddr, load.p_memsz);
    });
    return found == loads_.end() ? nullptr : &*found;
  }

  // Returns nullopt unless `table` is a string table that has a whole string at `offset`.
  std::optional<std::string_view> String(size_t table, size_t offset) const {
    if (table >= sections_.size() || sections_[table].sh_type != SHT_STRTAB) return std::nullopt;
    return tables_.String(table, offset);
  }

  // Returns nullopt if `section` ends within an entry.
  template <typename Entry>
  std::optional<std::vector<Entry>> ReadEntries(const Elf64_Shdr& section) const {
    if (section.sh_size % sizeof(Entry) != 0) return std::nullopt;
    return driver::ReadTable<Entry>(tables_.Content(section));
  }

  absl::Status ReadHeader() {
    if (!IsInFile(0, sizeof(Elf64_Ehdr))) return Damaged("it is cut off in its header");
    header_ = driver::ByteReader(image_).Read<Elf64_Ehdr>();
    if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
      return Damaged("it is not 64-bit little-endian ELF");
    }
    if (!driver::AsText(image_).starts_with(ELFMAG) || header_.e_ident[EI_VERSION] != EV_CURRENT) {
      return Damaged("its header is unreadable");
    }

    if (header_.e_machine != EM_AMDGPU || header_.e_ident[EI_OSABI] != kHsaAbi) {
      return driver::Invalid("the ELF file is not for amdgcn-amd-amdhsa");
    }
    file_.version = header_.e_ident[EI_ABIVERSION] + kVersionOfAbiZero;
    file_.flags = header_.e_flags;
    if (file_.version < kOldestVersion || file_.version > kNewestVersion) {
      return driver::Invalid("the AMD code object has version ", file_.version, "; versions ",
                             kOldestVersion, " to ", kNewestVersion, " are known");
    }
    if (header_.e_type != ET_DYN) {
      return driver::Invalid("the AMD code object is not linked; pass it to ld.lld -shared");
    }
    if (header_.e_version != EV_CURRENT || header_.e_phentsize != sizeof(Elf64_Phdr) ||
        header_.e_shentsize != sizeof(Elf64_Shdr) || header_.e_shstrndx >= header_.e_shnum ||
        header_.e_phoff % alignof(Elf64_Phdr) != 0 || header_.e_shoff % alignof(Elf64_Shdr) != 0) {
      return Damaged("its header describes its tables wrongly");
    }
    if (header_.e_shnum > kMostSections) {
      return Damaged("it has ", header_.e_shnum, " sections, over the limit of ", kMostSections);
    }
    std::optional<driver::ElfTables> tables = driver::ElfTables::Read(image_);
    if (!tables) return Damaged("its tables end past its ", image_.size(), " bytes");
    tables_ = *std::move(tables);
    const absl::Status status = tables_.CheckLimits();
    return status.ok() ? status : Damaged(status.message());
  }

  // The loader allocates memory from address 0 to the end of the last segment.
  absl::Status ReadSegments() {
    uint64_t end = 0;
    for (int index = 0; index < header_.e_phnum; ++index) {
      const Elf64_Phdr& segment = tables_.segments[index];
      if (!IsInFile(segment.p_offset, segment.p_filesz)) {
        return Damaged("segment ", index, " ends past its ", image_.size(), " bytes");
      }
      if (segment.p_type != PT_LOAD) continue;
      if (segment.p_filesz > segment.p_memsz || (loads_.empty() && segment.p_vaddr != 0) ||
          !Fits(segment.p_vaddr, segment.p_memsz, end, kMaxLoadedBytes - end)) {
        return Damaged("segment ", index, " has an impossible address or size");
      }
      end = segment.p_vaddr + segment.p_memsz;
      loads_.push_back(segment);
    }
    return loads_.empty() ? Damaged("it has nothing to load") : absl::OkStatus();
  }

  absl::Status ReadSections() {
    constexpr uint64_t kMostPaddingBytes = 1 << 16;
    uint64_t used_end = 0;
    for (size_t index = 0; index < sections_.size(); ++index) {
      const Elf64_Shdr& section = sections_[index];
      if ((section.sh_type == SHT_NULL) != (index == 0) ||
          (section.sh_flags & SHF_COMPRESSED && section.sh_type != SHT_PROGBITS) ||
          std::popcount(section.sh_addralign) > 1) {
        return Damaged("section ", index, " has an impossible header");
      }
      // HIP computes the file's size from the sections' offsets and sizes.
      if (!IsInFile(section.sh_offset, section.sh_type == SHT_NOBITS ? 0 : section.sh_size)) {
        return Damaged("section ", index, " ends past its ", image_.size(), " bytes");
      }
      // Without a final NUL, the loader searches the whole table for each name.
      if (section.sh_type == SHT_STRTAB && section.sh_size != 0 &&
          image_[section.sh_offset + section.sh_size - 1] != std::byte{0}) {
        return Damaged("section ", index, " ends within a name");
      }
      if ((section.sh_flags & SHF_ALLOC) == 0 || section.sh_size == 0) continue;
      const Elf64_Phdr* load = SegmentOf(section.sh_addr, section.sh_size);
      if (load == nullptr ||
          (section.sh_type != SHT_NOBITS &&
           (section.sh_addr - load->p_vaddr != section.sh_offset - load->p_offset ||
            !Fits(section.sh_offset, section.sh_size, load->p_offset, load->p_filesz)))) {
        return Damaged("section ", index, " is not where its segment loads it");
      }
      used_end = std::max(used_end, section.sh_addr + section.sh_size);
      if (section.sh_flags & SHF_EXECINSTR) {
        file_.code.push_back({section.sh_addr, section.sh_size, tables_.Content(section)});
      }
    }
    if (loads_.back().p_vaddr + loads_.back().p_memsz - used_end > kMostPaddingBytes) {
      return Damaged("its last segment is far larger than its sections");
    }
    return absl::OkStatus();
  }

  // ROCr finds these sections by name, and casts them to what the name implies.
  absl::Status ReadName(size_t index) {
    constexpr std::pair<std::string_view, uint32_t> kRoles[] = {
        {".dynsym", SHT_DYNSYM},
        {".note", SHT_NOTE},
        {".strtab", SHT_STRTAB},
        {".symtab", SHT_SYMTAB},
    };
    const Elf64_Shdr& section = sections_[index];
    const std::optional<std::string_view> name = String(header_.e_shstrndx, section.sh_name);
    if (!name) return Damaged("section ", index, " has no name");
    names_.emplace(*name);
    for (const auto& [role, type] : kRoles) {
      const bool has_name = role == name;
      const bool has_type = type == section.sh_type;
      if (has_name != has_type && (has_name || IsSymbolTable(section))) {
        return Damaged("the section ", Quoted(*name), " has the wrong type");
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadNotes(size_t index) {
    constexpr std::string_view kOwner("AMDGPU\0", 7);
    const Elf64_Shdr& section = sections_[index];
    const std::span<const std::byte> notes = tables_.Content(section);
    const uint64_t alignment = section.sh_addralign == 8 ? 8 : 4;
    for (driver::ByteReader reader(notes); reader.position() < notes.size();) {
      const auto take_padded = [&](uint64_t size_bytes) {
        const std::span<const std::byte> bytes = reader.Take(size_bytes);
        reader.Take(-reader.position() % alignment);
        return bytes;
      };
      const auto note = reader.Read<Elf64_Nhdr>();
      const std::string_view owner = driver::AsText(take_padded(note.n_namesz));
      const std::span<const std::byte> content = take_padded(note.n_descsz);
      if (!reader.ok()) return Damaged("a note ends past its section");
      if (note.n_type == kMetadataNote && owner == kOwner) file_.metadata.push_back(content);
    }
    return absl::OkStatus();
  }

  absl::Status ReadSymbols(size_t index) {
    const Elf64_Shdr& table = sections_[index];
    const auto symbols = ReadEntries<Elf64_Sym>(table);
    if (!symbols || table.sh_entsize != sizeof(Elf64_Sym) || exports_.contains(table.sh_type)) {
      return Damaged("section ", index, " is no proper symbol table");
    }
    std::set<Export>& exports = exports_[table.sh_type];
    for (size_t i = 0; i < symbols->size(); ++i) {
      const Elf64_Sym& symbol = (*symbols)[i];
      const std::optional<std::string_view> found = String(table.sh_link, symbol.st_name);
      if (!found) return Damaged("symbol ", i, " has no name");
      const std::string_view name = *found;
      const uint8_t type = ELF64_ST_TYPE(symbol.st_info);
      const bool is_reserved = symbol.st_shndx >= SHN_LORESERVE;
      if (type == kVersionTwoKernel || type == STT_COMMON ||
          (!is_reserved && symbol.st_shndx >= sections_.size())) {
        return Damaged("the symbol ", Quoted(name), " has an impossible type or section");
      }
      if (type == STT_FUNC) file_.functions.push_back({name, symbol.st_value, symbol.st_size});
      if (type != STT_OBJECT || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) continue;

      HALYARD_ASSIGN_OR_RETURN(const ElfObject object, ReadObject(name, symbol));
      exports.emplace(object.name, object.address, object.size_bytes);
      if (table.sh_type == SHT_DYNSYM) file_.objects.push_back(object);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<ElfObject> ReadObject(std::string_view name, const Elf64_Sym& symbol) const {
    if (symbol.st_shndx == SHN_UNDEF) {
      return driver::Invalid("the AMD code object uses ", Quoted(name), " but does not define it");
    }
    const Elf64_Shdr& section = sections_[symbol.st_shndx < sections_.size() ? symbol.st_shndx : 0];
    if ((section.sh_flags & SHF_ALLOC) == 0 || SegmentOf(symbol.st_value, 0) == nullptr ||
        !Fits(symbol.st_value, symbol.st_size, section.sh_addr, section.sh_size)) {
      return Damaged("the symbol ", Quoted(name), " lies outside what is loaded");
    }
    ElfObject object = {name, symbol.st_value, symbol.st_size};
    // A constant that holds an address is writable only so that the loader can relocate it.
    object.is_constant =
        (section.sh_flags & SHF_WRITE) == 0 || tables_.Name(section) == ".data.rel.ro";
    if (section.sh_type != SHT_NOBITS) {
      const uint64_t offset = section.sh_offset + (symbol.st_value - section.sh_addr);
      object.content = image_.subspan(offset, symbol.st_size);
    }
    return object;
  }

  absl::Status CheckRelocations(size_t index) const {
    const Elf64_Shdr& table = sections_[index];
    if (table.sh_size == 0 || table.sh_link >= sections_.size() ||
        !IsSymbolTable(sections_[table.sh_link]) || table.sh_info >= sections_.size() ||
        (table.sh_info != 0 && sections_[table.sh_info].sh_flags & SHF_ALLOC)) {
      return Damaged("section ", index, " is no table of dynamic relocations");
    }
    if (table.sh_info != 0) return absl::OkStatus();  // These relocate unloaded debug information.
    const auto relocations = ReadEntries<Elf64_Rela>(table);
    if (!relocations) return Damaged("section ", index, " ends within a relocation");
    const std::span<const std::byte> symbols = tables_.Content(sections_[table.sh_link]);
    for (size_t i = 0; i < relocations->size(); ++i) {
      const Elf64_Rela& relocation = (*relocations)[i];
      driver::ByteReader reader(symbols, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
      const auto symbol = reader.Read<Elf64_Sym>();
      if (!reader.ok() || SegmentOf(relocation.r_offset, RelocatedBytes(relocation)) == nullptr ||
          (ELF64_ST_TYPE(symbol.st_info) != STT_NOTYPE && !SegmentOf(symbol.st_value, 1))) {
        return Damaged("relocation ", i, " points outside what is loaded");
      }
    }
    return absl::OkStatus();
  }

  static uint64_t RelocatedBytes(const Elf64_Rela& relocation) {
    constexpr uint32_t kAbsolute64 = 3;
    constexpr uint32_t kRelative64 = 13;
    const uint32_t type = ELF64_R_TYPE(relocation.r_info);
    return type == kAbsolute64 || type == kRelative64 ? sizeof(uint64_t) : sizeof(uint32_t);
  }

  using Export = std::tuple<std::string_view, uint64_t, uint64_t>;  // Name, address and size.

  const std::span<const std::byte> image_;
  driver::ElfTables tables_ = {};
  const std::vector<Elf64_Shdr>& sections_ = tables_.sections;
  Elf64_Ehdr header_ = {};
  std::vector<Elf64_Phdr> loads_;
  std::set<std::string_view> names_;              // The names of the sections.
  std::map<uint32_t, std::set<Export>> exports_;  // Keyed by the symbol table's type.
  ElfFile file_;
};

}  // namespace

absl::StatusOr<ElfFile> ReadElfFile(std::span<const std::byte> image) {
  return ElfReader(image).Read();
}

}  // namespace halyard::amd
