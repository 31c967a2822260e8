// Kernels in GLSL, for the vulkan driver. docs/vulkan.md is the guide.
//
//   #version 460
//   #include <halyard/kernel.glsl>
//
//   layout(local_size_x = 256) in;  // Or: HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;
//
//   HALYARD_GLOBALS { float bias; };
//
//   HALYARD_ARGUMENTS {
//     FloatPtr x;
//     FloatPtr y;
//     float a;
//     uint n;
//   };
//
//   void main() {
//     const uint i = gl_GlobalInvocationID.x;
//     if (i < args.n) args.y.at[i] += args.a * args.x.at[i] + bias;
//   }
//
// Nothing here needs 64-bit integers. A kernel that uses 8, 16 or 64-bit types enables their
// extensions itself.

#ifndef HALYARD_KERNEL_GLSL_
#define HALYARD_KERNEL_GLSL_

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

// Declares `Name` as the address of an array of `Type`, whose elements are `pointer.at[i]`. The
// address must be a multiple of `alignment`. `Other(pointer)` converts between such types.
#define HALYARD_POINTER(Name, Type, alignment)                                       \
  layout(buffer_reference, std430, buffer_reference_align = alignment) buffer Name { \
    Type at[];                                                                       \
  }

// The same, for an array that the kernel must not write.
#define HALYARD_CONST_POINTER(Name, Type, alignment)                                          \
  layout(buffer_reference, std430, buffer_reference_align = alignment) readonly buffer Name { \
    Type at[];                                                                                \
  }

// These three need only a multiple of 4: the stride of `at` lowers each access to that. They say 8
// because glslang 11 also claims this alignment when it loads the address itself, where less than 8
// is not valid SPIR-V.
HALYARD_POINTER(FloatPtr, float, 8);
HALYARD_POINTER(IntPtr, int, 8);
HALYARD_POINTER(UintPtr, uint, 8);

HALYARD_POINTER(Vec2Ptr, vec2, 8);
HALYARD_POINTER(Ivec2Ptr, ivec2, 8);
HALYARD_POINTER(Uvec2Ptr, uvec2, 8);
HALYARD_POINTER(Vec4Ptr, vec4, 16);
HALYARD_POINTER(Ivec4Ptr, ivec4, 16);
HALYARD_POINTER(Uvec4Ptr, uvec4, 16);

// Whether the host passed `nullptr`.
#define HALYARD_IS_NULL(pointer) (uvec2(pointer) == uvec2(0))

// The address `bytes` after `pointer`, as the pointer type `Name`. An index reaches only 2 GiB on
// some devices; this goes further.
#define HALYARD_ADVANCE(Name, pointer, bytes) Name(HalyardAdvance(uvec2(pointer), bytes))

uvec2 HalyardAdvance(uvec2 address, uint bytes) {
  uint carry;
  const uint low = uaddCarry(address.x, bytes, carry);
  return uvec2(low, address.y + carry);
}

// Begins the kernel's arguments, in the order that the host passes them; read them as `args.name`.
// Scalars, arrays and structs are laid out as in C++; a vec2 is aligned to 8 bytes, and a vec3 or a
// vec4 to 16. Each use is a load from memory, so copy to a local what a loop needs. A kernel that
// assigns to one is refused when it is loaded.
//
// The driver knows such a kernel by its only push constant being an address at offset 120, which
// holds even when names are stripped. It also marks the block read-only: if this did, GLSL would
// not pass `args.pointer` to a function.
#define HALYARD_ARGUMENTS                                                                    \
  layout(buffer_reference) buffer HalyardArguments;                                          \
  layout(push_constant) uniform HalyardPush { layout(offset = 120) HalyardArguments args; }; \
  layout(buffer_reference, std430, buffer_reference_align = 16) buffer HalyardArguments

// Begins the variables that `Executable::FindGlobal` finds. They start as zeros, and have a fixed
// size. One name in several kernels of an executable is one variable, whatever else each declares.
// The driver renumbers descriptor sets, so the reserved one need not exist on the device.
#define HALYARD_GLOBALS layout(set = 31, binding = 0, std430) buffer HalyardGlobals

// In place of `layout(local_size_x = ...) in`: the size is `Launch::workgroup_size`. Each new size
// builds a pipeline when it is first recorded.
#define HALYARD_WORKGROUP_SIZE_FROM_LAUNCH \
  layout(local_size_x_id = 2040, local_size_y_id = 2041, local_size_z_id = 2042) in

// Declares `shared Type name[]` with as many elements as cover `Launch::shared_memory_bytes`, and
// at least one. A kernel has at most one such array. Each new size builds a pipeline.
#define HALYARD_DYNAMIC_SHARED(Type, name)                         \
  layout(constant_id = 2043) const uint kHalyardSharedLength = 1u; \
  shared Type name[kHalyardSharedLength]

#endif  // HALYARD_KERNEL_GLSL_
