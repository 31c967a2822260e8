#include "hal/core/device/driver_list.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <forward_list>
#include <fstream>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "hal/core/base/errors.h"
#include "halyard/driver/elf_tables.h"
#include "halyard/driver/plugin.h"
#include "halyard/driver/process.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

// A scheme must be in lower case, since URIs are converted to lower case.
bool IsScheme(std::string_view name) {
  return !name.empty() && absl::ascii_islower(name.front()) && name != "auto" &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_' || c == '-';
         });
}

absl::Status CheckAbsolute(const std::string& path) {
  if (path.starts_with('/') && path.find('\0') == std::string::npos) return absl::OkStatus();
  return Invalid("the path is not absolute, and no code is loaded from the working directory");
}

// Refuses a pipe, on which `dlopen` would hang, and a truncated file, on which it would crash.
// `dlopen` reports all other problems itself.
absl::Status CheckNotTruncated(const std::string& path) {
  std::error_code error;
  const uint64_t size_bytes = std::filesystem::file_size(path, error);
  if (error) return Invalid("it is no regular file");
  std::ifstream file(path, std::ios::binary);
  std::string bytes(EI_NIDENT, 0);
  file.read(bytes.data(), EI_NIDENT);
  if (!bytes.starts_with(ELFMAG) || bytes[EI_CLASS] != ELFCLASS64) return absl::OkStatus();
  bytes.append(std::istreambuf_iterator<char>(file), {});
  const auto elf = driver::ElfTables::Read(std::as_bytes(std::span(bytes)));
  const auto is_in_file = [size_bytes](const Elf64_Phdr& segment) {
    return segment.p_type != PT_LOAD || segment.p_offset + segment.p_filesz <= size_bytes;
  };
  if (elf && std::ranges::all_of(elf->segments, is_in_file)) return absl::OkStatus();
  return Invalid("it is cut off at ", size_bytes, " bytes");
}

absl::StatusOr<driver::DriverEntry> ReadEntry(void* library) {
  const auto entry_point =
      reinterpret_cast<const driver::Plugin* (*)()>(dlsym(library, "halyard_driver_plugin"));
  const driver::Plugin* plugin = entry_point != nullptr ? entry_point() : nullptr;
  if (plugin == nullptr) return Invalid("it is no plugin: it lacks halyard_driver_plugin");
  const auto differs = [](const auto& theirs, const auto& ours) {
    return Error(absl::StatusCode::kFailedPrecondition, "it was built for ", theirs,
                 ", and this Halyard for ", ours, "; build it again against this one");
  };
  if (plugin->contract_version != driver::kContractVersion) {
    return differs(absl::StrCat("driver contract ", plugin->contract_version),
                   driver::kContractVersion);
  }
  if (std::strcmp(plugin->libraries, driver::kLibraries) != 0) {
    return differs(Printable(plugin->libraries), driver::kLibraries);
  }
  const driver::DriverEntry entry = plugin->entry ? plugin->entry() : driver::DriverEntry();
  if (!entry.name || !entry.create || (!entry.formats.empty() && !entry.reflect)) {
    return Invalid("its entry lacks a name, `create`, or `reflect` for its formats");
  }
  for (const driver::Format* format : entry.formats) {
    if (!format || !format->name || !format->identify) {
      return Invalid("a format of its lacks a name or `identify`");
    }
  }
  if (!IsScheme(entry.name)) return Invalid(Quoted(entry.name), " cannot be the scheme of a URI");
  return entry;
}

// Returns the shared objects in the folder `path`, sorted by name, or else `path` itself.
std::set<std::string> FilesAt(const std::string& path) {
  std::error_code error;
  std::filesystem::directory_iterator file(path, error);
  if (error || !CheckAbsolute(path).ok()) return {path};
  std::set<std::string> files;
  for (; !error && file != std::filesystem::end(file); file.increment(error)) {
    if (file->path().extension() == ".so") files.insert(file->path());
  }
  return files;
}

class Registry {
 public:
  // The registry is never destroyed.
  static Registry& Get() {
    static Registry* const registry = new Registry();
    return *registry;
  }

  DriverList list() const {
    driver::MutexLock lock(mutex_);
    return list_;
  }

  absl::Status Load(const std::string& path) {
    return Within(Add(path), "cannot load the driver plugin ", Quoted(path));
  }

 private:
  Registry() {
    for (const driver::DriverEntry& entry : driver::BuiltinDrivers()) {
      list_.entries.push_back(&entry);
    }
    const char* variable = secure_getenv("HALYARD_DRIVER_PATH");
    std::set<std::string> seen;
    for (const auto path : absl::StrSplit(variable ? variable : "", ':', absl::SkipEmpty())) {
      for (const std::string& file : FilesAt(std::string(path))) {
        const absl::Status status = seen.insert(file).second ? Load(file) : absl::OkStatus();
        if (!status.ok()) list_.refused.push_back({file, absl::UnavailableError(status.message())});
      }
    }
  }

  absl::Status Add(const std::string& path) {
    HALYARD_RETURN_IF_ERROR(CheckDynamicallyLinked());
    HALYARD_RETURN_IF_ERROR(CheckAbsolute(path));
    if (std::error_code error; !std::filesystem::exists(path, error)) {
      return absl::NotFoundError(error ? error.message() : "there is no such file");
    }
    HALYARD_RETURN_IF_ERROR(CheckNotTruncated(path));
    const driver::DefaultFloatMode float_mode;
    std::unique_ptr<void, int (*)(void*)> library(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL),
                                                  dlclose);
    if (!library) return Invalid(Printable(dlerror()));
    HALYARD_ASSIGN_OR_RETURN(const driver::DriverEntry entry, ReadEntry(library.get()));

    driver::MutexLock lock(mutex_);
    for (const driver::DriverEntry* known : list_.entries) {
      if (std::strcmp(known->name, entry.name) != 0) continue;
      return Error(absl::StatusCode::kAlreadyExists, "the scheme ", entry.name, " is taken");
    }
    list_.entries.push_back(&plugins_.emplace_front(entry));
    libraries_.push_back(library.release());
    return absl::OkStatus();
  }

  mutable driver::Mutex mutex_;
  DriverList list_ ABSL_GUARDED_BY(mutex_);
  std::forward_list<driver::DriverEntry> plugins_ ABSL_GUARDED_BY(mutex_);
  // Plugins are never unloaded, since any handle may refer to their code.
  std::vector<void*> libraries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::Status CheckDynamicallyLinked() {
  // Only a dynamically linked program names a loader. A dynamic section would prove nothing, since
  // `-static-pie` gives one too.
  const std::span segments(reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)),
                           getauxval(AT_PHNUM));
  if (std::ranges::count(segments, PT_INTERP, &Elf64_Phdr::p_type) != 0) return absl::OkStatus();
  return absl::UnavailableError(
      "this program is statically linked, and so cannot load drivers' libraries or kernels; link "
      "it without -static or -static-pie");
}

DriverList ListDrivers() {
  const driver::ForkDelay fork_delay;
  return Registry::Get().list();
}

}  // namespace internal

absl::Status LoadDriverPlugin(std::string_view path) {
  const driver::ForkDelay fork_delay;
  return internal::Registry::Get().Load(std::string(path));
}

}  // namespace halyard
