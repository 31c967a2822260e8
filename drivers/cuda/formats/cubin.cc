#include "drivers/cuda/formats/cubin.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drivers/common/mangled_name.h"
#include "drivers/cuda/formats/rules.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/driver/elf_tables.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {
namespace {

using driver::ByteReader;
using driver::ElfTables;

// NVIDIA does not document these values. They are as ptxas writes them and cuobjdump names them.
constexpr uint8_t kEntrySymbol = 0x10;              // In `st_other`.
constexpr uint8_t kSizedFormat = 0x04;              // EIFMT_SVAL: the value is a size.
constexpr uint8_t kRequiredSizeAttribute = 0x10;    // EIATTR_REQNTID
constexpr uint8_t kParameterAttribute = 0x17;       // EIATTR_KPARAM_INFO
constexpr uint8_t kClusterSizeAttribute = 0x3d;     // EIATTR_CTA_PER_CLUSTER
constexpr uint8_t kLargeParameterAttribute = 0x45;  // EIATTR_KPARAM_INFO_V2
constexpr int kParameterSizeShift = 18;

// From sm_90 on, a kernel's shared section begins with memory that the system reserves.
constexpr std::string_view kReservedSharedSymbol = ".nv.reservedSmem.offset0";
constexpr uint64_t kReservedSharedBytes = 1024;

// The bank of constant memory that has a module's `__constant__` variables.
constexpr std::string_view kConstantSection = ".nv.constant3";

struct AttributeRecord {
  uint8_t format;
  uint8_t attribute;
  uint16_t value;
};

struct ParameterRecord {
  uint32_t symbol;
  uint16_t ordinal;
  uint16_t offset_bytes;
  uint32_t size_and_flags;
};

absl::Status DamagedCubin(absl::string_view what) {
  return InvalidImage("the cubin is damaged: ", what);
}

ParameterInfo ReadParameter(const ParameterRecord& record, bool is_large) {
  const uint32_t size_bytes =
      is_large ? record.size_and_flags & UINT16_MAX : record.size_and_flags >> kParameterSizeShift;
  // A cubin does not distinguish a pointer from another value of the same size.
  return {.kind = size_bytes == sizeof(uint64_t) ? ParameterKind::kPointer : ParameterKind::kValue,
          .offset_bytes = record.offset_bytes,
          .size_bytes = size_bytes};
}

// Reads a kernel's .nv.info section.
absl::Status ReadKernelAttributes(std::span<const std::byte> section, KernelInfo& kernel) {
  std::multimap<size_t, ParameterInfo> parameters;
  for (ByteReader records(section); records.position() < section.size();) {
    const auto record = records.Read<AttributeRecord>();
    ByteReader value(records.Take(record.format == kSizedFormat ? record.value : 0));
    if (record.attribute == kRequiredSizeAttribute) {
      kernel.workgroup_size = value.Read<std::array<uint32_t, 3>>();
    } else if (record.attribute == kClusterSizeAttribute) {
      kernel.cluster_size = value.Read<std::array<uint32_t, 3>>();
    } else if (const bool is_large = record.attribute == kLargeParameterAttribute;
               is_large || record.attribute == kParameterAttribute) {
      const auto parameter = value.Read<ParameterRecord>();
      parameters.emplace(parameter.ordinal, ReadParameter(parameter, is_large));
    }
    if (!records.ok() || !value.ok()) return DamagedCubin("a kernel's attributes are cut off");
  }
  for (const auto& [ordinal, parameter] : parameters) {
    const uint32_t end = parameter.offset_bytes + parameter.size_bytes;
    if (ordinal != kernel.parameters.size() || parameter.offset_bytes < kernel.argument_bytes ||
        end > kMaxArgumentBytes) {
      return DamagedCubin("a kernel's parameters are out of place");
    }
    kernel.parameters.push_back(parameter);
    kernel.argument_bytes = end;
  }
  return absl::OkStatus();
}

class CubinReader {
 public:
  explicit CubinReader(ElfTables elf) : elf_(std::move(elf)) {}

  absl::StatusOr<ExecutableInfo> Read() {
    HALYARD_RETURN_IF_ERROR(CheckHeader());
    if (const absl::Status status = elf_.CheckLimits(); !status.ok()) {
      return DamagedCubin(status.message());
    }
    HALYARD_RETURN_IF_ERROR(IndexSections());
    const Elf64_Shdr* table = FindSection(".symtab");
    if (table == nullptr || table->sh_type != SHT_SYMTAB) return DamagedCubin("it has no symbols");
    const auto symbols = driver::ReadTable<Elf64_Sym>(elf_.Content(*table));
    HALYARD_RETURN_IF_ERROR(CheckRelocations(symbols.size()));

    ExecutableInfo info;
    uint64_t reserved_shared_bytes = 0;
    for (const Elf64_Sym& symbol : symbols) {
      const std::optional<std::string_view> name = elf_.String(table->sh_link, symbol.st_name);
      if (!name || (symbol.st_shndx >= elf_.sections.size() && symbol.st_shndx < SHN_LORESERVE)) {
        return DamagedCubin("a symbol is out of range");
      }
      if (name == kReservedSharedSymbol) reserved_shared_bytes = kReservedSharedBytes;
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= elf_.sections.size()) continue;
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & kEntrySymbol) != 0) {
        info.kernels.push_back({.name = std::string(*name)});
      } else if (IsVariable(symbol) && IsUsersGlobal(*name)) {
        info.globals.push_back(
            {std::string(*name), symbol.st_size, names_[symbol.st_shndx] == kConstantSection});
      }
    }
    for (KernelInfo& kernel : info.kernels) {
      HALYARD_RETURN_IF_ERROR(ReadKernel(reserved_shared_bytes, kernel));
      common::CompleteFromMangledName(kernel);
    }
    return info;
  }

 private:
  absl::Status CheckHeader() const {
    const Elf64_Ehdr& header = elf_.header;
    if (!driver::AsText(elf_.image).starts_with(ELFMAG) || header.e_machine != EM_CUDA ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_shentsize != sizeof(Elf64_Shdr) ||
        (header.e_phnum != 0 && header.e_phentsize != sizeof(Elf64_Phdr))) {
      return DamagedCubin("its header is not that of a 64-bit cubin");
    }
    if (header.e_type != ET_EXEC) {
      return InvalidImage("the cubin is not linked; build it without -rdc, or run nvlink on it");
    }
    for (const Elf64_Phdr& segment : elf_.segments) {
      if (!Holds(segment.p_offset, segment.p_filesz)) {
        return DamagedCubin("a segment lies outside the file");
      }
    }
    return absl::OkStatus();
  }

  absl::Status IndexSections() {
    for (const Elf64_Shdr& section : elf_.sections) {
      const std::optional<std::string_view> name = elf_.Name(section);
      if (!name || (HasContent(section, *name) && !Holds(section.sh_offset, section.sh_size))) {
        return DamagedCubin("a section lies outside the file");
      }
      sections_.emplace(*name, &section);
      names_.push_back(*name);
    }
    return absl::OkStatus();
  }

  // From sm_100 on, sections have second copies. The copies of shared-memory sections have no
  // content, but their type is not SHT_NOBITS.
  static bool HasContent(const Elf64_Shdr& section, std::string_view name) {
    return section.sh_type != SHT_NOBITS && !name.starts_with(".nv.merc.nv.shared");
  }

  // Here and elsewhere `sh_link` goes unchecked: NVIDIA's own libraries ship with wrong ones.
  absl::Status CheckRelocations(size_t symbol_count) const {
    for (const Elf64_Shdr& section : elf_.sections) {
      if (section.sh_type != SHT_REL && section.sh_type != SHT_RELA) continue;
      const size_t stride = section.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
      for (uint64_t offset = 0; offset < section.sh_size; offset += stride) {
        ByteReader reader(elf_.Content(section), offset);
        const auto relocation = reader.Read<Elf64_Rel>();
        if (!reader.ok() || ELF64_R_SYM(relocation.r_info) >= symbol_count ||
            section.sh_info >= elf_.sections.size() ||
            relocation.r_offset >= elf_.sections[section.sh_info].sh_size) {
          return DamagedCubin("a relocation is out of range");
        }
      }
    }
    return absl::OkStatus();
  }

  bool IsVariable(const Elf64_Sym& symbol) const {
    const std::string_view section = names_[symbol.st_shndx];
    return ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
           (section.starts_with(".nv.global") || section == kConstantSection);
  }

  absl::Status ReadKernel(uint64_t reserved_shared_bytes, KernelInfo& kernel) {
    const Elf64_Shdr* attributes = FindSection(".nv.info." + kernel.name);
    if (attributes == nullptr) return DamagedCubin("a kernel has no attributes");
    attribute_bytes_ += elf_.Content(*attributes).size();
    if (attribute_bytes_ > elf_.image.size())
      return DamagedCubin("its kernels' attributes overlap");
    if (const Elf64_Shdr* shared = FindSection(".nv.shared." + kernel.name)) {
      if (shared->sh_size > UINT32_MAX)
        return DamagedCubin("a kernel's shared memory is over 4 GiB");
      kernel.shared_memory_bytes =
          static_cast<uint32_t>(shared->sh_size - std::min(shared->sh_size, reserved_shared_bytes));
    }
    return ReadKernelAttributes(elf_.Content(*attributes), kernel);
  }

  bool Holds(uint64_t offset, uint64_t size_bytes) const {
    return ByteReader(elf_.image, offset).Take(size_bytes).size() == size_bytes;
  }

  const Elf64_Shdr* FindSection(std::string_view name) const {
    const auto found = sections_.find(name);
    return found != sections_.end() ? found->second : nullptr;
  }

  const ElfTables elf_;
  std::map<std::string_view, const Elf64_Shdr*> sections_;
  std::vector<std::string_view> names_;  // The name of each section.
  uint64_t attribute_bytes_ = 0;         // The total for the kernels read so far.
};

}  // namespace

bool IsUnlinkedCubin(std::span<const std::byte> image) {
  return ByteReader(image).Read<Elf64_Ehdr>().e_type == ET_REL;
}

absl::StatusOr<ExecutableInfo> ReflectCubin(std::span<const std::byte> image) {
  std::optional<ElfTables> elf = ElfTables::Read(image);
  if (!elf) return InvalidImage("the cubin is cut off at ", image.size(), " bytes");
  return CubinReader(*std::move(elf)).Read();
}

}  // namespace halyard::cuda
