#include "tools/sim/cuda/driver/module.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

#include "tools/sim/cuda/error.h"

namespace halyard::sim::cuda {
namespace {

constexpr uint32_t kFatbinMagic = 0xba55'ed50;

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t entries_bytes;
};

struct FatbinEntry {
  static constexpr uint16_t kPtx = 1;
  static constexpr uint16_t kCubin = 2;
  static constexpr uint64_t kLz4 = 0x2000;
  static constexpr uint64_t kZstd = 0x8000;

  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t compressed_bytes;
  uint32_t unused_at_20[2];
  uint32_t target;
  uint64_t unused_at_32;
  uint64_t flags;
  uint64_t unused_at_48;
  uint64_t expanded_bytes;
};

template <typename T>
T Read(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

// Machine code runs on later cards of its own generation only.
bool RunsCubin(const ptx::Machine& machine, uint32_t target) {
  return target / 10 == machine.target / 10 && target <= machine.target;
}

ptx::Program LoadCubin(const char* image, const ptx::Machine& machine) {
  const auto header = Read<Elf64_Ehdr>(image);
  if (header.e_machine != EM_CUDA) throw Error(CUDA_ERROR_INVALID_IMAGE);
  ptx::Program program;
  program.target = (header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xff;
  if (!RunsCubin(machine, program.target)) throw Error(CUDA_ERROR_NO_BINARY_FOR_GPU);

  const auto section = [&](uint32_t index) {
    if (index >= header.e_shnum) throw Error(CUDA_ERROR_INVALID_IMAGE);
    return Read<Elf64_Shdr>(image + header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (uint32_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_SYMTAB) continue;
    for (uint64_t offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
      const auto symbol = Read<Elf64_Sym>(image + table.sh_offset + offset);
      const char* name = image + section(table.sh_link).sh_offset + symbol.st_name;
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) {
        constexpr uint8_t kEntry = 0x10;
        ptx::Function& function = program.functions.emplace_back();
        function.name = name;
        function.is_kernel = (symbol.st_other & kEntry) != 0;
      } else if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF) {
        const ptx::Region region = machine.allocate(symbol.st_size, 16, true);
        const Elf64_Shdr home = section(symbol.st_shndx);
        std::memset(region.bytes.get(), 0, symbol.st_size);
        if (home.sh_type == SHT_PROGBITS) {
          std::memcpy(region.bytes.get(), image + home.sh_offset + symbol.st_value, symbol.st_size);
        }
        program.globals.emplace(name, ptx::Global{region.address, symbol.st_size});
      }
    }
  }
  return program;
}

std::string Payload(const char* at) {
  const auto entry = Read<FatbinEntry>(at);
  const char* stored = at + entry.header_bytes;
  if ((entry.flags & (FatbinEntry::kLz4 | FatbinEntry::kZstd)) == 0) {
    return {stored, entry.padded_bytes};
  }
  if (entry.compressed_bytes > entry.padded_bytes || entry.expanded_bytes > INT32_MAX) {
    throw Error(CUDA_ERROR_INVALID_IMAGE);
  }
  std::string bytes(entry.expanded_bytes, '\0');
  const size_t size =
      (entry.flags & FatbinEntry::kZstd) != 0
          ? ZSTD_decompress(bytes.data(), bytes.size(), stored, entry.compressed_bytes)
          : LZ4_decompress_safe(stored, bytes.data(), static_cast<int>(entry.compressed_bytes),
                                static_cast<int>(bytes.size()));
  if (size != bytes.size()) throw Error(CUDA_ERROR_INVALID_IMAGE);
  return bytes;
}

// Unlike the real driver this prefers PTX, which it can execute.
ptx::Program LoadFatbin(const char* image, const ptx::Machine& machine) {
  const auto header = Read<FatbinHeader>(image);
  const char* text = nullptr;
  const char* cubin = nullptr;
  const char* at = image + header.header_bytes;
  for (uint64_t left = header.entries_bytes; left > 0;) {
    if (left < sizeof(FatbinEntry)) throw Error(CUDA_ERROR_INVALID_IMAGE);
    const auto entry = Read<FatbinEntry>(at);
    const uint64_t size = entry.header_bytes + std::min(entry.padded_bytes, left);
    if (entry.header_bytes < sizeof(entry) || size > left) throw Error(CUDA_ERROR_INVALID_IMAGE);
    if (entry.kind == FatbinEntry::kCubin && RunsCubin(machine, entry.target)) cubin = at;
    if (entry.kind == FatbinEntry::kPtx && entry.target <= machine.target) {
      if (text == nullptr || entry.target > Read<FatbinEntry>(text).target) text = at;
    }
    at += size;
    left -= size;
  }
  if (text != nullptr) {
    const std::string padded = Payload(text);
    return ptx::Parse(std::string_view(padded).substr(0, padded.find('\0')), machine);
  }
  if (cubin == nullptr) throw Error(CUDA_ERROR_NO_BINARY_FOR_GPU);
  return LoadCubin(Payload(cubin).data(), machine);
}

}  // namespace

ptx::Program LoadImage(const void* image, const ptx::Machine& machine) {
  const auto* bytes = static_cast<const char*>(image);
  if (strnlen(bytes, SELFMAG) < SELFMAG) throw Error(CUDA_ERROR_INVALID_IMAGE);
  if (std::memcmp(bytes, ELFMAG, SELFMAG) == 0) return LoadCubin(bytes, machine);
  if (Read<uint32_t>(bytes) == kFatbinMagic) return LoadFatbin(bytes, machine);
  return ptx::Parse(bytes, machine);
}

}  // namespace halyard::sim::cuda
