#include "halyard/executable.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "hal/core/base/access.h"
#include "hal/core/base/affinity.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/fork.h"
#include "hal/core/base/layer_stack.h"
#include "hal/core/executables/bundle.h"
#include "hal/core/executables/executable_state.h"
#include "hal/core/executables/grid.h"
#include "hal/core/executables/identify.h"
#include "hal/core/memory/storage.h"
#include "halyard/driver/driver.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

// Adds the variant's target and size to the `info` that a driver has reflected.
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

absl::StatusOr<ExecutableState::Instance> LoadInstance(
    const std::shared_ptr<PhysicalDevice>& device, const Bundle& bundle) {
  HALYARD_ASSIGN_OR_RETURN(const driver::Variant* variant, ChooseVariant(bundle.variants, *device));
  HALYARD_ASSIGN_OR_RETURN(auto vendor, device->vendor().Load(*variant));
  ExecutableInfo info = Describe(*variant, vendor->info(), true);
  absl::flat_hash_map<std::string, size_t> indices;
  for (size_t i = 0; i < info.kernels.size(); ++i) indices[info.kernels[i].name] = i;
  auto all_globals = info.globals.empty()
                         ? nullptr
                         : std::make_unique<Storage>(device, Memory::kDevice, Location());
  return ExecutableState::Instance{device,          std::move(vendor),  variant->format,
                                   std::move(info), std::move(indices), std::move(all_globals)};
}

absl::StatusOr<size_t> IndexOfKernel(const ExecutableState::Instance& instance,
                                     const std::string& name) {
  const auto found = instance.kernel_indices.find(name);
  if (found != instance.kernel_indices.end()) return found->second;
  return NotFound("kernel", name, instance.outline.kernels);
}

absl::Status CheckDeclared(const KernelInfo& kernel, const Limits& limits) {
  if (kernel.shared_memory_bytes > limits.max_shared_memory_bytes) {
    return OutOfRange("it declares ", kernel.shared_memory_bytes,
                      " bytes of shared memory, over the limit of ",
                      limits.max_shared_memory_bytes);
  }
  if (!kernel.workgroup_size) return absl::OkStatus();
  Counts size;
  return ReadWorkgroupSize(ExtentOf(*kernel.workgroup_size), limits, size);
}

absl::StatusOr<Counts> CheckedDefaultSize(Declarations& declarations, const KernelInfo& kernel,
                                          const Limits& limits) {
  HALYARD_ASSIGN_OR_RETURN(Counts size, declarations.DefaultSize(kernel));
  HALYARD_RETURN_IF_ERROR(Within(ReadWorkgroupSize(ExtentOf(size), limits, size),
                                 "the size that another variant of the bundle declares"));
  return size;
}

}  // namespace

absl::StatusOr<Executable> ExecutableState::Load(
    std::span<const std::shared_ptr<PhysicalDevice>> devices, std::span<const std::byte> file) {
  for (const auto& device : devices) HALYARD_RETURN_IF_ERROR(device->status());
  HALYARD_ASSIGN_OR_RETURN(Bundle bundle, ReadBundle(file));
  std::vector<Instance> instances;
  for (const auto& device : devices) {
    HALYARD_ASSIGN_OR_RETURN(instances.emplace_back(), LoadInstance(device, bundle));
  }
  return Access::Wrap<Executable>(
      MakeState<ExecutableState>(std::move(bundle), std::move(instances)));
}

ExecutableState::ExecutableState(Bundle bundle, std::vector<Instance> instances)
    : bundle_(std::move(bundle)), instances_(std::move(instances)) {}

ExecutableState::~ExecutableState() = default;

const ExecutableInfo& ExecutableState::info(QueueAffinity affinity) {
  const absl::StatusOr<size_t> index = Select(affinity, instances_.size());
  if (!index.ok()) return EmptyInfo<ExecutableInfo>();
  const Instance& instance = instances_[*index];
  // In the child of a fork, another thread may have held the lock.
  if (!instance.device->CheckProcess().ok()) return instance.outline;
  driver::MutexLock lock(mutex_);
  const auto [entry, is_new] = infos_.try_emplace(*index, instance.outline);
  std::vector<KernelInfo>& kernels = entry->second.kernels;
  for (size_t i = 0; is_new && i < kernels.size(); ++i) {
    absl::StatusOr<KernelInfo> kernel = instance.vendor->DescribeKernel(i);
    if (kernel.ok()) {
      kernels[i] = *std::move(kernel);
    } else {
      kernels[i].problem = std::string(kernel.status().message());
    }
  }
  return entry->second;
}

absl::StatusOr<KernelInfo> ExecutableState::DescribeKernel(std::string_view name,
                                                           QueueAffinity affinity) {
  HALYARD_ASSIGN_OR_RETURN(const size_t selected, Select(affinity, instances_.size()));
  const Instance& instance = instances_[selected];
  HALYARD_RETURN_IF_ERROR(instance.device->CheckProcess());
  HALYARD_ASSIGN_OR_RETURN(const size_t index, IndexOfKernel(instance, std::string(name)));
  driver::MutexLock lock(mutex_);
  return instance.vendor->DescribeKernel(index);
}

absl::StatusOr<KernelInstance> ExecutableState::CreateKernel(const Instance& instance,
                                                             const std::string& name,
                                                             const KernelOptions& options) {
  HALYARD_ASSIGN_OR_RETURN(const size_t index, IndexOfKernel(instance, name));
  const DeviceInfo& device = instance.device->info();
  HALYARD_ASSIGN_OR_RETURN(const KernelInfo declared, instance.vendor->DescribeKernel(index));
  HALYARD_ASSIGN_OR_RETURN(const KernelOptions checked, CheckOptions(options, declared, device));
  HALYARD_ASSIGN_OR_RETURN(auto vendor, instance.vendor->CreateKernel(index, checked));
  HALYARD_RETURN_IF_ERROR(
      Within(CheckDeclared(vendor->info(), device.limits), "kernel ", Quoted(name)));

  if (!declarations_) declarations_.emplace(bundle_.variants, instances_.front().format);
  auto completed = std::make_unique<KernelInfo>(vendor->info());
  declarations_->Complete(*completed);
  const KernelInfo& info = *completed;
  const size_t descriptor_count =
      std::ranges::count(info.parameters, ParameterKind::kDescriptor, &ParameterInfo::kind);
  return KernelInstance{instance.device.get(),
                        std::move(vendor),
                        std::move(completed),
                        CheckedDefaultSize(*declarations_, info, device.limits),
                        instance.all_globals.get(),
                        descriptor_count,
                        info.parameters};
}

absl::StatusOr<Kernel> ExecutableState::FindKernel(std::string_view name,
                                                   const KernelOptions& options) {
  for (const Instance& instance : instances_) HALYARD_RETURN_IF_ERROR(instance.device->status());
  HALYARD_ASSIGN_OR_RETURN(KernelKey key, KernelKey::Of(name, options));
  driver::MutexLock lock(mutex_);
  auto known = kernels_.find(key);
  if (known == kernels_.end()) {
    absl::InlinedVector<KernelInstance, 1> created;
    for (const Instance& instance : instances_) {
      HALYARD_ASSIGN_OR_RETURN(created.emplace_back(), CreateKernel(instance, key.name, options));
    }
    known = kernels_.try_emplace(std::move(key)).first;
    known->second.instances = std::move(created);
  }
  return Access::Wrap<Kernel>(std::shared_ptr<KernelState>(shared_from_this(), &known->second));
}

absl::StatusOr<Buffer> ExecutableState::FindGlobal(std::string_view name, QueueAffinity affinity) {
  HALYARD_ASSIGN_OR_RETURN(const size_t selected, Select(affinity, instances_.size()));
  const Instance& instance = instances_[selected];
  HALYARD_RETURN_IF_ERROR(instance.device->status());
  HALYARD_RETURN_IF_ERROR(instance.device->Require(&Capabilities::globals, "globals"));
  const std::vector<GlobalInfo>& known = instance.outline.globals;
  const auto found = std::ranges::find(known, name, &GlobalInfo::name);
  if (found == known.end()) return NotFound("global", name, known);
  const size_t index = found - known.begin();

  driver::MutexLock lock(mutex_);
  Global& global = globals_[{selected, index}];
  if (!global.storage) {
    HALYARD_ASSIGN_OR_RETURN(global.vendor, instance.vendor->FindGlobal(index));
    global.storage = std::make_unique<Storage>(instance.device, Memory::kDevice,
                                               Location::In(*global.vendor, 0));
    global.storage->label = name;
    global.storage->protection = found->constant ? Protection::kConstant : Protection::kNone;
    global.storage->all_globals = instance.all_globals.get();
  }
  return Access::View({shared_from_this(), global.storage.get()}, 0, found->size_bytes);
}

}  // namespace internal

const KernelInfo& Kernel::info(QueueAffinity affinity) const {
  const auto index = internal::Select(affinity, state_ ? state_->instances.size() : 0);
  return index.ok() ? *state_->instances[*index].info : internal::EmptyInfo<KernelInfo>();
}

const ExecutableInfo& Executable::info(QueueAffinity affinity) const {
  return state_ ? state_->info(affinity) : internal::EmptyInfo<ExecutableInfo>();
}

absl::StatusOr<KernelInfo> Executable::DescribeKernel(std::string_view name,
                                                      QueueAffinity affinity) const {
  if (!state_) return internal::EmptyHandle("Executable");
  return state_->DescribeKernel(name, affinity);
}

absl::StatusOr<Kernel> Executable::FindKernel(std::string_view name,
                                              const KernelOptions& options) const {
  if (!state_) return internal::EmptyHandle("Executable");
  return Intercept(state_->layers, internal::call::FindKernel{*state_, name, options},
                   [&] { return state_->FindKernel(name, options); });
}

absl::StatusOr<Buffer> Executable::FindGlobal(std::string_view name, QueueAffinity affinity) const {
  if (!state_) return internal::EmptyHandle("Executable");
  return Intercept(state_->layers, internal::call::FindGlobal{*state_, name},
                   [&] { return state_->FindGlobal(name, affinity); });
}

absl::StatusOr<std::vector<ExecutableInfo>> InspectExecutable(std::span<const std::byte> bytes) {
  HALYARD_ASSIGN_OR_RETURN(const internal::Bundle bundle, internal::ReadBundle(bytes));
  std::vector<ExecutableInfo> infos;
  for (const driver::Variant& variant : bundle.variants) {
    const driver::DriverEntry* reader = internal::FindReader(variant.format);
    ExecutableInfo info;
    if (reader != nullptr) {
      HALYARD_ASSIGN_OR_RETURN(info, reader->reflect(variant));
    }
    infos.push_back(internal::Describe(variant, std::move(info), reader != nullptr));
  }
  return infos;
}

}  // namespace halyard
