// The state behind one of ggml's devices.

#ifndef HALYARD_INTEGRATIONS_GGML_BACKEND_CONTEXT_H_
#define HALYARD_INTEGRATIONS_GGML_BACKEND_CONTEXT_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "halyard/halyard.h"
#include "integrations/ggml/backend/held_writes.h"
#include "integrations/ggml/backend/recordings.h"
#include "integrations/ggml/private_types.h"

namespace halyard::ggml {

// One physical device, which lasts as long as the process. Any thread may use it.
//
// All its work goes through one queue, so a write to a tensor needs no wait: whatever could see it
// comes later in the queue.
class Context {
 public:
  Context(std::string name, size_t uri_index, const Device& device, Queue queue);

  static Context& Of(ggml_backend_dev_t handle) { return *static_cast<Context*>(handle->context); }

  const std::string& name() const { return name_; }
  const std::string& description() const { return description_; }
  const Device& device() const { return device_; }
  bool SharesDeviceWith(const Context& other) const { return uri_index_ == other.uri_index_; }
  QueueAffinity affinity() const { return queue_.affinity(); }
  const DeviceInfo& info() const { return device_.info(queue_.affinity()); }

  // Returns the queue, once it has all the writes so far.
  const Queue& Flushed();

  // Logs an error that ggml has no way to be told of, and returns whether there was none. Some
  // tensor's contents are then unknown, so every later graph fails.
  bool Check(const absl::Status& status);

  // Starts a write, after which `from` is free. A small one is held until other work needs it.
  void Write(const absl::StatusOr<Buffer>& to, std::span<const std::byte> from);

  // Starts a download, which goes through `pinned` if that is the same memory as `to`. ggml cannot
  // be told if it fails, so `to` is then filled with bytes that are NaN as floats.
  void StartDownload(std::span<std::byte> to, const Ref& from, const std::optional<Buffer>& pinned);

  // Blocks until all work so far has ended. Nothing can tell that a write is still held.
  void Finish() { Check(queue_.Finish()); }

  // Starts computing a graph on at most `threads` compute units, or on all if that is 0.
  ggml_status Compute(const ggml_cgraph& graph, uint32_t threads);

  // Lets go of all that holds memory for later graphs.
  void Forget();

  // Lets go of the device as the process exits, unless the host still has buffers on it.
  void ReleaseIfUnused();

  ggml_backend_device handle = {};
  ggml_backend_buffer_type device_buffer_type = {};
  ggml_backend_buffer_type pinned_buffer_type = {};

 private:
  struct Download {
    uint64_t number;  // On `downloaded_`.
    std::span<std::byte> to;
  };

  // These need `mutex_`.
  void Note(const absl::Status& status);
  void DropFinishedDownloads();
  absl::Status GrowScratch();

  absl::Status Submit(const ggml_cgraph& graph, uint32_t threads);

  const std::string name_;
  const size_t uri_index_;
  Device device_;
  Queue queue_;
  const std::string description_;

  std::mutex mutex_;
  absl::Status failure_;
  HeldWrites held_writes_;
  Semaphore downloaded_;
  uint64_t download_count_ = 0;
  std::deque<Download> downloads_;
  Workspace workspace_;
  Recordings recordings_;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_BACKEND_CONTEXT_H_
