// The part of <halyard/kernel.h> that clang compiles alike for every GPU.

#ifndef HALYARD_KERNEL_GPU_H_
#define HALYARD_KERNEL_GPU_H_

#include <stddef.h>  // NOLINT(modernize-deprecated-headers): there is no C++ library.
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#include "halyard/kernel/forms.h"  // IWYU pragma: export

#ifdef HALYARD_VULKAN
#include "halyard/kernel/vulkan_builtins.h"
#endif

extern "C" __attribute__((address_space(3), aligned(16))) char halyard_dynamic_shared[];

namespace halyard::kernel {

struct Uint3 {
  uint32_t x, y, z;
};

template <typename Item>
Item* DynamicShared() {
  char* bytes = halyard_dynamic_shared;
  return reinterpret_cast<Item*>(bytes);
}

inline Uint3 WorkgroupSize();

namespace internal {

// The optimizer knows no range for these values, and no kernel has a reason to test them.
[[gnu::always_inline]] inline bool OpaqueTrue() {
#if defined(HALYARD_VULKAN)
  return halyard_vulkan_row_subgroups() != 0x7fffffff;
#elif defined(__NVPTX__)
  return __nvvm_read_ptx_sreg_nsmid() != 0x7fffffff;
#else
  return reinterpret_cast<uint64_t>(__builtin_amdgcn_dispatch_ptr()) != 4096;
#endif
}

// Lets the optimizer fold `WorkgroupSize`. Plain C++ cannot put the size in a binary, so
// `halyard compile` does that for each kernel that calls this function, and removes the trap, which
// stops a launch of another size. halyard-spirv reads the `Signature` instead.
template <uint32_t SizeX, uint32_t SizeY, uint32_t SizeZ>
[[gnu::always_inline]] inline void FixWorkgroupSize() {
#ifndef HALYARD_VULKAN
  const Uint3 size = WorkgroupSize();
  if (SizeX != 0 && (size.x != SizeX || size.y != SizeY || size.z != SizeZ)) {
    __builtin_trap();
    __builtin_unreachable();
  }
#endif
}

}  // namespace internal
}  // namespace halyard::kernel

#define HALYARD_GLOBAL __attribute__((visibility("protected"), used))
#define HALYARD_SHARED static __attribute__((address_space(3), loader_uninitialized))

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarations.

// A macro cannot name a kernel's parameters, and a template cannot have a plain symbol. So the
// entry is a friend of a class template that has the parameters as a pack, and taking the entry's
// address instantiates it. An absent kernel is only declared. The pack's name must not hide one in
// the body's template arguments.
#define HALYARD_INTERNAL_ENTRY(name, ...) \
  HALYARD_INTERNAL_DEFINE(name, halyard_instance_##name, halyard_entry_##name, __VA_ARGS__)

#define HALYARD_INTERNAL_DEFINE(name, instance, entry, ...)                                   \
  using instance = ::halyard::kernel::internal::Instance<decltype(__VA_ARGS__)>;              \
  HALYARD_INTERNAL_DESCRIBE(name, instance)                                                   \
  template <bool Present, typename Function>                                                  \
  struct halyard_definition_##name {};                                                        \
  template <typename... HalyardParameters>                                                    \
  struct halyard_definition_##name<true, void(HalyardParameters...)> {                        \
    friend HALYARD_INTERNAL_ATTRIBUTES(instance) void entry(HalyardParameters...) asm(#name); \
    friend HALYARD_INTERNAL_ATTRIBUTES(instance)                                              \
        __attribute__((used)) void entry(HalyardParameters... forwarded) {                    \
      ::halyard::kernel::internal::FixWorkgroupSize<instance::kSize.x, instance::kSize.y,     \
                                                    instance::kSize.z>();                     \
      if constexpr (instance::kKind == ::halyard::kernel::internal::Kind::kStrided) {         \
        ::halyard::kernel::internal::AssumeStrided();                                         \
      }                                                                                       \
      __VA_ARGS__({}, forwarded...);                                                          \
    }                                                                                         \
  };                                                                                          \
  template struct halyard_definition_##name<instance::kPresent, instance::Function>;          \
  instance::Function entry;                                                                   \
  static_assert((static_cast<void>(&entry), true))

// NOLINTEND(bugprone-macro-parentheses)

#endif  // HALYARD_KERNEL_GPU_H_
