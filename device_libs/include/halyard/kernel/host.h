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

#include "halyard/kernel/host_abi.h"

// Hidden, so that kernels call these functions directly and the object exports none of them.
#pragma GCC visibility push(hidden)

namespace halyard::kernel {
namespace internal {

struct Invocation {
  host_abi::Invocations* run;
  Uint3 local_id;
};

inline thread_local Invocation current;

template <typename T>
constexpr uint32_t PointeeAlignment() {
  if constexpr (!std::is_pointer_v<T>) {
    return 0;
  } else if constexpr (requires { sizeof(*std::declval<T>()); }) {
    return alignof(std::remove_pointer_t<T>);
  } else {
    return 1;
  }
}

// Unlike std::floating_point, this takes in each compiler's 16-bit types.
template <typename T>
concept Float = !std::is_class_v<T> && !std::is_union_v<T> && requires {
  typename std::enable_if_t<static_cast<double>(static_cast<T>(0.5)) == 0.5>;
  std::declval<T>() < std::declval<T>();  // Complex numbers have no order.
};

template <typename T>
constexpr host_abi::Type TypeOf() {
  using Pointee = std::remove_pointer_t<T>;
  if constexpr (std::is_function_v<Pointee> || std::is_same_v<T, uint16_t>) {
    return host_abi::Type::kOther;  // A uint16_t may hold the bits of a half.
  } else if constexpr (std::is_pointer_v<T>) {
    return std::is_const_v<Pointee> ? host_abi::Type::kConstPointer
                                    : host_abi::Type::kMutablePointer;
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return host_abi::Type::kInteger;
  } else {
    return Float<T> ? host_abi::Type::kFloat : host_abi::Type::kOther;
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
  static constexpr auto Describe(const char (&text)[TextSize]) {
    host_abi::DescriptorImage<kCount, TextSize> result = {{host_abi::kVersion, kCount}, {}};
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
  static void Apply(const void* block, Function function) {
    [&]<size_t... I>(std::index_sequence<I...>) {
      function(Load<Parameters>(static_cast<const char*>(block) + kLayout[I].offset_bytes)...);
    }(std::index_sequence_for<Parameters...>());
  }

  template <typename T>
  static T Load(const char* bytes) {
    struct {
      char bytes[sizeof(T)];  // NOLINT(bugprone-sizeof-expression): as above.
    } copy;
    std::memcpy(&copy, bytes, sizeof(copy));
    return __builtin_bit_cast(T, copy);
  }
};

template <typename Function, auto Body>
void RunInvocations(host_abi::Invocations* run) {
  Signature<Function>::Apply(run->arguments, [run](auto... arguments) {
    const Uint3 size = run->workgroup->size;
    Uint3 id = {0, 0, 0};
    if (const uint32_t first = run->next; first != 0) {
      id = {first % size.x, first / size.x % size.y, first / size.x / size.y};
    }
    while (run->next < run->end) {
      ++run->next;
      current = {run, id};
      Body(arguments...);
      if (++id.x == size.x) id = {0, id.y + 1, id.z};
      if (id.y == size.y) id = {0, 0, id.z + 1};
    }
  });
}

inline void PassBarrier(host_abi::Invocations* /*run*/) {}

template <typename Function, auto Body>
void RunWorkgroup(host_abi::Invocations* run) {
  // Reaching a thread-local variable costs a call, so the later workgroups of a run leave it out.
  if (run->barrier != PassBarrier) {
    run->barrier = PassBarrier;
    current = {run, {0, 0, 0}};
  }
  Signature<Function>::Apply(run->arguments,
                             [run](auto... arguments) { Body(*run->workgroup, arguments...); });
}

}  // namespace internal

inline Uint3 LocalId() { return internal::current.local_id; }
inline Uint3 WorkgroupId() { return internal::current.run->workgroup->id; }
inline Uint3 WorkgroupSize() { return internal::current.run->workgroup->size; }
inline Uint3 WorkgroupCount() { return internal::current.run->workgroup->count; }

template <typename T>
T* DynamicShared() {
  return static_cast<T*>(internal::current.run->workgroup->shared_memory);
}

inline void Barrier() {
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
    ::halyard::kernel::internal::runner<void(__VA_ARGS__), halyard_body_##name>(run);      \
  }                                                                                        \
  extern "C" __attribute__((visibility("default"))) constexpr auto halyard_kernel_##name = \
      ::halyard::kernel::internal::Signature<void(__VA_ARGS__)>::Describe("" #__VA_ARGS__);

// NOLINTEND(bugprone-macro-parentheses)

#endif  // HALYARD_KERNEL_HOST_H_
