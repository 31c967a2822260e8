#include "integrations/ggml/backend/held_writes.h"

#include <algorithm>
#include <utility>

namespace halyard::ggml {
namespace {

constexpr size_t kMaxHeldBytes = 256 << 10;

// GPUs copy aligned memory faster.
constexpr size_t kAlignment = 16;

}  // namespace

bool HeldWrites::Hold(const Buffer& to, std::span<const std::byte> from) {
  const size_t offset_bytes = (bytes_.size() + kAlignment - 1) / kAlignment * kAlignment;
  if (offset_bytes + from.size() > kMaxHeldBytes) return false;
  if (from.empty()) return true;
  writes_.push_back({to, offset_bytes});
  bytes_.resize(offset_bytes);
  bytes_.insert(bytes_.end(), from.begin(), from.end());
  return true;
}

absl::Status HeldWrites::Submit(const Device& device, const Queue& queue) {
  if (writes_.empty()) return absl::OkStatus();
  const auto [writes, bytes] = std::exchange(*this, {});
  HALYARD_ASSIGN_OR_RETURN(const Buffer staging,
                           device.Allocate(bytes.size(), {.memory = Memory::kHost,
                                                          .affinity = queue.affinity(),
                                                          .label = "ggml inputs"}));
  std::ranges::copy(bytes, staging.data());
  Recorder recorder = device.Record({.one_shot = true,
                                     .affinity = queue.affinity(),
                                     .label = "ggml inputs",
                                     .infer_barriers = true});
  for (const auto& [to, offset_bytes] : writes) {
    recorder.Copy(to, staging.Slice(offset_bytes, to.size_bytes()));
  }
  HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, recorder.Finish());
  return queue.Execute(commands);
}

}  // namespace halyard::ggml
