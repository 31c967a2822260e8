#include "drivers/cuda/formats/fatbin.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <new>

#include "absl/strings/str_cat.h"
#include "drivers/cuda/formats/rules.h"
#include "halyard/driver/byte_reader.h"

namespace halyard::cuda {
namespace {

struct FatbinEntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;  // Includes the names and options that follow these fields.
  uint64_t padded_bytes;
  uint32_t compressed_bytes;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t architecture;
  uint32_t name_offset;
  uint32_t name_bytes;
  uint64_t flags;
  uint64_t reserved;
  uint64_t expanded_bytes;
};

constexpr uint16_t kPtxEntry = 1;
constexpr uint16_t kCubinEntry = 2;

constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kOwnFeaturesFlag = 0x100000;
constexpr uint64_t kFamilyFlag = 0x200000;

std::string EntryTarget(const FatbinEntryHeader& header) {
  const bool is_ptx = header.kind == kPtxEntry;
  std::string target = absl::StrCat(is_ptx ? "ptx-sm_" : "sm_", header.architecture);
  if ((header.flags & kOwnFeaturesFlag) != 0) return target + "a";
  // A family's cubin runs wherever a plain one does.
  return is_ptx && (header.flags & kFamilyFlag) != 0 ? target + "f" : target;
}

FatbinEntry::Compression EntryCompression(const FatbinEntryHeader& header) {
  if ((header.flags & kLz4Flag) != 0) return FatbinEntry::Compression::kLz4;
  if ((header.flags & kZstdFlag) != 0) return FatbinEntry::Compression::kZstd;
  return FatbinEntry::Compression::kNone;
}

// Decompresses `entry` into `to`. Returns true if the result has exactly the stated size.
bool Expand(const FatbinEntry& entry, char* to) {
  const std::string_view from = driver::AsText(entry.stored);
  if (entry.compression == FatbinEntry::Compression::kZstd) {
    return ZSTD_decompress(to, entry.expanded_bytes, from.data(), from.size()) ==
           entry.expanded_bytes;
  }
  const int size = static_cast<int>(entry.expanded_bytes);
  return LZ4_decompress_safe(from.data(), to, static_cast<int>(from.size()), size) == size;
}

}  // namespace

absl::StatusOr<std::vector<FatbinEntry>> ReadFatbin(std::span<const std::byte> file) {
  const auto header = driver::ByteReader(file).Read<FatbinHeader>();
  driver::ByteReader whole(file, header.header_bytes);
  const std::span<const std::byte> body = whole.Take(header.entries_bytes);
  if (file.size() < sizeof(header) || !whole.ok()) {
    return InvalidImage("the fatbin is cut off at ", file.size(), " bytes");
  }

  std::vector<FatbinEntry> entries;
  // LZ4 counts bytes in an int.
  const uint64_t limit = std::min<uint64_t>(driver::MostExpandedBytes(file.size()), INT_MAX);
  uint64_t expanded_bytes = 0;
  for (driver::ByteReader reader(body); reader.position() < body.size();) {
    const size_t start = reader.position();
    const auto entry = reader.Read<FatbinEntryHeader>();
    reader.Take(uint64_t{entry.header_bytes} - sizeof(entry));
    std::span<const std::byte> stored = reader.Take(entry.padded_bytes);
    if (!reader.ok() || entry.compressed_bytes > stored.size()) {
      return InvalidImage("the fatbin is damaged: an entry does not fit in it");
    }
    if (entry.kind != kPtxEntry && entry.kind != kCubinEntry) continue;  // Input for a linker.
    const FatbinEntry::Compression compression = EntryCompression(entry);
    if (compression != FatbinEntry::Compression::kNone) {
      if (entry.expanded_bytes > limit - expanded_bytes) {
        return InvalidImage("the fatbin's entries expand past the limit of ", limit,
                            " bytes for a file of ", file.size());
      }
      expanded_bytes += entry.expanded_bytes;
      stored = stored.first(entry.compressed_bytes);
    }
    entries.push_back({entry.kind == kPtxEntry ? &kPtx : &kCubin, EntryTarget(entry), compression,
                       stored, entry.expanded_bytes,
                       body.subspan(start, reader.position() - start)});
  }
  if (entries.empty()) return InvalidImage("the fatbin holds neither a cubin nor PTX");
  return entries;
}

absl::StatusOr<std::string> Unpack(const FatbinEntry& entry) {
  if (entry.compression == FatbinEntry::Compression::kNone) {
    return std::string(driver::AsText(entry.stored));
  }
  // The memory is uninitialized, so that a size that the file only claims costs nothing.
  const std::unique_ptr<char[]> bytes(new (std::nothrow) char[entry.expanded_bytes]);
  if (!bytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("no host memory for a fatbin's entry of ", entry.expanded_bytes, " bytes"));
  }
  if (!Expand(entry, bytes.get())) {
    return InvalidImage("the fatbin is damaged: its entry for ", entry.target,
                        " does not decompress");
  }
  return std::string(bytes.get(), entry.expanded_bytes);
}

std::string JoinEntries(const FatbinEntry& first, const FatbinEntry& second) {
  const FatbinHeader header = {FatbinHeader::kMagic, 1, sizeof(FatbinHeader),
                               first.record.size() + second.record.size()};
  return std::string(driver::AsText(std::as_bytes(std::span(&header, 1))))
      .append(driver::AsText(first.record))
      .append(driver::AsText(second.record));
}

}  // namespace halyard::cuda
