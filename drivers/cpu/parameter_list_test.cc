// What reflection says of parameters' types, with and without the record that newer objects have.

#include "drivers/cpu/parameter_list.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "drivers/cpu/testing/fixture.h"
#include "halyard/driver/elf_tables.h"

namespace halyard::cpu {
namespace {

using Traits = std::pair<NumberKind, Mutability>;

constexpr Traits kNoTraits = {NumberKind::kUnknown, Mutability::kUnknown};

// What all the parameters of each kernel in testing/parameters.cc are.
const std::map<std::string, Traits> kTraits = {
    {"integers", {NumberKind::kInteger, Mutability::kUnknown}},
    {"integer_aliases", {NumberKind::kInteger, Mutability::kUnknown}},
    {"floats", {NumberKind::kFloat, Mutability::kUnknown}},
    {"float_aliases", {NumberKind::kFloat, Mutability::kUnknown}},
    {"other_values", kNoTraits},
    {"const_pointers", {NumberKind::kUnknown, Mutability::kConst}},
    {"const_aliases", {NumberKind::kUnknown, Mutability::kConst}},
    {"mutable_pointers", {NumberKind::kUnknown, Mutability::kMutable}},
    {"mutable_aliases", {NumberKind::kUnknown, Mutability::kMutable}},
};

void ExpectTraits(const std::string& object, bool knows_aliases) {
  const std::vector<KernelInfo> kernels = InspectExecutable(BytesOf(object))->front().kernels;
  ASSERT_EQ(kernels.size(), kTraits.size());
  for (const KernelInfo& kernel : kernels) {
    const bool is_known = knows_aliases || !kernel.name.ends_with("aliases");
    for (const ParameterInfo& parameter : kernel.parameters) {
      EXPECT_EQ(Traits(parameter.number_kind, parameter.mutability),
                is_known ? kTraits.at(kernel.name) : kNoTraits)
          << kernel.name << " at " << parameter.offset_bytes;
    }
  }
}

// Overwrites the types in each descriptor with the padding that older objects have there.
std::string WithoutTypes(std::string object) {
  const driver::ElfTables elf = driver::ElfTables::Read(BytesOf(object)).value();
  const Elf64_Shdr table = *std::ranges::find(elf.sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  for (const Elf64_Sym& symbol : driver::ReadTable<Elf64_Sym>(elf.Content(table))) {
    if (!elf.String(table.sh_link, symbol.st_name)->starts_with("halyard_kernel_")) continue;
    const Elf64_Shdr& section = elf.sections[symbol.st_shndx];
    driver::ByteReader reader(elf.image, section.sh_offset + symbol.st_value - section.sh_addr);
    const uint32_t count = reader.Read<kernel::host_abi::Descriptor>().parameter_count;
    reader.Take(count * sizeof(kernel::host_abi::Parameter));
    reader.ReadString();
    std::fill_n(&object[reader.position()], count, '\0');
  }
  return object;
}

TEST(ParameterListTest, AnObjectRecordsEachParametersType) {
  ExpectTraits(ReadObject("parameters"), /*knows_aliases=*/true);
}

TEST(ParameterListTest, AnOlderObjectHasTheTypesThatItsTextLeavesNoDoubtOf) {
  ExpectTraits(WithoutTypes(ReadObject("parameters")), /*knows_aliases=*/false);
}

TEST(ParameterListTest, ANameIsToldFromItsType) {
  using enum kernel::host_abi::Type;
  const struct {
    std::string_view declaration;
    std::string_view name;
    kernel::host_abi::Type type;
  } cases[] = {
      {"float a", "a", kFloat},
      {" unsigned n", "n", kInteger},
      {" unsigned int", "", kInteger},
      {" std::uint32_t", "", kInteger},
      {" float _Complex", "", kOther},
      {" float _Complex z", "z", kOther},
      {" mine::uint32_t n", "n", kOther},
      {" Vector<float> v", "v", kOther},
      {" Traits<int>::size_t n", "n", kOther},
      {" const float *constant", "constant", kConstPointer},
      {" float*__restrict__ y", "y", kMutablePointer},
      {" float* const y", "y", kMutablePointer},
      {" Row* y", "y", kOther},
      {" [[maybe_unused]] float* y", "y", kMutablePointer},
      {" const float* x [[maybe_unused]]", "", kConstPointer},
      {" const float* x [[deprecated]]", "", kOther},
      {" const float rows[2][2]", "", kConstPointer},
  };
  for (const auto& [declaration, name, type] : cases) {
    EXPECT_EQ(DeclaredName(declaration), name) << declaration;
    EXPECT_EQ(DeclaredType(declaration, 4), type) << declaration;
  }
}

}  // namespace
}  // namespace halyard::cpu
