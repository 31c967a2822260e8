#include "hal/core/executables/bundle.h"

#include <md5.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <cstring>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "hal/core/base/errors.h"
#include "hal/core/executables/identify.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

using driver::ByteReader;

constexpr std::string_view kPlainMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view kCompressedMagic = "CCOB";
constexpr uint16_t kZlib = 0;
constexpr uint16_t kZstd = 1;

struct OwnedBytes {
  std::unique_ptr<std::byte[]> data;
  size_t size = 0;
};

absl::StatusOr<OwnedBytes> AllocateBytes(uint64_t size_bytes) {
  // The memory stays uninitialized, so a false size in a file's header commits no pages.
  OwnedBytes bytes{std::unique_ptr<std::byte[]>(new (std::nothrow) std::byte[size_bytes]),
                   size_bytes};
  if (bytes.data) return bytes;
  return Error(absl::StatusCode::kResourceExhausted, "no host memory for an executable of ",
               size_bytes, " bytes");
}

absl::Status Inflate(uint16_t method, std::span<const std::byte> from, OwnedBytes& to) {
  size_t size = to.size;
  const char* problem = nullptr;
  if (method == kZlib) {
    const int result = uncompress(reinterpret_cast<Bytef*>(to.data.get()), &size,
                                  reinterpret_cast<const Bytef*>(from.data()), from.size());
    if (result != Z_OK) problem = zError(result);
  } else if (method == kZstd) {
    size = ZSTD_decompress(to.data.get(), to.size, from.data(), from.size());
    if (ZSTD_isError(size) != 0) problem = ZSTD_getErrorName(size);
  } else {
    return Invalid("the compressed bundle has the unknown method ", method);
  }
  if (problem == nullptr && size != to.size) problem = "it is shorter than its header says";
  if (problem != nullptr) return Invalid("the compressed bundle is damaged: ", problem);
  return absl::OkStatus();
}

// Returns the first half of the MD5 digest of `bytes`.
uint64_t Hash(const OwnedBytes& bytes) {
  MD5_CTX context;
  std::array<uint8_t, MD5_DIGEST_LENGTH> digest;
  MD5Init(&context);
  MD5Update(&context, reinterpret_cast<const uint8_t*>(bytes.data.get()), bytes.size);
  MD5Final(digest.data(), &context);
  return ByteReader(std::as_bytes(std::span(digest))).Read<uint64_t>();
}

absl::StatusOr<OwnedBytes> Decompress(std::span<const std::byte> file) {
  ByteReader reader(file, kCompressedMagic.size());
  const auto version = reader.Read<uint16_t>();
  const auto method = reader.Read<uint16_t>();
  const auto read_size = [&]() -> uint64_t {
    return version == 3 ? reader.Read<uint64_t>() : reader.Read<uint32_t>();
  };
  const uint64_t total_bytes = version == 1 ? file.size() : read_size();
  const uint64_t expanded_bytes = read_size();
  const auto hash = reader.Read<uint64_t>();
  if (reader.ok() && (version < 1 || version > 3)) {
    return Invalid("the compressed bundle has version ", version, "; versions 1 to 3 are known");
  }
  const std::span<const std::byte> body = reader.Take(total_bytes - reader.position());
  if (!reader.ok()) return Invalid("the compressed bundle is cut off at ", file.size(), " bytes");
  if (const uint64_t limit = driver::MostExpandedBytes(total_bytes); expanded_bytes > limit) {
    return Invalid("the compressed bundle comes to ", expanded_bytes, " bytes, over the limit of ",
                   limit, " for a file of ", total_bytes);
  }

  HALYARD_ASSIGN_OR_RETURN(OwnedBytes bytes, AllocateBytes(expanded_bytes));
  HALYARD_RETURN_IF_ERROR(Inflate(method, body, bytes));
  // zlib has a checksum of its own, but clang's Zstandard frames do not. 0 stands for no hash.
  if (method == kZstd && hash != 0 && hash != Hash(bytes)) {
    return Invalid("the compressed bundle is damaged: its content does not match its hash");
  }
  return bytes;
}

absl::StatusOr<std::vector<driver::Variant>> ReadEntries(
    std::span<const driver::Format* const> formats, std::span<const std::byte> bundle) {
  std::vector<driver::Variant> variants;
  absl::flat_hash_map<std::string, size_t> index_of_target;
  ByteReader table(bundle, kPlainMagic.size());
  const auto count = table.Read<uint64_t>();
  if (count > kMaxBundleEntries) {
    return Invalid("the bundle has ", count, " entries, over the limit of ", kMaxBundleEntries);
  }
  uint64_t image_bytes = 0;
  for (uint64_t i = 0; i < count; ++i) {
    ByteReader content(bundle, table.Read<uint64_t>());
    const std::span<const std::byte> image = content.Take(table.Read<uint64_t>());
    const std::string_view id = driver::AsText(table.Take(table.Read<uint64_t>()));
    if (!table.ok()) break;
    if (!content.ok()) {
      return Invalid("the bundle is cut off: its entry ", Quoted(id), " ends past its ",
                     bundle.size(), " bytes");
    }
    if (image.empty()) continue;  // HIP's bundles have an empty entry for the host.
    image_bytes += image.size();
    if (image_bytes > bundle.size()) return Invalid("the bundle is damaged: its entries overlap");

    std::optional<driver::Variant> variant = Identify(formats, image, id);
    if (!variant) variant = {nullptr, Printable(id), {image}};
    const auto [known, is_new] = index_of_target.emplace(variant->target, variants.size());
    if (is_new) {
      variants.push_back(*std::move(variant));
    } else if (driver::Variant& first = variants[known->second];
               first.format != nullptr && first.format->has_image_per_kernel &&
               variant->format == first.format) {
      first.images.push_back(image);
    } else {
      return Invalid("the bundle has two entries for ", Quoted(variant->target));
    }
  }
  if (!table.ok()) return Invalid("the bundle's table is cut off at ", bundle.size(), " bytes");
  if (variants.empty()) return Invalid("the bundle holds no code");
  return variants;
}

}  // namespace

absl::StatusOr<Bundle> ReadBundle(std::span<const std::byte> file) {
  if (file.empty()) return Invalid("the executable is empty");
  if (file.size() > kMaxExecutableBytes) {
    return Invalid("the executable has ", file.size(), " bytes, over the limit of ",
                   kMaxExecutableBytes);
  }
  OwnedBytes owned;
  if (driver::AsText(file).starts_with(kCompressedMagic)) {
    HALYARD_ASSIGN_OR_RETURN(owned, Decompress(file));
  } else {
    HALYARD_ASSIGN_OR_RETURN(owned, AllocateBytes(file.size()));
    std::memcpy(owned.data.get(), file.data(), file.size());
  }
  const std::span<const std::byte> bytes(owned.data.get(), owned.size);

  Bundle bundle{std::move(owned.data), {}};
  const std::vector<const driver::Format*> formats = ListFormats();
  if (driver::AsText(bytes).starts_with(kPlainMagic)) {
    HALYARD_ASSIGN_OR_RETURN(bundle.variants, ReadEntries(formats, bytes));
  } else if (std::optional<driver::Variant> variant = Identify(formats, bytes, "")) {
    bundle.variants.push_back(*std::move(variant));
  } else {
    std::string names = "offload bundle";
    for (const driver::Format* format : formats) {
      absl::StrAppend(&names, format == formats.back() ? " or " : ", ", format->name);
    }
    return Invalid("the ", bytes.size(), " bytes are no ", names, "; they start with \"",
                   absl::CHexEscape(std::string(driver::AsText(bytes).substr(0, 16))), "\"");
  }
  return bundle;
}

}  // namespace halyard::internal
