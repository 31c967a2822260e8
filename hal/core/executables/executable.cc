#include "halyard/executable.h"

#include <algorithm>
#include <iterator>
#include <vector>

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

// A host object from a vendor's compiler is no executable, or is one without kernels.
absl::Status CheckNotForHostAlone(std::span<const std::byte> file) {
  const char* advice = AdviceFor(file);
  return advice == nullptr
             ? absl::OkStatus()
             : Invalid("the file is a host object or library with device code inside; ", advice);
}

absl::Status WithAdvice(const absl::Status& error, std::span<const std::byte> file) {
  absl::Status advice =
      absl::IsInvalidArgument(error) ? CheckNotForHostAlone(file) : absl::OkStatus();
  return advice.ok() ? error : advice;
}

absl::Status CheckCanLaunch(const KernelInfo& kernel, const PhysicalDevice& device) {
  if (kernel.needs_cooperative_launch) {
    HALYARD_RETURN_IF_ERROR(
        Within(device.Require(&Capabilities::cooperative_launch, "cooperative_launch"),
               "it synchronizes its grid"));
  }
  if (kernel.cluster_size.value_or(Counts{1, 1, 1}) == Counts{1, 1, 1}) return absl::OkStatus();
  return Within(device.Require(&Capabilities::clusters, "clusters"), "it declares clusters");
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

absl::StatusOr<KernelInfo> Describe(const Instance& instance, std::string_view name) {
  HALYARD_ASSIGN_OR_RETURN(const Instance::Symbol symbol, instance.FindKernel(name));
  return symbol.module->DescribeKernel(symbol.index);
}

absl::Status Inspect(const driver::Variant& variant, std::vector<ExecutableInfo>& infos) {
  const driver::DriverEntry* reader = FindReader(variant.format);
  if (reader != nullptr && reader->reflect_each_target != nullptr) {
    HALYARD_ASSIGN_OR_RETURN(std::vector<ExecutableInfo> each,
                             reader->reflect_each_target(variant));
    std::ranges::move(each, std::back_inserter(infos));
    if (!each.empty()) return absl::OkStatus();
  }
  ExecutableInfo& info = infos.emplace_back();
  if (reader != nullptr) {
    HALYARD_ASSIGN_OR_RETURN(info, reader->reflect(variant));
  }
  info.target = variant.target;
  info.size_bytes = CodeBytesOf(variant);
  info.reflected = reader != nullptr;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Executable> ExecutableState::Load(
    std::span<const std::shared_ptr<PhysicalDevice>> devices, std::span<const std::byte> file) {
  for (const auto& device : devices) HALYARD_RETURN_IF_ERROR(device->status());
  absl::StatusOr<std::vector<Bundle>> parts = ReadBundles(file);
  if (!parts.ok()) return WithAdvice(parts.status(), file);
  std::vector<Instance> instances;
  for (const auto& device : devices) {
    absl::StatusOr<Instance> instance = Instance::Load(device, *parts);
    if (!instance.ok()) return WithAdvice(instance.status(), file);
    if (instance->outline().kernels.empty()) HALYARD_RETURN_IF_ERROR(CheckNotForHostAlone(file));
    instances.push_back(*std::move(instance));
  }
  return Access::Wrap<Executable>(
      MakeState<ExecutableState>(*std::move(parts), std::move(instances)));
}

ExecutableState::ExecutableState(std::vector<Bundle> parts, std::vector<Instance> instances)
    : parts_(std::move(parts)), instances_(std::move(instances)) {}

ExecutableState::~ExecutableState() = default;

const ExecutableInfo& ExecutableState::info(QueueAffinity affinity) {
  const absl::StatusOr<size_t> index = Select(affinity, instances_.size());
  if (!index.ok()) return EmptyInfo<ExecutableInfo>();
  const Instance& instance = instances_[*index];
  // In the child of a fork, another thread may have held the lock.
  if (!instance.device()->CheckProcess().ok()) return instance.outline();
  driver::MutexLock lock(mutex_);
  const auto [entry, is_new] = infos_.try_emplace(*index, instance.outline());
  std::vector<KernelInfo>& kernels = entry->second.kernels;
  for (size_t i = 0; is_new && i < kernels.size(); ++i) {
    absl::StatusOr<KernelInfo> kernel = Describe(instance, kernels[i].name);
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
  HALYARD_RETURN_IF_ERROR(instance.device()->CheckProcess());
  driver::MutexLock lock(mutex_);
  return Describe(instance, name);
}

absl::StatusOr<KernelInstance> ExecutableState::CreateKernel(const Instance& instance,
                                                             const std::string& name,
                                                             const KernelOptions& options) {
  HALYARD_ASSIGN_OR_RETURN(const Instance::Symbol symbol, instance.FindKernel(name));
  const DeviceInfo& device = instance.device()->info();
  HALYARD_ASSIGN_OR_RETURN(KernelInfo declared, symbol.module->DescribeKernel(symbol.index));
  declared.needs_cooperative_launch &= !options.skips_grid_sync;
  HALYARD_RETURN_IF_ERROR(
      Within(CheckCanLaunch(declared, *instance.device()), "kernel ", Quoted(name)));
  HALYARD_ASSIGN_OR_RETURN(const KernelOptions checked, CheckOptions(options, declared, device));
  HALYARD_ASSIGN_OR_RETURN(auto vendor, symbol.module->CreateKernel(symbol.index, checked));
  HALYARD_RETURN_IF_ERROR(
      Within(CheckDeclared(vendor->info(), device.limits), "kernel ", Quoted(name)));

  Declarations& declarations =
      declarations_.try_emplace(symbol.part, parts_[symbol.part].variants, symbol.format)
          .first->second;
  auto completed = std::make_unique<KernelInfo>(vendor->info());
  declarations.Complete(*completed);
  completed->needs_cooperative_launch = declared.needs_cooperative_launch;
  const KernelInfo& info = *completed;
  const size_t descriptor_count =
      std::ranges::count(info.parameters, ParameterKind::kDescriptor, &ParameterInfo::kind);
  return KernelInstance{
      instance.device().get(), std::move(vendor),
      std::move(completed),    CheckedDefaultSize(declarations, info, device.limits),
      instance.all_globals(),  descriptor_count,
      info.parameters};
}

absl::StatusOr<Kernel> ExecutableState::FindKernel(std::string_view name,
                                                   const KernelOptions& options) {
  for (const Instance& instance : instances_) HALYARD_RETURN_IF_ERROR(instance.device()->status());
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
  HALYARD_RETURN_IF_ERROR(instance.device()->status());
  HALYARD_RETURN_IF_ERROR(instance.device()->Require(&Capabilities::globals, "globals"));
  HALYARD_ASSIGN_OR_RETURN(const Instance::Symbol symbol, instance.FindGlobal(name));
  const GlobalInfo& declared = instance.outline().globals[symbol.position];

  driver::MutexLock lock(mutex_);
  Global& global = globals_[{selected, symbol.position}];
  if (!global.storage) {
    HALYARD_ASSIGN_OR_RETURN(global.vendor, symbol.module->FindGlobal(symbol.index));
    global.storage = std::make_unique<Storage>(instance.device(), Memory::kDevice,
                                               Location::In(*global.vendor, 0));
    global.storage->label = name;
    global.storage->protection = declared.constant ? Protection::kConstant : Protection::kNone;
    global.storage->all_globals = instance.all_globals();
  }
  return Access::View({shared_from_this(), global.storage.get()}, 0, declared.size_bytes);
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
  const auto parts = internal::ReadBundles(bytes);
  if (!parts.ok()) return internal::WithAdvice(parts.status(), bytes);
  std::vector<ExecutableInfo> infos;
  for (const internal::Bundle& part : *parts) {
    for (const driver::Variant& variant : part.variants) {
      const absl::Status status = internal::Inspect(variant, infos);
      if (!status.ok()) return internal::WithAdvice(status, bytes);
    }
  }
  if (infos.front().kernels.empty()) HALYARD_RETURN_IF_ERROR(internal::CheckNotForHostAlone(bytes));
  return infos;
}

}  // namespace halyard
