// The `halyard` command. docs/commands.md is its manual.

#include <cmath>
#include <csignal>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "halyard/halyard.h"
#include "tools/common/command.h"
#include "tools/common/status.h"
#include "tools/common/text.h"
#include "tools/halyard/compile.h"
#include "tools/halyard/describe.h"
#include "tools/halyard/files.h"
#include "tools/halyard/number.h"
#include "tools/halyard/replay/command.h"
#include "tools/halyard/run.h"
#include "tools/halyard/run_syntax.h"
#include "tools/trace/summary.h"

namespace halyard::tools {
namespace {

// What a subcommand does once its flags have been parsed.
using Action = std::function<absl::Status()>;

constexpr char kDeviceHelp[] = "Such as auto, cpu or vulkan://0";
constexpr char kFileHelp[] = "A bundle, or one target's code as its compiler wrote it";

Action DefineDevices(CLI::App& command) {
  command.description("List the devices, and why any driver is unavailable");
  command.footer(R"(Examples:
  halyard devices
  halyard devices --json | jq -r '.drivers[].devices[].uri')");
  const CLI::Option* json = command.add_flag("--json")->description("Print JSON, with limits too");
  return [json] {
    const std::vector<DriverInfo> drivers = ListDevices();
    return Print(*json ? DevicesAsJson(drivers) : DevicesAsText(drivers));
  };
}

Action DefineInspect(CLI::App& command) {
  command.description("Show an executable's variants, kernels, parameters and globals");
  command.footer(R"(It needs no device, and runs none of the file.

Examples:
  halyard inspect kernels.halyard
  halyard inspect saxpy.spv --json)");
  const CLI::Option* file = command.add_option("FILE", kFileHelp)->required();
  const CLI::Option* json = command.add_flag("--json")->description("Print JSON");
  return [file, json]() -> absl::Status {
    const auto path = file->as<std::string>();
    HALYARD_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxExecutableBytes));
    HALYARD_ASSIGN_OR_RETURN(const std::vector<ExecutableInfo> variants,
                             About(path, InspectExecutable(std::as_bytes(std::span(bytes)))));
    return Print(*json ? VariantsAsJson(variants) : VariantsAsText(variants));
  };
}

// Adds an option whose every value goes through `parse` to `store`. A refusal is wrong usage.
template <typename T, typename Store>
CLI::Option* AddParsed(CLI::App& command, const std::string& name, const std::string& form,
                       const std::string& help, absl::StatusOr<T> (*parse)(std::string_view),
                       const Store& store) {
  const auto callback = [name, parse, store](const CLI::results_t& words) {
    for (const std::string& word : words) {
      absl::StatusOr<T> value = parse(word);
      if (!value.ok()) {
        throw CLI::ValidationError(absl::StrCat(name, " ", word),
                                   std::string(value.status().message()));
      }
      store(*std::move(value));
    }
    return true;
  };
  return command.add_option(name, callback, help)->type_name(form);
}

Action DefineRun(CLI::App& command) {
  command.description("Run one kernel on .npy files");
  command.footer(R"(Each ARG is one of:
  in:A.npy             a buffer with the array in A.npy
  out:B.npy:4x8xf32    a zeroed buffer of that shape and type, saved as B.npy
  inout:A.npy:B.npy    a buffer with A.npy, saved as B.npy with the same shape and type
  bytes:A.npy          the array itself, as a struct or as all the push constants
  null                 a null pointer
  f32:2.5              a scalar: f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool

No output is written unless everything succeeds.

Examples:
  halyard run kernels.halyard --device vulkan --kernel saxpy --workgroups 4 \
      --workgroup-size 256 --set-global bias=bias.npy \
      -- in:x.npy inout:y.npy:result.npy f32:2 u32:1024
  halyard run count.so --device cpu --kernel count --workgroups 8,8 \
      --get-global total=total.npy:u32 -- out:counts.npy:8x8xu32
  halyard run scale.spv --device vulkan --kernel main --workgroups 1 \
      --constant 0=u32:64 -- out:y.npy:64xf32 bytes:pushed.npy)");

  const auto options = std::make_shared<RunOptions>();
  const auto add_global = [options](GlobalTransfer global) {
    options->globals.push_back(std::move(global));
  };
  command.add_option("FILE", options->executable_path, kFileHelp)->type_name("")->required();
  command.add_option("--device", options->device, kDeviceHelp)->type_name("URI")->required();
  command.add_option("--kernel", options->kernel, "The kernel to run")
      ->type_name("NAME")
      ->required();
  AddParsed(command, "--workgroups", "X[,Y,Z]", "How many workgroups run", ParseExtent,
            [options](Extent counts) { options->launch.workgroups = counts; })
      ->required();
  AddParsed(command, "--workgroup-size", "X[,Y,Z]", "By default the declared size, or else 1",
            ParseExtent, [options](Extent size) { options->launch.workgroup_size = size; });
  AddParsed(command, "--shared-memory", "BYTES", "Workgroup memory on top of the kernel's own",
            ParseCount, [options](uint64_t bytes) { options->launch.shared_memory_bytes = bytes; });
  AddParsed(command, "--cluster-size", "X[,Y,Z]", "Workgroups in each cluster", ParseExtent,
            [options](Extent size) { options->launch.cluster_size = size; });
  command.add_flag("--cooperative", options->launch.cooperative,
                   "Run all the workgroups at the same time");
  AddParsed(command, "--constant", "ID=u32:64", "Set a constant by id or name; may be repeated",
            ParseConstant,
            [options](RunConstant constant) { options->constants.push_back(std::move(constant)); })
      ->take_all();
  command.add_flag("--ignore-unknown-constants", options->kernel_options.ignore_unknown_constants,
                   "Pass over the constants that the kernel lacks");
  AddParsed(command, "--subgroup-size", "N", "Require subgroups of this size", ParseSmallCount,
            [options](uint32_t size) { options->kernel_options.subgroup_size = size; });
  AddParsed(
      command, "--array-length", "SET,BINDING=N",
      "Size an unsized array of descriptors; may be repeated", ParseArrayLength,
      [options](ArrayLength array) { options->kernel_options.array_lengths.push_back(array); })
      ->take_all();
  AddParsed(command, "--set-global", "NAME=A.npy", "Set a global before the run; may be repeated",
            ParseSetGlobal, add_global)
      ->take_all();
  AddParsed(command, "--get-global", "NAME=B.npy:16xf32",
            "Save a global after the run; may be repeated", ParseGetGlobal, add_global)
      ->take_all();
  AddParsed(command, "ARG", "", "The kernel's arguments, in its own order", ParseArgument,
            [options](RunArgument argument) { options->arguments.push_back(std::move(argument)); })
      ->expected(1, -1)  // With a minimum of 0, CLI11 would end the subcommand at `--`.
      ->allow_extra_args();

  return [options] {
    // As errors, these let the half-written files be removed.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    return RunKernel(*options);
  };
}

absl::StatusOr<double> ParseTolerance(std::string_view text) {
  double limit = 0;
  if (ParseNumber(text, limit) == std::errc() && std::isfinite(limit) && limit >= 0) return limit;
  return absl::InvalidArgumentError("it takes a number from 0 up, such as 1e-4");
}

absl::StatusOr<FloatType> ParseFloatType(std::string_view text) {
  if (text == "f16") return FloatType::kF16;
  if (text == "bf16") return FloatType::kBf16;
  if (text == "f32") return FloatType::kF32;
  if (text == "f64") return FloatType::kF64;
  return absl::InvalidArgumentError("it takes f16, bf16, f32 or f64");
}

Action DefineReplay(CLI::App& command) {
  command.description("Run a capture again, without the engine");
  command.footer(
      R"(A capture holds code that this runs. Replay only what you would trust as a program.

Examples:
  HALYARD_CAPTURE=run.hcap halyard-llm --device cpu
  halyard replay run.hcap --device vulkan --verify --tolerance 1e-4
  halyard replay run.hcap --device 'cuda?trace=run.json' --repeat 3)");

  const auto replay = std::make_shared<ReplayCommand>();
  command.add_option("FILE", replay->path, "From ?capture=FILE or HALYARD_CAPTURE")
      ->type_name("")
      ->required();
  command.add_option("--device", replay->device, kDeviceHelp)->type_name("URI")->required();
  CLI::Option* verify = command.add_flag("--verify", replay->options.verify,
                                         "Fail at the first result that is not the captured one");
  AddParsed(command, "--tolerance", "X", "Let numbers differ by X, and by X times those above 1",
            ParseTolerance, [replay](double limit) { replay->options.tolerance.limit = limit; })
      ->needs(verify);
  AddParsed(command, "--tolerance-type", "TYPE",
            "What the numbers are: f16, bf16, f32 (default) or f64", ParseFloatType,
            [replay](FloatType type) { replay->options.tolerance.type = type; })
      ->needs(verify);
  command.add_option("--repeat", replay->repeat, "Run all of it this many times")
      ->type_name("N")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  command
      .add_option_function<int32_t>(
          "--timeout",
          [replay](int32_t seconds) { replay->options.timeout = absl::Seconds(seconds); },
          "Fail if one operation takes longer; 60 by default")
      ->type_name("SECONDS")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  return [replay] { return RunReplay(*replay); };
}

Action DefineTrace(CLI::App& command) {
  command.description("Sum up a trace: time per kernel, idle gaps and transfer rates");
  command.footer(R"(Examples:
  HALYARD_TRACE=run.json halyard-llm
  halyard trace run.json)");
  const CLI::Option* file =
      command.add_option("FILE", "From ?trace=FILE or HALYARD_TRACE")->required();
  return [file]() -> absl::Status {
    HALYARD_ASSIGN_OR_RETURN(const std::string summary, SummarizeTrace(file->as<std::string>()));
    return Print(summary);
  };
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Lists devices, compiles, inspects and runs kernels, replays captures and sums up traces.",
      "halyard");
  // The compile driver parses its own flags, so none of them is shown to `app`.
  if (argc > 1 && std::string_view(argv[1]) == "compile") {
    return RunCommand(app, 1, argv, [&] { return ExecuteCompiler({argv + 2, argv + argc}); });
  }
  app.require_subcommand(0, 1);
  std::vector<std::pair<CLI::App*, Action>> commands;
  const auto add = [&](const std::string& name, Action (*define)(CLI::App&)) {
    CLI::App* command = app.add_subcommand(name);
    commands.emplace_back(command, define(*command));
  };
  add("devices", DefineDevices);
  app.add_subcommand("compile", "Compile kernels into one bundle for every driver");
  add("inspect", DefineInspect);
  add("run", DefineRun);
  add("replay", DefineReplay);
  add("trace", DefineTrace);
  app.footer(R"(Exit status: 0 done, 1 failed, 2 wrong usage.

Examples:
  halyard devices
  halyard compile saxpy.cc -o kernels.halyard
  halyard inspect kernels.halyard
  halyard run --help)");

  return RunCommand(app, argc, argv, [&commands] {
    for (const auto& [command, action] : commands) {
      if (command->parsed()) return action();
    }
    throw CLI::RequiredError("a subcommand");
  });
}

}  // namespace
}  // namespace halyard::tools

int main(int argc, char** argv) { return halyard::tools::Main(argc, argv); }
