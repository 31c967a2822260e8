#include "drivers/cpu/library_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <set>
#include <string_view>

#include "absl/strings/ascii.h"
#include "drivers/cpu/elf_file.h"
#include "halyard/driver/byte_reader.h"

namespace halyard::cpu {
namespace {

using Relocations = std::map<uint64_t, Elf64_Rela>;  // Keyed by address.

// Returns the printable, read-only string at `address`, if there is one.
std::optional<std::string> TextAt(const ElfFile& file, uint64_t address) {
  if (file.StaysWritable(address, 1) || file.IsCode(address)) return std::nullopt;
  std::string text;
  for (std::span<const std::byte> next; !(next = file.Content(address++, 1)).empty();) {
    const char letter = static_cast<char>(next[0]);
    if (letter == 0) return text;
    if (!absl::ascii_isprint(letter)) break;
    text += letter;
  }
  return std::nullopt;
}

// Returns true if `name` is the mangled name of a variable in `std` or `__gnu_cxx`, or its guard.
bool IsOfCxxLibrary(std::string_view name) {
  if (!name.starts_with("_Z")) return false;
  for (const std::string_view part : {"_Z", "GV", "Z", "N", "K"}) {
    if (name.starts_with(part)) name.remove_prefix(part.size());
  }
  return name.starts_with("St") || name.starts_with("9__gnu_cxx");
}

std::optional<size_t> HashValue(const ElfFile& file, const Relocations& relocations,
                                const Elf64_Sym& symbol) {
  constexpr uint32_t kPackedRelocations = 19;  // SHT_RELR, which older C libraries do not name.
  const uint64_t start = symbol.st_value;
  if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size > file.end_address() ||
      file.StaysWritable(start, symbol.st_size)) {
    return std::nullopt;
  }
  if (file.FindSection(kPackedRelocations) != nullptr &&
      symbol.st_shndx < file.tables().sections.size() &&
      (file.tables().sections[symbol.st_shndx].sh_flags & SHF_WRITE) != 0) {
    return std::nullopt;
  }
  std::string value(driver::AsText(file.Content(start, symbol.st_size)));
  value.resize(symbol.st_size);
  for (auto next = relocations.lower_bound(start);
       next != relocations.end() && next->first - start < symbol.st_size; ++next) {
    const Elf64_Rela& pointer = next->second;
    value.replace(pointer.r_offset - start, sizeof(uint64_t), sizeof(uint64_t), 0);
    const std::optional<std::string> text = TextAt(file, pointer.r_addend);
    if (ELF64_R_SYM(pointer.r_info) != 0 || !text) return std::nullopt;
    value += *text + '\0';
  }
  return std::hash<std::string>()(value);
}

}  // namespace

LibraryFile::LibraryFile(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return;
  fstat(file, &status_);
  void* start = mmap(nullptr, status_.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start != MAP_FAILED) bytes_ = std::span(static_cast<std::byte*>(start), status_.st_size);
  close(file);
}

LibraryFile::~LibraryFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

bool LibraryFile::DiffersFrom(const LibraryFile& other) const {
  if (bytes_.empty() || other.bytes_.empty()) return false;
  if (status_.st_dev == other.status_.st_dev && status_.st_ino == other.status_.st_ino)
    return false;
  return driver::AsText(bytes_) != driver::AsText(other.bytes_);
}

bool LibraryFile::MayLeaveCodeBehind() const {
  // The name prefixes of functions that take code to run later, or that can look such functions up.
  static constexpr std::string_view kPrefixes[] = {"pthread_create",
                                                   "thrd_create",
                                                   "_ZNSt6thread15_M_start_thread",
                                                   "clone",
                                                   "pthread_key_create",
                                                   "__pthread_key_create",
                                                   "tss_create",
                                                   "timer_create",
                                                   "mq_notify",
                                                   "aio_",
                                                   "on_exit",
                                                   "fopencookie",
                                                   "sigaction",
                                                   "signal",
                                                   "__sysv_signal",
                                                   "sigset",
                                                   "_ZSt13set_terminate",
                                                   "_ZSt15set_new_handler",
                                                   "_ZNSt6locale6global",
                                                   "dlsym",
                                                   "dlvsym"};
  const absl::StatusOr<ElfFile> file = ElfFile::Parse(bytes_);
  return !file.ok() || std::ranges::any_of(file->symbols(), [](const ElfFile::Symbol& symbol) {
    const auto begins = [&](std::string_view prefix) { return symbol.name.starts_with(prefix); };
    return !symbol.is_defined() && std::ranges::any_of(kPrefixes, begins);
  });
}

bool LibraryFile::SetsSignals() const {
  const absl::StatusOr<ElfFile> file = ElfFile::Parse(bytes_);
  return file.ok() && std::ranges::any_of(file->symbols(), [](const ElfFile::Symbol& symbol) {
           const std::string_view name = symbol.name;
           return !symbol.is_defined() &&
                  (name == "sigaction" || name == "signal" || name == "sigignore" ||
                   name == "sigset" || name.ends_with("v_signal") || name == "bsd_signal");
         });
}

std::map<std::string, UniqueVariable> LibraryFile::UniqueVariables() const {
  const absl::StatusOr<ElfFile> file = ElfFile::Parse(bytes_);
  if (!file.ok()) return {};
  Relocations relocations;
  std::set<const ElfFile::Symbol*> symbols;
  for (const Elf64_Shdr& section : file->tables().sections) {
    if (section.sh_type != SHT_RELA || (section.sh_flags & SHF_ALLOC) == 0) continue;
    for (const auto& relocation : driver::ReadTable<Elf64_Rela>(file->tables().Content(section))) {
      if (relocation.r_info == 0) continue;
      relocations.emplace(relocation.r_offset, relocation);
      const ElfFile::Symbol& symbol = file->symbols()[ELF64_R_SYM(relocation.r_info)];
      if (ELF64_ST_BIND(symbol.entry.st_info) == STB_GNU_UNIQUE) symbols.insert(&symbol);
    }
  }
  std::map<std::string, UniqueVariable> variables;
  for (const ElfFile::Symbol* symbol : symbols) {
    if (!symbol->is_defined() || IsOfCxxLibrary(symbol->name)) continue;
    variables[std::string(symbol->name)] = {HashValue(*file, relocations, symbol->entry)};
  }
  return variables;
}

}  // namespace halyard::cpu
