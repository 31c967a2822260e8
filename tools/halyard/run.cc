#include "tools/halyard/run.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "halyard/halyard.h"
#include "tools/common/status.h"
#include "tools/halyard/files.h"
#include "tools/halyard/npy.h"

namespace halyard::tools {
namespace {

// The array that a buffer starts as. Without an input it has a type but no data.
absl::StatusOr<Array> ReadInput(const Transfer& transfer, const Device& device) {
  if (transfer.input_path.empty()) return Array{.type = transfer.type};
  const uint64_t limit_bytes = device.info().limits.max_allocation_bytes + kMaxNpyHeaderBytes;
  HALYARD_ASSIGN_OR_RETURN(std::string file, ReadFile(transfer.input_path, limit_bytes));
  return About(transfer.input_path, DecodeNpy(std::move(file)));
}

const std::string& PathOf(const Transfer& transfer) {
  return transfer.input_path.empty() ? transfer.output_path : transfer.input_path;
}

// Moves arrays between files and one device.
class Transfers {
 public:
  Transfers(Device device, Queue queue) : device_(std::move(device)), queue_(std::move(queue)) {}

  absl::StatusOr<Argument> BindArgument(const RunArgument& argument) {
    last_value_bytes_ = 0;
    if (const auto* scalar = std::get_if<Scalar>(&argument)) return Argument(*scalar);
    if (const auto* value = std::get_if<ByValue>(&argument)) {
      HALYARD_ASSIGN_OR_RETURN(const Array array, ReadInput({.input_path = value->path}, device_));
      last_value_bytes_ = array.data.size();
      return Bytes(std::as_bytes(std::span(array.data)));
    }
    const auto* transfer = std::get_if<Transfer>(&argument);
    if (transfer == nullptr) return Argument(nullptr);

    HALYARD_ASSIGN_OR_RETURN(const Array array, ReadInput(*transfer, device_));
    HALYARD_ASSIGN_OR_RETURN(
        const Buffer buffer,
        About(PathOf(*transfer), device_.Allocate(array.type.layout.size_bytes)));
    if (transfer->input_path.empty()) HALYARD_RETURN_IF_ERROR(queue_.Fill(buffer, uint8_t{0}));
    HALYARD_RETURN_IF_ERROR(Bind(*transfer, array, buffer));
    return Argument(buffer);
  }

  // The size of the latest argument if that was a `ByValue`, and otherwise 0.
  uint64_t last_value_bytes() const { return last_value_bytes_; }

  absl::Status BindGlobal(const Executable& executable, const GlobalTransfer& global) {
    HALYARD_ASSIGN_OR_RETURN(const Buffer buffer, executable.FindGlobal(global.name));
    HALYARD_ASSIGN_OR_RETURN(const Array array, ReadInput(global.transfer, device_));
    if (array.type.layout.size_bytes > buffer.size_bytes()) {
      return absl::OutOfRangeError(absl::StrFormat(
          "%s: the array has %d bytes, and the global '%s' only %d", PathOf(global.transfer),
          array.type.layout.size_bytes, global.name, buffer.size_bytes()));
    }
    return Bind(global.transfer, array, buffer);
  }

  absl::Status CheckOutputs() const {
    std::vector<std::string> paths;
    paths.reserve(outputs_.size());
    for (const Output& output : outputs_) paths.push_back(output.path);
    return CheckWritable(paths);
  }

  absl::Status WriteOutputs() const {
    std::vector<OutputFile> files;
    for (const Output& output : outputs_) {
      Array array = {output.type, std::string(output.type.layout.size_bytes, '\0')};
      HALYARD_RETURN_IF_ERROR(
          queue_.Download(std::as_writable_bytes(std::span(array.data)), output.buffer));
      files.push_back({output.path, EncodeNpy(std::move(array))});
    }
    return WriteFiles(files);
  }

 private:
  struct Output {
    std::string path;
    ArrayType type;
    Buffer buffer;
  };

  absl::Status Bind(const Transfer& transfer, const Array& array, const Buffer& buffer) {
    if (!transfer.output_path.empty()) {
      outputs_.push_back({transfer.output_path, array.type, buffer});
    }
    return queue_.Upload(buffer, std::as_bytes(std::span(array.data)));
  }

  Device device_;
  Queue queue_;
  std::vector<Output> outputs_;
  uint64_t last_value_bytes_ = 0;
};

// Returns the options of `run` with its constants, whose names it looks up.
absl::StatusOr<KernelOptions> ResolveConstants(const Executable& executable,
                                               const RunOptions& run) {
  HALYARD_ASSIGN_OR_RETURN(const KernelInfo kernel, executable.DescribeKernel(run.kernel));
  KernelOptions options = run.kernel_options;
  for (const auto& [id_or_name, value] : run.constants) {
    if (const auto* id = std::get_if<uint32_t>(&id_or_name)) {
      options.constants.push_back({*id, value});
      continue;
    }
    const auto& name = std::get<std::string>(id_or_name);
    const auto found = std::ranges::find(kernel.constants, name, &ConstantInfo::name);
    if (found != kernel.constants.end()) {
      options.constants.push_back({found->id, value});
    } else if (!options.ignore_unknown_constants) {
      const auto describe = [](std::string* text, const ConstantInfo& constant) {
        absl::StrAppendFormat(text, "%d (%s)", constant.id,
                              constant.name.empty() ? "no name" : constant.name);
      };
      return absl::InvalidArgumentError(absl::StrFormat(
          "the kernel \"%s\" has no constant named \"%s\"; it has %s", run.kernel, name,
          kernel.constants.empty() ? "none" : absl::StrJoin(kernel.constants, ", ", describe)));
    }
  }
  return options;
}

// Returns how many arguments `kernel` takes. One `bytes:` may stand for all its values, and is then
// larger than the last of them.
size_t CountArguments(const KernelInfo& kernel, uint64_t last_value_bytes) {
  const size_t descriptors =
      std::ranges::count(kernel.parameters, ParameterKind::kDescriptor, &ParameterInfo::kind);
  const bool is_whole_block = descriptors < kernel.parameters.size() &&
                              last_value_bytes > kernel.parameters.back().size_bytes;
  return is_whole_block ? descriptors + 1 : kernel.parameters.size();
}

// Finds the kernel. If one unsized array has no length in `options`, it takes the spare arguments.
absl::StatusOr<Kernel> FindKernelFor(const Executable& executable, const std::string& name,
                                     KernelOptions options, size_t argument_count,
                                     uint64_t last_value_bytes) {
  // Constants may decide the number and the sizes of the other parameters.
  HALYARD_ASSIGN_OR_RETURN(Kernel kernel, executable.FindKernel(name, options));
  std::vector<ArrayLength> open;
  for (const ParameterInfo& parameter : kernel.info().parameters) {
    const auto is_its_length = [&parameter](const ArrayLength& array) {
      return array.set == parameter.set && array.binding == parameter.binding;
    };
    if (parameter.array_is_unsized && std::ranges::none_of(options.array_lengths, is_its_length)) {
      open.push_back({parameter.set, parameter.binding});
    }
  }
  const size_t taken = CountArguments(kernel.info(), last_value_bytes);
  if (open.empty() || argument_count <= taken) return kernel;
  if (open.size() > 1) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the kernel \"%s\" has %d unsized arrays; give all but one a length with --array-length",
        name, open.size()));
  }
  open.front().length += argument_count - taken;
  options.array_lengths.push_back(open.front());
  return executable.FindKernel(name, options);
}

}  // namespace

absl::Status RunKernel(const RunOptions& options) {
  HALYARD_ASSIGN_OR_RETURN(const std::string file,
                           ReadFile(options.executable_path, kMaxExecutableBytes));
  HALYARD_ASSIGN_OR_RETURN(const Device device, OpenDevice(options.device));
  HALYARD_ASSIGN_OR_RETURN(
      const Executable executable,
      About(options.executable_path, device.LoadExecutable(std::as_bytes(std::span(file)))));
  HALYARD_ASSIGN_OR_RETURN(const KernelOptions kernel_options,
                           ResolveConstants(executable, options));
  HALYARD_ASSIGN_OR_RETURN(const Queue queue, device.CreateQueue());

  Transfers transfers(device, queue);
  for (const GlobalTransfer& global : options.globals) {
    HALYARD_RETURN_IF_ERROR(transfers.BindGlobal(executable, global));
  }
  std::vector<Argument> arguments;
  for (const RunArgument& argument : options.arguments) {
    HALYARD_ASSIGN_OR_RETURN(Argument bound, transfers.BindArgument(argument));
    arguments.push_back(std::move(bound));
  }
  HALYARD_RETURN_IF_ERROR(transfers.CheckOutputs());

  HALYARD_ASSIGN_OR_RETURN(const Kernel kernel,
                           FindKernelFor(executable, options.kernel, kernel_options,
                                         arguments.size(), transfers.last_value_bytes()));
  HALYARD_RETURN_IF_ERROR(queue.Dispatch(kernel, options.launch, arguments));
  HALYARD_RETURN_IF_ERROR(queue.Finish());
  return transfers.WriteOutputs();
}

}  // namespace halyard::tools
