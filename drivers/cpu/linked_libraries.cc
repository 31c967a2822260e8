#include "drivers/cpu/linked_libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/strings/str_cat.h"
#include "drivers/cpu/elf_file.h"
#include "drivers/cpu/library_file.h"
#include "halyard/driver/errors.h"
#include "halyard/driver/thread.h"

namespace halyard::cpu {
namespace {

using Id = LinkedLibraries::Id;

std::set<Id> LoadedLibraries() {
  std::set<Id> ids;
  const auto add = [](dl_phdr_info* info, size_t /*size*/, void* set) {
    static_cast<std::set<Id>*>(set)->emplace(info->dlpi_addr, info->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &ids);
  return ids;
}

uint64_t LoadedBytes(const Id& id) {
  std::pair<const Id&, uint64_t> query = {id, 0};
  const auto measure = [](dl_phdr_info* info, size_t /*size*/, void* data) {
    auto& [wanted, size_bytes] = *static_cast<decltype(query)*>(data);
    if (info->dlpi_addr != wanted.first) return 0;
    for (const Elf64_Phdr& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
      if (segment.p_type == PT_LOAD) size_bytes = segment.p_vaddr + segment.p_memsz;
    }
    return 1;
  };
  dl_iterate_phdr(measure, &query);
  return query.second;
}

bool IsInSystemFolder(std::string_view path) {
  if (path.starts_with("/usr/")) path.remove_prefix(sizeof("/usr") - 1);
  return path.starts_with("/lib/") || path.starts_with("/lib64/");
}

const link_map& MapOf(void* handle) {
  const link_map* map = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return *map;
}

std::vector<const char*> NeededNames(const link_map& map) {
  uintptr_t strings = 0;
  for (const Elf64_Dyn* entry = map.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
  }
  if (strings < map.l_addr) strings += map.l_addr;  // The loader relocates only a writable table.
  std::vector<const char*> names;
  for (const Elf64_Dyn* entry = map.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED)
      names.push_back(reinterpret_cast<const char*>(strings + entry->d_un.d_val));
  }
  return names;
}

// Returns true for a 64-bit ELF file. The loader skips a 32-bit library.
bool IsLoadable(const std::string& path) {
  char identity[EI_NIDENT] = {};
  std::ifstream(path, std::ios::binary).read(identity, sizeof(identity));
  return identity[EI_CLASS] == ELFCLASS64;
}

// Returns the first file called `name` in the folders that the loader searches for `user`. Returns
// `loaded` if there is none, or if `loaded` is the same folder's build for this processor.
std::string SearchFolders(void* user, std::string_view name, const std::string& loaded) {
  if (name.find('/') != std::string_view::npos) return std::string(name);
  Dl_serinfo size = {};
  dlinfo(user, RTLD_DI_SERINFOSIZE, &size);
  std::vector<Dl_serinfo> folders(size.dls_size / sizeof(size) + 1, size);
  dlinfo(user, RTLD_DI_SERINFO, folders.data());
  for (const Dl_serpath& folder : std::span(&folders[0].dls_serpath[0], size.dls_cnt)) {
    if (loaded.starts_with(absl::StrCat(folder.dls_name, "/glibc-hwcaps/"))) break;
    std::string path = absl::StrCat(folder.dls_name, "/", std::string(name));
    if (IsLoadable(path)) return path;
  }
  return loaded;
}

// The dependency of an object or a library on another library.
struct Link {
  void* handle;  // The library that the loader chose.
  Id id;
  std::string wanted_path;  // The file that it would choose if no library were loaded yet.
};

// Returns the direct and indirect dependencies of `object`, except those on the runtimes.
std::vector<Link> FindLinks(void* object) {
  std::vector<Link> links;
  std::vector<void*> users = {object};
  for (size_t i = 0; i < users.size(); ++i) {
    for (const char* name : NeededNames(MapOf(users[i]))) {
      void* handle = IsRuntime(name) ? nullptr : dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
      if (handle == nullptr) continue;
      const link_map& map = MapOf(handle);
      links.push_back(
          {handle,
           {map.l_addr, map.l_name},
           IsInSystemFolder(map.l_name) ? "" : SearchFolders(users[i], name, map.l_name)});
      if (std::ranges::count(users, handle) == 0) users.push_back(handle);
      dlclose(handle);  // The object keeps it loaded.
    }
  }
  return links;
}

// Checks the library's dependencies too, since it may have passed its code to their threads.
bool IsSafeToUnload(const Link& link) {
  const auto is_unsafe = [](const Link& each) {
    return LibraryFile(each.id.second).MayLeaveCodeBehind();
  };
  return !is_unsafe(link) && std::ranges::none_of(FindLinks(link.handle), is_unsafe);
}

struct Helper {
  explicit Helper(const std::string& path) : file(path), variables(file.UniqueVariables()) {}

  const LibraryFile file;
  const std::map<std::string, UniqueVariable> variables;
  // For each earlier helper, a variable that the two have and must not share.
  std::map<Id, std::string> clashes;
};

// The process's helpers. The loader is never called under this lock, since a library's constructor
// may be loading an object.
class HelperTable {
 public:
  // Returns the loaded libraries that are not helpers. Overlapping loads share one list, or the
  // second would mistake the first one's new helpers for the application's libraries.
  std::shared_ptr<const std::set<Id>> ListLibraries() {
    const driver::MutexLock lock(mutex_);
    if (state_ == nullptr) state_ = new State;
    std::set<Id> loaded = LoadedLibraries();
    std::erase_if(state_->helpers,
                  [&](const auto& entry) { return loaded.erase(entry.first) == 0; });
    std::shared_ptr<const std::set<Id>> list = state_->list.lock();
    if (list == nullptr) state_->list = list = std::make_shared<std::set<Id>>(std::move(loaded));
    return list;
  }

  // Adds the helper that `link` leads to. Returns false if the table already has it.
  bool Add(const Link& link) {
    const driver::MutexLock lock(mutex_);
    const auto [added, is_new] = state_->helpers.try_emplace(link.id, link.id.second);
    if (!is_new) return false;
    for (const auto& [id, other] : state_->helpers) {
      for (const auto& [name, variable] : added->second.variables) {
        const auto found = other.variables.find(name);
        if (found != other.variables.end() && !variable.CanShareWith(found->second)) {
          added->second.clashes.emplace(id, name);
        }
      }
    }
    return true;
  }

  // Checks that an object may use the helper of `link`, which is one of the object's `links`. The
  // helper must be in the table.
  absl::Status Check(const Link& link, std::span<const Link> links) {
    const driver::MutexLock lock(mutex_);
    const Helper& helper = state_->helpers.at(link.id);
    const std::string& loaded = link.id.second;
    const std::string& wanted = link.wanted_path;
    if (!IsInSystemFolder(wanted) && helper.file.DiffersFrom(LibraryFile(wanted))) {
      return driver::Error(
          absl::StatusCode::kFailedPrecondition, "the host object needs ", wanted,
          ", but the process still has ", wanted == loaded ? "an earlier build" : loaded,
          " under that name; give the library another name, or link it statically");
    }
    for (const auto& [id, name] : helper.clashes) {
      if (!state_->helpers.contains(id) || std::ranges::count(links, id, &Link::id) != 0) continue;
      return driver::Error(
          absl::StatusCode::kFailedPrecondition, "the host object's library ", loaded,
          " would use the variable ", name, " of ", id.second,
          " in place of its own; build it with -fno-gnu-unique, or link it statically");
    }
    return absl::OkStatus();
  }

  // Resets the state that other threads held. Called in the child of a fork.
  void DropOtherThreads() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    std::construct_at(&mutex_);
    if (state_ != nullptr) state_->list.reset();
  }

 private:
  struct State {
    std::map<Id, Helper> helpers;
    std::weak_ptr<const std::set<Id>> list;
  };

  driver::Mutex mutex_;
  State* state_ ABSL_GUARDED_BY(mutex_) = nullptr;  // A pointer, so `exit` does not destroy it.
};

constinit HelperTable helper_table;

[[gnu::constructor]] void UnlockHelpersInChildren() {
  pthread_atfork(nullptr, nullptr, [] { helper_table.DropOtherThreads(); });
}

}  // namespace

LinkedLibraries::LinkedLibraries() : before_(helper_table.ListLibraries()) {}

absl::Status LinkedLibraries::Adopt(void* object, SettingsGuard& settings) const {
  const std::vector<Link> links = FindLinks(object);
  absl::Status status;
  for (const Link& link : links) {
    const bool is_system = IsInSystemFolder(link.id.second);
    const bool came_with_object = !before_->contains(link.id);
    const bool is_helper = came_with_object && !is_system;
    const bool is_new = is_helper ? helper_table.Add(link) : came_with_object;
    if (is_new) settings.RemoveHandlersIn(link.id.first, LoadedBytes(link.id));
    if (is_new && LibraryFile(link.id.second).SetsSignals()) settings.RestoreIgnoredSignals();
    if (is_system || (is_new && !IsSafeToUnload(link))) {
      void* pinned = dlopen(link.id.second.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
      if (pinned != nullptr) dlclose(pinned);
    }
    if (is_helper) status.Update(helper_table.Check(link, links));
  }
  return status;
}

void LinkedLibraries::ForgetUnloaded() { helper_table.ListLibraries(); }

}  // namespace halyard::cpu
