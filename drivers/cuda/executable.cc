// The modules of `Context`.

#include <array>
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

}  // namespace

absl::StatusOr<stream::LoadedModule<Context>> Context::Load(const driver::Variant& variant) const {
  if (variant.format == driver::Format::kFatbin) return LoadFatbin(variant.images.front());
  // The copy is aligned, as an ELF file must be, and ends in the NUL that PTX needs.
  return LoadImage(variant.format, std::string(driver::AsText(variant.images.front())));
}

// CUDA could choose the entry itself, but would not tell which one to reflect.
absl::StatusOr<stream::LoadedModule<Context>> Context::LoadFatbin(
    std::span<const std::byte> file) const {
  HALYARD_ASSIGN_OR_RETURN(const std::vector<FatbinEntry> entries, ReadFatbin(file));
  absl::Status refusal;
  for (const std::string& target : targets_) {
    for (const FatbinEntry& entry : entries) {
      if (entry.target != target) continue;
      HALYARD_ASSIGN_OR_RETURN(const std::string image, Unpack(entry));
      auto module = LoadImage(entry.format, image);
      if (!absl::IsInvalidArgument(module.status())) return module;
      refusal.Update(module.status());  // A lesser entry may suit an older driver.
    }
  }
  if (!refusal.ok()) return refusal;
  const auto name = [](std::string* out, const FatbinEntry& entry) { *out += entry.target; };
  return absl::InvalidArgumentError(
      absl::StrCat("the fatbin has no code for this GPU (", kNoCodeError, "), which takes ",
                   absl::StrJoin(targets_, ", "), "; it has ", absl::StrJoin(entries, ", ", name)));
}

absl::StatusOr<stream::LoadedModule<Context>> Context::LoadImage(driver::Format format,
                                                                 const std::string& image) const {
  // CUDA takes no length, so this check is all that keeps it within a damaged image.
  HALYARD_ASSIGN_OR_RETURN(ExecutableInfo info,
                           ReflectImage(format, std::as_bytes(std::span(image))));
  absl::StatusOr<Owned<Module>> module = LoadModule(image.c_str());
  if (module.ok()) return stream::LoadedModule<Context>{*std::move(module), std::move(info)};
  if (!absl::IsInvalidArgument(module.status())) return module.status();
  const std::string version =
      format == driver::Format::kPtx ? "the PTX is of version " + PtxVersion(image) + ", and " : "";
  return Explain(module.status(), " (", version, "the driver is for CUDA ", cu_.version(), ")");
}

absl::StatusOr<Context::Owned<CUmodule>> Context::LoadBuiltins() const {
  return LoadModule(kBuiltins);
}

absl::StatusOr<Context::Owned<CUmodule>> Context::LoadModule(const char* image) const {
  constexpr size_t kLogBytes = 4096;
  std::array<char, kLogBytes + 1> log = {};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(kLogBytes)};
  CUmodule module = nullptr;
  absl::Status status = cu_.Check(
      cu_.module_load_data_ex(&module, image, options.size(), options.data(), values.data()),
      "cuModuleLoadDataEx");
  if (status.ok()) return Own(module);
  if (log.front() == '\0') return status;
  return Explain(status, ": ", absl::StripAsciiWhitespace(log.data()));
}

absl::StatusOr<CUfunction> Context::FindFunction(Module module, const char* name) const {
  CUfunction function = nullptr;
  HALYARD_RETURN_IF_ERROR(
      cu_.Check(cu_.module_get_function(&function, module, name), "cuModuleGetFunction"));
  return function;
}

absl::StatusOr<uint64_t> Context::FindGlobal(Module module, const GlobalInfo& global) const {
  CUdeviceptr address = 0;
  size_t size_bytes = 0;
  HALYARD_RETURN_IF_ERROR(
      cu_.Check(cu_.module_get_global(&address, &size_bytes, module, global.name.c_str()),
                "cuModuleGetGlobal"));
  if (size_bytes >= global.size_bytes) return address;
  return absl::InternalError(absl::StrCat("cuModuleGetGlobal gave ", size_bytes, " bytes for ",
                                          global.name, ", which declares ", global.size_bytes));
}

absl::StatusOr<stream::FunctionLimits> Context::Limits(Function function) const {
  stream::FunctionLimits limits;
  const std::pair<CUfunction_attribute, uint32_t*> fields[] = {
      {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &limits.max_invocations},
      {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &limits.static_shared_bytes},
      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, &limits.max_dynamic_shared_bytes}};
  for (const auto& [attribute, field] : fields) {
    int value = 0;
    HALYARD_RETURN_IF_ERROR(
        cu_.Check(cu_.func_get_attribute(&value, attribute, function), "cuFuncGetAttribute"));
    *field = value;
  }
  return limits;
}

absl::Status Context::AllowSharedMemory(Function function, uint32_t dynamic_bytes) const {
  return cu_.Check(cu_.func_set_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                          static_cast<int>(dynamic_bytes)),
                   "cuFuncSetAttribute");
}

}  // namespace halyard::cuda
