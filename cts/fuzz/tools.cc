// The files of the `halyard` command: .npy arrays and captures.

#include <zstd.h>

#include <string>

#include "cts/fuzz/harness.h"
#include "hal/layers/capture/encode.h"
#include "halyard/driver/byte_reader.h"
#include "tools/halyard/npy.h"
#include "tools/halyard/replay/capture_file.h"

namespace halyard::fuzz {
namespace {

namespace format = capture::format;

// Saved and loaded again, it is the same array.
const Fuzzer kNpy("npy", [](Input input) {
  const absl::StatusOr<tools::Array> array = tools::DecodeNpy(std::string(driver::AsText(input)));
  if (!Accepted(array.status())) return;
  Check(array->data.size() == array->type.layout.size_bytes);
  const absl::StatusOr<tools::Array> again = tools::DecodeNpy(tools::EncodeNpy(*array));
  CheckOk(again.status());
  Check(again->type.descr == array->type.descr);
  Check(again->type.shape == array->type.shape);
  Check(again->data == array->data);
});

template <typename T>
std::string TextOf(const T& header) {
  return {reinterpret_cast<const char*>(&header), sizeof(header)};
}

// Gives each record's header the checksum that it should have.
std::string WithChecksums(Input input) {
  std::string file(driver::AsText(input));
  driver::ByteReader reader(input, sizeof(format::FileHeader));
  for (uint64_t index = 0;; ++index) {
    auto header = reader.Read<format::RecordHeader>();
    if (!reader.ok()) return file;
    header.checksum = format::RecordHeader::For(index, header.frame_bytes).checksum;
    file.replace(reader.position() - sizeof(header), sizeof(header), TextOf(header));
    reader.Take(header.frame_bytes);
  }
}

std::string AsOnlyRecord(Input entries) {
  std::string frame(ZSTD_compressBound(entries.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), entries.data(), entries.size(), 1));
  return TextOf(format::FileHeader()) + TextOf(format::RecordHeader::For(0, frame.size())) + frame;
}

std::string Encoded(const format::Entry& entry) {
  std::string bytes;
  capture::Encoder(bytes).Put(entry);
  return bytes;
}

// The input is a file, or else bare entries, which a frame's checksum would hide. What opens can be
// read to its end, and each entry survives being written again.
const Fuzzer kCapture("capture", [](Input input) {
  const bool is_file = driver::ByteReader(input).Read<uint32_t>() == format::FileHeader().magic;
  absl::StatusOr<tools::CaptureFile> file = tools::CaptureFile::Open(
      WriteScratchFile("run.hcap", is_file ? WithChecksums(input) : AsOnlyRecord(input)));
  const absl::Status& status = file.status();
  const bool is_foreign = absl::IsInvalidArgument(status) || absl::IsUnimplemented(status);
  if (!Accepted(status, is_file && is_foreign ? status.code() : absl::StatusCode::kDataLoss)) {
    return;
  }
  CheckOk(file->ForEach([](const format::Entry& entry) {
    const std::string bytes = Encoded(entry);
    return tools::DecodeEntries(bytes, [&bytes](const format::Entry& again) {
      Check(Encoded(again) == bytes);
      return absl::OkStatus();
    });
  }));
});

}  // namespace
}  // namespace halyard::fuzz
