// Finds the folders of the process's control groups.

#ifndef DRIVERS_CPU_CGROUP_H_
#define DRIVERS_CPU_CGROUP_H_

#include <string>
#include <vector>

namespace halyard::cpu {

struct Cgroup {
  std::string folder;
  bool is_unified;  // Of version 2, whose files have other names.
  bool is_top;      // Of its mount, which hides any ancestors that it has.
};

// For each controller, the process's own cgroup and those of its ancestors that are mounted. Not
// all the folders need exist.
struct Cgroups {
  std::vector<Cgroup> cpu;
  std::vector<Cgroup> memory;
};

// `root` goes before every path.
Cgroups FindCgroups(const std::string& root);

// The text of a file in /proc or /sys; empty if it cannot be read. It never blocks.
std::string ReadSystemFile(const std::string& path);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_CGROUP_H_
