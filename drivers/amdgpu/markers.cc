#include "drivers/amdgpu/markers.h"

#include "halyard/status_macros.h"

namespace halyard::amdgpu {

absl::Status Markers::Create() {
  markers_.resize(kCount);
  for (Marker& marker : markers_) {
    hsa_signal_t signal = {};
    // The host never sleeps on these signals, so they need none of the few interrupt events.
    HALYARD_RETURN_IF_ERROR(
        hsa_.Check(hsa_.amd_signal_create(0, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal),
                   "hsa_amd_signal_create"));
    marker.signal = {signal, hsa_.signal_destroy};
  }
  return absl::OkStatus();
}

std::optional<hsa_signal_t> Markers::Add(uint64_t ticket) {
  const size_t oldest = IndexOf(kCount - 1);
  Marker& marker = markers_[oldest];
  if (hsa_.signal_load_scacquire(marker.signal.get()) != 0) return std::nullopt;
  for (const Reader& reader : marker.readers) {
    if (reader.timeline != nullptr && reader.timeline->completed() < reader.ticket) {
      return std::nullopt;
    }
  }
  hsa_.signal_store_screlease(marker.signal.get(), 1);
  marker.ticket = ticket;
  marker.readers = {};
  newest_ = oldest;
  return marker.signal.get();
}

hsa_signal_t Markers::Read(uint64_t ticket, size_t queue_index, const Reader& reader) {
  size_t age = 0;
  while (age + 1 < kCount && FromNewest(age + 1).ticket >= ticket) ++age;
  Marker& marker = markers_[IndexOf(age)];
  marker.readers[queue_index] = reader;
  return marker.signal.get();
}

}  // namespace halyard::amdgpu
