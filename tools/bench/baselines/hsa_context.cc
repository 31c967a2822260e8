#include "tools/bench/baselines/hsa_context.h"

#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "drivers/common/shared_library.h"
#include "halyard/status_macros.h"

namespace halyard::bench {
namespace {

template <typename T>
hsa_status_t Append(T item, void* items) {
  static_cast<std::vector<T>*>(items)->push_back(item);
  return HSA_STATUS_SUCCESS;
}

}  // namespace

absl::Status HsaContext::Open(uint32_t ordinal, uint32_t queue_packets) {
  static constexpr const char* kSonames[] = {"libhsa-runtime64.so.1",
                                             "/opt/rocm/lib/libhsa-runtime64.so.1"};
  HALYARD_ASSIGN_OR_RETURN(const auto library, common::SharedLibrary::Open(kSonames));
  absl::Status found;
#define HALYARD_BENCH_FIND(member) found.Update(library.Require((member).name, (member).pointer));
  HALYARD_BENCH_HSA_FUNCTIONS(HALYARD_BENCH_FIND)
#undef HALYARD_BENCH_FIND
  HALYARD_RETURN_IF_ERROR(found);

  HALYARD_RETURN_IF_ERROR(init());
  teardown_.Add(shut_down);
  HALYARD_RETURN_IF_ERROR(FindAgents(ordinal));
  // With no callback, ROCr reports a queue's error and ends the process.
  HALYARD_RETURN_IF_ERROR(queue_create(gpu_, queue_packets, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr,
                                       UINT32_MAX, UINT32_MAX, &queue_));
  teardown_.Add(queue_destroy, queue_);
  return absl::OkStatus();
}

absl::Status HsaContext::FindAgents(uint32_t ordinal) {
  std::vector<hsa_agent_t> agents;
  HALYARD_RETURN_IF_ERROR(iterate_agents(&Append<hsa_agent_t>, &agents));
  std::vector<hsa_agent_t> cpus;
  std::vector<hsa_agent_t> gpus;
  for (const hsa_agent_t agent : agents) {
    uint32_t type = 0;
    HALYARD_RETURN_IF_ERROR(agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_CPU) cpus.push_back(agent);
    if (type == HSA_DEVICE_TYPE_GPU) gpus.push_back(agent);
  }
  if (cpus.empty() || ordinal >= gpus.size()) {
    return absl::UnavailableError(absl::StrFormat("ROCr has no GPU %d", ordinal));
  }
  gpu_ = gpus[ordinal];
  HALYARD_ASSIGN_OR_RETURN(kernarg_pool_,
                           FindPool(cpus[0], HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT));
  // An APU may have no memory of its own.
  device_pool_ =
      FindPool(gpu_, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED).value_or(kernarg_pool_);
  return absl::OkStatus();
}

absl::StatusOr<hsa_amd_memory_pool_t> HsaContext::FindPool(hsa_agent_t agent, uint32_t flag) const {
  std::vector<hsa_amd_memory_pool_t> pools;
  HALYARD_RETURN_IF_ERROR(
      amd_agent_iterate_memory_pools(agent, &Append<hsa_amd_memory_pool_t>, &pools));
  for (const hsa_amd_memory_pool_t pool : pools) {
    uint32_t flags = 0;  // They stay so outside the global segment.
    amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags).IgnoreError();
    if ((flags & flag) != 0) return pool;
  }
  return absl::UnavailableError(absl::StrFormat("no memory pool has the flag %#x", flag));
}

absl::StatusOr<void*> HsaContext::Allocate(hsa_amd_memory_pool_t pool, uint64_t size_bytes) {
  void* memory = nullptr;
  HALYARD_RETURN_IF_ERROR(amd_memory_pool_allocate(pool, size_bytes, 0, &memory));
  teardown_.Add(amd_memory_pool_free, memory);
  HALYARD_RETURN_IF_ERROR(amd_agents_allow_access(1, &gpu_, nullptr, memory));
  return memory;
}

absl::StatusOr<void*> HsaContext::AllocateOnDevice(uint64_t size_bytes) {
  return Allocate(device_pool_, size_bytes);
}

absl::StatusOr<void*> HsaContext::AllocateKernargs(uint64_t size_bytes) {
  return Allocate(kernarg_pool_, size_bytes);
}

absl::StatusOr<hsa_signal_t> HsaContext::CreateSignal(hsa_signal_value_t value) {
  hsa_signal_t signal = {};
  HALYARD_RETURN_IF_ERROR(
      amd_signal_create(value, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal));
  teardown_.Add(signal_destroy, signal);
  return signal;
}

absl::Status HsaContext::Load(std::string code_object) {
  code_object_ = std::move(code_object);
  hsa_code_object_reader_t reader = {};
  HALYARD_RETURN_IF_ERROR(
      code_object_reader_create_from_memory(code_object_.data(), code_object_.size(), &reader));
  teardown_.Add(code_object_reader_destroy, reader);
  HALYARD_RETURN_IF_ERROR(executable_create_alt(
      HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable_));
  teardown_.Add(executable_destroy, executable_);
  HALYARD_RETURN_IF_ERROR(
      executable_load_agent_code_object(executable_, gpu_, reader, nullptr, nullptr));
  return executable_freeze(executable_, nullptr);
}

absl::StatusOr<uint64_t> HsaContext::FindKernel(const std::string& name) const {
  hsa_executable_symbol_t symbol = {};
  HALYARD_RETURN_IF_ERROR(
      executable_get_symbol_by_name(executable_, (name + ".kd").c_str(), &gpu_, &symbol));
  static constexpr std::pair<hsa_executable_symbol_info_t, uint32_t> kLimits[] = {
      {HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE, kKernargBytes},
      {HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, 0},
      {HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, 0},
  };
  for (const auto& [segment, most_bytes] : kLimits) {
    uint32_t size_bytes = 0;
    HALYARD_RETURN_IF_ERROR(executable_symbol_get_info(symbol, segment, &size_bytes));
    if (size_bytes > most_bytes) {
      return absl::FailedPreconditionError(
          absl::StrFormat("the kernel %s needs more memory than its packets give it", name));
    }
  }
  uint64_t descriptor = 0;
  HALYARD_RETURN_IF_ERROR(
      executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &descriptor));
  return descriptor;
}

}  // namespace halyard::bench
