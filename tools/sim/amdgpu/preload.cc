// Diverts what ROCr asks of the C library and libdrm to the simulator.
//
// Every descendant of the command loads this, so it needs no C++ or sanitizer runtime, takes no
// lock, and opens the simulator only when a process looks for a GPU.

// These would rename the functions that are defined here, or define them inline.
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <xf86drm.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tools/sim/amdgpu/control.h"
#include "tools/sim/amdgpu/isa/grid.h"
#include "tools/sim/amdgpu/seam.h"

// The function that `name` would be without this library.
#define NEXT(name) reinterpret_cast<decltype(&::name)>(Next<__LINE__>(#name))

namespace {

namespace amdgpu = halyard::sim::amdgpu;

template <int kUse>
void* Next(const char* name) {
  static constinit std::atomic<void*> next = nullptr;
  if (next == nullptr) next = dlsym(RTLD_NEXT, name);
  return next;
}

constinit std::atomic<const amdgpu::Seam*> seam = nullptr;

const amdgpu::Seam& Simulator() {
  if (seam != nullptr) return *seam;
  void* library = dlopen(amdgpu::kLibrary, RTLD_NOW);
  if (library == nullptr) {
    std::fprintf(stderr, "halyard-sim: %s\n", dlerror());
    std::abort();
  }
  seam = static_cast<const amdgpu::Seam*>(dlsym(library, "halyard_sim_amd_seam"));
  return *seam;
}

bool IsDevice(int descriptor) { return seam != nullptr && Simulator().is_device(descriptor); }

// What follows `prefix` in `path`, or null.
const char* After(const char* prefix, const char* path) {
  const size_t length = std::strlen(prefix);
  return std::strncmp(path, prefix, length) == 0 ? path + length : nullptr;
}

// Whether a link in /proc/self/fd leads to the simulator's file, be it this process's or a
// parent's.
bool LinksToDevice(const char* path) {
  char target[64] = {};
  if (After("/proc/self/fd/", path) == nullptr) return false;
  if (NEXT(readlink)(path, target, sizeof(target) - 1) < 0) return false;
  const char* name = After("/memfd:", target);
  return name != nullptr && After(amdgpu::kDeviceFile, name) != nullptr;
}

// The real folder that stands for the topology's list of nodes, which ROCr only counts.
thread_local constinit DIR* node_listing = nullptr;
thread_local constinit int unlisted_nodes = 0;

// All render nodes are one file, and ROCr asks about each right after it has opened it.
thread_local constinit int opened_minor = amdgpu::kFirstRenderMinor;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" {

int open(const char* path, int flags, ...) {
  // A render node is simulated only once a process has turned to the kernel driver, so that a
  // graphics driver's search for one finds nothing new.
  if (std::strcmp(path, "/dev/kfd") == 0 || (seam != nullptr && After("/dev/dri/renderD", path))) {
    return Simulator().open_device();
  }
  va_list rest;
  va_start(rest, flags);
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return NEXT(open)(path, flags, mode);
}

int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* arguments = va_arg(rest, void*);
  va_end(rest);
  if (_IOC_TYPE(request) == AMDKFD_IOCTL_BASE) {
    if (IsDevice(descriptor)) return Simulator().ioctl(request, arguments);
    char path[32];
    std::snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    // The kernel's driver refuses a descriptor that came through a fork.
    if (LinksToDevice(path)) {
      errno = EBADF;
      return -1;
    }
  }
  return NEXT(ioctl)(descriptor, request, arguments);
}

ssize_t readlink(const char* path, char* target, size_t size) noexcept {
  if (!LinksToDevice(path)) return NEXT(readlink)(path, target, size);
  constexpr char kDevice[] = "/dev/kfd";
  const size_t length = size < sizeof(kDevice) ? size : sizeof(kDevice) - 1;
  std::memcpy(target, kDevice, length);
  return static_cast<ssize_t>(length);
}

FILE* fopen(const char* path, const char* mode) {
  const char* name = After(amdgpu::kTopologyFolder, path);
  return name == nullptr ? NEXT(fopen)(path, mode) : Simulator().open_topology(name);
}

DIR* opendir(const char* path) {
  const char* name = After(amdgpu::kTopologyFolder, path);
  if (name == nullptr || std::strcmp(name, "nodes") != 0) return NEXT(opendir)(path);
  unlisted_nodes = Simulator().count_nodes();
  node_listing = NEXT(opendir)("/");
  return node_listing;
}

dirent* readdir(DIR* folder) {
  if (folder != node_listing) return NEXT(readdir)(folder);
  if (unlisted_nodes == 0) {
    node_listing = nullptr;
    return nullptr;
  }
  static thread_local constinit dirent entry = {};
  std::snprintf(entry.d_name, sizeof(entry.d_name), "%d", --unlisted_nodes);
  return &entry;
}

int drmOpenRender(int minor) {
  opened_minor = minor;
  return Simulator().open_device();
}

// The machine's own cards are refused, so the functions below see no other handle.
int amdgpu_device_initialize(int descriptor, uint32_t* major, uint32_t* minor,
                             amdgpu_device_handle* device) {
  if (!IsDevice(descriptor)) return -ENODEV;
  *major = 3;
  *minor = 57;
  *device = reinterpret_cast<amdgpu_device_handle>(&seam);
  return 0;
}

int amdgpu_device_deinitialize(amdgpu_device_handle /*device*/) { return 0; }

int amdgpu_device_get_fd(amdgpu_device_handle /*device*/) { return Simulator().open_device(); }

const char* amdgpu_get_marketing_name(amdgpu_device_handle /*device*/) {
  return "Simulated AMD GPU";
}

int amdgpu_query_gpu_info(amdgpu_device_handle /*device*/, amdgpu_gpu_info* info) {
  *info = {};
  const amdgpu::RenderNode node = Simulator().describe_render_node(opened_minor);
  // It matters only to images, but ROCr crashes on one that does not suit the card's tiling.
  info->family_id = node.is_before_gfx9 ? AMDGPU_FAMILY_VI : AMDGPU_FAMILY_AI;
  info->ids_flags = node.is_apu ? AMDGPU_IDS_FLAGS_FUSION : 0;
  info->gpu_counter_freq = amdgpu::isa::kRealTimeHertz / 1000;
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
