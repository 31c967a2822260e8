// The structure of a 64-bit ELF shared object.

#ifndef DRIVERS_CPU_ELF_FILE_H_
#define DRIVERS_CPU_ELF_FILE_H_

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/driver/elf_tables.h"

namespace halyard::cpu {

absl::Status Damaged(std::string_view what);

// Returns true if `library` names a part of the C or C++ runtime.
bool IsRuntime(std::string_view library);

// The system's loader trusts a file, and crashes on a damaged one. So `Parse` checks that segments,
// sections, the dynamic table, symbols and relocations lie in the file and agree with each other.
// Damage to the code itself only shows in the checksum of a compressed bundle.
class ElfFile {
 public:
  struct Symbol {
    std::string_view name;
    Elf64_Sym entry;

    bool is_defined() const { return entry.st_shndx != SHN_UNDEF; }
  };

  // `image` must outlive the result.
  static absl::StatusOr<ElfFile> Parse(std::span<const std::byte> image);

  const driver::ElfTables& tables() const { return tables_; }

  // All the dynamic symbols, both defined and imported.
  const std::vector<Symbol>& symbols() const { return symbols_; }

  // The entries of the dynamic table before DT_NULL.
  const std::vector<Elf64_Dyn>& dynamic() const { return dynamic_; }

  // Returns the shared libraries that the object needs, other than the C and C++ runtimes.
  std::vector<std::string_view> ExtraLibraries() const;

  // Returns the first section of `type`, or null. SHT_DYNSYM and SHT_DYNAMIC always exist.
  const Elf64_Shdr* FindSection(uint32_t type) const;

  // The end of the last segment, relative to the load address.
  uint64_t end_address() const { return end_address_; }

  // Returns the file's bytes for an address range, or an empty span unless it has all of them.
  std::span<const std::byte> Content(uint64_t address, uint64_t size_bytes) const;

  // Returns true if the range is writable once the object is loaded.
  bool StaysWritable(uint64_t address, uint64_t size_bytes) const;

  bool IsCode(uint64_t address) const { return FindSegment(PT_LOAD, PF_X, address, 1) != nullptr; }

 private:
  explicit ElfFile(driver::ElfTables tables) : tables_(std::move(tables)) {}

  absl::Status CheckHeader() const;
  absl::Status CheckLayout();
  absl::Status ReadDynamicTable();
  absl::Status ReadSymbols();
  absl::Status CheckRelocations(uint64_t symbol_count) const;

  // Returns the segment of `type` that has all of `flags` and contains the range, or null.
  const Elf64_Phdr* FindSegment(uint32_t type, uint32_t flags, uint64_t address,
                                uint64_t size_bytes) const;

  driver::ElfTables tables_;
  uint64_t end_address_ = 0;
  std::vector<Elf64_Dyn> dynamic_;
  std::vector<Symbol> symbols_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_ELF_FILE_H_
