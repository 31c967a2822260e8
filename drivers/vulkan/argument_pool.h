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

// It may lie across a bus, so the host never reads it.
struct ArgumentBlock {
  const Buffer* buffer = nullptr;  // Null if there is no block.
  uint64_t address = 0;
  std::byte* data = nullptr;
  uint64_t size_bytes = 0;
};

// Cuts blocks, whose sizes are powers of two, out of a few allocations: a device may allow only
// 4,096 of those. It grows to the most that was ever in use. Not thread-safe.
class ArgumentPool {
 public:
  explicit ArgumentPool(const Context& context) : context_(context) {}

  absl::StatusOr<ArgumentBlock> Take(uint64_t size_bytes);
  // Never allocates.
  void Give(const ArgumentBlock& block);

 private:
  struct SizeClass {
    std::vector<ArgumentBlock> free = {};
    size_t count = 0;
  };

  const Context& context_;
  std::vector<std::unique_ptr<Buffer>> chunks_;
  std::array<SizeClass, 64> classes_;  // By the logarithm of the size.
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_ARGUMENT_POOL_H_
