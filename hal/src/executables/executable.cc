#include "halyard/executable.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/executables/bundle.h"
#include "hal/src/executables/executable_state.h"
#include "hal/src/memory/storage.h"
#include "halyard/driver/driver.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

// Completes what a driver has reflected.
ExecutableInfo Describe(const driver::Variant& variant, ExecutableInfo info, bool reflected) {
  info.target = variant.target;
  info.size_bytes = 0;
  for (const auto& image : variant.images) info.size_bytes += image.size();
  info.reflected = reflected;
  return info;
}

absl::StatusOr<const driver::Variant*> ChooseVariant(const std::vector<driver::Variant>& variants,
                                                     const PhysicalDevice& physical) {
  const DeviceInfo& device = physical.info();
  for (const std::string& target : device.targets) {
    const auto match = std::ranges::find(variants, target, &driver::Variant::target);
    if (match != variants.end()) return &*match;
  }
  std::vector<std::string> offered;
  offered.reserve(variants.size());
  for (const driver::Variant& variant : variants) offered.push_back(variant.target);
  const char* error = physical.vendor().no_code_error();
  return Invalid("the executable has no code for ", device.uri,
                 error != nullptr ? absl::StrCat(" (", error, ")") : "", ", which takes ",
                 absl::StrJoin(device.targets, ", "), "; it has ", absl::StrJoin(offered, ", "));
}

template <typename Info>
absl::Status NotFound(const char* what, std::string_view name, const std::vector<Info>& known) {
  constexpr size_t kMostListed = 20;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(known.size(), kMostListed); ++i) {
    names.push_back(Quoted(known[i].name));
  }
  if (known.size() > kMostListed) names.push_back(absl::StrCat(known.size(), " in all"));
  return Error(absl::StatusCode::kNotFound, "the executable has no ", what, " ", Quoted(name),
               "; it has ", names.empty() ? "none" : absl::StrJoin(names, ", "));
}

absl::Status CheckConstant(const KernelInfo& kernel, const Constant& constant) {
  const auto declared = std::ranges::find(kernel.constants, constant.id, &ConstantInfo::id);
  if (declared == kernel.constants.end()) {
    return Invalid("the kernel ", Quoted(kernel.name), " has no constant ", constant.id);
  }
  if (declared->size_bytes != constant.value.size_bytes()) {
    return Invalid("constant ", constant.id, " of the kernel ", Quoted(kernel.name), " takes ",
                   declared->size_bytes, " bytes, not ", constant.value.size_bytes());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Executable> ExecutableState::Load(const std::shared_ptr<PhysicalDevice>& device,
                                                 std::span<const std::byte> file) {
  HALYARD_RETURN_IF_ERROR(device->status());
  HALYARD_ASSIGN_OR_RETURN(Bundle bundle, ReadBundle(file));
  HALYARD_ASSIGN_OR_RETURN(const driver::Variant* variant, ChooseVariant(bundle.variants, *device));
  HALYARD_ASSIGN_OR_RETURN(auto vendor, device->vendor().Load(*variant));
  ExecutableInfo info = Describe(*variant, vendor->info(), true);
  return Access::Wrap<Executable>(std::make_shared<ExecutableState>(
      device, std::move(bundle.bytes), std::move(vendor), std::move(info)));
}

ExecutableState::ExecutableState(std::shared_ptr<PhysicalDevice> device,
                                 std::unique_ptr<std::byte[]> bytes,
                                 std::unique_ptr<driver::Executable> vendor, ExecutableInfo info)
    : device_(std::move(device)),
      bytes_(std::move(bytes)),
      vendor_(std::move(vendor)),
      info_(std::move(info)) {
  for (size_t i = 0; i < info_.kernels.size(); ++i) kernel_indices_[info_.kernels[i].name] = i;
}

ExecutableState::~ExecutableState() = default;

absl::StatusOr<Kernel> ExecutableState::FindKernel(std::string_view name,
                                                   const KernelOptions& options) {
  HALYARD_RETURN_IF_ERROR(device_->status());
  const auto found = kernel_indices_.find(std::string(name));
  if (found == kernel_indices_.end()) return NotFound("kernel", name, info_.kernels);
  std::pair<size_t, ConstantBits> key(found->second, {});
  for (const Constant& constant : options.constants) {
    HALYARD_RETURN_IF_ERROR(CheckConstant(info_.kernels[key.first], constant));
    if (!key.second.emplace(constant.id, constant.value.bits()).second) {
      return Invalid("constant ", constant.id, " is given twice");
    }
  }

  driver::MutexLock lock(mutex_);
  auto kernel = kernels_.find(key);
  if (kernel == kernels_.end()) {
    HALYARD_ASSIGN_OR_RETURN(auto vendor, vendor_->CreateKernel(key.first, options.constants));
    const KernelInfo& info = vendor->info();
    const size_t descriptor_count =
        std::ranges::count(info.parameters, ParameterKind::kDescriptor, &ParameterInfo::kind);
    KernelState state{device_.get(), std::move(vendor), &info, descriptor_count};
    kernel = kernels_.emplace(std::move(key), std::move(state)).first;
  }
  return Access::Wrap<Kernel>(std::shared_ptr<KernelState>(shared_from_this(), &kernel->second));
}

absl::StatusOr<Buffer> ExecutableState::FindGlobal(std::string_view name) {
  HALYARD_RETURN_IF_ERROR(device_->status());
  HALYARD_RETURN_IF_ERROR(device_->Require(&Capabilities::globals, "globals"));
  const auto found = std::ranges::find(info_.globals, name, &GlobalInfo::name);
  if (found == info_.globals.end()) return NotFound("global", name, info_.globals);
  const size_t index = found - info_.globals.begin();

  driver::MutexLock lock(mutex_);
  Global& global = globals_[index];
  if (!global.storage) {
    HALYARD_ASSIGN_OR_RETURN(global.vendor, vendor_->FindGlobal(index));
    global.storage =
        std::make_unique<Storage>(device_, Memory::kDevice, Location::In(*global.vendor, 0));
  }
  return Access::View({shared_from_this(), global.storage.get()}, 0, found->size_bytes);
}

}  // namespace internal

const KernelInfo& Kernel::info() const {
  return state_ ? *state_->info : internal::EmptyInfo<KernelInfo>();
}

const ExecutableInfo& Executable::info() const {
  return state_ ? state_->info() : internal::EmptyInfo<ExecutableInfo>();
}

absl::StatusOr<Kernel> Executable::FindKernel(std::string_view name,
                                              const KernelOptions& options) const {
  if (!state_) return internal::EmptyHandle("Executable");
  return state_->FindKernel(name, options);
}

absl::StatusOr<Buffer> Executable::FindGlobal(std::string_view name) const {
  if (!state_) return internal::EmptyHandle("Executable");
  return state_->FindGlobal(name);
}

absl::StatusOr<std::vector<ExecutableInfo>> InspectExecutable(std::span<const std::byte> bytes) {
  HALYARD_ASSIGN_OR_RETURN(const internal::Bundle bundle, internal::ReadBundle(bytes));
  const std::span<const driver::DriverEntry> drivers = driver::BuiltinDrivers();
  std::vector<ExecutableInfo> infos;
  for (const driver::Variant& variant : bundle.variants) {
    const auto reader = std::ranges::find_if(drivers, [&](const driver::DriverEntry& entry) {
      return std::ranges::count(entry.formats, variant.format) != 0;
    });
    ExecutableInfo info;
    if (reader != drivers.end()) {
      HALYARD_ASSIGN_OR_RETURN(info, reader->reflect(variant));
    }
    infos.push_back(internal::Describe(variant, std::move(info), reader != drivers.end()));
  }
  return infos;
}

}  // namespace halyard
