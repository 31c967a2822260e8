#include "drivers/cuda/formats/targets.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace halyard::cuda {
namespace {

// The known architectures, newest first. An unlisted GPU still takes its own and older code.
constexpr uint32_t kArchitectures[] = {121, 120, 110, 103, 101, 100, 90, 89, 88, 87, 86, 80,
                                       75,  72,  70,  62,  61,  60,  53, 52, 50, 37, 35, 30};
// Systems on a chip, which share machine code with no other architecture.
constexpr uint32_t kTegras[] = {110, 101, 88, 87, 72, 62, 53};
constexpr uint32_t kFirstWithOwnFeatures = 90;  // The suffix "a": for that architecture alone.
constexpr uint32_t kFirstWithFamily = 100;  // The suffix "f": PTX that is as portable as a cubin.

bool IsTegra(uint32_t architecture) { return std::ranges::count(kTegras, architecture) != 0; }

bool RunsMachineCode(uint32_t gpu, uint32_t code) {
  return code == gpu || (code / 10 == gpu / 10 && !IsTegra(code) && !IsTegra(gpu));
}

}  // namespace

std::vector<std::string> TargetsOf(uint32_t architecture) {
  std::vector<uint32_t> usable = {architecture};
  for (const uint32_t older : kArchitectures) {
    if (older < architecture) usable.push_back(older);
  }
  const bool has_own_features = architecture >= kFirstWithOwnFeatures;

  std::vector<std::string> targets;
  if (has_own_features) targets.push_back(absl::StrCat("sm_", architecture, "a"));
  for (const uint32_t code : usable) {
    if (RunsMachineCode(architecture, code)) targets.push_back(absl::StrCat("sm_", code));
  }
  targets.emplace_back("fatbin");
  if (has_own_features) targets.push_back(absl::StrCat("ptx-sm_", architecture, "a"));
  for (const uint32_t code : usable) {
    if (code >= kFirstWithFamily && RunsMachineCode(architecture, code)) {
      targets.push_back(absl::StrCat("ptx-sm_", code, "f"));
    }
    targets.push_back(absl::StrCat("ptx-sm_", code));
  }
  return targets;
}

}  // namespace halyard::cuda
