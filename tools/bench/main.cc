// halyard-bench: what Halyard costs beside hand-written code on the same device.

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/str_format.h"
#include "halyard/halyard.h"
#include "tools/bench/baselines/baselines.h"
#include "tools/bench/halyard_runner.h"
#include "tools/bench/process.h"
#include "tools/bench/rows/rows.h"
#include "tools/common/command.h"
#include "tools/common/json.h"
#include "tools/common/status.h"

namespace halyard::bench {
namespace {

constexpr char kSimulatedWarning[] = "SIMULATED DEVICE: these times say nothing about a GPU's.\n";

struct Options {
  std::string device;
  std::vector<std::string> rows;
  double seconds = 3;
  bool no_baseline = false;
  bool json = false;
};

struct OpenOnlyOptions {
  std::string baseline_of;  // A driver; empty to open Halyard.
  Hardware hardware;
};

struct Result {
  const Row* row;
  Costs costs;  // In the row's unit.
};

absl::StatusOr<std::unique_ptr<Runner>> OpenOneSide(const std::string& uri,
                                                    const OpenOnlyOptions& options) {
  if (const Baseline* baseline = FindBaseline(options.baseline_of)) {
    return baseline->open(options.hardware);
  }
  HALYARD_ASSIGN_OR_RETURN(const Device device, OpenDevice(uri));
  return OpenHalyard(device);
}

absl::Status OpenOnly(const std::string& uri, const OpenOnlyOptions& options) {
  HALYARD_ASSIGN_OR_RETURN(const std::unique_ptr<Runner> runner, OpenOneSide(uri, options));
  return tools::Print("open\n");
}

std::string FormatJson(const std::vector<Result>& results, bool simulated) {
  tools::Json rows = tools::Json::array();
  for (const auto& [row, costs] : results) {
    const bool compared = costs.size() > 1;
    rows.push_back({{"name", row->name},
                    {"halyard", costs[0]},
                    {"baseline", compared ? tools::Json(costs[1]) : nullptr},
                    {"unit", row->unit.name},
                    {"ratio", compared ? tools::Json(costs[0] / costs[1]) : nullptr}});
    if (simulated) rows.back()["simulated"] = true;
  }
  return tools::Dump(rows);
}

std::string FormatTable(const std::vector<Result>& results, bool simulated) {
  constexpr char kLine[] = "%-16s %10s %10s  %-4s %7s\n";
  const auto number = [](double value) { return absl::StrFormat("%.2f", value); };
  std::string table = absl::StrFormat(kLine, "name", "halyard", "baseline", "unit", "ratio");
  for (const auto& [row, costs] : results) {
    const bool compared = costs.size() > 1;
    absl::StrAppendFormat(&table, kLine, row->name, number(costs[0]),
                          compared ? number(costs[1]) : "-", row->unit.name,
                          compared ? number(costs[0] / costs[1]) : "-");
  }
  return simulated ? table + kSimulatedWarning : table;
}

absl::Status Benchmark(const Options& options) {
  // A software device counts the cores and starts its threads when it is first opened, so this
  // process must be pinned before then. If it does not open, the second try reports why.
  HALYARD_ASSIGN_OR_RETURN(const bool pinned, AskInChild([&options] {
                             const absl::StatusOr<Device> device = OpenDevice(options.device);
                             return device.ok() && device->info().kind == DeviceKind::kSoftwareGpu;
                           }));
  Setting setting = {
      .uri = options.device, .compares = !options.no_baseline, .budget = Seconds(options.seconds)};
  if (pinned) HALYARD_RETURN_IF_ERROR(setting.pinned.emplace().Place(Placement::kWithDevice));

  HALYARD_ASSIGN_OR_RETURN(setting.device, OpenDevice(options.device));
  const DeviceInfo& info = setting.device.info();
  const Baseline* baseline = setting.baseline();
  std::cerr << absl::StreamFormat("%s: %s%s; baseline: %s\n", info.uri, info.name,
                                  pinned ? ", pinned" : "",
                                  baseline != nullptr ? baseline->name : "none");

  std::vector<Result> results;
  for (const Row& row : kRows) {
    const bool named = std::ranges::count(options.rows, row.name) > 0;
    if (options.rows.empty() ? row.only_if_named : !named) continue;
    HALYARD_ASSIGN_OR_RETURN(Costs costs, tools::About(row.name, row.run(setting)));
    if (costs.empty()) {
      std::cerr << row.name << ": left out, as it does not apply to this device\n";
      continue;
    }
    for (double& cost : costs) cost /= row.unit.size;
    results.push_back({&row, std::move(costs)});
  }
  const bool simulated = setting.is_simulated();
  return tools::Print(options.json ? FormatJson(results, simulated)
                                   : FormatTable(results, simulated));
}

int Main(int argc, char** argv) {
  std::vector<std::string> row_names;
  for (const Row& row : kRows) row_names.emplace_back(row.name);

  Options options;
  CLI::App app("Times Halyard beside hand-written code on the same device.", "halyard-bench");
  app.add_option("--device", options.device, "The device to open")->type_name("URI")->required();
  app.add_option("--rows", options.rows, "Run only these rows, separated by commas")
      ->delimiter(',')
      ->check(CLI::IsMember(row_names));
  app.add_option("--seconds", options.seconds, "The time to spend on each row")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  app.add_flag("--no-baseline", options.no_baseline, "Run Halyard alone, as for a profile");
  app.add_flag("--json", options.json, "Print JSON");
  app.footer(R"(The ratio is Halyard's cost over the baseline's: lower is better.
The rows batch_idle, threads, devices, load_*, pipeline_cache, memory_read, many_*, *_small and
*_large run only if --rows names them.

Examples:
  halyard-bench --device vulkan
  perf record -g halyard-bench --device cpu --rows replay --no-baseline)");

  OpenOnlyOptions open_options;
  CLI::App* open_only = app.add_subcommand(kOpenOnly)->group("");
  open_only->add_option("driver", open_options.baseline_of);
  open_only->add_option("ordinal", open_options.hardware.ordinal);
  open_only->add_option("compute-units", open_options.hardware.compute_units);
  open_only->add_option("uuid", open_options.hardware.uuid);

  return tools::RunCommand(app, argc, argv, [&] {
    return open_only->parsed() ? OpenOnly(options.device, open_options) : Benchmark(options);
  });
}

}  // namespace
}  // namespace halyard::bench

int main(int argc, char** argv) { return halyard::bench::Main(argc, argv); }
