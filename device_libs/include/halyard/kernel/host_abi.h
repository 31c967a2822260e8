// What a host shared object and the CPU driver agree on. Users keep built kernels, so a change to
// these layouts needs a new `kVersion`, and the driver must go on reading the older ones.

#ifndef HALYARD_KERNEL_HOST_ABI_H_
#define HALYARD_KERNEL_HOST_ABI_H_

#include <cstddef>
#include <cstdint>

namespace halyard::kernel {

struct Uint3 {
  uint32_t x, y, z;
};

// What a kernel knows of the workgroup that it is running.
struct Workgroup {
  Uint3 id;
  Uint3 count;
  Uint3 size;
  void* shared_memory;  // The launch's `shared_memory_bytes`, 64-aligned.
};

namespace host_abi {

inline constexpr uint32_t kVersion = 2;

// A kernel named N exports a `Descriptor` and an `Entry` under these prefixes.
inline constexpr char kDescriptorPrefix[] = "halyard_kernel_";
inline constexpr char kEntryPrefix[] = "halyard_entry_";

// A run of one workgroup's invocations, numbered with x fastest.
struct Invocations {
  const Workgroup* workgroup;
  const void* arguments;
  // The entry counts `next` up to `end`, and raises it before each invocation starts. At a barrier
  // the driver lowers `end`, to take over the invocations that have not started.
  uint32_t next;
  uint32_t end;
  // The entry may replace it. The driver sets it anew before another kernel runs on the thread.
  void (*barrier)(Invocations* self);
};

using Entry = void (*)(Invocations* invocations);

struct Parameter {
  uint32_t offset_bytes;
  uint32_t size_bytes;
  uint32_t pointee_alignment;  // 0 if it is no pointer.
};

// What a parameter's type is, as far as arguments are checked against it.
enum class Type : uint8_t { kOther = 1, kInteger, kFloat, kConstPointer, kMutablePointer };

struct Properties {
  Uint3 workgroup_size;  // What launches must have. Zeros leave the size to the launch.
  uint32_t is_absent;    // The kernel requires a feature that the object was built without.
};

// Followed by `parameter_count` of `Parameter`, the parameter list's source text with its NUL,
// `parameter_count` of `Type` and, from version 2 and without padding, `Properties`. The oldest
// objects have no types: their symbol ends after the text and its padding of zeros. It holds no
// pointer, so it can be read from the file.
struct Descriptor {
  uint32_t version;
  uint32_t parameter_count;
};

// A descriptor with all that follows it.
template <size_t ParameterCount, size_t TextSize>
struct __attribute__((visibility("default"), packed, aligned(4))) DescriptorImage {
  uint32_t words[2 + 3 * ParameterCount];
  char text_and_types[TextSize + ParameterCount];
  Properties properties;
};

}  // namespace host_abi
}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_HOST_ABI_H_
