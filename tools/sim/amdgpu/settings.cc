#include "tools/sim/amdgpu/settings.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

namespace halyard::sim::amdgpu {
namespace {

constexpr std::string_view kApus[] = {"gfx902",  "gfx909",  "gfx90c",  "gfx1033",
                                      "gfx1035", "gfx1036", "gfx1103", "gfx1150",
                                      "gfx1151", "gfx1152", "gfx1153"};

// A processor's name is "gfx", a major version in decimal, and two hexadecimal digits.
std::optional<uint32_t> VersionOf(std::string_view name) {
  if (!name.starts_with("gfx") || name.size() < 6 || name.size() > 7) return std::nullopt;
  const std::optional<int> major = ParseCount(name.substr(3, name.size() - 5));
  const std::optional<int> rest = ParseCount(name.substr(name.size() - 2), 16);
  if (!major || !rest || *major < 7 || *major > 63) return std::nullopt;
  return *major * 10000 + *rest / 16 * 100 + *rest % 16;
}

Card ParseTarget(const std::string& target, std::optional<bool>& xnack) {
  const auto refuse = [](const char* expected) {
    return BadSetting(kTargetVariable, Variable(kTargetVariable, ""), expected);
  };
  constexpr char kExample[] = "a list of targets such as gfx90a or gfx942:sramecc-:xnack+";
  const std::vector<std::string> parts = Split(target, ':');
  const std::optional<uint32_t> version = parts.empty() ? std::nullopt : VersionOf(parts[0]);
  if (!version) throw refuse(kExample);
  Card card = {.processor = parts[0], .version = *version};
  card.is_apu = std::ranges::count(kApus, card.processor) != 0;
  for (const std::string& feature : std::span(parts).subspan(1)) {
    const bool on = feature.ends_with('+');
    if (feature == "sramecc+" || feature == "sramecc-") {
      card.sramecc = on;
    } else if (feature == "xnack+" || feature == "xnack-") {
      if (xnack.value_or(on) != on) throw refuse("targets with one xnack mode");
      xnack = on;
    } else {
      throw refuse(kExample);
    }
  }
  return card;
}

}  // namespace

Settings ReadSettings() {
  Settings settings;
  std::vector<Card> kinds;
  std::optional<bool> xnack;
  // The added comma makes an empty item at the end an error like any other.
  for (const std::string& target : Split(Variable(kTargetVariable, "gfx90a") + ",")) {
    kinds.push_back(ParseTarget(target, xnack));
  }
  for (int gpu = 0; gpu < settings.gpus; ++gpu) settings.cards.push_back(kinds[gpu % kinds.size()]);
  settings.xnack = xnack.value_or(false);
  settings.large_bar = CountIn(kLargeBarVariable, "0", 1) == 1;
  settings.peers = CountIn(kNoPeersVariable, "0", 1) == 0;
  settings.partitions = CountIn(kPartitionsVariable, "0", 1) == 1;
  settings.intercepts_queues = CountIn(kInterceptQueuesVariable, "0", 1) == 1;
  return settings;
}

}  // namespace halyard::sim::amdgpu
