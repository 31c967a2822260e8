// The share of the machine that the process may use.

#ifndef DRIVERS_CPU_MACHINE_H_
#define DRIVERS_CPU_MACHINE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "drivers/cpu/cgroup.h"

namespace halyard::cpu {

// Reports the hardware's resources, within the limits of the process's cgroups and their ancestors.
// A file that is missing or malformed sets no limit.
class Machine {
 public:
  // Tests give a `root` to look for /proc and /sys in.
  explicit Machine(std::string root = "");

  // Lowers `available` to each quota of processor time, rounded up.
  uint32_t LimitProcessors(uint32_t available) const;
  uint64_t LimitMemory(uint64_t installed_bytes) const;

  // Caches that Linux would drop under memory pressure count as free.
  std::optional<uint64_t> FreeBytes() const;

 private:
  std::string root_;
  Cgroups cgroups_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_MACHINE_H_
