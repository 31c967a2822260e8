// What the preloaded library asks of the simulator proper.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_SEAM_H_
#define HALYARD_TOOLS_SIM_AMDGPU_SEAM_H_

#include <cstdio>

namespace halyard::sim::amdgpu {

inline constexpr char kTopologyFolder[] = "/sys/devices/virtual/kfd/kfd/topology/";
inline constexpr int kFirstRenderMinor = 128;

// The name of the memory file that stands for /dev/kfd and the render nodes.
inline constexpr char kDeviceFile[] = "halyard-sim-amd";

// What libdrm tells of a card.
struct RenderNode {
  bool is_before_gfx9 = false;
  bool is_apu = false;
};

// Each fails as the C library's function would, with errno.
struct Seam {
  // A descriptor for /dev/kfd or a render node.
  int (*open_device)();
  bool (*is_device)(int descriptor);
  int (*ioctl)(unsigned long request, void* arguments);

  // `name` is a path within kTopologyFolder.
  FILE* (*open_topology)(const char* name);
  int (*count_nodes)();
  RenderNode (*describe_render_node)(int minor);
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_SEAM_H_
