#include "hal/core/executables/expand.h"

#define ZSTD_STATIC_LINKING_ONLY  // For the names of two parameters; no function needs it.

#include <md5.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <new>
#include <optional>
#include <string_view>
#include <utility>

#include "hal/core/base/errors.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

using driver::ByteReader;

constexpr std::string_view kCompressedMagic = "CCOB";
constexpr uint16_t kZlib = 0;
constexpr uint16_t kZstd = 1;

absl::Status NoMemoryFor(uint64_t size_bytes) {
  return Error(absl::StatusCode::kResourceExhausted, "no host memory for an executable of ",
               size_bytes, " bytes");
}

absl::Status DamagedBundle(const char* problem) {
  return Invalid("the compressed bundle is damaged: ", problem);
}

// The memory stays uninitialized, so a false size in a file's header commits no pages.
absl::StatusOr<OwnedBytes> AllocateBytes(uint64_t size_bytes) {
  constexpr size_t kLeastToMap = 4 << 20;
  OwnedBytes bytes = {nullptr, size_bytes};
  if (size_bytes < kLeastToMap) {
    bytes.data.reset(new (std::nothrow) std::byte[size_bytes]);
  } else if (void* pages = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
             pages != MAP_FAILED) {
    // Faulting in small pages would add half to Zstandard's time. The advice may be refused.
    madvise(pages, size_bytes, MADV_HUGEPAGE);
    bytes.data = {static_cast<std::byte*>(pages), FreeBytes{size_bytes}};
  }
  if (!bytes.data) return NoMemoryFor(size_bytes);
  return bytes;
}

// Computes the MD5 digest of a buffer while the buffer is being filled. MD5 is slower than
// Zstandard, so a large buffer is hashed on a thread of its own.
class TrailingHash {
 public:
  explicit TrailingHash(const OwnedBytes& bytes) : bytes_(bytes) {
    constexpr size_t kLeastForThread = 1 << 20;
    MD5Init(&context_);
    if (bytes.size < kLeastForThread || driver::AvailableProcessors() < 2) return;
    absl::StatusOr<driver::Thread> thread =
        driver::Thread::Start("halyard-hash", [this] { Follow(); });
    if (thread.ok()) thread_ = *std::move(thread);
  }
  ~TrailingHash() { Stop(); }

  // Declares that the buffer's first `size_bytes` are final.
  void Advance(size_t size_bytes) {
    if (!thread_) return HashUpTo(size_bytes);
    const driver::MutexLock lock(mutex_);
    filled_bytes_ = size_bytes;
    changed_.NotifyOne();
  }

  // Returns the first half of the digest of the whole buffer, which must be full.
  uint64_t Finish() {
    Stop();
    HashUpTo(bytes_.size);
    std::array<uint8_t, MD5_DIGEST_LENGTH> digest;
    MD5Final(digest.data(), &context_);
    return ByteReader(std::as_bytes(std::span(digest))).Read<uint64_t>();
  }

 private:
  void HashUpTo(size_t end) {
    MD5Update(&context_, reinterpret_cast<const uint8_t*>(bytes_.data.get()) + hashed_bytes_,
              end - hashed_bytes_);
    hashed_bytes_ = end;
  }

  // Blocks until there is more to hash and returns its end, or returns 0 after `Stop`.
  size_t AwaitMore() {
    const driver::MutexLock lock(mutex_);
    while (!is_stopped_ && filled_bytes_ == hashed_bytes_) changed_.Wait(mutex_);
    return is_stopped_ ? 0 : filled_bytes_;
  }

  void Follow() {
    while (const size_t end = AwaitMore()) HashUpTo(end);
  }

  void Stop() {
    {
      const driver::MutexLock lock(mutex_);
      is_stopped_ = true;
    }
    changed_.NotifyOne();
    thread_.reset();
  }

  const OwnedBytes& bytes_;
  // These two belong to the thread while it runs.
  MD5_CTX context_;
  size_t hashed_bytes_ = 0;

  driver::Mutex mutex_;
  driver::Condition changed_;
  size_t filled_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_stopped_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<driver::Thread> thread_;
};

// Returns true if `body` is one Zstandard frame with a checksum, which the decoder then verifies.
bool HasFrameChecksum(std::span<const std::byte> body) {
  constexpr uint8_t kChecksumFlag = 0x04;
  ByteReader header(body);
  return header.Read<uint32_t>() == ZSTD_MAGICNUMBER &&
         (header.Read<uint8_t>() & kChecksumFlag) != 0 &&
         ZSTD_findFrameCompressedSize(body.data(), body.size()) == body.size();
}

absl::Status CheckFull(const OwnedBytes& to, size_t size_bytes) {
  return size_bytes == to.size ? absl::OkStatus()
                               : DamagedBundle("it is shorter than its header says");
}

// A zlib stream always has a checksum of its own.
absl::Status InflateZlib(std::span<const std::byte> from, OwnedBytes& to) {
  size_t size = to.size;
  const int result = uncompress(reinterpret_cast<Bytef*>(to.data.get()), &size,
                                reinterpret_cast<const Bytef*>(from.data()), from.size());
  return result == Z_OK ? CheckFull(to, size) : DamagedBundle(zError(result));
}

// Clang's frames have no checksum, which leaves the `hash` of the bundle's header. 0 is no hash.
absl::Status InflateZstd(std::span<const std::byte> from, uint64_t hash, OwnedBytes& to) {
  constexpr size_t kStepBytes = 16 << 10;
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> decoder(ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx);
  if (!decoder) return NoMemoryFor(to.size);
  // The output serves as the window, so a window of any size takes no memory.
  ZSTD_DCtx_setParameter(decoder.get(), ZSTD_d_stableOutBuffer, 1);
  ZSTD_DCtx_setParameter(decoder.get(), ZSTD_d_windowLogMax, ZSTD_WINDOWLOG_MAX);
  std::optional<TrailingHash> digest;
  if (hash != 0 && !HasFrameChecksum(from)) digest.emplace(to);

  ZSTD_outBuffer output = {to.data.get(), to.size, 0};
  size_t result = 0;
  // The decoder returns an error if repeated calls make no progress.
  for (ZSTD_inBuffer input = {from.data(), 0, 0}; input.pos < from.size();) {
    input.size = digest ? std::min(input.pos + kStepBytes, from.size()) : from.size();
    result = ZSTD_decompressStream(decoder.get(), &output, &input);
    if (ZSTD_isError(result) != 0) return DamagedBundle(ZSTD_getErrorName(result));
    if (digest) digest->Advance(output.pos);
  }
  if (result != 0) return DamagedBundle("it ends within a frame");
  HALYARD_RETURN_IF_ERROR(CheckFull(to, output.pos));
  if (digest && digest->Finish() != hash) {
    return DamagedBundle("its content does not match its hash");
  }
  return absl::OkStatus();
}

struct CompressedHeader {
  uint16_t version;
  uint16_t method;
  uint64_t total_bytes;
  uint64_t expanded_bytes;
  uint64_t hash;
};

// Version 1 does not tell its size, and so fills the file.
CompressedHeader ReadHeader(ByteReader& reader, uint64_t file_bytes) {
  const auto [version, method] = reader.Read<std::array<uint16_t, 2>>();
  const auto read_size = [&reader, is_wide = version == 3]() -> uint64_t {
    return is_wide ? reader.Read<uint64_t>() : reader.Read<uint32_t>();
  };
  return {version, method, version == 1 ? file_bytes : read_size(), read_size(),
          reader.Read<uint64_t>()};
}

absl::StatusOr<OwnedBytes> Decompress(std::span<const std::byte> file) {
  ByteReader reader(file, kCompressedMagic.size());
  const auto [version, method, total_bytes, expanded_bytes, hash] = ReadHeader(reader, file.size());
  if (reader.ok() && (version < 1 || version > 3)) {
    return Invalid("the compressed bundle has version ", version, "; versions 1 to 3 are known");
  }
  const std::span<const std::byte> body = reader.Take(total_bytes - reader.position());
  if (!reader.ok()) return Invalid("the compressed bundle is cut off at ", file.size(), " bytes");
  if (const uint64_t limit = driver::MostExpandedBytes(total_bytes); expanded_bytes > limit) {
    return Invalid("the compressed bundle comes to ", expanded_bytes, " bytes, over the limit of ",
                   limit, " for a file of ", total_bytes);
  }
  if (method != kZlib && method != kZstd) {
    return Invalid("the compressed bundle has the unknown method ", method);
  }

  HALYARD_ASSIGN_OR_RETURN(OwnedBytes bytes, AllocateBytes(expanded_bytes));
  HALYARD_RETURN_IF_ERROR(method == kZlib ? InflateZlib(body, bytes)
                                          : InflateZstd(body, hash, bytes));
  return bytes;
}

}  // namespace

void FreeBytes::operator()(std::byte* bytes) const {
  if (mapped_bytes != 0) {
    munmap(bytes, mapped_bytes);
  } else {
    delete[] bytes;
  }
}

uint64_t MeasureCompressed(std::span<const std::byte> bytes) {
  if (!driver::AsText(bytes).starts_with(kCompressedMagic)) return 0;
  ByteReader reader(bytes, kCompressedMagic.size());
  const uint64_t total_bytes = ReadHeader(reader, bytes.size()).total_bytes;
  return reader.ok() && total_bytes != 0 ? total_bytes : bytes.size();
}

absl::StatusOr<OwnedBytes> Expand(std::span<const std::byte> file) {
  if (driver::AsText(file).starts_with(kCompressedMagic)) return Decompress(file);
  HALYARD_ASSIGN_OR_RETURN(OwnedBytes bytes, AllocateBytes(file.size()));
  std::memcpy(bytes.data.get(), file.data(), file.size());
  return bytes;
}

}  // namespace halyard::internal
