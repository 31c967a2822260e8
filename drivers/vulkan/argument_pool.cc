#include "drivers/vulkan/argument_pool.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

constexpr uint64_t kMinBlockBytes = 256;
constexpr uint64_t kMinChunkBytes = 64 << 10;

}  // namespace

absl::StatusOr<ArgumentBlock> ArgumentPool::Take(uint64_t size_bytes) {
  const uint64_t block_bytes = std::bit_ceil(std::max(size_bytes, kMinBlockBytes));
  SizeClass& blocks = classes_[std::countr_zero(block_bytes)];
  if (blocks.free.empty()) {
    // Each new chunk doubles the number of blocks in its size class.
    const uint64_t chunk_bytes =
        std::max({kMinChunkBytes, block_bytes, blocks.count * block_bytes});
    HALYARD_ASSIGN_OR_RETURN(std::unique_ptr<Buffer> allocated,
                             Buffer::Allocate(context_, chunk_bytes, Placement::kShared));
    const Buffer& chunk = *chunks_.emplace_back(std::move(allocated));
    blocks.count += chunk_bytes / block_bytes;
    blocks.free.reserve(blocks.count);
    for (uint64_t offset = 0; offset < chunk_bytes; offset += block_bytes) {
      blocks.free.push_back({&chunk, chunk.address() + offset, chunk.data() + offset, block_bytes});
    }
  }
  const ArgumentBlock block = blocks.free.back();
  blocks.free.pop_back();
  return block;
}

void ArgumentPool::Give(const ArgumentBlock& block) {
  if (block.buffer != nullptr) classes_[std::countr_zero(block.size_bytes)].free.push_back(block);
}

}  // namespace halyard::vulkan
