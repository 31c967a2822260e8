#include "drivers/cuda/ptx_loader.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "drivers/cuda/formats/ptx.h"
#include "drivers/cuda/formats/ptx_parts.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {
namespace {

using OwnedModule = Context::Owned<Context::Module>;

// ptxas takes a quarter of a second for this much PTX. Less is compiled at once, in a single
// module.
constexpr size_t kLeastBytesToDefer = 256 << 10;

// CUDA has one code for all that its compiler refuses, so only the log tells the causes apart.
absl::Status ClassifyRefusal(const absl::Status& status) {
  const auto says = [&status](const char* words) {
    return absl::StrContains(status.message(), words);
  };
  if (!absl::IsInvalidArgument(status)) return status;
  if (says("uses too much")) return absl::OutOfRangeError(status.message());
  if (says("requires .target") || says("requires PTX ISA") || says("not supported on .target")) {
    return absl::UnimplementedError(status.message());
  }
  return status;
}

class PtxCompiler {
 public:
  PtxCompiler(const Context& context, std::string text)
      : context_(context), text_(std::move(text)) {}

  const PtxParts& parts() { return parts_ ? *parts_ : parts_.emplace(text_); }

  absl::StatusOr<OwnedModule> CompileWhole() const { return context_.LoadModule(text_.c_str()); }

  absl::StatusOr<OwnedModule> Compile(std::span<const std::string_view> kernels,
                                      PtxParts::Globals globals = PtxParts::Globals::kAll) {
    return context_.LoadModule(parts().Select(kernels, globals).c_str());
  }

  // Adds each of `kernels` that CUDA refuses to `refusals`. It finds them by bisection.
  absl::Status FindRefused(std::span<const std::string_view> kernels, stream::Refusals& refusals) {
    absl::Status status = Compile(kernels, PtxParts::Globals::kUsed).status();
    if (!absl::IsInvalidArgument(status) || kernels.empty()) return status;
    if (kernels.size() == 1) {
      refusals.emplace(kernels.front(), ClassifyRefusal(status));
      return absl::OkStatus();
    }
    HALYARD_RETURN_IF_ERROR(FindRefused(kernels.first(kernels.size() / 2), refusals));
    return FindRefused(kernels.subspan(kernels.size() / 2), refusals);
  }

 private:
  const Context& context_;
  const std::string text_;
  std::optional<PtxParts> parts_;
};

// Compiles the globals and as many of `kernels` as CUDA accepts. `error` is what it gave for all.
absl::StatusOr<OwnedModule> CompileAccepted(PtxCompiler& compiler, const absl::Status& error,
                                            std::vector<std::string_view> kernels,
                                            stream::Refusals& refusals) {
  // The fault is no kernel's if it lies in the version, the target or the globals.
  if (!compiler.Compile({}).ok()) return error;
  HALYARD_RETURN_IF_ERROR(compiler.FindRefused(kernels, refusals));
  const size_t refused = std::erase_if(
      kernels, [&](std::string_view name) { return refusals.contains(std::string(name)); });
  // Damage that is in no kernel is the file's.
  if (refused == 0 && absl::IsInvalidArgument(ClassifyRefusal(error))) return error;
  return compiler.Compile(kernels);
}

}  // namespace

absl::StatusOr<stream::LoadedModule<Context>> LoadPtx(const Context& context, std::string text,
                                                      ExecutableInfo info) {
  const bool is_large = text.size() >= kLeastBytesToDefer && info.kernels.size() > 1;
  const auto compiler = std::make_shared<PtxCompiler>(context, std::move(text));
  const bool defers = is_large && !compiler->parts().has_debug_info();

  stream::LoadedModule<Context> module;
  std::vector<std::string_view> together;
  for (const KernelInfo& kernel : info.kernels) {
    if (!kernel.problem.empty()) {
      module.refusals.emplace(kernel.name, RefusalOfPtx(kernel));
    } else if (!defers || !compiler->parts().StandsAlone(kernel.name)) {
      together.push_back(kernel.name);
    }
  }
  absl::StatusOr<OwnedModule> handle = together.size() == info.kernels.size()
                                           ? compiler->CompileWhole()
                                           : compiler->Compile(together);
  if (absl::IsInvalidArgument(handle.status())) {
    absl::Status error = handle.status();
    handle = CompileAccepted(*compiler, error, std::move(together), module.refusals);
    const size_t damaged = std::ranges::count_if(module.refusals, [](const auto& refusal) {
      return absl::IsInvalidArgument(refusal.second);
    });
    if (damaged != 0 && damaged == info.kernels.size()) return error;
  }
  HALYARD_ASSIGN_OR_RETURN(module.handle, std::move(handle));
  if (defers) {
    module.load_alone = [compiler](std::string_view kernel) -> absl::StatusOr<OwnedModule> {
      if (!compiler->parts().StandsAlone(kernel)) return OwnedModule();
      absl::StatusOr<OwnedModule> own = compiler->Compile({&kernel, 1}, PtxParts::Globals::kUsed);
      if (!own.ok()) return ClassifyRefusal(own.status());
      return own;
    };
  }
  module.info = std::move(info);
  return module;
}

}  // namespace halyard::cuda
