// Host objects that would make endless work. driver_test.cc has those that are damaged.

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "drivers/cpu/testing/fixture.h"
#include "halyard/driver/elf_tables.h"
#include "halyard/reflection.h"

namespace halyard::cpu {
namespace {

class HostObjectLimitTest : public testing::Test {
 protected:
  template <typename T>
  void Write(size_t offset, const T& value) {
    file_.resize(std::max(file_.size(), offset + sizeof(value)));
    std::memcpy(&file_[offset], &value, sizeof(value));
  }

  std::span<const std::byte> Image() const { return std::as_bytes(std::span(file_)); }
  std::string Refusal() const { return InspectExecutable(Image()).status().ToString(); }

  std::string file_ = ReadObject("kernels");
};

TEST_F(HostObjectLimitTest, SegmentsAreFew) {
  file_.append(1 << 16, '\0');
  Write(offsetof(Elf64_Ehdr, e_phnum), uint16_t{257});
  EXPECT_THAT(Refusal(), testing::HasSubstr("over the limit of 256"));
}

TEST_F(HostObjectLimitTest, SymbolsCannotMultiplyADescriptor) {
  const driver::ElfTables elf = driver::ElfTables::Read(Image()).value();
  const auto found = std::ranges::find(elf.sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  Elf64_Shdr table = *found;
  Elf64_Sym descriptor = {};
  for (const Elf64_Sym& symbol : driver::ReadTable<Elf64_Sym>(elf.Content(table))) {
    if (symbol.st_size > descriptor.st_size && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) {
      descriptor = symbol;
    }
  }
  // In its place comes a table at the end of the file, which is not loaded.
  table.sh_flags = 0;
  table.sh_offset = file_.size();
  table.sh_size = 10'000 * sizeof(descriptor);
  while (file_.size() < table.sh_offset + table.sh_size) Write(file_.size(), descriptor);
  Write(elf.header.e_shoff + (found - elf.sections.begin()) * sizeof(table), table);
  EXPECT_THAT(Refusal(), testing::HasSubstr("descriptors overlap"));
}

}  // namespace
}  // namespace halyard::cpu
