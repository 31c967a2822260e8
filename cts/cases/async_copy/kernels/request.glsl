// What the GLSL kernels share: `CopyRequest` of request.h, and the loop that writes a tile out.

#include <halyard/async_copy.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

struct CopyRequest {
  uint extent[3];
  uint strides[3];
  uint origin[3];
};

uvec2 Two(uint values[3]) { return uvec2(values[0], values[1]); }
uvec3 Three(uint values[3]) { return uvec3(values[0], values[1], values[2]); }

// A loop over this invocation's share of the numbers under `count`, dealt out backwards.
#define FOR_SHARE(i, count)                                       \
  for (uint i = (count) - 1 - gl_LocalInvocationIndex; i < (count); \
       i -= gl_WorkGroupSize.x * gl_WorkGroupSize.y)

#define COPY_AND_WRITE_OUT(tiles, rows, columns)                                     \
  const CopyRequest request = args.request;                                          \
  HALYARD_START_COPY(tiles, 0, args.data, Two(request.extent), Two(request.strides), \
                     Two(request.origin));                                           \
  HalyardWaitForCopies();                                                            \
  FOR_SHARE(i, rows * columns)                                                       \
  args.result.at[i] = HALYARD_TILE_AT(tiles, 0, uvec2(i / columns, i % columns))
