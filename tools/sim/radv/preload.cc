// Stands in front of Mesa's no-op DRM shim, and adds what RADV needs to get through a submission:
// timelines that advance, handles for imported pages, and copy engines. A job completes as it is
// submitted, without running.

#include <dlfcn.h>
#include <libdrm/amdgpu_drm.h>
#include <libdrm/drm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdint>
#include <mutex>
#include <span>
#include <unordered_map>

#include "tools/sim/radv/control.h"

namespace halyard::sim::radv {
namespace {

struct State {
  void Signal(uint32_t handle, uint64_t point) { points[handle] = std::max(points[handle], point); }

  std::mutex mutex;
  uint32_t last_handle = 0;
  std::unordered_map<uint32_t, uint64_t> points;  // The value of each sync object.
  JobCounts jobs;
};

// It is never destroyed, since exit handlers still call the driver.
State& GetState() {
  static auto* const state = new State;
  return *state;
}

int CallShim(int file, unsigned long request, void* argument) {
  static const auto next =
      reinterpret_cast<int (*)(int, unsigned long, ...)>(dlsym(RTLD_NEXT, "ioctl"));
  return next(file, request, argument);
}

// The shim's render node is really /dev/null, which its own `fstat` would hide.
bool IsShimmed(int file) {
  struct stat status;
  return syscall(SYS_fstat, file, &status) == 0 && status.st_rdev == makedev(1, 3);
}

template <typename T>
std::span<T> ArrayAt(uint64_t address, size_t count) {
  return {reinterpret_cast<T*>(address), count};
}

void CompleteJob(const drm_amdgpu_cs_in& job, State& state) {
  uint32_t engine = AMDGPU_HW_IP_GFX;
  for (const uint64_t address : ArrayAt<const uint64_t>(job.chunks, job.num_chunks)) {
    const auto& chunk = *reinterpret_cast<const drm_amdgpu_cs_chunk*>(address);
    if (chunk.chunk_id == AMDGPU_CHUNK_ID_IB) {
      engine = reinterpret_cast<const drm_amdgpu_cs_chunk_ib*>(chunk.chunk_data)->ip_type;
    } else if (chunk.chunk_id == AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_SIGNAL) {
      using Signal = const drm_amdgpu_cs_chunk_syncobj;
      const size_t count = chunk.length_dw * sizeof(uint32_t) / sizeof(Signal);
      for (Signal& signal : ArrayAt<Signal>(chunk.chunk_data, count)) {
        state.Signal(signal.handle, signal.point);
      }
    }
  }
  state.jobs.graphics += engine == AMDGPU_HW_IP_GFX ? 1 : 0;
  state.jobs.compute += engine == AMDGPU_HW_IP_COMPUTE ? 1 : 0;
  state.jobs.copy += engine == AMDGPU_HW_IP_DMA ? 1 : 0;
}

// Gives the card two copy engines of its own generation: SDMA 4 goes with gfx9, and so on.
int DescribeCopyEngines(int file, const drm_amdgpu_info& query) {
  drm_amdgpu_info graphics = query;
  graphics.query_hw_ip.type = AMDGPU_HW_IP_GFX;
  if (const int error = CallShim(file, DRM_IOCTL_AMDGPU_INFO, &graphics)) return error;
  auto& engines = *reinterpret_cast<drm_amdgpu_info_hw_ip*>(query.return_pointer);
  engines = {.hw_ip_version_major = engines.hw_ip_version_major - 5, .available_rings = 0b11};
  return 0;
}

// The shim would give every import the handle 0. No job reads the pages, so any object will do.
int ImportPages(int file, drm_amdgpu_gem_userptr& import) {
  drm_amdgpu_gem_create object = {.in = {.bo_size = import.size}};
  const int error = CallShim(file, DRM_IOCTL_AMDGPU_GEM_CREATE, &object);
  import.handle = object.out.handle;
  return error;
}

int Ioctl(int file, unsigned long request, void* argument) {
  if (_IOC_TYPE(request) != DRM_IOCTL_BASE || !IsShimmed(file)) {
    return CallShim(file, request, argument);
  }
  // Requests are told apart by number, since their structures grow between versions of libdrm.
  const auto is = [request](unsigned long known) { return _IOC_NR(request) == _IOC_NR(known); };
  if (is(DRM_IOCTL_AMDGPU_GEM_USERPTR)) {
    return ImportPages(file, *static_cast<drm_amdgpu_gem_userptr*>(argument));
  }
  if (is(DRM_IOCTL_AMDGPU_INFO)) {
    const auto& query = *static_cast<const drm_amdgpu_info*>(argument);
    if (query.query == AMDGPU_INFO_HW_IP_INFO && query.query_hw_ip.type == AMDGPU_HW_IP_DMA) {
      return DescribeCopyEngines(file, query);
    }
  }
  // The shim prints a complaint about this question, which concerns displays.
  if (auto* query = static_cast<drm_get_cap*>(argument);
      is(DRM_IOCTL_GET_CAP) && query->capability == DRM_CAP_ADDFB2_MODIFIERS) {
    query->value = 0;
    return 0;
  }
  if (const int error = CallShim(file, request, argument)) return error;

  State& state = GetState();
  const std::lock_guard lock(state.mutex);
  if (is(DRM_IOCTL_AMDGPU_CS)) {
    CompleteJob(static_cast<const drm_amdgpu_cs*>(argument)->in, state);
  } else if (is(DRM_IOCTL_SYNCOBJ_CREATE)) {
    static_cast<drm_syncobj_create*>(argument)->handle = ++state.last_handle;
  } else if (is(DRM_IOCTL_SYNCOBJ_DESTROY)) {
    state.points.erase(static_cast<const drm_syncobj_destroy*>(argument)->handle);
  } else if (is(DRM_IOCTL_SYNCOBJ_TRANSFER)) {
    // RADV signals in this way when a submission has no commands.
    const auto& transfer = *static_cast<const drm_syncobj_transfer*>(argument);
    state.Signal(transfer.dst_handle, transfer.dst_point);
  } else if (is(DRM_IOCTL_SYNCOBJ_QUERY) || is(DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL)) {
    const auto& array = *static_cast<const drm_syncobj_timeline_array*>(argument);
    const std::span handles = ArrayAt<const uint32_t>(array.handles, array.count_handles);
    const std::span points = ArrayAt<uint64_t>(array.points, array.count_handles);
    for (size_t i = 0; i < handles.size(); ++i) {
      if (is(DRM_IOCTL_SYNCOBJ_QUERY)) {
        points[i] = state.points[handles[i]];
      } else {
        state.Signal(handles[i], points[i]);
      }
    }
  }
  return 0;
}

}  // namespace

extern "C" void HalyardSimRadvCountJobs(JobCounts* counts) {
  State& state = GetState();
  const std::lock_guard lock(state.mutex);
  *counts = state.jobs;
}

}  // namespace halyard::sim::radv

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are
// reserved.
extern "C" [[gnu::visibility("default")]] int ioctl(int file, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return halyard::sim::radv::Ioctl(file, request, argument);
}
