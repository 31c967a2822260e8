// Loads modules for `Context`.

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "drivers/cuda/context.h"
#include "drivers/cuda/formats/fatbin.h"
#include "drivers/cuda/formats/ptx.h"
#include "drivers/cuda/formats/reflect.h"
#include "drivers/cuda/ptx_loader.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {
namespace {

constexpr char kBuiltins[] =
#include "builtins.ptx.inc"
    ;

template <typename... Parts>
absl::Status Explain(const absl::Status& status, const Parts&... parts) {
  return {status.code(), absl::StrCat(status.message(), parts...)};
}

// Unless the process has chosen eager loading, CUDA loads each kernel when it is looked up.
absl::StatusOr<stream::LoadedModule<Context>> LoadCubin(const Context& context,
                                                        const std::string& image,
                                                        ExecutableInfo info) {
  HALYARD_ASSIGN_OR_RETURN(auto handle, context.LoadModule(image.c_str()));
  return stream::LoadedModule<Context>{nullptr, std::move(handle), std::move(info)};
}

}  // namespace

absl::StatusOr<stream::LoadedModule<Context>> Context::Load(const driver::Variant& variant) const {
  if (variant.format == &kFatbin) return LoadFatbin(variant.images.front());
  // The copy is aligned, as an ELF file must be, and ends in the NUL that PTX needs.
  return LoadImage(variant.format, std::string(driver::AsText(variant.images.front())));
}

// Chooses the entry itself. CUDA could choose, but would not tell which entry to reflect.
absl::StatusOr<stream::LoadedModule<Context>> Context::LoadFatbin(
    std::span<const std::byte> file) const {
  HALYARD_ASSIGN_OR_RETURN(const std::vector<FatbinEntry> entries, ReadFatbin(file));
  absl::Status refusal;
  std::optional<stream::LoadedModule<Context>> partial;  // The first that lacks some kernels.
  for (const std::string& target : targets_) {
    for (const FatbinEntry& entry : entries) {
      if (entry.target != target) continue;
      HALYARD_ASSIGN_OR_RETURN(std::string image, Unpack(entry));
      auto module = LoadImage(entry.format, std::move(image));
      // A later entry may suit an older driver.
      if (absl::IsInvalidArgument(module.status())) {
        refusal.Update(module.status());
      } else if (!module.ok() || module->refusals.empty()) {
        return module;
      } else if (!partial) {
        partial = *std::move(module);
      }
    }
  }
  if (partial) return *std::move(partial);
  if (!refusal.ok()) return refusal;
  const auto name = [](std::string* out, const FatbinEntry& entry) { *out += entry.target; };
  return absl::InvalidArgumentError(
      absl::StrCat("the fatbin has no code for this GPU (", kNoCodeError, "), which takes ",
                   absl::StrJoin(targets_, ", "), "; it has ", absl::StrJoin(entries, ", ", name)));
}

absl::StatusOr<stream::LoadedModule<Context>> Context::LoadImage(const driver::Format* format,
                                                                 std::string image) const {
  // CUDA takes no length, so only this check keeps it from reading past a damaged image.
  HALYARD_ASSIGN_OR_RETURN(ExecutableInfo info,
                           ReflectImage(format, std::as_bytes(std::span(image))));
  const std::string version =
      format == &kPtx ? "the PTX is of version " + PtxVersion(image) + ", and " : "";
  auto module = format == &kPtx ? LoadPtx(*this, std::move(image), std::move(info))
                                : LoadCubin(*this, image, std::move(info));
  if (!absl::IsInvalidArgument(module.status())) return module;
  return Explain(module.status(), " (", version, "the driver is for CUDA ", api_.VersionText(),
                 ")");
}

absl::StatusOr<Context::Owned<CUmodule>> Context::LoadBuiltins() const {
  return LoadModule(kBuiltins);
}

absl::StatusOr<Context::Owned<CUmodule>> Context::LoadModule(const char* image) const {
  constexpr size_t kLogBytes = 4096;
  std::array<char, kLogBytes + 1> log = {};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(kLogBytes)};
  absl::StatusOr<Owned<Module>> module =
      Make<Module>(api_.module_load_data_ex, image, options.size(), options.data(), values.data());
  if (module.ok() || log.front() == '\0') return module;
  return Explain(module.status(), ": ", absl::StripAsciiWhitespace(log.data()));
}

absl::Status Context::AllowSharedMemory(Function function, uint32_t dynamic_bytes) const {
  return api_.Call(api_.func_set_attribute, function, Api::kFunctionDynamicSharedBytes,
                   static_cast<int>(dynamic_bytes));
}

}  // namespace halyard::cuda
