#include "drivers/amd/code_object.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <set>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "drivers/amd/damaged.h"
#include "drivers/amd/elf_file.h"
#include "drivers/amd/metadata.h"
#include "drivers/amd/targets.h"
#include "halyard/driver/align.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/status_macros.h"

namespace halyard::amd {
namespace {

using driver::Quoted;

// HIP's `__managed__ int x` is `x.managed`, and a pointer `x` that only HIP's loader fills in.
constexpr std::string_view kManagedSuffix = ".managed";

struct KernelDescriptor {
  uint32_t group_bytes;
  uint32_t private_bytes;
  uint32_t kernarg_bytes;  // 0 if the assembler was not told.
  uint32_t reserved;
  uint64_t entry_offset;  // Relative to the descriptor; it may wrap around.
  std::array<std::byte, 34> registers;
  uint16_t kernarg_preload;
  uint32_t padding;
};

// The GPU uses the descriptor and the host uses the metadata, so the two must agree.
absl::Status ReadDescriptor(const ElfFile& elf, const ElfObject& symbol, KernelAbi& abi) {
  constexpr uint64_t kDescriptorBytes = sizeof(KernelDescriptor);
  constexpr uint16_t kPreloadLengthMask = 0x7f;
  constexpr uint64_t kEntryAlignment = 256;
  if (symbol.content.size() != kDescriptorBytes || symbol.address % kDescriptorBytes != 0) {
    return Damaged(Quoted(abi.symbol), " is no kernel descriptor");
  }
  const auto descriptor = driver::ByteReader(symbol.content).Read<KernelDescriptor>();
  if (descriptor.group_bytes != abi.group_bytes || descriptor.private_bytes != abi.private_bytes ||
      descriptor.kernarg_bytes > driver::AlignUp(abi.kernarg_bytes, abi.kernarg_alignment)) {
    return Damaged(Quoted(abi.symbol), " and the metadata disagree on its sizes");
  }
  const uint64_t entry = symbol.address + descriptor.entry_offset;
  const bool is_code = std::ranges::any_of(elf.code, [entry](const ElfFile::Range& code) {
    return entry - code.address < code.size_bytes;
  });
  if (!is_code || entry % kEntryAlignment != 0) {
    return Damaged(Quoted(abi.symbol), " does not point at code");
  }
  abi.preloads_kernargs = (descriptor.kernarg_preload & kPreloadLengthMask) != 0;
  return absl::OkStatus();
}

// The routines of ROCm's device library that an object has kept, and its managed variables.
struct LinkedServices {
  explicit LinkedServices(const ElfFile& elf) {
    for (const auto& [name, address, size_bytes] : elf.functions) {
      hostcall |= name.starts_with("__ockl_hostcall") || name.starts_with("__ockl_printf") ||
                  name.starts_with("__ockl_fprintf");
      heap |= name.starts_with("__ockl_dm_");
      grid_sync |= name == "__ockl_grid_sync" || name == "__ockl_gws_barrier";
    }
    for (const ElfObject& object : elf.objects) managed |= object.name.ends_with(kManagedSuffix);
  }

  bool hostcall = false;
  bool heap = false;
  bool grid_sync = false;
  bool managed = false;
};

// Returns the runtime service that a kernel needs, or null. LLVM omits each service's argument that
// it can prove unused. Without optimization or with an indirect call, it declares them all,
// including `grid_sync`. Then only the routines that are linked into the object tell.
const char* NeededService(const DeclaredServices& declared, const Metadata& metadata,
                          const LinkedServices& linked) {
  const bool is_proven = !declared.grid_sync;
  const bool allocates = declared.heap && (is_proven || linked.heap);
  const bool prints = (declared.hostcall && (is_proven || linked.hostcall)) ||
                      (declared.printf_buffer && metadata.has_printf_formats);
  if (allocates && prints && !is_proven) return "printf, assert or the device heap";
  if (allocates) return "the device heap";
  if (prints) return "printf or assert";
  if (declared.opencl_object) return "an OpenCL image, sampler, pipe, queue or local pointer";
  if (linked.managed) return "managed variables";
  return metadata.has_constructors ? "the constructors of its globals" : nullptr;
}

// Returns the names of the functions that have the instruction `ds_gws_barrier`.
std::unordered_set<std::string_view> FindGlobalBarriers(const ElfFile& elf) {
  constexpr uint32_t kGfx9Barrier = 0xd93b'0000;
  constexpr uint32_t kGfx10Barrier = 0xd876'0000;
  std::set<uint64_t> addresses;
  for (const ElfFile::Range& code : elf.code) {
    for (size_t at = 0; at + sizeof(uint32_t) <= code.content.size(); at += sizeof(uint32_t)) {
      uint32_t word = 0;
      std::memcpy(&word, &code.content[at], sizeof(word));
      if (word == kGfx9Barrier || word == kGfx10Barrier) addresses.insert(code.address + at);
    }
  }
  std::unordered_set<std::string_view> names;
  for (const auto& [name, address, size_bytes] : elf.functions) {
    const auto next = addresses.lower_bound(address);
    if (next != addresses.end() && *next - address < size_bytes) names.insert(name);
  }
  return names;
}

// GPUs without that instruction meet in memory, which an argument points to. Before version 5, or
// if even the default queue is declared, LLVM has not told which arguments are used.
bool MeetsInMemory(const DeclaredServices& declared, uint32_t version,
                   const LinkedServices& linked) {
  const bool is_proven = version >= 5 && !declared.default_queue;
  return declared.grid_sync && (is_proven || linked.grid_sync);
}

// Returns false for descriptors and for the variables that compilers export for themselves.
bool IsUsersGlobal(const ElfObject& object) {
  return object.size_bytes != 0 && object.name.find('.') == std::string_view::npos &&
         !object.name.starts_with("__hip_cuid_") && !object.name.starts_with("__oclc_");
}

}  // namespace

absl::StatusOr<CodeObject> ReadCodeObject(std::span<const std::byte> image) {
  HALYARD_ASSIGN_OR_RETURN(const ElfFile elf, ReadElfFile(image));
  HALYARD_ASSIGN_OR_RETURN(Metadata metadata, ReadMetadata(elf.metadata));
  const std::optional<std::string> target = TargetOfFlags(elf.flags);
  if (target && !metadata.target.empty() && *target != CanonicalTarget(metadata.target)) {
    return Damaged("its header is for ", *target, " and its metadata for ",
                   Quoted(metadata.target));
  }

  CodeObject object = {.version = elf.version};
  std::unordered_map<std::string_view, const ElfObject*> symbols;
  for (const ElfObject& symbol : elf.objects) {
    if (!symbols.emplace(symbol.name, &symbol).second) {
      return Damaged("it defines ", Quoted(symbol.name), " twice");
    }
  }
  for (const ElfObject& symbol : elf.objects) {
    if (IsUsersGlobal(symbol) &&
        !symbols.contains(std::string(symbol.name).append(kManagedSuffix))) {
      object.info.globals.push_back(
          {std::string(symbol.name), symbol.size_bytes, symbol.is_constant});
    }
  }
  std::ranges::sort(object.info.globals, {}, &GlobalInfo::name);

  const LinkedServices linked(elf);
  const std::unordered_set<std::string_view> with_barrier = FindGlobalBarriers(elf);
  std::unordered_set<std::string> names;
  for (KernelMetadata& kernel : metadata.kernels) {
    const auto symbol = symbols.find(kernel.abi.symbol);
    if (symbol == symbols.end() || !kernel.abi.symbol.ends_with(".kd")) {
      return Damaged("it lacks the descriptor ", Quoted(kernel.abi.symbol));
    }
    if (!names.insert(kernel.info.name).second) {
      return Damaged("it has two kernels named ", Quoted(kernel.info.name));
    }
    HALYARD_RETURN_IF_ERROR(ReadDescriptor(elf, *symbol->second, kernel.abi));
    kernel.abi.needed_service = NeededService(kernel.services, metadata, linked);
    kernel.info.needs_cooperative_launch = with_barrier.contains(kernel.info.name) ||
                                           MeetsInMemory(kernel.services, elf.version, linked);
    if (!kernel.refusal.ok()) {
      object.refusals.emplace(kernel.info.name, kernel.refusal);
      kernel.info = {.name = kernel.info.name, .problem = std::string(kernel.refusal.message())};
      kernel.abi = {};
    }
    object.info.kernels.push_back(std::move(kernel.info));
    object.abis.push_back(std::move(kernel.abi));
  }
  return object;
}

absl::Status CheckNeedsNoRuntime(const CodeObject& object, size_t index) {
  const char* service = object.abis[index].needed_service;
  if (service == nullptr) return absl::OkStatus();
  return driver::Error(absl::StatusCode::kUnimplemented, "the kernel ",
                       Quoted(object.info.kernels[index].name), " needs ", service,
                       ", which only a language's runtime provides; build it without, or use the "
                       "hip driver");
}

absl::Status CheckWaveSize(const KernelAbi& abi, const KernelOptions& options) {
  if (options.subgroup_size == 0 || options.subgroup_size == abi.wave_size) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrCat(
      "the code object fixes the wavefront size of ", abi.symbol, " at ", abi.wave_size,
      "; for subgroups of ", options.subgroup_size, ", compile it with ",
      options.subgroup_size == 64 ? "-mwavefrontsize64" : "-mno-wavefrontsize64"));
}

absl::StatusOr<ExecutableInfo> Reflect(const driver::Variant& variant) {
  HALYARD_ASSIGN_OR_RETURN(CodeObject object, ReadCodeObject(variant.images.front()));
  return std::move(object.info);
}

std::string NameTarget(std::span<const std::byte> image) {
  constexpr uint8_t kAbiOfVersionFour = 2;
  const auto header = driver::ByteReader(image).Read<Elf64_Ehdr>();
  // Older versions keep their modes in other bits. Naming them without modes lets them be selected,
  // and then rejected with a clear error.
  const bool has_modes = header.e_ident[EI_ABIVERSION] >= kAbiOfVersionFour;
  const uint32_t flags = has_modes ? header.e_flags : header.e_flags & UINT8_MAX;
  if (std::optional<std::string> target = TargetOfFlags(flags)) return *std::move(target);
  // The processor is older or newer than the table, so read its name from the metadata.
  const absl::StatusOr<ElfFile> elf = ReadElfFile(image);
  const absl::StatusOr<Metadata> metadata = elf.ok() ? ReadMetadata(elf->metadata) : elf.status();
  if (!metadata.ok() || metadata->target.empty()) return "amdgcn";
  return driver::Printable(CanonicalTarget(metadata->target));
}

}  // namespace halyard::amd
