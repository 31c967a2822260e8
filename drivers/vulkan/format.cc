#include "drivers/vulkan/format.h"

#include "drivers/vulkan/spirv_sizes.h"
#include "halyard/driver/byte_reader.h"

namespace halyard::vulkan {
namespace {

std::optional<std::string> IdentifySpirv(std::span<const std::byte>& image,
                                         std::string_view /*bundle_id*/) {
  const auto magic = driver::ByteReader(image).Read<uint32_t>();
  if (magic != kSpirvMagic && magic != __builtin_bswap32(kSpirvMagic)) return std::nullopt;
  return "spirv";
}

}  // namespace

constinit const driver::Format kSpirv = {
    .name = "SPIR-V",
    .identify = IdentifySpirv,
    .read_declarations =
        [](const driver::Variant& variant) { return ReadSpirvSizes(variant.images); },
    .has_image_per_kernel = true};

}  // namespace halyard::vulkan
