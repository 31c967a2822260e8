// What the vulkan driver and the modules of halyard-spirv agree on. Users keep built bundles, so
// nothing here may change its meaning. <halyard/kernel.glsl> follows the part that it needs.

#ifndef HALYARD_DEVICE_LIBS_INTERNAL_SPIRV_ABI_H_
#define HALYARD_DEVICE_LIBS_INTERNAL_SPIRV_ABI_H_

#include <cstdint>

namespace halyard::spirv_abi {

// The push constants are the address of the arguments and, if the kernel uses a global variable or
// a constant table, that of the executable's data.
inline constexpr uint32_t kDataAddressOffset = 112;
inline constexpr uint32_t kArgumentAddressOffset = 120;

// The specialization constants that the driver sets. GLSL cannot declare one from 2048 on.
inline constexpr uint32_t kLaunchSizeId = 2040;    // The workgroup's x, y and z.
inline constexpr uint32_t kSharedLengthId = 2043;  // The length of the dynamic shared array.
inline constexpr uint32_t kTileSizeId = 65000;     // m, n and k for halves, and then for bytes.
inline constexpr uint32_t kTileSizeCount = 6;
inline constexpr uint32_t kRowSubgroupsId = 65006;  // For `halyard_vulkan_row_subgroups`.

// The pointee type of a pointer argument has this name, followed by the pointee's alignment.
inline constexpr char kAlignedPrefix[] = "halyard aligned ";

// A note is the text of an OpModuleProcessed: one of these prefixes, and then its fields between
// spaces. Each module has a level, as in <halyard/kernel/vulkan_builtins.h>. One module of an
// executable has the other notes, which describe the data and begin with its size.
inline constexpr char kLevelNote[] = "halyard level ";      // LEVEL
inline constexpr char kDataNote[] = "halyard data ";        // SIZE
inline constexpr char kGlobalNote[] = "halyard global ";    // OFFSET SIZE NAME
inline constexpr char kBytesNote[] = "halyard bytes ";      // OFFSET BASE64; others are zeros.
inline constexpr char kAddressNote[] = "halyard address ";  // OFFSET; add the data's address there.

inline constexpr uint32_t kLevelCount = 3;
inline constexpr uint32_t kNoDeviceLevel = 1000;  // For a module that only carries notes.

// The alignment of the data, and of each global variable in it.
inline constexpr uint32_t kGlobalAlignment = 256;

}  // namespace halyard::spirv_abi

#endif  // HALYARD_DEVICE_LIBS_INTERNAL_SPIRV_ABI_H_
