#include "drivers/amdgpu/executable.h"

#include "absl/strings/str_cat.h"
#include "device_libs/amdgpu/kernels.h"
#include "drivers/amd/builtins.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::amdgpu {

absl::StatusOr<const driver::Kernel*> Kernel::Prepare(const driver::WorkgroupShape& shape) {
  const uint32_t invocations = shape.size[0] * shape.size[1] * shape.size[2];
  if (invocations > abi_.max_workgroup_invocations) {
    return driver::OutOfRange("a workgroup of ", invocations, " invocations is over the limit of ",
                              abi_.max_workgroup_invocations, " that its launch bounds set");
  }
  return this;
}

absl::StatusOr<std::unique_ptr<Executable>> Executable::Load(const Library& hsa, hsa_agent_t agent,
                                                             std::span<const std::byte> image) {
  auto executable = std::make_unique<Executable>(hsa, agent, image);
  HALYARD_ASSIGN_OR_RETURN(executable->object_, amd::ReadCodeObject(executable->image_));
  HALYARD_RETURN_IF_ERROR(driver::Within(executable->HandToLoader(),
                                         "this ROCr did not load a code object of version ",
                                         executable->object_.version));
  return executable;
}

absl::StatusOr<std::unique_ptr<driver::Kernel>> Executable::CreateKernel(
    size_t index, const KernelOptions& options) {
  const std::string& name = object_.info.kernels[index].name;
  if (const auto refusal = object_.refusals.find(name); refusal != object_.refusals.end()) {
    return driver::Within(refusal->second, "kernel ", driver::Quoted(name));
  }
  HALYARD_RETURN_IF_ERROR(amd::CheckNeedsNoRuntime(object_, index));
  const amd::KernelAbi& abi = object_.abis[index];
  HALYARD_RETURN_IF_ERROR(amd::CheckWaveSize(abi, options));
  HALYARD_ASSIGN_OR_RETURN(const uint64_t descriptor, FindDescriptor(abi.symbol));
  return std::make_unique<Kernel>(object_.info.kernels[index], abi, descriptor);
}

absl::StatusOr<std::unique_ptr<driver::Buffer>> Executable::FindGlobal(size_t index) {
  HALYARD_ASSIGN_OR_RETURN(
      const uint64_t address,
      FindAddress(object_.info.globals[index].name, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS));
  return std::make_unique<driver::Buffer>(address, nullptr);
}

absl::StatusOr<uint64_t> Executable::FindDescriptor(const std::string& symbol) const {
  return FindAddress(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT);
}

absl::Status Executable::HandToLoader() {
  hsa_code_object_reader_t reader = {};
  HALYARD_RETURN_IF_ERROR(
      hsa_.Check(hsa_.code_object_reader_create_from_memory(image_.data(), image_.size(), &reader),
                 "hsa_code_object_reader_create_from_memory"));
  reader_ = {reader, hsa_.code_object_reader_destroy};

  hsa_profile_t profile = HSA_PROFILE_BASE;
  HALYARD_RETURN_IF_ERROR(hsa_.Check(hsa_.agent_get_info(agent_, HSA_AGENT_INFO_PROFILE, &profile),
                                     "hsa_agent_get_info"));
  hsa_executable_t handle = {};
  HALYARD_RETURN_IF_ERROR(
      hsa_.Check(hsa_.executable_create_alt(profile, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT,
                                            nullptr, &handle),
                 "hsa_executable_create_alt"));
  handle_ = {handle, hsa_.executable_destroy};

  HALYARD_RETURN_IF_ERROR(
      hsa_.Check(hsa_.executable_load_agent_code_object(handle, agent_, reader, nullptr, nullptr),
                 "hsa_executable_load_agent_code_object"));
  return hsa_.Check(hsa_.executable_freeze(handle, nullptr), "hsa_executable_freeze");
}

absl::StatusOr<uint64_t> Executable::FindAddress(const std::string& symbol,
                                                 hsa_executable_symbol_info_t attribute) const {
  hsa_executable_symbol_t found = {};
  HALYARD_RETURN_IF_ERROR(
      hsa_.Check(hsa_.executable_get_symbol_by_name(handle_.get(), symbol.c_str(), &agent_, &found),
                 "hsa_executable_get_symbol_by_name"));
  uint64_t address = 0;
  HALYARD_RETURN_IF_ERROR(hsa_.Check(hsa_.executable_symbol_get_info(found, attribute, &address),
                                     "hsa_executable_symbol_get_info"));
  return address;
}

absl::StatusOr<Builtins> Builtins::Load(const Library& hsa, hsa_agent_t agent,
                                        std::span<const std::string> targets) {
  HALYARD_ASSIGN_OR_RETURN(const auto image, amd::FindBuiltins(targets));
  Builtins builtins;
  HALYARD_ASSIGN_OR_RETURN(builtins.executable, Executable::Load(hsa, agent, image));
  const auto find = [&builtins](const char* name) {
    return builtins.executable->FindDescriptor(absl::StrCat(name, ".kd"));
  };
  HALYARD_ASSIGN_OR_RETURN(builtins.fill, find(amd::builtin::Fill::kName));
  HALYARD_ASSIGN_OR_RETURN(builtins.copy, find(amd::builtin::Copy::kName));
  HALYARD_ASSIGN_OR_RETURN(builtins.timestamp, find(amd::builtin::Timestamp::kName));
  HALYARD_ASSIGN_OR_RETURN(builtins.resolve, find(amd::builtin::Resolve::kName));
  HALYARD_ASSIGN_OR_RETURN(builtins.patch_dispatch, find(amd::builtin::PatchDispatch::kName));
  return builtins;
}

}  // namespace halyard::amdgpu
