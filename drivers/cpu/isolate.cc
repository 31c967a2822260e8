#include "drivers/cpu/isolate.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "drivers/cpu/destructors.h"
#include "drivers/cpu/process_settings.h"

namespace halyard::cpu {
namespace {

// Returns true if `name` is of the malloc family, or a replaceable operator new or delete.
bool IsAllocator(std::string_view name) {
  static constexpr std::string_view kFunctions[] = {
      "aligned_alloc", "calloc",         "free",    "malloc",  "malloc_usable_size",
      "memalign",      "posix_memalign", "pvalloc", "realloc", "reallocarray",
      "valloc"};
  static constexpr std::string_view kOperators[] = {"_Znwm",   "_Znam",  "_ZdlPv",
                                                    "_ZdlPvm", "_ZdaPv", "_ZdaPvm"};
  if (std::ranges::count(kFunctions, name) != 0) return true;
  for (const std::string_view parameter : {"RKSt9nothrow_t", "St11align_val_t"}) {
    if (name.ends_with(parameter)) name.remove_suffix(parameter.size());
  }
  return std::ranges::count(kOperators, name) != 0;
}

// Returns the address that the object must use for `symbol`, or 0 to leave it. The runtimes free
// what the object allocates, and the reverse, so their allocator replaces the object's own.
uintptr_t FindReplacement(const ElfFile::Symbol& symbol) {
  if (!symbol.is_defined()) {
    const uintptr_t substitute = FindSubstitute(symbol.name);
    return substitute != 0 ? substitute : FindSettingSubstitute(symbol.name);
  }
  if (ELF64_ST_TYPE(symbol.entry.st_info) != STT_FUNC || !IsAllocator(symbol.name)) return 0;
  const std::string name(symbol.name);
  void* function = dlsym(RTLD_DEFAULT, name.c_str());
  if (function == nullptr) {
    // The program has a private copy of the C++ library, which the object cannot link.
    void* runtime = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE);
    if (runtime != nullptr) function = dlsym(runtime, name.c_str());
  }
  return reinterpret_cast<uintptr_t>(function);
}

// Makes the object's symbols local. The loader binds a reference to a local symbol without a
// search, and skips local symbols in other searches. That also disables STB_GNU_UNIQUE.
std::vector<Elf64_Sym> LocalSymbols(const ElfFile& file) {
  std::vector<Elf64_Sym> symbols;
  for (const ElfFile::Symbol& symbol : file.symbols()) {
    Elf64_Sym& entry = symbols.emplace_back(symbol.entry);
    if (const uintptr_t replacement = FindReplacement(symbol); replacement != 0) {
      entry.st_shndx = SHN_ABS;
      entry.st_value = replacement;
    } else if (!symbol.is_defined()) {
      continue;
    }
    entry.st_info = ELF64_ST_INFO(STB_LOCAL, ELF64_ST_TYPE(entry.st_info));
  }
  return symbols;
}

// Drops the SONAME, with which the object would satisfy later loads of a library of that name.
std::vector<Elf64_Dyn> AnonymousDynamicTable(const ElfFile& file) {
  std::vector<Elf64_Dyn> entries;
  for (Elf64_Dyn entry : file.dynamic()) {
    if (entry.d_tag == DT_FLAGS_1) entry.d_un.d_val &= ~uint64_t{DF_1_NODELETE};
    if (entry.d_tag != DT_SONAME) entries.push_back(entry);
  }
  entries.resize(file.dynamic().size(), {.d_tag = DT_NULL, .d_un = {}});
  return entries;
}

// An object that asks for an executable stack would make every thread's stack executable.
std::vector<Elf64_Phdr> SegmentsWithPlainStack(const ElfFile& file) {
  std::vector<Elf64_Phdr> segments = file.tables().segments;
  for (Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_GNU_STACK) segment.p_flags &= ~PF_X;
  }
  return segments;
}

}  // namespace

std::vector<std::byte> Isolate(const ElfFile& file) {
  std::vector<std::byte> image(file.tables().image.begin(), file.tables().image.end());
  const auto replace = [&image](uint64_t offset, const auto& table) {
    std::ranges::copy(std::as_bytes(std::span(table)), image.data() + offset);
  };
  replace(file.FindSection(SHT_DYNSYM)->sh_offset, LocalSymbols(file));
  replace(file.FindSection(SHT_DYNAMIC)->sh_offset, AnonymousDynamicTable(file));
  replace(file.tables().header.e_phoff, SegmentsWithPlainStack(file));
  return image;
}

}  // namespace halyard::cpu
