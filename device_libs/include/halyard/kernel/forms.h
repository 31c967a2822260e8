// The forms of kernel that are declared alike on every target. <halyard/kernel.h> describes them.
//
// Each is a body and an entry. The body is a function or a function template, and its hidden first
// parameter is a `Form`, whose type carries what the macro was told. The target's own
// HALYARD_INSTANTIATE makes an entry for a body.

#ifndef HALYARD_KERNEL_FORMS_H_
#define HALYARD_KERNEL_FORMS_H_

#include <cstddef>
#include <cstdint>

namespace halyard::kernel::internal {

enum class Kind { kInvocation, kStrided };

inline constexpr uint32_t kInvocationLimit = 1024;

// A workgroup size. Zeros leave the size to the launch.
struct Size {
  uint32_t x, y, z;
};

constexpr uint32_t Axes(uint32_t x) { return x; }
constexpr Size Axes(uint32_t x, uint32_t y, uint32_t z = 1) { return {x, y, z}; }

// This is not constexpr, so a call ends the constant expression and its name is in the error.
void AWorkgroupHasFrom1To1024Invocations();

constexpr Size CheckedSize(Size size) {
  const auto fits = [](uint32_t count) { return count >= 1 && count <= kInvocationLimit; };
  if (!fits(size.x) || !fits(size.y) || !fits(size.z) || !fits(size.x * size.y * size.z)) {
    AWorkgroupHasFrom1To1024Invocations();
  }
  return size;
}

constexpr Size CheckedSize(uint32_t x) { return CheckedSize(Size{x, 1, 1}); }

// A string literal as a template argument.
template <size_t Length>
struct Text {
  constexpr Text(const char (&text)[Length]) {
    for (size_t i = 0; i < Length; ++i) letters[i] = text[i];
  }
  char letters[Length] = {};
};

template <Kind TheKind, Size TheSize, Text ParameterList>
struct Form {
  static constexpr Kind kKind = TheKind;
  static constexpr Size kSize = TheSize;
  static constexpr uint32_t kMostInvocations =
      kSize.x == 0 ? kInvocationLimit : kSize.x * kSize.y * kSize.z;
  static constexpr auto kParameterList = ParameterList;
};

// A body returns `const void` where its requirement is not met. Unlike a constraint, that leaves
// wrong template arguments an error.
template <bool IsPresent>
struct Requirement {
  using Result = void;
};

template <>
struct Requirement<false> {
  using Result = const void;
};

template <typename Result>
inline constexpr bool kIsPresent = true;
template <>
inline constexpr bool kIsPresent<const void> = false;

// Takes apart the type of a body, which does not instantiate it.
template <typename Body>
struct Instance;

template <typename Result, typename TheForm, typename... Parameters>
struct Instance<Result(TheForm, Parameters...)> : TheForm {
  static_assert(__is_same(const Result, const void), "a kernel returns nothing");
  using Function = void(Parameters...);
  static constexpr bool kPresent = kIsPresent<Result>;
};

// Only the optimizer can tell which kernel a helper function is part of. This function is always
// true, in a way that the optimizer cannot see. A strided kernel's entry tells it so, which makes
// the result a constant in all that is inlined there, and nowhere else. Each target defines it.
[[gnu::always_inline, gnu::const]] inline bool OpaqueTrue();

[[gnu::always_inline]] inline void AssumeStrided() {
#ifdef __OPTIMIZE__
  if (!OpaqueTrue()) __builtin_unreachable();
#endif
}

// Returns true where the optimizer knows that the kernel is strided. False says nothing.
[[gnu::always_inline]] inline bool IsKnownStrided() {
#ifdef __OPTIMIZE__
  const bool is_strided = OpaqueTrue();
  return __builtin_constant_p(is_strided) && is_strided;
#else
  return false;
#endif
}

[[gnu::error(
    "GlobalId() cannot be used in a strided kernel, whose workgroup has one invocation on the CPU "
    "and many on a GPU. Find the workgroup's share from WorkgroupId(), and loop over it from "
    "LocalId() in steps of WorkgroupSize()")]] void
GlobalIdInStridedKernel();

}  // namespace halyard::kernel::internal

// Nothing else keeps g++ from warning of `const void` in a body that is no template.
#ifndef __clang__
#pragma GCC system_header
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarations.

#define HALYARD_FIXED_KERNEL(size, name, ...) \
  HALYARD_INTERNAL_KERNEL(name, HALYARD_INTERNAL_FIXED(void, size, name, __VA_ARGS__))
#define HALYARD_STRIDED_KERNEL(size, name, ...) \
  HALYARD_INTERNAL_KERNEL(name, HALYARD_INTERNAL_STRIDED(void, size, name, __VA_ARGS__))

#define HALYARD_KERNEL_TEMPLATE(name, ...) \
  HALYARD_INTERNAL_BODY(auto, kInvocation, HALYARD_INTERNAL_ANY_SIZE, name, __VA_ARGS__)
#define HALYARD_FIXED_TEMPLATE(size, name, ...) \
  HALYARD_INTERNAL_FIXED(auto, size, name, __VA_ARGS__)
#define HALYARD_STRIDED_TEMPLATE(size, name, ...) \
  HALYARD_INTERNAL_STRIDED(auto, size, name, __VA_ARGS__)

#define HALYARD_REQUIRES(...) \
  ->typename ::halyard::kernel::internal::Requirement<(__VA_ARGS__)>::Result

#define HALYARD_INSTANTIATE(name, ...) HALYARD_INTERNAL_ENTRY(name, halyard_body_##__VA_ARGS__)

#define HALYARD_INTERNAL_KERNEL(name, ...) \
  __VA_ARGS__;                             \
  HALYARD_INSTANTIATE(name, name);         \
  __VA_ARGS__

#define HALYARD_INTERNAL_FIXED(result, size, ...) \
  HALYARD_INTERNAL_BODY(result, kInvocation, HALYARD_INTERNAL_SIZE(size), __VA_ARGS__)
#define HALYARD_INTERNAL_STRIDED(result, size, ...) \
  HALYARD_INTERNAL_BODY(result, kStrided, HALYARD_INTERNAL_SIZE(size), __VA_ARGS__)

#define HALYARD_INTERNAL_BODY(result, kind, size, name, ...)                                   \
  [[maybe_unused, gnu::always_inline, gnu::flatten]] static inline result halyard_body_##name( \
      HALYARD_INTERNAL_FORM(kind, size, __VA_ARGS__) __VA_OPT__(, ) __VA_ARGS__)

#define HALYARD_INTERNAL_FORM(kind, size, ...) \
  ::halyard::kernel::internal::Form<::halyard::kernel::internal::Kind::kind, size, "" #__VA_ARGS__>

#define HALYARD_INTERNAL_ANY_SIZE (::halyard::kernel::internal::Size{})

// `size` is a number, or `(x, y)` or `(x, y, z)`. If it begins with parentheses they become a call
// of `Axes`, which leaves an expression such as `(a + b) * 2` its value.
#define HALYARD_INTERNAL_SIZE(size)                                                                \
  ::halyard::kernel::internal::CheckedSize(HALYARD_INTERNAL_SECOND(HALYARD_INTERNAL_AXES size, , ) \
                                               size)
#define HALYARD_INTERNAL_AXES(...) , ::halyard::kernel::internal::Axes,
#define HALYARD_INTERNAL_SECOND(...) HALYARD_INTERNAL_SECOND_OF(__VA_ARGS__)
#define HALYARD_INTERNAL_SECOND_OF(first, second, ...) second

// NOLINTEND(bugprone-macro-parentheses)

#endif  // HALYARD_KERNEL_FORMS_H_
