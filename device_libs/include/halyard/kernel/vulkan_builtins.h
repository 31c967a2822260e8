// The functions that halyard-spirv replaces with SPIR-V instructions. Not for kernel authors.
//
// A source is compiled for each of three levels of device, with HALYARD_VULKAN set to the level:
//
//   0  Vulkan 1.2.
//   1  Also has integer dot products.
//   2  Also has cooperative matrices of halves and of signed bytes.
//
// Ordinary C++ covers the rest: conversions of `_Float16`, the `__atomic` builtins, and clang's
// builtins for `fma`, `fabs`, `fmin`, `fmax`, `copysign`, rounding and counting bits.

#ifndef HALYARD_KERNEL_VULKAN_BUILTINS_H_
#define HALYARD_KERNEL_VULKAN_BUILTINS_H_

#include <cstdint>

#define HALYARD_INTERNAL_PURE __attribute__((const, nomerge))
#define HALYARD_INTERNAL_COLLECTIVE __attribute__((convergent, nomerge))

extern "C" {

// `axis` is a constant from 0 to 2.
HALYARD_INTERNAL_PURE uint32_t halyard_vulkan_local_id(uint32_t axis);
HALYARD_INTERNAL_PURE uint32_t halyard_vulkan_workgroup_id(uint32_t axis);
HALYARD_INTERNAL_PURE uint32_t halyard_vulkan_workgroup_size(uint32_t axis);
HALYARD_INTERNAL_PURE uint32_t halyard_vulkan_workgroup_count(uint32_t axis);
HALYARD_INTERNAL_PURE uint32_t halyard_vulkan_subgroup_size();
HALYARD_INTERNAL_PURE uint32_t halyard_vulkan_subgroup_id();
HALYARD_INTERNAL_PURE uint32_t halyard_vulkan_subgroup_count();
HALYARD_INTERNAL_PURE uint32_t halyard_vulkan_lane_id();
// 1 on a device that starts a subgroup at each row of a workgroup, and numbers them wrongly.
HALYARD_INTERNAL_PURE uint32_t halyard_vulkan_row_subgroups();

// These wait for the workgroup or the subgroup, and make its writes visible.
HALYARD_INTERNAL_COLLECTIVE void halyard_vulkan_barrier();
HALYARD_INTERNAL_COLLECTIVE void halyard_vulkan_subgroup_barrier();

// These combine the values of the subgroup's active lanes.
HALYARD_INTERNAL_COLLECTIVE float halyard_vulkan_subgroup_fadd(float value);
HALYARD_INTERNAL_COLLECTIVE float halyard_vulkan_subgroup_fmin(float value);
HALYARD_INTERNAL_COLLECTIVE float halyard_vulkan_subgroup_fmax(float value);
HALYARD_INTERNAL_COLLECTIVE uint32_t halyard_vulkan_subgroup_add(uint32_t value);
HALYARD_INTERNAL_COLLECTIVE uint32_t halyard_vulkan_subgroup_umin(uint32_t value);
HALYARD_INTERNAL_COLLECTIVE uint32_t halyard_vulkan_subgroup_umax(uint32_t value);
HALYARD_INTERNAL_COLLECTIVE int32_t halyard_vulkan_subgroup_smin(int32_t value);
HALYARD_INTERNAL_COLLECTIVE int32_t halyard_vulkan_subgroup_smax(int32_t value);
HALYARD_INTERNAL_COLLECTIVE uint32_t halyard_vulkan_shuffle(uint32_t value, uint32_t lane);
HALYARD_INTERNAL_COLLECTIVE uint32_t halyard_vulkan_shuffle_xor(uint32_t value, uint32_t mask);
HALYARD_INTERNAL_COLLECTIVE uint64_t halyard_vulkan_ballot(bool predicate);

// These have only the accuracy that Vulkan promises for the GLSL functions of the same names.
HALYARD_INTERNAL_PURE float halyard_vulkan_exp2(float x);
HALYARD_INTERNAL_PURE float halyard_vulkan_log2(float x);
HALYARD_INTERNAL_PURE float halyard_vulkan_sin(float x);
HALYARD_INTERNAL_PURE float halyard_vulkan_cos(float x);
HALYARD_INTERNAL_PURE float halyard_vulkan_sqrt(float x);
HALYARD_INTERNAL_PURE float halyard_vulkan_inversesqrt(float x);

// The dot product of two words of four signed bytes, from level 1.
HALYARD_INTERNAL_PURE int32_t halyard_vulkan_sdot(uint32_t a, uint32_t b);

// The rest is for level 2. A tile is one cooperative matrix in the device's own shape. It has no
// bytes that C++ could read: the address of one byte of a local variable names it, and only these
// functions create or copy it. `type` is a `halyard::kernel::internal::vulkan::TileType`, and it,
// `axis` and `column_major` are constants.

// The device's m, n or k, for `axis` 0, 1 or 2. Each is 8 or 16, but k may be 32 for bytes.
HALYARD_INTERNAL_PURE uint32_t halyard_vulkan_tile_size(uint32_t type, uint32_t axis);
HALYARD_INTERNAL_COLLECTIVE void halyard_vulkan_tile_zero(uint32_t type, char* tile);
HALYARD_INTERNAL_COLLECTIVE void halyard_vulkan_tile_copy(uint32_t type, char* to,
                                                          const char* from);
// `data` is in a buffer or in workgroup memory. It and `stride_bytes` are multiples of 16, or of
// the size of the tile's row or column in memory if that is less.
HALYARD_INTERNAL_COLLECTIVE void halyard_vulkan_tile_load(uint32_t type, char* tile,
                                                          const void* data, uint32_t stride_bytes,
                                                          bool column_major);
HALYARD_INTERNAL_COLLECTIVE void halyard_vulkan_tile_store(uint32_t type, const char* tile,
                                                           void* data, uint32_t stride_bytes,
                                                           bool column_major);
// Adds `a * b` to `sum`, whose type is `type`.
HALYARD_INTERNAL_COLLECTIVE void halyard_vulkan_tile_mul_add(uint32_t type, char* sum,
                                                             const char* a, const char* b);

}  // extern "C"

#undef HALYARD_INTERNAL_PURE
#undef HALYARD_INTERNAL_COLLECTIVE

namespace halyard::kernel::internal::vulkan {

// A is m by k, B is k by n, and a sum is m by n.
enum TileType : uint32_t { kHalfA, kHalfB, kFloatSum, kByteA, kByteB, kIntegerSum };

// Returns 0 unless `Item` is a pointer. Then it returns twice the pointee's alignment, plus 1 if
// the pointee is const.
template <typename Item>
constexpr uint32_t DescribeParameter() {
  if constexpr (!__is_pointer(Item)) {
    return 0;
  } else if constexpr (requires(Item pointer) { sizeof(*pointer); }) {
    return 2 * alignof(__remove_pointer(Item)) + __is_const(__remove_pointer(Item));
  } else {
    return 2 + __is_const(__remove_pointer(Item));
  }
}

// What LLVM's IR does not keep of a kernel. A kernel N has one, named `halyard_signature_N`.
template <typename Function>
struct Signature;

template <typename... Parameters>
struct Signature<void(Parameters...)> {
  uint32_t workgroup_size[3] = {};  // Zeros leave the size to the launch.
  uint32_t parameters[sizeof...(Parameters) + 1] = {DescribeParameter<Parameters>()...};
};

}  // namespace halyard::kernel::internal::vulkan

#endif  // HALYARD_KERNEL_VULKAN_BUILTINS_H_
