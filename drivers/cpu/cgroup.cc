#include "drivers/cpu/cgroup.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace halyard::cpu {
namespace {

// A cgroup file system as /proc/self/mountinfo lists it.
struct Mount {
  std::string top;  // The cgroup that is mounted, named as /proc/self/cgroup would name it.
  std::string folder;
  std::string controllers;  // Comma-separated, among other options. Empty for version 2.
};

bool Lists(absl::string_view list, char separator, absl::string_view item) {
  const auto items = absl::StrSplit(list, separator);
  return std::find(items.begin(), items.end(), item) != items.end();
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::vector<Mount> ReadMounts(const std::string& root) {
  const auto unescape = [](absl::string_view path) {
    return absl::StrReplaceAll(path,
                               {{"\\040", " "}, {"\\011", "\t"}, {"\\012", "\n"}, {"\\134", "\\"}});
  };
  std::vector<Mount> mounts;
  const std::string text = ReadSystemFile(root + "/proc/self/mountinfo");
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (!absl::StrContains(line, " - cgroup")) continue;
    const std::vector<absl::string_view> fields = absl::StrSplit(line, ' ');
    if (fields.size() < 10) continue;
    const bool is_unified = absl::StrContains(line, " - cgroup2 ");
    mounts.push_back({unescape(fields[3]), root + unescape(fields[4]),
                      is_unified ? "" : std::string(fields.back())});
  }
  return mounts;
}

// Returns the folder that matches `pattern` and lists this process. A search is needed in a cgroup
// namespace that keeps outside mounts: it names their tops "/.." for each level, hiding the path.
std::string SearchForProcess(const std::string& folder, const std::string& pattern) {
  constexpr absl::string_view kFile = "/cgroup.procs";
  glob_t matches = {};
  glob(absl::StrCat(folder, pattern, kFile).c_str(), GLOB_NOESCAPE | GLOB_NOSORT, nullptr,
       &matches);
  std::string found = folder;
  for (const char* file : std::span(matches.gl_pathv, matches.gl_pathc)) {
    if (!Lists(ReadSystemFile(file), '\n', absl::StrCat(getpid()))) continue;
    found = std::string(absl::StripSuffix(file, kFile));
    break;
  }
  globfree(&matches);
  return found;
}

// Returns the folder of the cgroup at `path`, or "" if `mount` does not contain it.
std::string FolderIn(const Mount& mount, absl::string_view path) {
  path = absl::StripSuffix(path, "/");
  absl::string_view top = absl::StripSuffix(mount.top, "/");
  std::string levels;
  while (absl::ConsumePrefix(&top, "/..")) {
    if (!absl::ConsumePrefix(&path, "/..")) levels += "/*";
  }
  if (!levels.empty()) {
    if (!top.empty()) return "";
    return SearchForProcess(mount.folder, absl::StrCat(levels, path));
  }
  const bool is_below = absl::ConsumePrefix(&path, top) && (path.empty() || path[0] == '/');
  return is_below && !Lists(path, '/', "..") ? absl::StrCat(mount.folder, path) : "";
}

// Returns the cgroup at `path` and its ancestors. An empty `controller` means version 2.
std::vector<Cgroup> SelfAndAncestors(const std::string& root, std::span<const Mount> mounts,
                                     absl::string_view controller, absl::string_view path) {
  const bool is_unified = controller.empty();
  // Of several mounts, the one that shows the most ancestors is best.
  std::string top;
  std::string folder;
  for (const Mount& mount : mounts) {
    if (!Lists(mount.controllers, ',', controller) || !Exists(mount.folder)) continue;
    const std::string own = FolderIn(mount, path);
    if (own.empty() || own.size() - mount.folder.size() < folder.size() - top.size()) continue;
    top = mount.folder;
    folder = own;
  }
  if (folder.empty()) {
    top = absl::StrCat(root, "/sys/fs/cgroup", is_unified ? "" : "/", controller);
    folder = FolderIn({"/", top, ""}, path);
  }
  std::vector<Cgroup> cgroups;
  if (folder.empty()) return cgroups;
  for (; folder.size() > top.size(); folder.resize(folder.rfind('/'))) {
    cgroups.push_back({folder, is_unified, false});
  }
  // Only the root of version 1 has this file, and a root has no limits.
  if (is_unified || !Exists(top + "/release_agent")) cgroups.push_back({top, is_unified, true});
  return cgroups;
}

}  // namespace

Cgroups FindCgroups(const std::string& root) {
  const std::vector<Mount> mounts = ReadMounts(root);
  const std::string text = ReadSystemFile(root + "/proc/self/cgroup");
  Cgroups cgroups;
  const auto append = [](std::vector<Cgroup>& list, const std::vector<Cgroup>& more) {
    list.insert(list.end(), more.begin(), more.end());
  };
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<absl::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const absl::string_view controllers = fields[1];
    const absl::string_view path = fields[2];
    if (controllers.empty()) {
      const std::vector<Cgroup> unified = SelfAndAncestors(root, mounts, "", path);
      append(cgroups.cpu, unified);
      append(cgroups.memory, unified);
    }
    if (Lists(controllers, ',', "cpu"))
      append(cgroups.cpu, SelfAndAncestors(root, mounts, "cpu", path));
    if (Lists(controllers, ',', "memory")) {
      append(cgroups.memory, SelfAndAncestors(root, mounts, "memory", path));
    }
  }
  return cgroups;
}

std::string ReadSystemFile(const std::string& path) {
  constexpr size_t kMostBytes = 16 << 20;  // Enough for the mounts of a crowded host.
  std::string text;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (file < 0) return text;
  std::array<char, 4096> piece;
  for (ssize_t size = 0;
       text.size() < kMostBytes && (size = read(file, piece.data(), piece.size())) > 0;) {
    text.append(piece.data(), size);
  }
  close(file);
  return text;
}

}  // namespace halyard::cpu
