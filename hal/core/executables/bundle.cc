#include "hal/core/executables/bundle.h"

#include <algorithm>
#include <array>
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

// Returns the end of a plain bundle's table and entries, which may be past that of `bytes`.
uint64_t MeasurePlain(std::span<const std::byte> bytes) {
  ByteReader table(bytes, kPlainMagic.size());
  uint64_t end = 0;
  for (uint64_t left = table.Read<uint64_t>(); left > 0 && table.ok(); --left) {
    const auto [offset, size_bytes, id_bytes] = table.Read<std::array<uint64_t, 3>>();
    table.Take(id_bytes);
    end = std::max(end, size_bytes > UINT64_MAX - offset ? UINT64_MAX : offset + size_bytes);
  }
  return table.ok() ? std::max<uint64_t>(end, table.position()) : UINT64_MAX;
}

// Returns the size that the file at the start of `bytes` declares, or 0 if its format tells none.
uint64_t Measure(std::span<const driver::Format* const> formats, std::span<const std::byte> bytes) {
  if (driver::AsText(bytes).starts_with(kPlainMagic)) return MeasurePlain(bytes);
  uint64_t size_bytes = MeasureCompressed(bytes);
  for (const driver::Format* format : formats) {
    if (size_bytes == 0 && format->measure != nullptr) size_bytes = format->measure(bytes);
  }
  return size_bytes;
}

// Takes the first part from `rest`. If no other part follows its padding, it takes all.
std::span<const std::byte> TakePart(std::span<const driver::Format* const> formats,
                                    std::span<const std::byte>& rest) {
  const uint64_t size_bytes = Measure(formats, rest);
  const size_t next =
      size_bytes == 0
          ? rest.size()
          : std::min(driver::AsText(rest).find_first_not_of('\0', size_bytes), rest.size());
  const std::span<const std::byte> after = rest.subspan(next);
  if (Measure(formats, after) == 0) return std::exchange(rest, {});
  return std::exchange(rest, after).first(next);
}

absl::StatusOr<Bundle> ReadPart(std::span<const driver::Format* const> formats,
                                std::span<const std::byte> part) {
  HALYARD_ASSIGN_OR_RETURN(OwnedBytes owned, Expand(part));
  const std::span<const std::byte> bytes(owned.data.get(), owned.size);

  Bundle bundle{std::move(owned), {}};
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

}  // namespace

absl::StatusOr<std::vector<Bundle>> ReadBundles(std::span<const std::byte> file) {
  if (file.empty()) return Invalid("the executable is empty");
  if (file.size() > kMaxExecutableBytes) {
    return Invalid("the executable has ", file.size(), " bytes, over the limit of ",
                   kMaxExecutableBytes);
  }
  const std::vector<const driver::Format*> formats = ListFormats();
  const uint64_t limit = driver::MostExpandedBytes(file.size());
  uint64_t expanded_bytes = 0;
  std::vector<Bundle> bundles;
  for (std::span<const std::byte> rest = file; !rest.empty();) {
    if (bundles.size() == kMaxBundleEntries) {
      return Invalid("the executable's parts are over the limit of ", kMaxBundleEntries);
    }
    const size_t offset = file.size() - rest.size();
    absl::StatusOr<Bundle> bundle = ReadPart(formats, TakePart(formats, rest));
    if (!bundle.ok())
      return offset == 0 ? bundle.status() : Within(bundle.status(), "the part at byte ", offset);
    expanded_bytes += bundles.emplace_back(*std::move(bundle)).bytes.size;
    if (expanded_bytes > limit) {
      return Invalid("the executable's parts expand past the limit of ", limit,
                     " bytes for a file of ", file.size());
    }
  }
  return bundles;
}

}  // namespace halyard::internal
