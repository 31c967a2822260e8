#include "hal/layers/trace/writer.h"

#include <span>

#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"

namespace halyard::internal::trace {
namespace {

constexpr size_t kMostPendingBytes = 256 << 10;

// The format counts in microseconds. A double would be slower to print, and lose nanoseconds.
std::string Microseconds(int64_t time_ns) {
  return absl::StrCat(time_ns / 1000, ".", absl::Dec(time_ns % 1000, absl::kZeroPad3));
}

}  // namespace

std::string JsonText(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string Describe(const char* category, std::string_view name, std::string_view arguments) {
  std::string members = absl::StrCat(R"("cat":")", category, R"(","name":)", JsonText(name));
  if (!arguments.empty()) members.append(R"(,"args":{)").append(arguments).append("}");
  return members;
}

template <typename... Members>
void Writer::Add(Track track, const Members&... members) {
  if (!file_) return;
  absl::StrAppend(&pending_, std::exchange(separator_, ",\n"), R"({"pid":)", track.process,
                  R"(,"tid":)", track.thread, ",", members..., "}");
  if (pending_.size() > kMostPendingBytes) WriteOut();
}

void Writer::NameProcess(uint32_t process, std::string_view name) {
  driver::MutexLock lock(mutex_);
  Add({process}, R"("ph":"M","name":"process_name","args":{"name":)", JsonText(name), "}");
}

void Writer::NameTrack(Track track, std::string_view name) {
  driver::MutexLock lock(mutex_);
  Add(track, R"("ph":"M","name":"thread_name","args":{"name":)", JsonText(name), "}");
}

void Writer::Slice(Track track, int64_t start_ns, int64_t end_ns, const std::string& description) {
  driver::MutexLock lock(mutex_);
  Add(track, R"("ph":"X","ts":)", Microseconds(start_ns), R"(,"dur":)",
      Microseconds(end_ns - start_ns), ",", description);
}

void Writer::Arrow(const TrackTime& from, const TrackTime& to, std::string_view name) {
  const std::string description = Describe("semaphore", name);
  driver::MutexLock lock(mutex_);
  const uint64_t id = ++arrows_;
  Add(from.track, R"("ph":"s","id":)", id, R"(,"ts":)", Microseconds(from.time_ns), ",",
      description);
  Add(to.track, R"("ph":"f","bp":"e","id":)", id, R"(,"ts":)", Microseconds(to.time_ns), ",",
      description);
}

void Writer::Counters(uint32_t process, int64_t time_ns, const char* name,
                      std::string_view values) {
  const std::string description = Describe("memory", name, values);
  driver::MutexLock lock(mutex_);
  Add({process}, R"("ph":"C","ts":)", Microseconds(time_ns), ",", description);
}

void Writer::WriteOut() {
  constexpr std::string_view kEnd = "\n]\n";
  if (pending_.empty()) return;
  pending_ += kEnd;
  status_ = file_->Append(std::as_bytes(std::span(pending_)), kEnd.size());
  pending_.clear();
}

absl::Status Writer::Flush() {
  driver::MutexLock lock(mutex_);
  WriteOut();
  return status_;
}

absl::Status Writer::Close() {
  driver::MutexLock lock(mutex_);
  WriteOut();
  file_.reset();
  return status_;
}

}  // namespace halyard::internal::trace
