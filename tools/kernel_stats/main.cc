// halyard-kernel-stats: compiles each kernel of a file, and prints what the vendor's compiler says
// of it. It runs none of them. docs/vulkan.md is the guide.

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "halyard/halyard.h"
#include "halyard/status_macros.h"
#include "nlohmann/json.hpp"
#include "tools/common/command.h"
#include "tools/common/status.h"
#include "tools/common/text.h"
#include "tools/halyard/files.h"
#include "tools/halyard/run_syntax.h"
#include "tools/kernel_stats/layer.h"

namespace halyard::tools {
namespace {

struct Options {
  std::string file;
  std::string device = "vulkan";
  std::vector<std::string> kernels;
  std::vector<std::string> constants;
  std::string workgroup_size = "64";
  uint32_t subgroup_size = 0;
  bool json = false;
};

// Names and values, in the vendor's order.
using Statistics = std::vector<std::pair<std::string, std::string>>;

struct Row {
  std::string kernel;
  absl::StatusOr<Statistics> statistics;
};

void Prepend(const char* variable, const std::string& item) {
  const char* rest = std::getenv(variable);
  setenv(variable, (rest != nullptr ? absl::StrCat(item, ":", rest) : item).c_str(), 1);
}

// Puts the layer in every later instance of Vulkan, and returns the file that it writes.
absl::StatusOr<std::ifstream> EnableLayer() {
  const int file = memfd_create("statistics", 0);
  if (file < 0) return absl::ErrnoToStatus(errno, "memfd_create");
  const std::string path = absl::StrCat("/proc/self/fd/", file);
  setenv(kStatsFileVariable, path.c_str(), 1);
  // The loader ignores the second variable if the first is set.
  Prepend(std::getenv("VK_LAYER_PATH") != nullptr ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH",
          HALYARD_STATS_LAYER_FOLDER);
  Prepend("VK_INSTANCE_LAYERS", kStatsLayer);
  return std::ifstream(path);
}

// Returns the statistics of the last pipeline that was built since the previous call, if any was.
Statistics ReadNewest(std::ifstream& log) {
  Statistics statistics;
  log.clear();
  for (std::string line; std::getline(log, line);) {
    statistics.clear();
    for (const absl::string_view pair : absl::StrSplit(line, '\t')) {
      statistics.push_back(absl::StrSplit(pair, absl::MaxSplits('=', 1)));
    }
  }
  return statistics;
}

absl::StatusOr<Constant> ReadConstant(const std::string& text) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
  const absl::StatusOr<uint64_t> id = ParseCount(parts.first);
  const absl::StatusOr<RunArgument> value = ParseArgument(parts.second);
  if (!id.ok() || *id > UINT32_MAX || !value.ok() || !std::holds_alternative<Scalar>(*value)) {
    return absl::InvalidArgumentError(
        absl::StrCat("--constant ", text, " is not an id and a scalar, such as 0=u32:64"));
  }
  return Constant{static_cast<uint32_t>(*id), std::get<Scalar>(*value)};
}

// A kernel that takes its shape from the launch is compiled when a dispatch of it is recorded.
absl::Status RecordDispatch(const Device& device, const Kernel& kernel, const Extent& size) {
  std::vector<Argument> arguments;
  for (const ParameterInfo& parameter : kernel.info().parameters) {
    const std::vector<std::byte> zeros(parameter.size_bytes);
    arguments.push_back(parameter.kind == ParameterKind::kValue ? Bytes(std::span(zeros))
                                                                : Argument(Slot(0)));
  }
  Launch launch;
  if (!kernel.info().workgroup_size) launch.workgroup_size = size;
  Recorder recorder = device.Record();
  recorder.Dispatch(kernel, launch, arguments);
  return recorder.Finish().status();
}

absl::StatusOr<std::vector<Row>> Measure(const Options& options) {
  KernelOptions kernel_options = {.subgroup_size = options.subgroup_size};
  for (const std::string& text : options.constants) {
    HALYARD_ASSIGN_OR_RETURN(kernel_options.constants.emplace_back(), ReadConstant(text));
  }
  HALYARD_ASSIGN_OR_RETURN(const Extent size,
                           About("--workgroup-size", ParseExtent(options.workgroup_size)));
  HALYARD_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(options.file, kMaxExecutableBytes));
  HALYARD_ASSIGN_OR_RETURN(std::ifstream log, EnableLayer());
  HALYARD_ASSIGN_OR_RETURN(const Device device, OpenDevice(options.device));
  HALYARD_ASSIGN_OR_RETURN(
      const Executable executable,
      About(options.file, device.LoadExecutable(std::as_bytes(std::span(bytes)))));

  std::vector<std::string> names = options.kernels;
  if (names.empty()) {
    for (const KernelInfo& kernel : executable.info().kernels) names.push_back(kernel.name);
  }
  kernel_options.ignore_unknown_constants = names.size() > 1;
  const auto compile = [&](const std::string& name) -> absl::StatusOr<Statistics> {
    HALYARD_ASSIGN_OR_RETURN(const Kernel kernel, executable.FindKernel(name, kernel_options));
    if (Statistics found = ReadNewest(log); !found.empty()) return found;
    HALYARD_RETURN_IF_ERROR(RecordDispatch(device, kernel, size));
    if (Statistics found = ReadNewest(log); !found.empty()) return found;
    return absl::UnimplementedError(absl::StrCat(
        device.info().name, " gave no statistics; it needs VK_KHR_pipeline_executable_properties"));
  };
  std::vector<Row> rows;
  for (const std::string& name : names) {
    if (std::ranges::count(rows, name, &Row::kernel) == 0) rows.push_back({name, compile(name)});
  }
  return rows;
}

// Vendors name their statistics as they like, so the table's columns are chosen by keyword.
bool IsInTable(const std::string& name) {
  const std::string lower = absl::AsciiStrToLower(name);
  const auto has = [&](const char* word) { return absl::StrContains(lower, word); };
  return !has("pre-sched") && std::ranges::any_of(std::array{"subgroup", "gpr", "register", "spill",
                                                             "scratch", "lds", "instruction"},
                                                  has);
}

std::string FormatTable(std::span<const Row> rows) {
  int width = 6;
  for (const Row& row : rows) width = std::max(width, static_cast<int>(row.kernel.size()));
  std::string header;
  std::string body;
  for (const Row& row : rows) {
    absl::StrAppendFormat(&body, "%-*s", width, Printable(row.kernel));
    if (row.statistics.ok()) {
      header = absl::StrFormat("%-*s", width, "Kernel");
      for (const auto& [name, value] : *row.statistics) {
        if (!IsInTable(name)) continue;
        absl::StrAppend(&header, "  ", name);
        absl::StrAppendFormat(&body, "  %*s", static_cast<int>(name.size()), value);
      }
      header += '\n';
    } else {
      absl::StrAppend(&body, "  ", Printable(std::string(row.statistics.status().message())));
    }
    body += '\n';
  }
  return header + body;
}

std::string FormatJson(std::span<const Row> rows) {
  auto kernels = nlohmann::ordered_json::object();
  for (const Row& row : rows) {
    nlohmann::ordered_json& kernel = kernels[row.kernel];
    if (!row.statistics.ok()) {
      kernel["error"] = std::string(row.statistics.status().message());
      continue;
    }
    for (const auto& [name, value] : *row.statistics) {
      const auto number = nlohmann::ordered_json::parse(value, nullptr, /*allow_exceptions=*/false);
      kernel[name] = number.is_number() ? number : nlohmann::ordered_json(value);
    }
  }
  return kernels.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

int Main(int argc, char** argv) {
  Options options;
  CLI::App app("Prints the registers, scratch memory and instructions of each Vulkan kernel.",
               "halyard-kernel-stats");
  app.add_option("file", options.file, "A bundle or a SPIR-V module")->required();
  app.add_option("--device", options.device, "The Vulkan device (vulkan)")->type_name("URI");
  app.add_option("--kernel", options.kernels, "A kernel to report (all of them)")
      ->type_name("NAME")
      ->allow_extra_args(false);
  app.add_option("--constant", options.constants, "A specialization constant, such as 0=u32:64")
      ->type_name("ID=VALUE")
      ->allow_extra_args(false);
  app.add_option("--workgroup-size", options.workgroup_size, "For kernels that declare none (64)")
      ->type_name("X[,Y[,Z]]");
  app.add_option("--subgroup-size", options.subgroup_size, "The required size of a subgroup")
      ->type_name("N");
  app.add_flag("--json", options.json, "Print all that the vendor reports, as one JSON object");
  return RunCommand(app, argc, argv, [&]() -> absl::Status {
    HALYARD_ASSIGN_OR_RETURN(const std::vector<Row> rows, Measure(options));
    HALYARD_RETURN_IF_ERROR(Print(options.json ? FormatJson(rows) : FormatTable(rows)));
    const auto failed =
        std::ranges::count_if(rows, [](const Row& row) { return !row.statistics.ok(); });
    if (failed == 0) return absl::OkStatus();
    return absl::FailedPreconditionError(
        absl::StrCat(failed, " of ", rows.size(), " kernels have no statistics"));
  });
}

}  // namespace
}  // namespace halyard::tools

int main(int argc, char** argv) { return halyard::tools::Main(argc, argv); }
