#include "hal/core/executables/bundle.h"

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

}  // namespace

absl::StatusOr<Bundle> ReadBundle(std::span<const std::byte> file) {
  if (file.empty()) return Invalid("the executable is empty");
  if (file.size() > kMaxExecutableBytes) {
    return Invalid("the executable has ", file.size(), " bytes, over the limit of ",
                   kMaxExecutableBytes);
  }
  HALYARD_ASSIGN_OR_RETURN(OwnedBytes owned, Expand(file));
  const std::span<const std::byte> bytes(owned.data.get(), owned.size);

  Bundle bundle{std::move(owned), {}};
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
