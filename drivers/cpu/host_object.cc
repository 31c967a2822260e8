#include "drivers/cpu/host_object.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "drivers/cpu/parameter_list.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/kernel/host_abi.h"
#include "halyard/status_macros.h"

namespace halyard::cpu {
namespace {

namespace abi = kernel::host_abi;

void SetType(ParameterInfo& parameter, abi::Type type) {
  if (parameter.kind == ParameterKind::kPointer) {
    if (type == abi::Type::kConstPointer) parameter.mutability = Mutability::kConst;
    if (type == abi::Type::kMutablePointer) parameter.mutability = Mutability::kMutable;
  } else {
    if (type == abi::Type::kInteger) parameter.number_kind = NumberKind::kInteger;
    if (type == abi::Type::kFloat) parameter.number_kind = NumberKind::kFloat;
  }
}

// Returns nothing for a kernel that is absent from this variant.
absl::StatusOr<std::optional<KernelInfo>> ReadKernel(std::string_view name,
                                                     std::span<const std::byte> bytes) {
  constexpr uint32_t kMaxArgumentBytes = 1 << 20;
  driver::ByteReader reader(bytes);
  const auto descriptor = reader.Read<abi::Descriptor>();
  if (reader.ok() && (descriptor.version == 0 || descriptor.version > abi::kVersion)) {
    return absl::InvalidArgumentError(absl::StrCat("the host object has kernels of version ",
                                                   descriptor.version, "; this library reads 1 to ",
                                                   abi::kVersion));
  }

  KernelInfo info{.name = std::string(name)};
  for (uint32_t i = 0; i < descriptor.parameter_count && reader.ok(); ++i) {
    const auto [offset_bytes, size_bytes, pointee_alignment] = reader.Read<abi::Parameter>();
    const bool is_pointer = pointee_alignment != 0;
    if (offset_bytes < info.argument_bytes ||
        uint64_t{offset_bytes} + size_bytes > kMaxArgumentBytes ||
        (is_pointer && (size_bytes != sizeof(void*) || !std::has_single_bit(pointee_alignment)))) {
      return Damaged("a kernel's parameter is impossible");
    }
    info.parameters.push_back({.kind = is_pointer ? ParameterKind::kPointer : ParameterKind::kValue,
                               .offset_bytes = offset_bytes,
                               .size_bytes = size_bytes,
                               .buffer_alignment_bytes = std::max(pointee_alignment, 1U)});
    info.argument_bytes = offset_bytes + size_bytes;
  }
  std::vector<std::string_view> declarations = SplitParameterList(reader.ReadString());
  if (!reader.ok()) return Damaged("a kernel's descriptor is cut off");
  // A shift or a comparison among template arguments may have hidden a comma.
  if (declarations.size() != info.parameters.size()) {
    declarations.assign(info.parameters.size(), "");
  }
  for (size_t i = 0; i < declarations.size(); ++i) {
    ParameterInfo& parameter = info.parameters[i];
    parameter.name = DeclaredName(declarations[i]);
    const auto recorded = reader.Read<uint8_t>();
    SetType(parameter, recorded != 0 ? static_cast<abi::Type>(recorded)
                                     : DeclaredType(declarations[i], parameter.size_bytes));
  }
  if (descriptor.version == 1) return info;

  const auto [size, is_absent] = reader.Read<abi::Properties>();
  if (!reader.ok()) return Damaged("a kernel's descriptor is cut off");
  if (is_absent != 0) return std::nullopt;
  if (size.x != 0) info.workgroup_size = {size.x, size.y, size.z};
  return info;
}

}  // namespace

absl::StatusOr<ExecutableInfo> ReflectHostObject(std::span<const std::byte> image) {
  HALYARD_ASSIGN_OR_RETURN(const ElfFile file, ElfFile::Parse(image));
  return ReflectHostObject(file);
}

absl::StatusOr<ExecutableInfo> ReflectHostObject(const ElfFile& file) {
  ExecutableInfo info;
  uint64_t descriptor_bytes = 0;
  for (const auto& [name, symbol] : file.symbols()) {
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT) continue;
    if (const std::string_view prefix = abi::kDescriptorPrefix; name.starts_with(prefix)) {
      const std::span<const std::byte> descriptor = file.Content(symbol.st_value, symbol.st_size);
      descriptor_bytes += descriptor.size();
      if (descriptor_bytes > file.tables().image.size()) {
        return Damaged("its kernels' descriptors overlap");
      }
      HALYARD_ASSIGN_OR_RETURN(std::optional<KernelInfo> kernel,
                               ReadKernel(name.substr(prefix.size()), descriptor));
      if (kernel) info.kernels.push_back(*std::move(kernel));
    } else if (!name.starts_with("_Z") && file.StaysWritable(symbol.st_value, symbol.st_size)) {
      info.globals.push_back({std::string(name), symbol.st_size});
    }
  }
  if (descriptor_bytes == 0) {
    return absl::InvalidArgumentError(
        "the shared object has no kernels; define them with <halyard/kernel.h>");
  }
  std::ranges::sort(info.kernels, {}, &KernelInfo::name);
  std::ranges::sort(info.globals, {}, &GlobalInfo::name);
  return info;
}

}  // namespace halyard::cpu
