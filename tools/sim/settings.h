// The environment variables through which the launcher's flags reach a simulator.

#ifndef HALYARD_TOOLS_SIM_SETTINGS_H_
#define HALYARD_TOOLS_SIM_SETTINGS_H_

#include <charconv>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tools/sim/text.h"

namespace halyard::sim {

inline constexpr char kGpusVariable[] = "HALYARD_SIM_GPUS";
inline constexpr char kTargetVariable[] = "HALYARD_SIM_TARGET";
inline constexpr char kMemoryVariable[] = "HALYARD_SIM_MEMORY_MIB";
inline constexpr char kSeedVariable[] = "HALYARD_SIM_SEED";

inline constexpr int kMostGpus = 16;

class BadSetting : public std::invalid_argument {
 public:
  BadSetting(const char* variable, const std::string& value, const std::string& expected)
      : std::invalid_argument(Text(variable, " is '", value, "', not ", expected)) {}
};

inline std::string Variable(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value == nullptr ? fallback : value;
}

inline std::optional<int> ParseCount(std::string_view text, int base = 10) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end() || value < 0) return std::nullopt;
  return value;
}

inline int CountIn(const char* variable, const char* fallback, int most) {
  const std::string text = Variable(variable, fallback);
  const std::optional<int> value = ParseCount(text);
  if (!value || *value > most) throw BadSetting(variable, text, Text("a number from 0 to ", most));
  return *value;
}

inline std::vector<std::string> Split(const std::string& list, char separator = ',') {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, separator);) items.push_back(item);
  return items;
}

// What every simulator has. Constructing it reads the environment, and may throw `BadSetting`.
struct CommonSettings {
  int gpus = CountIn(kGpusVariable, "1", kMostGpus);
  uint64_t memory_bytes = static_cast<uint64_t>(CountIn(kMemoryVariable, "8192", 1 << 17)) << 20;
  uint32_t seed = static_cast<uint32_t>(CountIn(kSeedVariable, "1", INT_MAX));
};

}  // namespace halyard::sim

#endif  // HALYARD_TOOLS_SIM_SETTINGS_H_
