#include "hal/core/device/pool.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "hal/core/base/errors.h"
#include "halyard/device.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

// A new slab is half the size of the live bytes, within these bounds. That keeps the slab count far
// below Vulkan's limit of 4,096, while a small program reserves little.
constexpr uint64_t kSmallestSlabBytes = 2 << 20;
constexpr uint64_t kLargestSharedSlabBytes = 256 << 20;

uint64_t SharedSlabBytes(const Pool::Usage& usage) {
  return std::clamp(usage.live_bytes / 2, kSmallestSlabBytes, kLargestSharedSlabBytes);
}

}  // namespace

Pool::Pool(driver::Device& device, Memory memory, uint64_t budget_bytes, uint64_t max_slab_bytes)
    : device_(device),
      memory_(memory),
      budget_bytes_(budget_bytes),
      max_slab_bytes_(max_slab_bytes) {}

absl::StatusOr<Pool::Block> Pool::Allocate(uint64_t size_bytes) {
  if (std::optional<Block> block = Reuse(size_bytes)) return *block;
  driver::MutexLock vendor_lock(vendor_mutex_);
  if (std::optional<Block> block = Reuse(size_bytes)) return *block;  // Retry after the wait.
  ReleaseEmptySlabs(/*below_bytes=*/size_bytes);  // The program has outgrown them.
  absl::StatusOr<Slab> slab = NewSlab(size_bytes);
  if (absl::IsResourceExhausted(slab.status()) && ReleaseEmptySlabs()) slab = NewSlab(size_bytes);
  const absl::Status status = slab.status();

  driver::MutexLock lock(mutex_);
  if (status.ok()) {
    const uint64_t slab_id = next_slab_id_++;
    const uint64_t slab_bytes = slab->size_bytes;
    slabs_[slab_id] = *std::move(slab);
    usage_.reserved_bytes += slab_bytes;
    AddHole(slab_id, 0, slab_bytes);
  }
  if (status.ok() || absl::IsResourceExhausted(status)) {
    for (const Fit fit : {Fit::kTight, Fit::kAny}) {
      if (std::optional<Block> block = Take(size_bytes, fit)) return *block;
    }
  }
  return Within(status, "cannot allocate ", size_bytes, " bytes of ",
                memory_ == Memory::kHost ? "host" : "device", " memory with ", usage_.live_bytes,
                " live and ", usage_.reserved_bytes, " reserved");
}

std::optional<Pool::Block> Pool::Reuse(uint64_t size_bytes) {
  driver::MutexLock lock(mutex_);
  return Take(size_bytes, Fit::kTight);
}

void Pool::MarkDraining(const Block& block) {
  driver::MutexLock lock(mutex_);
  usage_.draining_bytes += block.size_bytes;
}

void Pool::Free(const Block& block, bool draining) {
  driver::MutexLock lock(mutex_);
  usage_.live_bytes -= block.size_bytes;
  if (draining) usage_.draining_bytes -= block.size_bytes;

  const auto& holes = slabs_[block.slab_id].holes;
  uint64_t begin = block.offset_bytes;
  uint64_t end = begin + block.size_bytes;
  if (holes.contains(end)) end += RemoveHole(block.slab_id, end);
  if (auto after = holes.lower_bound(begin); after != holes.begin()) {
    const auto [offset, size] = *std::prev(after);
    if (offset + size == begin) begin -= RemoveHole(block.slab_id, offset);
  }
  AddHole(block.slab_id, begin, end - begin);
}

void Pool::Trim() {
  driver::MutexLock vendor_lock(vendor_mutex_);
  ReleaseEmptySlabs();
}

Pool::Usage Pool::usage() const {
  driver::MutexLock lock(mutex_);
  return usage_;
}

std::optional<Pool::Block> Pool::Take(uint64_t size_bytes, Fit fit) {
  // A small buffer that lives long must not pin a slab that could otherwise be given back.
  const uint64_t tight_bytes = 2 * std::max(size_bytes, SharedSlabBytes(usage_));
  const auto suits = [&](const auto& hole) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const Slab& slab = slabs_[std::get<1>(hole)];
    return fit == Fit::kAny || slab.size_bytes <= tight_bytes ||
           (slab.shared && std::get<0>(hole) != slab.size_bytes);
  };
  auto best = holes_.lower_bound({size_bytes, 0, 0});
  while (best != holes_.end() && !suits(*best)) ++best;
  if (best == holes_.end()) return std::nullopt;
  const auto [hole_bytes, slab_id, offset_bytes] = *best;
  RemoveHole(slab_id, offset_bytes);
  if (hole_bytes > size_bytes) AddHole(slab_id, offset_bytes + size_bytes, hole_bytes - size_bytes);
  usage_.live_bytes += size_bytes;
  usage_.peak_bytes = std::max(usage_.peak_bytes, usage_.live_bytes);
  return Block{slabs_[slab_id].buffer.get(), slab_id, offset_bytes, size_bytes};
}

absl::StatusOr<Pool::Slab> Pool::NewSlab(uint64_t size_bytes) {
  const Usage now = usage();
  const uint64_t available_bytes =
      (budget_bytes_ - now.reserved_bytes) & ~(kAllocationAlignment - 1);
  if (size_bytes > available_bytes) {
    return Error(absl::StatusCode::kResourceExhausted, "the budget is ", budget_bytes_, " bytes");
  }

  // A slab holds a whole number of blocks of this size, since sizes tend to repeat.
  const uint64_t shared_bytes = std::min({SharedSlabBytes(now), available_bytes, max_slab_bytes_});
  uint64_t slab_bytes = std::max(size_bytes, shared_bytes / size_bytes * size_bytes);
  auto buffer = device_.Allocate(slab_bytes, memory_);
  if (absl::IsResourceExhausted(buffer.status()) && slab_bytes > size_bytes) {
    slab_bytes = size_bytes;
    buffer = device_.Allocate(slab_bytes, memory_);
  }
  HALYARD_RETURN_IF_ERROR(buffer.status());
  return Slab{*std::move(buffer), slab_bytes, slab_bytes > size_bytes, {}};
}

bool Pool::ReleaseEmptySlabs(uint64_t below_bytes) {
  std::vector<std::unique_ptr<driver::Buffer>> released;  // Outlives the lock on `mutex_`.
  driver::MutexLock lock(mutex_);
  for (auto it = slabs_.begin(); it != slabs_.end();) {
    auto& [slab_id, slab] = *it;
    if (slab.size_bytes >= below_bytes || slab.holes.empty() ||
        slab.holes.begin()->second != slab.size_bytes) {
      ++it;
      continue;
    }
    usage_.reserved_bytes -= RemoveHole(slab_id, 0);
    released.push_back(std::move(slab.buffer));
    it = slabs_.erase(it);
  }
  return !released.empty();
}

void Pool::AddHole(uint64_t slab_id, uint64_t offset_bytes, uint64_t size_bytes) {
  slabs_[slab_id].holes[offset_bytes] = size_bytes;
  holes_.emplace(size_bytes, slab_id, offset_bytes);
}

uint64_t Pool::RemoveHole(uint64_t slab_id, uint64_t offset_bytes) {
  const uint64_t size_bytes = slabs_[slab_id].holes.extract(offset_bytes).mapped();
  holes_.erase({size_bytes, slab_id, offset_bytes});
  return size_bytes;
}

}  // namespace halyard::internal
