#include "hal/layers/capture/log.h"

#include <cstring>
#include <span>

#include "hal/core/base/errors.h"
#include "hal/layers/capture/encode.h"
#include "halyard/status_macros.h"

namespace halyard::internal::capturing {
namespace {

// A record of this size compresses well, and a truncated file still loses little.
constexpr size_t kUsualRecordBytes = 256 << 10;
// Weights hardly compress at any level, and commands do well at the fastest.
constexpr int kCompressionLevel = 1;

}  // namespace

absl::StatusOr<std::shared_ptr<Log>> Log::Create(const OutputPath& path,
                                                 const format::Begin& begin) {
  HALYARD_ASSIGN_OR_RETURN(std::unique_ptr<OutputFile> file, OutputFile::Create(path));
  const format::FileHeader header;
  HALYARD_RETURN_IF_ERROR(file->Append(std::as_bytes(std::span(&header, 1))));
  auto log = std::make_shared<Log>(std::move(file));
  log->Add(begin);
  log->Flush();
  HALYARD_RETURN_IF_ERROR(log->Report());
  return log;
}

void Log::Add(const format::Entry& entry) {
  driver::MutexLock lock(mutex_);
  const auto* submit = std::get_if<format::Submit>(&entry);
  if (submit == nullptr || ended_.size() != 1 || !ended_.contains(submit->queue)) AppendWaits();
  Append(entry);
}

void Log::NoteEnded(Id queue, format::Point progress) {
  driver::MutexLock lock(mutex_);
  ended_[queue] = progress;
}

void Log::Flush() {
  driver::MutexLock lock(mutex_);
  WriteAll(has_ended_);
}

void Log::FlushComplete() {
  driver::MutexLock lock(mutex_);
  WriteAll(/*as_complete=*/true);
}

void Log::End() {
  driver::MutexLock lock(mutex_);
  has_ended_ = true;
  WriteAll(/*as_complete=*/true);
}

void Log::FlushIfEnded() {
  driver::MutexLock lock(mutex_);
  if (has_ended_) WriteAll(/*as_complete=*/true);
}

void Log::Close() {
  driver::MutexLock lock(mutex_);
  WriteAll(/*as_complete=*/true);
  file_.reset();
}

void Log::Fail(const absl::Status& error) {
  driver::MutexLock lock(mutex_);
  WriteAll(/*as_complete=*/false);
  status_.Update(error);
}

absl::Status Log::Report() {
  driver::MutexLock lock(mutex_);
  return file_ ? Within(status_, "the capture has stopped") : absl::OkStatus();
}

void Log::Append(const format::Entry& entry) {
  if (!file_ || !status_.ok()) return;
  is_complete_ = std::holds_alternative<format::End>(entry);
  const size_t earlier_bytes = pending_.size();
  capture::Encoder(pending_).Put(entry);
  if (pending_.size() > format::kMaxRecordBytes) WriteRecord(earlier_bytes);
  if (pending_.size() >= kUsualRecordBytes) WriteRecord(pending_.size());
}

void Log::AppendWaits() {
  if (ended_.empty()) return;
  for (const auto& [queue, progress] : ended_) Append(format::Wait{progress});
  ended_.clear();
}

void Log::WriteAll(bool as_complete) {
  AppendWaits();
  if (as_complete && !is_complete_) Append(format::End());
  WriteRecord(pending_.size());
}

void Log::WriteRecord(size_t size_bytes) {
  if (size_bytes == 0) return;
  if (file_ && status_.ok()) status_ = Compress(size_bytes);
  if (file_ && status_.ok()) status_ = file_->Append(record_);
  pending_.erase(0, size_bytes);
}

absl::Status Log::Compress(size_t size_bytes) {
  if (size_bytes > format::kMaxRecordBytes) {
    return OutOfRange("a call of ", size_bytes, " bytes is over the limit of ",
                      format::kMaxRecordBytes);
  }
  if (!compressor_) return absl::ResourceExhaustedError("no host memory for compression");
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, kCompressionLevel);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
  constexpr size_t kHeaderBytes = sizeof(format::RecordHeader);
  record_.resize(kHeaderBytes + ZSTD_compressBound(size_bytes));
  const size_t frame_bytes =
      ZSTD_compress2(compressor_.get(), &record_[kHeaderBytes], record_.size() - kHeaderBytes,
                     pending_.data(), size_bytes);
  if (ZSTD_isError(frame_bytes) != 0) return absl::InternalError(ZSTD_getErrorName(frame_bytes));
  const auto header =
      format::RecordHeader::For(record_count_++, static_cast<uint32_t>(frame_bytes));
  std::memcpy(record_.data(), &header, kHeaderBytes);
  record_.resize(kHeaderBytes + frame_bytes);
  return absl::OkStatus();
}

ScopedId ScopedId::OfNewSemaphore(std::shared_ptr<Log> log, const std::string& label) {
  ScopedId id(std::move(log));
  id.log().Add(format::CreateSemaphore{id.value(), Shortened(label)});
  return id;
}

}  // namespace halyard::internal::capturing
