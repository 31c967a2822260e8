#include "drivers/cpu/machine.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace halyard::cpu {
namespace {

// The words of a small file.
class Words {
 public:
  explicit Words(const std::string& path)
      : words_(absl::StrSplit(ReadSystemFile(path), absl::ByAnyChar(" \t\n"), absl::SkipEmpty())) {}

  // Returns nullopt for "max", "-1" or any other word that is not a count.
  std::optional<uint64_t> At(size_t index) const {
    uint64_t number = 0;
    if (index >= words_.size() || !absl::SimpleAtoi(words_[index], &number)) return std::nullopt;
    return number;
  }

  std::optional<uint64_t> After(const std::string& key) const {
    return At(std::ranges::find(words_, key) - words_.begin() + 1);
  }

 private:
  std::vector<std::string> words_;
};

// Lowers `value` to `limit`. A limit of 0 is ignored, since no process could be running under it.
uint64_t Lower(uint64_t value, std::optional<uint64_t> limit) {
  return limit.value_or(0) != 0 ? std::min(value, *limit) : value;
}

std::optional<uint64_t> ProcessorLimit(const Cgroup& cgroup) {
  const Words limit(cgroup.folder + (cgroup.is_unified ? "/cpu.max" : "/cpu.cfs_quota_us"));
  const std::optional<uint64_t> quota = limit.At(0);
  if (!quota) return std::nullopt;
  const std::optional<uint64_t> period =
      cgroup.is_unified ? limit.At(1) : Words(cgroup.folder + "/cpu.cfs_period_us").At(0);
  if (period.value_or(0) == 0) return std::nullopt;
  return *quota / *period + (*quota % *period != 0 ? 1 : 0);
}

// Returns UINT64_MAX, or in version 1 a number near it, if there is no limit.
uint64_t MemoryLimit(const Cgroup& cgroup) {
  const auto lower = [&](uint64_t bytes, const char* file) {
    return Lower(bytes, Words(cgroup.folder + file).At(0));
  };
  // Above memory.high, the system all but stops a process whose memory it cannot reclaim.
  if (cgroup.is_unified) return lower(lower(UINT64_MAX, "/memory.max"), "/memory.high");
  const uint64_t own_bytes = lower(UINT64_MAX, "/memory.limit_in_bytes");
  if (!cgroup.is_top) return own_bytes;
  return Lower(own_bytes, Words(cgroup.folder + "/memory.stat").After("hierarchical_memory_limit"));
}

// Returns the memory that `cgroup` uses, not counting cached files.
uint64_t UsedBytes(const Cgroup& cgroup) {
  const char* file = cgroup.is_unified ? "/memory.current" : "/memory.usage_in_bytes";
  uint64_t used_bytes = Words(cgroup.folder + file).At(0).value_or(0);
  const Words statistics(cgroup.folder + "/memory.stat");
  const std::string prefix = cgroup.is_unified ? "" : "total_";
  for (const char* cache : {"active_file", "inactive_file"}) {
    used_bytes -= std::min(used_bytes, statistics.After(prefix + cache).value_or(0));
  }
  return used_bytes;
}

}  // namespace

Machine::Machine(std::string root) : root_(std::move(root)), cgroups_(FindCgroups(root_)) {}

uint32_t Machine::LimitProcessors(uint32_t available) const {
  for (const Cgroup& cgroup : cgroups_.cpu) available = Lower(available, ProcessorLimit(cgroup));
  return available;
}

uint64_t Machine::LimitMemory(uint64_t installed_bytes) const {
  uint64_t bytes = installed_bytes;
  for (const Cgroup& cgroup : cgroups_.memory) bytes = std::min(bytes, MemoryLimit(cgroup));
  return bytes;
}

std::optional<uint64_t> Machine::FreeBytes() const {
  constexpr uint64_t kNoLimitBytes = uint64_t{1} << 62;
  std::optional<uint64_t> free_bytes = Words(root_ + "/proc/meminfo").After("MemAvailable:");
  if (free_bytes) *free_bytes <<= 10;
  for (const Cgroup& cgroup : cgroups_.memory) {
    const uint64_t limit_bytes = MemoryLimit(cgroup);
    if (limit_bytes >= kNoLimitBytes) continue;
    const uint64_t available_bytes = limit_bytes - std::min(limit_bytes, UsedBytes(cgroup));
    free_bytes = std::min(free_bytes.value_or(available_bytes), available_bytes);
  }
  return free_bytes;
}

}  // namespace halyard::cpu
