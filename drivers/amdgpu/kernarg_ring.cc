#include "drivers/amdgpu/kernarg_ring.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "drivers/amdgpu/buffer.h"
#include "halyard/driver/errors.h"

namespace halyard::amdgpu {

absl::Status KernargRing::Reserve(uint64_t size_bytes) {
  constexpr uint64_t kLeastBytes = 2 << 20;
  // The ring holds two submissions, so that one can be written while the other runs.
  if (2 * size_bytes <= capacity_bytes_) return absl::OkStatus();
  const uint64_t capacity_bytes = std::max(kLeastBytes, std::bit_ceil(2 * size_bytes));
  const Agent& agent = context_.agent;
  auto memory = AllocatePages(context_.hsa, agent.kernarg_pool, capacity_bytes, {&agent.handle, 1});
  if (!memory.ok()) {
    return driver::Within(memory.status(), capacity_bytes, " bytes for kernel arguments");
  }
  memory_.push_back(*std::move(memory));
  capacity_bytes_ = capacity_bytes;
  next_offset_ = 0;
  last_tickets_ = {};
  return absl::OkStatus();
}

std::byte* KernargRing::Take(uint64_t size_bytes, uint64_t ticket, uint64_t completed) {
  const uint64_t offset = next_offset_ + size_bytes <= capacity_bytes_ ? next_offset_ : 0;
  const int shift = std::countr_zero(capacity_bytes_ / kSegments);
  const size_t first = offset >> shift;
  const size_t last = (offset + size_bytes - 1) >> shift;
  // The rest of a partly used segment is known to be free.
  const bool begun = offset != first << shift;
  for (size_t segment = begun ? first + 1 : first; segment <= last; ++segment) {
    if (last_tickets_[segment] > completed) return nullptr;
  }
  for (size_t segment = first; segment <= last; ++segment) last_tickets_[segment] = ticket;
  next_offset_ = offset + size_bytes;
  return static_cast<std::byte*>(memory_.back().get()) + offset;
}

}  // namespace halyard::amdgpu
