#include "halyard/driver/host_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unwind.h>

#include <cerrno>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "drivers/cpu/destructors.h"
#include "drivers/cpu/elf_file.h"
#include "drivers/cpu/frames.h"
#include "drivers/cpu/host_object.h"
#include "drivers/cpu/isolate.h"
#include "drivers/cpu/linked_libraries.h"
#include "drivers/cpu/loader_guard.h"
#include "drivers/cpu/process_settings.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::driver {
namespace {

absl::Status SystemError(const char* call) {
  return Error(absl::StatusCode::kResourceExhausted, "cannot load the host object: ", call, ": ",
               std::generic_category().message(errno));
}

// Loads `file` with `dlopen`, under a path that stays harmless after the descriptor is closed.
absl::StatusOr<void*> OpenDescriptor(int file) {
  // With "self" in the path, a debugger would open one of its own files and hang on it.
  std::error_code error;
  const std::string descriptors = std::filesystem::canonical("/proc/self/fd", error);
  if (error) return absl::UnavailableError("host objects need /proc: " + error.message());

  // A debugger that attaches later would also hang if the number of `file` had become a pipe's. So
  // the path leads through a second descriptor, of the folder, and to nothing once that is closed.
  const int folder = open(descriptors.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return SystemError("open");
  const absl::Cleanup close_folder = [folder] { close(folder); };
  std::string path = absl::StrCat(descriptors, "/", folder, "/");

  // The loader reuses a loaded object that has the same path. So the path encodes the bits of the
  // file's inode number, which no other loaded object has.
  struct stat status = {};
  if (fstat(file, &status) != 0) return SystemError("fstat");
  for (ino_t bits = status.st_ino; bits != 0; bits /= 2) path += bits % 2 != 0 ? "./" : "/";
  absl::StrAppend(&path, file);

  if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
  return Invalid("cannot load the host object: ", absl::StripPrefix(dlerror(), path + ": "));
}

// The system's loader accepts only files, so each load copies `image` to its own in-memory file.
absl::StatusOr<void*> OpenImage(std::span<const std::byte> image) {
  const int file = memfd_create("halyard-kernels", MFD_CLOEXEC);
  if (file < 0) return SystemError("memfd_create");
  const absl::Cleanup close_file = [file] { close(file); };
  while (!image.empty()) {
    const ssize_t written = write(file, image.data(), image.size());
    if (written < 0) return SystemError("write");
    image = image.subspan(written);
  }
  return OpenDescriptor(file);
}

// An object with its own copy of the unwinder calls the process's unwinder to catch an exception,
// and that aborts unless it has unwound before. So this unwinds once.
void PrepareUnwinder() {
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_NORMAL_STOP; }, nullptr);
}

}  // namespace

absl::StatusOr<std::unique_ptr<HostLibrary>> HostLibrary::Load(std::span<const std::byte> image,
                                                               uint64_t max_locals_bytes) {
  HALYARD_ASSIGN_OR_RETURN(const cpu::ElfFile file, cpu::ElfFile::Parse(image));
  std::unique_ptr<HostLibrary> library(new HostLibrary);
  HALYARD_ASSIGN_OR_RETURN(library->info_, cpu::ReflectHostObject(file));
  HALYARD_RETURN_IF_ERROR(cpu::CheckFrames(file, max_locals_bytes));

  // The loader will find none of the object's symbols, since they are all made local.
  absl::flat_hash_map<std::string_view, uint64_t> offsets;
  for (const cpu::ElfFile::Symbol& symbol : file.symbols()) {
    if (symbol.is_defined()) offsets.emplace(symbol.name, symbol.entry.st_value);
  }
  for (const KernelInfo& info : library->info_.kernels) {
    const auto entry = offsets.find(kernel::host_abi::kEntryPrefix + info.name);
    if (entry == offsets.end() || !file.IsCode(entry->second)) {
      return cpu::Damaged(absl::StrCat("the kernel ", Quoted(info.name), " has no code"));
    }
    library->entry_offsets_.push_back(entry->second);
  }
  for (const GlobalInfo& info : library->info_.globals) {
    library->global_offsets_.push_back(offsets[info.name]);
  }

  // An object with its own libstdc++ has an emergency exception pool that only `__freeres` frees.
  const auto free_reserve = offsets.find("_ZN9__gnu_cxx9__freeresEv");
  if (free_reserve != offsets.end()) library->free_reserve_offset_ = free_reserve->second;

  library->may_set_handlers_ = cpu::MayChangeSettings(file);
  const cpu::LoaderGuard guard;
  std::optional<cpu::SettingsGuard> settings;
  if (library->may_set_handlers_) settings.emplace().SaveLocaleIfNeeded(file);
  PrepareUnwinder();
  std::optional<cpu::LinkedLibraries> linked;
  if (!file.ExtraLibraries().empty()) linked.emplace();
  HALYARD_ASSIGN_OR_RETURN(library->handle_, OpenImage(cpu::Isolate(file)));
  const link_map* map = nullptr;
  dlinfo(library->handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  library->base_ = map->l_addr;
  library->size_bytes_ = file.end_address();
  if (settings) settings->RemoveHandlersIn(library->base_, library->size_bytes_);
  if (linked) HALYARD_RETURN_IF_ERROR(linked->Adopt(library->handle_, *settings));
  return library;
}

void HostLibrary::AdoptThread() { cpu::KeepDestructorsOfThisThread(); }

HostLibrary::~HostLibrary() {
  if (handle_ == nullptr) return;
  const cpu::LoaderGuard guard;
  std::optional<cpu::SettingsGuard> settings;
  if (may_set_handlers_) settings.emplace().RemoveHandlersIn(base_, size_bytes_);
  if (free_reserve_offset_ != 0) reinterpret_cast<void (*)()>(base_ + free_reserve_offset_)();
  cpu::DestroyAndUnload(handle_, base_, size_bytes_);
  // `may_set_handlers_` is also true for every object that links a library.
  if (may_set_handlers_) cpu::LinkedLibraries::ForgetUnloaded();
}

}  // namespace halyard::driver
