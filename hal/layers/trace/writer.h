// Writes events in the Chrome trace format, one to a line.

#ifndef HAL_LAYERS_TRACE_WRITER_H_
#define HAL_LAYERS_TRACE_WRITER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "hal/layers/output_file.h"
#include "halyard/driver/thread.h"

namespace halyard::internal::trace {

// Returns `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string JsonText(std::string_view text);

// Formats the "cat", "name" and "args" of an event. `arguments` are the members of a JSON object.
std::string Describe(const char* category, std::string_view name, std::string_view arguments = {});

// A row in the trace viewer. Process 0 is the host, with its threads, and the others are the
// physical devices, with their queues.
struct Track {
  uint32_t process = 0;
  uint64_t thread = 0;
};

// All times are nanoseconds since the writer was made.
struct TrackTime {
  Track track;
  int64_t time_ns = 0;
};

// Thread-safe. The writer buffers a bounded number of bytes, and each write leaves valid JSON.
class Writer {
 public:
  explicit Writer(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {}

  int64_t Now() const { return std::chrono::nanoseconds(driver::Clock::now() - start_).count(); }

  void NameProcess(uint32_t process, std::string_view name);
  void NameTrack(Track track, std::string_view name);
  // Writes a complete event. `description` comes from `Describe`.
  void Slice(Track track, int64_t start_ns, int64_t end_ns, const std::string& description);
  // Writes a pair of flow events. `from` and `to` must each lie in a slice.
  void Arrow(const TrackTime& from, const TrackTime& to, std::string_view name);
  void Counters(uint32_t process, int64_t time_ns, const char* name, std::string_view values);

  // Both return the first write error. After `Close`, events are dropped.
  absl::Status Flush();
  absl::Status Close();

 private:
  template <typename... Members>
  void Add(Track track, const Members&... members) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WriteOut() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const driver::Clock::time_point start_ = driver::Clock::now();
  driver::Mutex mutex_;
  std::unique_ptr<OutputFile> file_ ABSL_GUARDED_BY(mutex_);
  std::string pending_ ABSL_GUARDED_BY(mutex_);
  const char* separator_ ABSL_GUARDED_BY(mutex_) = "[\n";
  uint64_t arrows_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal::trace

#endif  // HAL_LAYERS_TRACE_WRITER_H_
