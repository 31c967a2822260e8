// Finds the folders of the process's control groups.

#ifndef DRIVERS_CPU_CGROUP_H_
#define DRIVERS_CPU_CGROUP_H_

#include <string>
#include <vector>

namespace halyard::cpu {

struct Cgroup {
  std::string folder;
  bool is_unified;  // True for cgroups version 2, whose files have other names.
  bool is_top;      // True for the top of a mount, whose ancestors are hidden.
};

// For each controller, the process's own cgroup and those of its ancestors that are mounted. Not
// all the folders need exist.
struct Cgroups {
  std::vector<Cgroup> cpu;
  std::vector<Cgroup> memory;
};

// `root` is prepended to every path.
Cgroups FindCgroups(const std::string& root);

// Returns the text of a file in /proc or /sys, or "" if it cannot be read. It never blocks.
std::string ReadSystemFile(const std::string& path);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_CGROUP_H_
