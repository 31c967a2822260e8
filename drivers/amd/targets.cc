#include "drivers/amd/targets.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace halyard::amd {
namespace {

struct Processor {
  std::string_view name;
  uint32_t machine;
  bool has_sramecc;
  bool has_xnack;
  std::string_view generic;
};

constexpr Processor kProcessors[] = {
#include "device_libs/amdgpu/target_map.inc"
};

const Processor* FindProcessor(const auto& value, auto member) {
  const Processor* found = std::ranges::find(kProcessors, value, member);
  return found == std::end(kProcessors) ? nullptr : found;
}

// Each mode is as it is spelled, such as ":xnack-", or empty where either will do.
struct Target {
  std::string processor;
  std::string sramecc = {};
  std::string xnack = {};

  std::string Name() const { return processor + sramecc + xnack; }
};

Target ParseTarget(std::string_view isa) {
  // The triple is "amdgcn-amd-amdhsa--", or from newer LLVMs "amdgpu9.42-amd-amdhsa-unknown-".
  constexpr std::string_view kSystem = "-amd-amdhsa-";
  if (const size_t system = isa.find(kSystem); system != std::string_view::npos) {
    isa.remove_prefix(isa.find('-', system + kSystem.size()) + 1);
  }
  const auto find_mode = [isa](std::string_view name) {
    const size_t start = isa.find(name);
    return std::string(start == std::string_view::npos ? "" : isa.substr(start, name.size() + 1));
  };
  return {std::string(isa.substr(0, isa.find(':'))), find_mode(":sramecc"), find_mode(":xnack")};
}

// Each mode has two bits: unsupported, any, off or on.
std::string ModeOfBits(const char* name, uint32_t bits) {
  constexpr uint32_t kOff = 2;
  constexpr uint32_t kOn = 3;
  bits &= kOn;
  return bits < kOff ? "" : absl::StrCat(name, bits == kOn ? "+" : "-");
}

}  // namespace

std::vector<std::string> TargetsOf(std::span<const std::string> isas) {
  std::vector<std::string> exact;
  std::vector<std::string> generic;
  for (const std::string& isa : isas) {
    const auto [processor, sramecc, xnack] = ParseTarget(isa);
    std::vector<std::string>& names = processor.ends_with("-generic") ? generic : exact;
    // Of the two modes, xnack makes the greater difference to the code.
    const Target spellings[] = {
        {processor, sramecc, xnack},
        {processor, "", xnack},
        {processor, sramecc},
        {processor},
    };
    for (const Target& target : spellings) {
      if (std::ranges::count(names, target.Name()) == 0) names.push_back(target.Name());
    }
  }
  exact.insert(exact.end(), generic.begin(), generic.end());
  return exact;
}

std::optional<std::string> GenericIsaOf(std::string_view isa) {
  const Target exact = ParseTarget(isa);
  const Processor* processor = FindProcessor(exact.processor, &Processor::name);
  if (processor == nullptr || processor->generic.empty()) return std::nullopt;
  const Processor& generic = *FindProcessor(processor->generic, &Processor::name);
  return Target{std::string(generic.name), generic.has_sramecc ? exact.sramecc : "",
                generic.has_xnack ? exact.xnack : ""}
      .Name();
}

std::optional<std::string> TargetOfFlags(uint32_t flags) {
  constexpr uint32_t kMachineMask = 0xff;
  constexpr int kXnackShift = 8;
  constexpr int kSrameccShift = 10;
  const Processor* processor = FindProcessor(flags & kMachineMask, &Processor::machine);
  if (processor == nullptr) return std::nullopt;
  return Target{std::string(processor->name), ModeOfBits(":sramecc", flags >> kSrameccShift),
                ModeOfBits(":xnack", flags >> kXnackShift)}
      .Name();
}

std::string CanonicalTarget(std::string_view isa) { return ParseTarget(isa).Name(); }

}  // namespace halyard::amd
