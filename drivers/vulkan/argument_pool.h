// Memory that the host writes and commands read.

#ifndef HALYARD_DRIVERS_VULKAN_ARGUMENT_POOL_H_
#define HALYARD_DRIVERS_VULKAN_ARGUMENT_POOL_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/vulkan/buffer.h"
#include "drivers/vulkan/context.h"

namespace halyard::vulkan {

// The memory may be across a bus, so the host never reads it.
struct ArgumentBlock {
  const Buffer* buffer = nullptr;  // Null if there is no block.
  uint64_t address = 0;
  std::byte* data = nullptr;
  uint64_t size_bytes = 0;
};

// Suballocates blocks, whose sizes are powers of two, because a device may allow only 4,096
// allocations. The pool grows to its peak use and never shrinks. Not thread-safe.
class ArgumentPool {
 public:
  explicit ArgumentPool(const Context& context) : context_(context) {}

  absl::StatusOr<ArgumentBlock> Take(uint64_t size_bytes);
  // Returns `block` to the pool, without allocating.
  void Give(const ArgumentBlock& block);

 private:
  struct SizeClass {
    std::vector<ArgumentBlock> free = {};
    size_t count = 0;
  };

  const Context& context_;
  std::vector<std::unique_ptr<Buffer>> chunks_;
  std::array<SizeClass, 64> classes_;  // Indexed by log2 of the block size.
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_ARGUMENT_POOL_H_
