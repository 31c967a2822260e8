// <halyard/kernel.h> for the CPU. It adds a second form of kernel, for tuned code:
//
//   HALYARD_WORKGROUP_KERNEL(scale, float* rows, uint32_t width) {
//     float* row = rows + workgroup.id.x * width;
//     ...
//   }
//
// The body runs once for each workgroup, which it sees as `const Workgroup& workgroup`. To the
// other functions it is the first invocation, and `Barrier` has nobody to wait for.

#ifndef HALYARD_KERNEL_HOST_H_
#define HALYARD_KERNEL_HOST_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "halyard/kernel/forms.h"  // IWYU pragma: export
#include "halyard/kernel/host_abi.h"

// Hidden, so that kernels call these functions directly and the object exports none of them.
#pragma GCC visibility push(hidden)

namespace halyard::kernel {
namespace internal {

struct Invocation {
  host_abi::Invocations* run;
  Uint3 local_id;
  bool is_strided = false;  // Then the size that the launch has is not the workgroup's.
};

inline thread_local Invocation current;

// Being weak hides the result from the optimizer.
[[gnu::const, gnu::weak]] bool WeakTrue() { return true; }  // NOLINT(misc-definitions-in-headers)
[[gnu::always_inline]] inline bool OpaqueTrue() { return WeakTrue(); }

inline uint32_t Along(int axis, Uint3 value) {
  return axis == 0 ? value.x : axis == 1 ? value.y : value.z;
}

// These do not change during one call of `RunFixed` or `RunStrided`, and `const` lets the optimizer
// keep their results there. Being weak hides from it that they read memory.
// NOLINTBEGIN(misc-definitions-in-headers)
[[gnu::const, gnu::weak]] uint32_t ConstantSize(int axis) {
  return Along(axis, current.run->workgroup->size);
}
[[gnu::const, gnu::weak]] uint32_t ConstantId(int axis) {
  return Along(axis, current.run->workgroup->id);
}
[[gnu::const, gnu::weak]] Uint3 ConstantCount() { return current.run->workgroup->count; }
[[gnu::const, gnu::weak]] void* ConstantShared() { return current.run->workgroup->shared_memory; }
// NOLINTEND(misc-definitions-in-headers)

template <typename Item>
constexpr uint32_t PointeeAlignment() {
  if constexpr (!std::is_pointer_v<Item>) {
    return 0;
  } else if constexpr (requires { sizeof(*std::declval<Item>()); }) {
    return alignof(std::remove_pointer_t<Item>);
  } else {
    return 1;
  }
}

// Unlike std::floating_point, this takes in each compiler's 16-bit types.
template <typename Item>
concept Float = !std::is_class_v<Item> && !std::is_union_v<Item> && requires {
  typename std::enable_if_t<static_cast<double>(static_cast<Item>(0.5)) == 0.5>;
  std::declval<Item>() < std::declval<Item>();  // Complex numbers have no order.
};

template <typename Item>
constexpr host_abi::Type TypeOf() {
  using Pointee = std::remove_pointer_t<Item>;
  if constexpr (std::is_function_v<Pointee> || std::is_same_v<Item, uint16_t>) {
    return host_abi::Type::kOther;  // A uint16_t may hold the bits of a half.
  } else if constexpr (std::is_pointer_v<Item>) {
    return std::is_const_v<Pointee> ? host_abi::Type::kConstPointer
                                    : host_abi::Type::kMutablePointer;
  } else if constexpr (std::is_integral_v<Item> || std::is_enum_v<Item>) {
    return host_abi::Type::kInteger;
  } else {
    return Float<Item> ? host_abi::Type::kFloat : host_abi::Type::kOther;
  }
}

template <typename Function>
struct Signature;

// Parameters are laid out as the members of a struct would be.
template <typename... Parameters>
struct Signature<void(Parameters...)> {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...),
                "a kernel's parameters are pointers or plain data");
  static constexpr size_t kCount = sizeof...(Parameters);

  static constexpr std::array<host_abi::Parameter, kCount> kLayout = [] {
    uint32_t end = 0;
    [[maybe_unused]] auto place = [&end](uint32_t size, uint32_t alignment, uint32_t pointee) {
      const uint32_t offset = (end + alignment - 1) / alignment * alignment;
      end = offset + size;
      return host_abi::Parameter{offset, size, pointee};
    };
    return std::array<host_abi::Parameter, kCount>{
        // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer's own size is meant.
        place(sizeof(Parameters), alignof(Parameters), PointeeAlignment<Parameters>())...};
  }();

  template <size_t TextSize>
  static constexpr auto Describe(const char (&text)[TextSize], Size size = {},
                                 bool present = true) {
    host_abi::DescriptorImage<kCount, TextSize> result = {
        {host_abi::kVersion, kCount}, {}, {{size.x, size.y, size.z}, !present}};
    size_t word = 2;
    for (const host_abi::Parameter& parameter : kLayout) {
      result.words[word++] = parameter.offset_bytes;
      result.words[word++] = parameter.size_bytes;
      result.words[word++] = parameter.pointee_alignment;
    }
    size_t byte = 0;
    for (const char letter : text) result.text_and_types[byte++] = letter;
    ((result.text_and_types[byte++] = static_cast<char>(TypeOf<Parameters>())), ...);
    return result;
  }

  // Calls `function` with the arguments in `block`.
  template <typename Function>
  [[gnu::always_inline]] static void Apply(const void* block, Function function) {
    Apply(static_cast<const char*>(block), function, std::index_sequence_for<Parameters...>());
  }

  template <typename Function, size_t... Positions>
  [[gnu::always_inline]] static void Apply([[maybe_unused]] const char* block, Function function,
                                           std::index_sequence<Positions...>) {
    function(Load<Parameters>(block + kLayout[Positions].offset_bytes)...);
  }

  template <typename Item>
  static Item Load(const char* bytes) {
    struct {
      char bytes[sizeof(Item)];  // NOLINT(bugprone-sizeof-expression): as above.
    } copy;
    std::memcpy(&copy, bytes, sizeof(copy));
    return __builtin_bit_cast(Item, copy);
  }
};

template <typename Function, typename Body>
[[gnu::always_inline]] inline void RunInvocations(host_abi::Invocations* run, Body body) {
  Signature<Function>::Apply(
      run->arguments, [run, body](auto... arguments) __attribute__((always_inline)) {
        const Uint3 size = run->workgroup->size;
        Uint3 id = {0, 0, 0};
        if (const uint32_t first = run->next; first != 0) {
          id = {first % size.x, first / size.x % size.y, first / size.x / size.y};
        }
        while (run->next < run->end) {
          ++run->next;
          current = {run, id};
          body(arguments...);
          if (++id.x == size.x) id = {0, id.y + 1, id.z};
          if (id.y == size.y) id = {0, 0, id.z + 1};
        }
      });
}

template <typename Function, Size TheSize, typename Body>
[[gnu::noinline, gnu::flatten]] void RunFixed(host_abi::Invocations* run, Body body) {
  if (ConstantSize(0) != TheSize.x) __builtin_unreachable();
  if (ConstantSize(1) != TheSize.y) __builtin_unreachable();
  if (ConstantSize(2) != TheSize.z) __builtin_unreachable();
  RunInvocations<Function>(run, body);
}

// Vectorizing a sum changes its order, which only `RunStrided` allows.
#if defined(__clang__) || !defined(__OPTIMIZE__) || defined(__NO_INLINE__)

// `halyard compile` finds this function by its name.
template <typename Function, typename Body>
[[gnu::noinline]] void RunStrided(const host_abi::Invocations* run, Body body) {
  AssumeStrided();
#ifdef __clang__
  // These replace the calls, which reach a thread-local variable, with loads.
  const Uint3 id = run->workgroup->id;
  __builtin_assume(ConstantId(0) == id.x);
  __builtin_assume(ConstantId(1) == id.y);
  __builtin_assume(ConstantId(2) == id.z);
#endif
  Signature<Function>::Apply(run->arguments, body);
}

#else

template <typename Function, typename Body>
[[gnu::always_inline, gnu::flatten, gnu::noclone]] inline void CallStrided(const void* arguments,
                                                                           Body body) {
  AssumeStrided();
  Signature<Function>::Apply(arguments, body);
}

template <typename Function, typename Body>
[[gnu::noinline, gnu::flatten, gnu::noclone,
  gnu::optimize("associative-math", "no-signed-zeros", "no-trapping-math",
                "vect-cost-model=dynamic")]]
void RunStrided(const host_abi::Invocations* run, Body body) {
  // A function that has no float of its own takes the options of the first one inlined in it.
  float unused;
  asm volatile("" : "=g"(unused));
  // g++ inlines a kernel's helpers in no function that has other options. The pointer delays
  // inlining `CallStrided` until they are part of that.
  auto* call = CallStrided<Function, Body>;
  call(run->arguments, body);
}

#endif

inline void PassBarrier(host_abi::Invocations* /*run*/) {}

// Makes the calling thread the only invocation that runs.
inline void RunAlone(host_abi::Invocations* run, bool is_strided) {
  // Reaching a thread-local variable costs a call, so the later workgroups of a run leave it out.
  if (run->barrier != PassBarrier) {
    run->barrier = PassBarrier;
    current = {run, {0, 0, 0}, is_strided};
  }
}

template <typename Function, typename Body>
void RunWorkgroup(host_abi::Invocations* run, Body body) {
  RunAlone(run, /*is_strided=*/false);
  Signature<Function>::Apply(
      run->arguments, [run, body](auto... arguments) { body(*run->workgroup, arguments...); });
}

// Keeps what the `const` functions will read from being written after the call that follows.
inline void FinishWrites() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }

template <typename Instance, typename Body>
void RunInstance([[maybe_unused]] host_abi::Invocations* run, [[maybe_unused]] Body body) {
  using Function = typename Instance::Function;
  if constexpr (!Instance::kPresent) {
    return;
  } else if constexpr (Instance::kKind == Kind::kStrided) {
    RunAlone(run, /*is_strided=*/true);
    FinishWrites();
    RunStrided<Function>(run, body);
  } else if constexpr (Instance::kSize.x != 0) {
    current.run = run;
    FinishWrites();
    RunFixed<Function, Instance::kSize>(run, body);
  } else {
    RunInvocations<Function>(run, body);
  }
}

// Returns the workgroup's size along `axis`, as a constant where the optimizer knows it.
[[gnu::always_inline]] inline uint32_t SizeAlong([[maybe_unused]] int axis, uint32_t size) {
#ifdef __OPTIMIZE__
  if (const uint32_t fixed = ConstantSize(axis); __builtin_constant_p(fixed)) return fixed;
#endif
  return size;
}

}  // namespace internal

[[gnu::always_inline]] inline Uint3 LocalId() {
  if (internal::IsKnownStrided()) return {0, 0, 0};
  return internal::current.local_id;
}

[[gnu::always_inline]] inline Uint3 WorkgroupId() {
  if (internal::IsKnownStrided()) {
    return {internal::ConstantId(0), internal::ConstantId(1), internal::ConstantId(2)};
  }
  return internal::current.run->workgroup->id;
}

[[gnu::always_inline]] inline Uint3 WorkgroupSize() {
  if (internal::IsKnownStrided()) return {1, 1, 1};
  const internal::Invocation& self = internal::current;
  const Uint3 size = self.is_strided ? Uint3{1, 1, 1} : self.run->workgroup->size;
  return {internal::SizeAlong(0, size.x), internal::SizeAlong(1, size.y),
          internal::SizeAlong(2, size.z)};
}

[[gnu::always_inline]] inline Uint3 WorkgroupCount() {
  if (internal::IsKnownStrided()) return internal::ConstantCount();
  return internal::current.run->workgroup->count;
}

template <typename Item>
[[gnu::always_inline]] inline Item* DynamicShared() {
  if (internal::IsKnownStrided()) return static_cast<Item*>(internal::ConstantShared());
  return static_cast<Item*>(internal::current.run->workgroup->shared_memory);
}

[[gnu::always_inline]] inline void Barrier() {
  if (internal::IsKnownStrided()) return;
  // The workgroup's other invocations run on this thread in the meantime.
  const internal::Invocation self = internal::current;
  self.run->barrier(self.run);
  internal::current = self;
}

}  // namespace halyard::kernel

#pragma GCC visibility pop

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarations.

// Exported even under -fvisibility=hidden, and reached without the global offset table.
#define HALYARD_GLOBAL __attribute__((visibility("protected"), used))

// A workgroup runs on one thread from start to end.
#define HALYARD_SHARED static thread_local

#define HALYARD_KERNEL(name, ...)                            \
  static void halyard_body_##name(__VA_ARGS__);              \
  HALYARD_INTERNAL_EXPORT(name, RunInvocations, __VA_ARGS__) \
  static void halyard_body_##name(__VA_ARGS__)

#define HALYARD_WORKGROUP_KERNEL(name, ...)                                                        \
  static void halyard_body_##name(const ::halyard::kernel::Workgroup& __VA_OPT__(, ) __VA_ARGS__); \
  HALYARD_INTERNAL_EXPORT(name, RunWorkgroup, __VA_ARGS__)                                         \
  static void halyard_body_##name(                                                                 \
      [[maybe_unused]] const ::halyard::kernel::Workgroup& workgroup __VA_OPT__(, ) __VA_ARGS__)

#define HALYARD_INTERNAL_EXPORT(name, runner, ...)                                         \
  extern "C" __attribute__((visibility("default"))) void halyard_entry_##name(             \
      ::halyard::kernel::host_abi::Invocations* run) {                                     \
    ::halyard::kernel::internal::runner<void(__VA_ARGS__)>(                                \
        run, [](const auto&... arguments) { halyard_body_##name(arguments...); });         \
  }                                                                                        \
  extern "C" __attribute__((visibility("default"))) constexpr auto halyard_kernel_##name = \
      ::halyard::kernel::internal::Signature<void(__VA_ARGS__)>::Describe("" #__VA_ARGS__);

// The body is called from a generic lambda, so that an absent kernel does not instantiate it.
#define HALYARD_INTERNAL_ENTRY(name, ...)                                                         \
  using halyard_instance_##name = ::halyard::kernel::internal::Instance<decltype(__VA_ARGS__)>;   \
  extern "C" __attribute__((visibility("default"))) void halyard_entry_##name(                    \
      ::halyard::kernel::host_abi::Invocations* run) {                                            \
    ::halyard::kernel::internal::RunInstance<halyard_instance_##name>(                            \
        run,                                                                                      \
        [](auto... arguments) __attribute__((always_inline)) { __VA_ARGS__({}, arguments...); }); \
  }                                                                                               \
  extern "C" __attribute__((visibility("default"))) constexpr auto halyard_kernel_##name =        \
      ::halyard::kernel::internal::Signature<halyard_instance_##name::Function>::Describe(        \
          halyard_instance_##name::kParameterList.letters, halyard_instance_##name::kSize,        \
          halyard_instance_##name::kPresent)

// NOLINTEND(bugprone-macro-parentheses)

#endif  // HALYARD_KERNEL_HOST_H_
