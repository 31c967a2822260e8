// The kernel's side of /dev/kfd.

#include <linux/kfd_ioctl.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <span>

#include "tools/sim/amdgpu/error.h"
#include "tools/sim/amdgpu/machine.h"
#include "tools/sim/amdgpu/seam.h"
#include "tools/sim/amdgpu/topology.h"

namespace halyard::sim::amdgpu {
namespace {

uint64_t Nanoseconds(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// AMDKFD_IOC_RUNTIME_ENABLE, of Linux 6.5, with which ROCr asks for `Exceptions`.
constexpr unsigned kEnableRuntime = 0x25;

struct EnableRuntimeArgs {
  uint64_t debugger_data;
  uint32_t mode;
  uint32_t capabilities;
};

// One ioctl, which holds the machine's lock.
class Request {
 public:
  void Serve(unsigned long request, void* args) {
    switch (_IOC_NR(request)) {
      case _IOC_NR(AMDKFD_IOC_GET_VERSION):
        return Call(&Request::GetVersion, args);
      case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
        return Call(&Request::GetApertures, args);
      case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
        return Call(&Request::GetClocks, args);
      case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG):
        return Call(&Request::GetTileConfig, args);
      case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
        return Call(&Request::SetXnack, args);
      case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY):
        return Call(&Request::GetAvailableMemory, args);
      case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
        return Call(&Request::Allocate, args);
      case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU):
        return Call(&Request::Free, args);
      case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
        return Call(&Request::Map, args);
      case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU):
        return Call(&Request::Unmap, args);
      case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
        return Call(&Request::CreateQueue, args);
      case _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE):
        return Call(&Request::UpdateQueue, args);
      case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE):
        return machine_.DestroyQueue(lock_, IdIn(args));
      case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
        return machine_.events().Create(*static_cast<kfd_ioctl_create_event_args*>(args));
      case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT):
        return machine_.events().Destroy(IdIn(args));
      case _IOC_NR(AMDKFD_IOC_SET_EVENT):
        return SetEvent(IdIn(args));
      case _IOC_NR(AMDKFD_IOC_RESET_EVENT):
        return machine_.events().Reset(IdIn(args));
      case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
        return machine_.events().Wait(lock_, *static_cast<kfd_ioctl_wait_events_args*>(args));
      case kEnableRuntime:
        return Call(&Request::EnableRuntime, args);
      // These set up what the interpreter has no use for.
      case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
      case _IOC_NR(AMDKFD_IOC_SET_CU_MASK):
      case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
      case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
      case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER):
        return;
      // As from a kernel that was built without shared virtual memory and the like.
      default:
        throw Refusal{EPERM};
    }
  }

 private:
  template <typename Args>
  void Call(void (Request::*handler)(Args&), void* args) {
    (this->*handler)(*static_cast<Args*>(args));
  }

  // For the requests whose only argument names a queue or an event.
  static uint32_t IdIn(const void* args) { return *static_cast<const uint32_t*>(args); }

  Gpu& GpuOf(uint32_t id) {
    if (id - kFirstGpuId >= machine_.gpus().size()) throw Refusal{EINVAL};
    return machine_.gpus()[id - kFirstGpuId];
  }

  // The first version with which ROCr lets several threads sleep on one signal.
  void GetVersion(kfd_ioctl_get_version_args& args) { args = {1, 14}; }

  // ROCr writes a core dump of its own unless the kernel says that it can.
  void EnableRuntime(EnableRuntimeArgs& args) {
    constexpr uint32_t kDumpsCore = 1U << 31;
    args.capabilities = kDumpsCore;
  }

  void GetApertures(kfd_ioctl_get_process_apertures_new_args& args) {
    const std::span apertures(
        reinterpret_cast<kfd_process_device_apertures*>(args.kfd_process_device_apertures_ptr),
        std::min<size_t>(args.num_of_nodes, machine_.gpus().size()));
    args.num_of_nodes = 0;
    for (kfd_process_device_apertures& aperture : apertures) {
      aperture.lds_base = isa::kLdsAperture;
      aperture.lds_limit = isa::kLdsAperture + UINT32_MAX;
      aperture.scratch_base = isa::kScratchAperture;
      aperture.scratch_limit = isa::kScratchAperture + UINT32_MAX;
      aperture.gpuvm_base = 0x10000;
      aperture.gpuvm_limit = (uint64_t{1} << 47) - 1;
      aperture.gpu_id = GpuId(static_cast<int>(args.num_of_nodes++));
    }
  }

  // All come from one reading, since ROCr takes a delay between two for a difference in rate.
  void GetClocks(kfd_ioctl_get_clock_counters_args& args) {
    constexpr uint64_t kTickNanoseconds = 1'000'000'000 / isa::kRealTimeHertz;
    static const uint64_t suspended = [] {
      const uint64_t awake = Nanoseconds(CLOCK_MONOTONIC);
      return (Nanoseconds(CLOCK_BOOTTIME) - awake) / 100'000'000 * 100'000'000;
    }();
    args.gpu_clock_counter = isa::RealTimeTicks();
    args.cpu_clock_counter = args.gpu_clock_counter * kTickNanoseconds;
    args.system_clock_counter = args.cpu_clock_counter + suspended;
    args.system_clock_freq = 1'000'000'000;
  }

  // HIP asks for the limits of images, for which ROCr needs a plausible layout of memory.
  void GetTileConfig(kfd_ioctl_get_tile_config_args& args) {
    // Only cards before gfx9 have tables of tile modes. These are all linear.
    constexpr uint32_t kLinearMode = 1 << 2;
    const bool has_tables = GpuOf(args.gpu_id).card.is_before_gfx9();
    args.gb_addr_config = has_tables ? 0x22011003 : 0x2a114042;
    args.num_tile_configs = std::min(args.num_tile_configs, has_tables ? 32U : 0U);
    args.num_macro_tile_configs = std::min(args.num_macro_tile_configs, has_tables ? 16U : 0U);
    std::fill_n(reinterpret_cast<uint32_t*>(args.tile_config_ptr), args.num_tile_configs,
                kLinearMode);
    std::fill_n(reinterpret_cast<uint32_t*>(args.macro_tile_config_ptr),
                args.num_macro_tile_configs, 0);
  }

  void SetXnack(kfd_ioctl_set_xnack_mode_args& args) {
    if (args.xnack_enabled >= 0) machine_.xnack = args.xnack_enabled != 0;
    args.xnack_enabled = machine_.xnack;
  }

  void GetAvailableMemory(kfd_ioctl_get_available_memory_args& args) {
    const uint64_t used = machine_.memory().card_usage(GpuOf(args.gpu_id).index).bytes;
    args.available = machine_.settings().memory_bytes - used;
  }

  void Allocate(kfd_ioctl_alloc_memory_of_gpu_args& args) {
    Memory& memory = machine_.memory();
    const int gpu = GpuOf(args.gpu_id).index;
    args.handle = memory.Allocate(gpu, args.va_addr, args.size, args.flags, args.mmap_offset);
    args.mmap_offset = memory.Get(args.handle).offset;
    if ((args.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) == 0) return;
    // A real cache has one copy of a page that has two addresses, so here it gets none.
    machine_.Halt(lock_);
    for (const Allocation* alias : memory.MarkAliases(args.handle)) {
      for (Gpu& card : machine_.gpus()) card.cache.Evict(*alias);
    }
  }

  void Free(kfd_ioctl_free_memory_of_gpu_args& args) {
    for (Gpu& gpu : machine_.gpus()) UnmapFrom(gpu, args.handle);
    machine_.memory().Free(args.handle);
  }

  void Map(kfd_ioctl_map_memory_to_gpu_args& args) {
    const auto* ids = reinterpret_cast<const uint32_t*>(args.device_ids_array_ptr);
    for (; args.n_success < args.n_devices; ++args.n_success) {
      machine_.memory().Map(args.handle, GpuOf(ids[args.n_success]).index);
    }
  }

  void Unmap(kfd_ioctl_unmap_memory_from_gpu_args& args) {
    const auto* ids = reinterpret_cast<const uint32_t*>(args.device_ids_array_ptr);
    for (; args.n_success < args.n_devices; ++args.n_success) {
      UnmapFrom(GpuOf(ids[args.n_success]), args.handle);
    }
  }

  void UnmapFrom(Gpu& gpu, uint64_t handle) {
    machine_.Halt(lock_);
    gpu.cache.Evict(machine_.memory().Get(handle));
    machine_.memory().Unmap(handle, gpu.index);
  }

  void CreateQueue(kfd_ioctl_create_queue_args& args) {
    machine_.CreateQueue(GpuOf(args.gpu_id), args);
  }

  void UpdateQueue(kfd_ioctl_update_queue_args& args) {
    machine_.GetQueue(args.queue_id).Suspend(args.queue_percentage == 0);
    machine_.Wake();
    machine_.Halt(lock_);
  }

  void SetEvent(uint32_t id) {
    if (!machine_.events().Set(id)) throw Refusal{EINVAL};
    machine_.Wake();
  }

  Machine& machine_ = Machine::Get();
  Machine::Lock lock_ = machine_.Enter();
};

int Ioctl(unsigned long request, void* args) {
  try {
    Request().Serve(request, args);
    return 0;
  } catch (const Refusal& refusal) {
    errno = refusal.error;
    return -1;
  }
}

FILE* OpenTopology(const char* name) {
  const std::map<std::string, std::string>& files = Machine::Get().topology();
  const auto file = files.find(name);
  if (file == files.end()) {
    errno = ENOENT;
    return nullptr;
  }
  return fmemopen(const_cast<char*>(file->second.data()), file->second.size(), "r");
}

// A machine without a card has no /dev/kfd.
int OpenDevice() {
  if (Machine::Get().settings().gpus > 0) return Machine::Get().memory().Open();
  errno = ENOENT;
  return -1;
}

RenderNode DescribeRenderNode(int minor) {
  const Card& card = Machine::Get().settings().cards.at(minor - kFirstRenderMinor);
  return {.is_before_gfx9 = card.is_before_gfx9(), .is_apu = card.is_apu};
}

}  // namespace

extern "C" const Seam halyard_sim_amd_seam = {
    .open_device = OpenDevice,
    .is_device = [](int descriptor) { return Machine::Get().memory().IsFile(descriptor); },
    .ioctl = Ioctl,
    .open_topology = OpenTopology,
    .count_nodes = [] { return Machine::Get().settings().gpus + 1; },
    .describe_render_node = DescribeRenderNode,
};

}  // namespace halyard::sim::amdgpu
