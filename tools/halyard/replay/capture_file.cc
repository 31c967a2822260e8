#include "tools/halyard/replay/capture_file.h"

#include <sys/file.h>
#include <zstd.h>

#include <cerrno>
#include <limits>
#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "halyard/affinity.h"
#include "halyard/status_macros.h"
#include "tools/common/status.h"

namespace halyard::tools {
namespace {

constexpr size_t kMostCards = std::numeric_limits<QueueAffinity>::digits;

absl::Status CheckSize(const char* what, uint64_t size_bytes, uint64_t limit_bytes) {
  if (size_bytes <= limit_bytes) return absl::OkStatus();
  return absl::DataLossError(absl::StrFormat("it declares %s of %d bytes, over the limit of %d",
                                             what, size_bytes, limit_bytes));
}

// Null if the entry allocates nothing.
const format::Allocation* AllocationOf(const format::Entry& entry) {
  if (const auto* create = std::get_if<format::CreateBuffer>(&entry)) return &create->allocation;
  const auto* submit = std::get_if<format::Submit>(&entry);
  return submit != nullptr ? std::get_if<format::Allocation>(&submit->operation) : nullptr;
}

format::Id CallOf(const format::Entry& entry) {
  if (const auto* signal = std::get_if<format::Signal>(&entry)) return signal->call;
  const auto* submit = std::get_if<format::Submit>(&entry);
  return submit != nullptr ? submit->call : 0;
}

}  // namespace

absl::StatusOr<CaptureFile> CaptureFile::Open(const std::string& path) {
  CaptureFile capture;
  capture.file_.reset(std::fopen(path.c_str(), "rbe"));
  if (!capture.file_) return absl::ErrnoToStatus(errno, "cannot open it");
  // HALYARD_CAPTURE may still name this very file when the replay opens its device.
  flock(fileno(capture.file_.get()), LOCK_SH | LOCK_NB);
  HALYARD_RETURN_IF_ERROR(capture.ReadHeader());

  const auto survey = [&capture](const format::Entry& entry) { return capture.Survey(entry); };
  for (;; ++capture.record_count_) {
    capture.whole_bytes_ = ftello(capture.file_.get());
    const absl::StatusOr<bool> is_whole = capture.ReadRecord(capture.record_count_);
    if (is_whole.ok() && !*is_whole) return capture;
    const absl::Status status =
        is_whole.ok() ? DecodeEntries(capture.record_, survey) : is_whole.status();
    if (!absl::IsDataLoss(status)) HALYARD_RETURN_IF_ERROR(status);
    HALYARD_RETURN_IF_ERROR(
        About(absl::StrCat("the record at byte ", capture.whole_bytes_, " is damaged"), status));
  }
}

absl::Status CaptureFile::ForEach(EntryFunction visit) {
  HALYARD_RETURN_IF_ERROR(ReadHeader());
  for (uint64_t index = 0; index < record_count_; ++index) {
    HALYARD_ASSIGN_OR_RETURN(const bool is_whole, ReadRecord(index));
    if (!is_whole) return absl::DataLossError("the file has shrunk since it was opened");
    HALYARD_RETURN_IF_ERROR(DecodeEntries(record_, [&](const format::Entry& entry) {
      return withdrawn_.contains(CallOf(entry)) ? absl::OkStatus() : visit(entry);
    }));
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> CaptureFile::Read(void* to, size_t size_bytes) {
  const size_t count = size_bytes == 0 ? 0 : std::fread(to, 1, size_bytes, file_.get());
  if (std::ferror(file_.get()) != 0) return absl::ErrnoToStatus(errno, "cannot read it");
  return count;
}

absl::Status CaptureFile::ReadHeader() {
  if (fseeko(file_.get(), 0, SEEK_SET) != 0) {
    return absl::InvalidArgumentError("a capture is read twice, so it cannot come from a pipe");
  }
  format::FileHeader header;
  HALYARD_ASSIGN_OR_RETURN(const size_t count, Read(&header, sizeof(header)));
  if (count < sizeof(header) || header != format::FileHeader{.version = header.version} ||
      header.version == 0) {
    return absl::InvalidArgumentError("it is not a Halyard capture");
  }
  if (header.version <= format::kVersion) return absl::OkStatus();
  return absl::UnimplementedError(
      absl::StrFormat("the capture is of version %d, and this release reads up to version %d; "
                      "replay it with a newer Halyard",
                      header.version, format::kVersion));
}

absl::StatusOr<bool> CaptureFile::ReadRecord(uint64_t index) {
  format::RecordHeader header;
  HALYARD_ASSIGN_OR_RETURN(size_t count, Read(&header, sizeof(header)));
  if (count == 0) return false;
  is_cut_off_ = is_cut_off_ || count < sizeof(header);
  if (count < sizeof(header)) return false;
  if (header != format::RecordHeader::For(index, header.frame_bytes)) {
    return absl::DataLossError("its header does not match its checksum");
  }
  HALYARD_RETURN_IF_ERROR(
      CheckSize("a frame", header.frame_bytes, ZSTD_compressBound(format::kMaxRecordBytes)));
  frame_.resize(header.frame_bytes);
  HALYARD_ASSIGN_OR_RETURN(count, Read(frame_.data(), frame_.size()));
  is_cut_off_ = is_cut_off_ || count < frame_.size();
  if (count < frame_.size()) return false;

  const uint64_t size_bytes = ZSTD_getFrameContentSize(frame_.data(), frame_.size());
  if (size_bytes >= ZSTD_CONTENTSIZE_ERROR) return absl::DataLossError("its frame has no size");
  HALYARD_RETURN_IF_ERROR(CheckSize("contents", size_bytes, format::kMaxRecordBytes));
  record_.resize(size_bytes);
  count = ZSTD_decompress(record_.data(), record_.size(), frame_.data(), frame_.size());
  if (ZSTD_isError(count) != 0) return absl::DataLossError(ZSTD_getErrorName(count));
  return true;
}

absl::Status CaptureFile::Survey(const format::Entry& entry) {
  is_cut_off_ = !std::holds_alternative<format::End>(entry);
  if (const auto* begin = std::get_if<format::Begin>(&entry)) {
    if (!cards_.empty() || begin->cards.size() > kMostCards) {
      return absl::DataLossError(
          absl::StrFormat("it begins twice, or names over %d devices", kMostCards));
    }
    cards_ = begin->cards;
  }
  if (cards_.empty()) return absl::DataLossError("it names no device");
  if (const auto* withdraw = std::get_if<format::Withdraw>(&entry)) {
    if (withdraw->call == 0) return absl::DataLossError("it withdraws no call");
    withdrawn_.insert(withdraw->call);
  } else if (const auto* load = std::get_if<format::LoadExecutable>(&entry)) {
    code_bytes_.erase(load->executable);
  } else if (const auto* code = std::get_if<format::Code>(&entry)) {
    const uint64_t size_bytes = code_bytes_[code->executable] += code->bytes.size();
    return CheckSize("an executable", size_bytes, format::kMaxExecutableBytes);
  } else if (const format::Allocation* allocation = AllocationOf(entry)) {
    HALYARD_RETURN_IF_ERROR(CheckSize("a buffer", allocation->size_bytes, format::kMaxBufferBytes));
    const auto* create = std::get_if<format::CreateBuffer>(&entry);
    if (create == nullptr || create->host_address == 0 || allocation->size_bytes == 0) {
      return absl::OkStatus();
    }
    const uint64_t end_address = create->host_address + allocation->size_bytes;
    if (end_address < create->host_address) {
      return absl::DataLossError("it has an import past the end of the address space");
    }
    import_groups_.Add(allocation->buffer, create->host_address, end_address);
  } else if (const auto* release = std::get_if<format::Release>(&entry)) {
    import_groups_.Release(release->object);
  }
  return absl::OkStatus();
}

}  // namespace halyard::tools
