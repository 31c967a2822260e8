// The `halyard` command. docs/commands.md is its manual.

#include <csignal>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "halyard/halyard.h"
#include "tools/common/command.h"
#include "tools/common/status.h"
#include "tools/common/text.h"
#include "tools/halyard/describe.h"
#include "tools/halyard/files.h"
#include "tools/halyard/run.h"
#include "tools/halyard/run_syntax.h"

namespace halyard::tools {
namespace {

// What a subcommand does once its flags have been parsed.
using Action = std::function<absl::Status()>;

constexpr char kFileHelp[] = "A bundle, a SPIR-V module or a host shared object";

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
    HALYARD_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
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
  null                 a null pointer
  f32:2.5              a scalar: f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool

No output is written unless everything succeeds.

Examples:
  halyard run kernels.halyard --device vulkan --kernel saxpy --workgroups 4 \
      --workgroup-size 256 --set-global bias=bias.npy \
      -- in:x.npy inout:y.npy:result.npy f32:2 u32:1024
  halyard run count.so --device cpu --kernel count --workgroups 8,8 \
      --get-global total=total.npy:u32 -- out:counts.npy:8x8xu32)");

  const auto options = std::make_shared<RunOptions>();
  const auto add_global = [options](GlobalTransfer global) {
    options->globals.push_back(std::move(global));
  };
  command.add_option("FILE", options->executable_path, kFileHelp)->type_name("")->required();
  command.add_option("--device", options->device, "Such as auto, cpu or vulkan://0")
      ->type_name("URI")
      ->required();
  command.add_option("--kernel", options->kernel, "The kernel to run")
      ->type_name("NAME")
      ->required();
  AddParsed(command, "--workgroups", "X[,Y,Z]", "How many workgroups run", ParseExtent,
            [options](Extent counts) { options->launch.workgroups = counts; })
      ->required();
  AddParsed(command, "--workgroup-size", "X[,Y,Z]", "By default the kernel's own, or else 1",
            ParseExtent, [options](Extent size) { options->launch.workgroup_size = size; });
  AddParsed(command, "--shared-memory", "BYTES", "Workgroup memory on top of the kernel's own",
            ParseCount, [options](uint64_t bytes) { options->launch.shared_memory_bytes = bytes; });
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

int Main(int argc, char** argv) {
  CLI::App app("Lists devices, and inspects and runs kernels.", "halyard");
  app.require_subcommand(0, 1);
  std::vector<std::pair<CLI::App*, Action>> commands;
  const auto add = [&](const std::string& name, Action (*define)(CLI::App&)) {
    CLI::App* command = app.add_subcommand(name);
    commands.emplace_back(command, define(*command));
  };
  add("devices", DefineDevices);
  add("inspect", DefineInspect);
  add("run", DefineRun);
  app.footer(R"(Exit status: 0 done, 1 failed, 2 wrong usage.

Examples:
  halyard devices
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
