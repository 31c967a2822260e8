// Loads modules for `Context`.

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "drivers/cuda/context.h"
#include "drivers/cuda/formats/fatbin.h"
#include "drivers/cuda/formats/ptx.h"
#include "drivers/cuda/formats/ptx_overlap.h"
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

// Returns the entries that a GPU takes, the best first.
std::vector<const FatbinEntry*> Rank(const std::vector<FatbinEntry>& entries,
                                     const std::vector<std::string>& targets) {
  std::vector<const FatbinEntry*> usable;
  for (const std::string& target : targets) {
    for (const FatbinEntry& entry : entries) {
      if (entry.target == target) usable.push_back(&entry);
    }
  }
  return usable;
}

// A cubin does not tell which of its kernels synchronize their grid, but its PTX does.
absl::Status CompleteFromPtx(const FatbinEntry& ptx, ExecutableInfo& info) {
  HALYARD_ASSIGN_OR_RETURN(const std::string text, Unpack(ptx));
  if (!absl::StrContains(text, "%envreg2")) return absl::OkStatus();
  HALYARD_ASSIGN_OR_RETURN(const ExecutableInfo declared, ReflectPtx(text));
  std::set<std::string_view> names;
  for (const KernelInfo& kernel : declared.kernels) {
    if (kernel.needs_cooperative_launch) names.insert(kernel.name);
  }
  for (KernelInfo& kernel : info.kernels)
    kernel.needs_cooperative_launch = names.contains(kernel.name);
  return absl::OkStatus();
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
  const std::vector<const FatbinEntry*> usable = Rank(entries, targets_);
  const auto ptx = std::ranges::find(usable, &kPtx, &FatbinEntry::format);
  absl::Status refusal;
  std::optional<stream::LoadedModule<Context>> partial;  // The first that lacks some kernels.
  for (const FatbinEntry* entry : usable) {
    HALYARD_ASSIGN_OR_RETURN(std::string image, Unpack(*entry));
    // A cubin goes with the best PTX, which CUDA_FORCE_PTX_JIT asks for.
    const bool has_twin = entry->format == &kCubin && ptx != usable.end();
    auto module =
        LoadImage(entry->format, std::move(image), has_twin ? JoinEntries(*entry, **ptx) : "");
    if (module.ok() && has_twin) HALYARD_RETURN_IF_ERROR(CompleteFromPtx(**ptx, module->info));
    // A later entry may suit an older driver.
    if (absl::IsInvalidArgument(module.status())) {
      refusal.Update(module.status());
    } else if (!module.ok() || module->refusals.empty()) {
      return module;
    } else if (!partial) {
      partial = *std::move(module);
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
                                                                 std::string image,
                                                                 const std::string& fatbin) const {
  // CUDA takes no length, so only this check keeps it from reading past a damaged image.
  HALYARD_ASSIGN_OR_RETURN(ExecutableInfo info,
                           ReflectImage(format, std::as_bytes(std::span(image))));
  const auto explain = [this](const absl::Status& error, const std::string& version) {
    if (!absl::IsInvalidArgument(error)) return error;
    return Explain(error, " (", version, "the driver is for CUDA ", api_.VersionText(), ")");
  };
  if (format == &kCubin) {
    // Unless the process has chosen eager loading, CUDA loads each kernel when it is looked up.
    auto handle = LoadModule((fatbin.empty() ? image : fatbin).c_str());
    if (!handle.ok()) return explain(handle.status(), "");
    return stream::LoadedModule<Context>{nullptr, *std::move(handle), std::move(info)};
  }
  const bool is_stock = !HasAwaitingCalls(image);
  const bool awaits = !is_stock && switches().overlap && EnableAwaiting(image);
  for (KernelInfo& kernel : info.kernels) kernel.awaits_earlier_work &= awaits;
  const std::string version = "the PTX is of version " + PtxVersion(image) + ", and ";
  auto module = LoadPtx(*this, std::move(image), std::move(info));
  if (!module.ok()) return explain(module.status(), version);
  module->is_stock = is_stock;
  return module;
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
