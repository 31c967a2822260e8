// The tensor memory accelerator's stores of a matrix's tiles. They are complete at once.

#include <cstring>

#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/ptx/instructions/form.h"
#include "tools/sim/cuda/ptx/tensor_map.h"

namespace halyard::sim::cuda::ptx {
namespace {

// What lies outside the matrix is not stored.
const Instruction* StoreTile(Thread& thread, const Instruction& in) {
  constexpr uint64_t kTileAlignment = 128;
  const uint64_t descriptor = AddressOf(thread, in, 0);
  const Space space = Resolve(Space::kGeneric, descriptor);
  if (in.count != 2 || space == Space::kLocal || space == Space::kShared) {
    throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION,
                "a tile needs two coordinates, and a tensor map that is a grid constant or global");
  }
  TensorMap map = {};
  std::memcpy(&map, thread.Access(space, descriptor, sizeof(map), in, /*writing=*/false),
              sizeof(map));
  const uint64_t left = static_cast<uint32_t>(thread[in.slots[1]]);
  const uint64_t top = static_cast<uint32_t>(thread[in.slots[2]]);
  uint64_t from = thread[in.slots[3]];
  if (from % kTileAlignment != 0)
    throw Error(CUDA_ERROR_MISALIGNED_ADDRESS, "a tile at ", Hex{from});
  const uint32_t size = map.element_bytes;
  for (uint64_t row = top; row < top + map.box[1]; ++row) {
    for (uint64_t column = left; column < left + map.box[0]; ++column, from += size) {
      if (column >= map.size[0] || row >= map.size[1]) continue;
      const uint64_t to = ~map.inverted_address + row * map.row_bytes + column * size;
      std::memcpy(thread.Access(Space::kGlobal, to, size, in, /*writing=*/true),
                  thread.Access(Space::kShared, from, size, in, /*writing=*/false), size);
    }
  }
  return &in + 1;
}

constexpr Form kForms[] = {
    {"cp.async.bulk.tensor.2d.global.shared::cta.bulk_group", kUntyped, "mwm", StoreTile},
    {"cp.async.bulk.tensor.2d.global.shared::cta.tile.bulk_group", kUntyped, "mwm", StoreTile},
    {"cp.async.bulk.commit_group", kUntyped, "", Nothing},
    {"cp.async.bulk.wait_group", kUntyped, "a", Nothing},
    {"cp.async.bulk.wait_group.read", kUntyped, "a", Nothing},
    {"fence.proxy.async", kUntyped, "", Nothing, kSpace},
};

}  // namespace

std::span<const Form> TensorCopyForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
