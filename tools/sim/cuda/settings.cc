#include "tools/sim/cuda/settings.h"

#include <algorithm>
#include <climits>
#include <optional>
#include <string_view>

#include "tools/sim/cuda/error.h"

namespace halyard::sim::cuda {
namespace {

struct Target {
  std::string_view name;
  uint32_t number;
  uint32_t opt_in_shared_kib;
};

constexpr Target kTargets[] = {
    {"sm_75", 75, 64},  {"sm_80", 80, 163},   {"sm_86", 86, 99},   {"sm_89", 89, 99},
    {"sm_90", 90, 227}, {"sm_100", 100, 227}, {"sm_120", 120, 99},
};

struct Release {
  std::string_view name;
  int version;
  uint32_t newest_ptx;
};

constexpr Release kReleases[] = {
    {"11.0", 11000, 70}, {"11.1", 11010, 71}, {"11.2", 11020, 72}, {"11.3", 11030, 73},
    {"11.4", 11040, 74}, {"11.5", 11050, 75}, {"11.6", 11060, 76}, {"11.7", 11070, 77},
    {"11.8", 11080, 78}, {"12.0", 12000, 80}, {"12.1", 12010, 81}, {"12.2", 12020, 82},
    {"12.3", 12030, 83}, {"12.4", 12040, 84}, {"12.5", 12050, 85}, {"12.6", 12060, 85},
    {"12.7", 12070, 86}, {"12.8", 12080, 87}, {"12.9", 12090, 88}, {"13.0", 13000, 90},
    {"13.1", 13010, 91}, {"13.2", 13020, 92}, {"13.3", 13030, 93}, {"13.4", 13040, 94},
};

template <typename Row, size_t Size>
const Row& Choice(const char* name, const char* fallback, const Row (&rows)[Size]) {
  const std::string text = Variable(name, fallback);
  std::string known;
  for (const Row& row : rows) {
    if (row.name == text) return row;
    known += Text(" ", row.name);
  }
  throw BadSetting(name, text, "one of" + known);
}

// By index, or by a prefix of one card's UUID alone.
std::optional<int> FindGpu(std::string_view entry, int gpus) {
  std::optional<int> found;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    const bool by_uuid = entry.starts_with("GPU-") && UuidOf(gpu).starts_with(entry);
    if (!by_uuid && ParseCount(entry) != gpu) continue;
    if (found) return std::nullopt;
    found = gpu;
  }
  return found;
}

}  // namespace

Settings ReadSettings() {
  const Target& target = Choice(kTargetVariable, "sm_80", kTargets);
  const Release& release = Choice(kDriverVersionVariable, "13.4", kReleases);
  const std::vector<std::string> hidden = Split(Variable(kHideVariable, ""));
  Settings settings = {};
  settings.target = target.number;
  settings.opt_in_shared_bytes = target.opt_in_shared_kib * 1024;
  settings.driver_version = release.version;
  settings.newest_ptx = release.newest_ptx;
  settings.compiles_ptx = Variable("CUDA_DISABLE_PTX_JIT", "0") != "1";
  settings.hidden = {hidden.begin(), hidden.end()};
  settings.init_error = static_cast<CUresult>(CountIn(kInitErrorVariable, "0", CUDA_ERROR_UNKNOWN));
  settings.tidy_process = CountIn(kTidyProcessVariable, "0", INT_MAX);
  return settings;
}

std::string UuidOf(int gpu) {
  const char digit = "0123456789abcdef"[gpu];
  return Text("GPU-51b0000", digit, "-0000-4000-8000-00000000000", digit);
}

std::vector<int> VisibleGpus(int gpus) {
  std::string all;
  for (int gpu = 0; gpu < gpus; ++gpu) all += Text(gpu, ",");
  std::vector<int> visible;
  for (const std::string& entry : Split(Variable("CUDA_VISIBLE_DEVICES", all.c_str()))) {
    const std::optional<int> gpu = FindGpu(entry, gpus);
    if (!gpu) break;
    if (std::ranges::count(visible, *gpu) != 0) throw Error(CUDA_ERROR_INVALID_DEVICE);
    visible.push_back(*gpu);
  }
  return visible;
}

}  // namespace halyard::sim::cuda
