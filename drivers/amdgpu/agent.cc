#include "drivers/amdgpu/agent.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "drivers/amd/features.h"
#include "drivers/amd/targets.h"
#include "drivers/common/identity.h"
#include "halyard/status_macros.h"

namespace halyard::amdgpu {
namespace {

using Text = std::array<char, 64>;

// ROCr does not tell which GPUs have barrier-value packets. AMD's own runtimes use them on these.
constexpr std::string_view kWithBarrierValue[] = {"gfx90a", "gfx940", "gfx941", "gfx942", "gfx950"};

// On these GPUs, HIP treats a system-scope acquire as necessary for every dispatch.
constexpr std::string_view kWithSystemAcquire[] = {"gfx1200", "gfx1201"};

// The callback that makes one of ROCr's iterations fill a vector.
template <typename T>
hsa_status_t Collect(T item, void* items) {
  static_cast<std::vector<T>*>(items)->push_back(item);
  return HSA_STATUS_SUCCESS;
}

// Returns nullopt if this ROCr does not know `attribute`.
template <typename T>
std::optional<T> TryGetInfo(const Library& hsa, hsa_agent_t agent, int attribute) {
  T value = {};
  if (hsa.agent_get_info(agent, static_cast<hsa_agent_info_t>(attribute), &value) !=
      HSA_STATUS_SUCCESS) {
    return std::nullopt;
  }
  return value;
}

// Reads the attributes of one agent, and keeps the first error.
class AgentQuery {
 public:
  struct Pool {
    hsa_amd_memory_pool_t handle = {};
    hsa_amd_segment_t segment = {};
    uint32_t flags = 0;
    size_t size_bytes = 0;
  };

  AgentQuery(const Library& hsa, hsa_agent_t agent, absl::Status& status)
      : hsa_(hsa), agent_(agent), status_(status) {}

  template <typename T>
  T Get(int attribute) {
    T value = {};
    Note(hsa_.agent_get_info(agent_, static_cast<hsa_agent_info_t>(attribute), &value),
         "hsa_agent_get_info");
    return value;
  }

  std::string GetText(int attribute) { return Get<Text>(attribute).data(); }

  std::vector<std::string> IsaNames() {
    std::vector<hsa_isa_t> isas;
    Note(hsa_.agent_iterate_isas(agent_, &Collect<hsa_isa_t>, &isas), "hsa_agent_iterate_isas");
    std::vector<std::string> names;
    for (const hsa_isa_t isa : isas) {
      uint32_t length = 0;
      Note(hsa_.isa_get_info_alt(isa, HSA_ISA_INFO_NAME_LENGTH, &length), "hsa_isa_get_info_alt");
      if (!status_.ok()) break;
      std::vector<char> name(length + 1);  // Only some versions count the terminator.
      Note(hsa_.isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name.data()), "hsa_isa_get_info_alt");
      names.emplace_back(name.data());
    }
    return names;
  }

  // Returns the agent's first pool in `segment` that is not empty and has all of `flags`.
  std::optional<Pool> FindPool(hsa_amd_segment_t segment, uint32_t flags = 0) {
    std::vector<hsa_amd_memory_pool_t> handles;
    Note(hsa_.amd_agent_iterate_memory_pools(agent_, &Collect<hsa_amd_memory_pool_t>, &handles),
         "hsa_amd_agent_iterate_memory_pools");
    for (const hsa_amd_memory_pool_t handle : handles) {
      const auto get = [&](hsa_amd_memory_pool_info_t attribute, void* value) {
        Note(hsa_.amd_memory_pool_get_info(handle, attribute, value),
             "hsa_amd_memory_pool_get_info");
      };
      Pool pool = {.handle = handle};
      get(HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &pool.segment);
      if (pool.segment != segment) continue;
      if (flags != 0) get(HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &pool.flags);
      get(HSA_AMD_MEMORY_POOL_INFO_SIZE, &pool.size_bytes);
      if ((pool.flags & flags) == flags && pool.size_bytes != 0) return pool;
    }
    return std::nullopt;
  }

 private:
  void Note(hsa_status_t result, const char* call) { status_.Update(hsa_.Check(result, call)); }

  const Library& hsa_;
  const hsa_agent_t agent_;
  absl::Status& status_;
};

// ROCr gives "GPU-" and 16 digits, or "GPU-XX". HIP makes those digits the UUID's 16 bytes.
std::string UuidOf(std::string_view id) {
  constexpr std::string_view kPrefix = "GPU-";
  if (id.size() != kPrefix.size() + 16) return "";
  return common::UuidText(std::span(id).last<16>());
}

void ReadIdentity(const Library& hsa, AgentQuery& gpu, Agent& agent) {
  DeviceInfo& info = agent.info;
  const std::string processor = gpu.GetText(HSA_AGENT_INFO_NAME);
  agent.has_barrier_value = std::ranges::count(kWithBarrierValue, processor) != 0;
  if (std::ranges::count(kWithSystemAcquire, processor) != 0) {
    agent.least_acquire = HSA_FENCE_SCOPE_SYSTEM;
  }
  info.name = gpu.GetText(HSA_AMD_AGENT_INFO_PRODUCT_NAME);
  if (info.name.empty()) info.name = processor;
  info.uuid = UuidOf(gpu.GetText(HSA_AMD_AGENT_INFO_UUID));
  const auto location = gpu.Get<uint32_t>(HSA_AMD_AGENT_INFO_BDFID);
  info.pci_address = common::PciAddressText(gpu.Get<uint32_t>(HSA_AMD_AGENT_INFO_DOMAIN),
                                            location >> 8 & 0xff, location >> 3 & 31, location & 7);
  const uint64_t properties =
      TryGetInfo<uint64_t>(hsa, agent.handle, kAgentMemoryProperties).value_or(0);
  // The header defines the flag as a mask, but ROCr uses it as a bit number.
  const bool is_apu = (properties >> kAgentIsApuBit & 1) != 0 ||
                      gpu.Get<hsa_profile_t>(HSA_AGENT_INFO_PROFILE) == HSA_PROFILE_FULL;
  info.kind = is_apu ? DeviceKind::kIntegratedGpu : DeviceKind::kDiscreteGpu;
  info.targets = amd::TargetsOf(gpu.IsaNames());
  info.features = amd::FeaturesOf(info.targets);
}

void ReadLimits(const Library& hsa, AgentQuery& gpu, Agent& agent) {
  DeviceInfo& info = agent.info;
  info.compute_units = gpu.Get<uint32_t>(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT);
  info.subgroup_size = gpu.Get<uint32_t>(HSA_AGENT_INFO_WAVEFRONT_SIZE);
  const auto size = gpu.Get<std::array<uint16_t, 3>>(HSA_AGENT_INFO_WORKGROUP_MAX_DIM);
  const auto group_pool = gpu.FindPool(HSA_AMD_SEGMENT_GROUP);
  // A packet counts invocations in 32 bits, and gfx12 numbers workgroups along y and z in 16.
  // ROCr's own grid limits are not used, since they report one or the other, depending on version.
  info.limits = {
      .max_allocation_bytes = info.memory_bytes,
      .max_workgroups = {INT32_MAX, UINT16_MAX, UINT16_MAX},
      .max_workgroup_size = {size[0], size[1], size[2]},
      .max_grid_size = {UINT32_MAX, UINT32_MAX, UINT32_MAX},
      .max_workgroup_invocations = gpu.Get<uint32_t>(HSA_AGENT_INFO_WORKGROUP_MAX_SIZE),
      .max_shared_memory_bytes = group_pool ? static_cast<uint32_t>(group_pool->size_bytes) : 0};

  // The clock's rate depends on the board, so timestamps are unusable if ROCr cannot report it.
  const uint64_t clock_hertz =
      TryGetInfo<uint64_t>(hsa, agent.handle, kAgentClockHertz).value_or(0);
  if (clock_hertz != 0) info.timestamp_period_ns = 1e9 / static_cast<double>(clock_hertz);
  info.capabilities = {.globals = true,
                       .timestamps = clock_hertz != 0,
                       .host_import = hsa.has_import(),
                       .device_import = true,
                       .device_indirect_dispatch = true};
}

absl::Status ChoosePools(const Library& hsa, std::vector<hsa_agent_t> cpus, Agent& agent) {
  if (const auto nearest = TryGetInfo<hsa_agent_t>(hsa, agent.handle, kAgentNearestCpu)) {
    cpus.insert(cpus.begin(), *nearest);
  }
  absl::Status status;
  for (const hsa_agent_t handle : cpus) {
    AgentQuery cpu(hsa, handle, status);
    const auto host =
        cpu.FindPool(HSA_AMD_SEGMENT_GLOBAL, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED);
    const auto kernarg =
        cpu.FindPool(HSA_AMD_SEGMENT_GLOBAL, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
    if (!host || !kernarg) continue;
    // An APU may have no memory of its own.
    const AgentQuery::Pool device =
        AgentQuery(hsa, agent.handle, status)
            .FindPool(HSA_AMD_SEGMENT_GLOBAL, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)
            .value_or(*host);
    agent.device_pool = device.handle;
    agent.host_pool = host->handle;
    agent.kernarg_pool = kernarg->handle;
    agent.info.memory_bytes = device.size_bytes;
    return status;
  }
  HALYARD_RETURN_IF_ERROR(status);
  return absl::UnavailableError("ROCr shows no host memory that a GPU can use");
}

// Clears duplicate UUIDs. The partitions of an MI300 may all report their board's UUID.
void ForgetSharedUuids(std::vector<Agent>& gpus) {
  std::multiset<std::string> uuids;
  for (const Agent& gpu : gpus) uuids.insert(gpu.info.uuid);
  for (Agent& gpu : gpus) {
    if (uuids.count(gpu.info.uuid) > 1) gpu.info.uuid.clear();
  }
}

}  // namespace

absl::StatusOr<std::vector<Agent>> FindGpus(const Library& hsa) {
  std::vector<hsa_agent_t> all;
  absl::Status status =
      hsa.Check(hsa.iterate_agents(&Collect<hsa_agent_t>, &all), "hsa_iterate_agents");
  std::vector<hsa_agent_t> cpus;
  std::vector<Agent> gpus;
  for (const hsa_agent_t handle : all) {
    const auto type = AgentQuery(hsa, handle, status).Get<uint32_t>(HSA_AGENT_INFO_DEVICE);
    if (type == HSA_DEVICE_TYPE_CPU) cpus.push_back(handle);
    if (type == HSA_DEVICE_TYPE_GPU) gpus.push_back({.handle = handle});
  }
  for (Agent& agent : gpus) {
    HALYARD_RETURN_IF_ERROR(ChoosePools(hsa, cpus, agent));
    AgentQuery gpu(hsa, agent.handle, status);
    ReadIdentity(hsa, gpu, agent);
    ReadLimits(hsa, gpu, agent);
  }
  HALYARD_RETURN_IF_ERROR(status);
  ForgetSharedUuids(gpus);
  return gpus;
}

std::optional<uint64_t> FreeDeviceBytes(const Library& hsa, const Agent& agent) {
  return TryGetInfo<uint64_t>(hsa, agent.handle, kAgentFreeBytes);
}

bool CanReach(const Library& hsa, const Agent& user, hsa_amd_memory_pool_t pool) {
  hsa_amd_memory_pool_access_t access = HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
  hsa.amd_agent_memory_pool_get_info(user.handle, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS,
                                     &access);
  return access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

}  // namespace halyard::amdgpu
