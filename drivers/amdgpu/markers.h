// Lets a queue wait for another on a GPU without barrier-value packets. A plain barrier waits only
// for zero, so the other queue gets a marker: a packet that takes a signal of its own to zero.

#ifndef HALYARD_DRIVERS_AMDGPU_MARKERS_H_
#define HALYARD_DRIVERS_AMDGPU_MARKERS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "drivers/amdgpu/context.h"
#include "drivers/amdgpu/owned.h"
#include "drivers/amdgpu/timeline.h"

namespace halyard::amdgpu {

// The signals for one queue's markers, which are reused in order. Not thread-safe.
class Markers {
 public:
  // A submission that waits for a marker.
  struct Reader {
    const Timeline* timeline = nullptr;
    uint64_t ticket = 0;
  };

  explicit Markers(const Library& hsa) : hsa_(hsa) {}

  absl::Status Create();

  // Returns the ticket that the newest marker follows, or 0.
  uint64_t last_ticket() const { return FromNewest(0).ticket; }

  // Returns true if the GPU has finished all the markers.
  bool AreComplete() const {
    return markers_.empty() || hsa_.signal_load_scacquire(FromNewest(0).signal.get()) == 0;
  }

  // Returns the signal for a new marker after `ticket`, or nullopt if all signals are still in use.
  std::optional<hsa_signal_t> Add(uint64_t ticket);

  // Returns the signal of the first marker after `ticket`, which is at most `last_ticket()`. Once
  // zero, the signal stays zero until `reader`, on queue `queue_index`, is complete.
  hsa_signal_t Read(uint64_t ticket, size_t queue_index, const Reader& reader);

 private:
  static constexpr size_t kCount = 256;

  struct Marker {
    Owned<hsa_signal_t> signal = {};
    uint64_t ticket = 0;
    std::array<Reader, kQueueCount> readers = {};  // The last reader on each queue.
  };

  size_t IndexOf(size_t age) const { return (newest_ + kCount - age) % kCount; }
  const Marker& FromNewest(size_t age) const { return markers_[IndexOf(age)]; }

  const Library& hsa_;
  std::vector<Marker> markers_;
  size_t newest_ = 0;
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_MARKERS_H_
