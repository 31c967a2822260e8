// A plugin with a format of its own and no devices. Its build gives it a scheme, and may give it a
// flaw.

#include "halyard/driver/plugin.h"

namespace {

// A file is this word, and then the name of its only kernel.
constexpr std::string_view kMagic = "TOY:";

std::string_view TextOf(std::span<const std::byte> image) {
  return {reinterpret_cast<const char*>(image.data()), image.size()};
}

std::optional<std::string> Identify(std::span<const std::byte>& image, std::string_view) {
  if (!TextOf(image).starts_with(kMagic)) return std::nullopt;
  image = image.subspan(kMagic.size());
  return "toy";
}

absl::StatusOr<halyard::ExecutableInfo> Reflect(const halyard::driver::Variant& variant) {
  return halyard::ExecutableInfo{.kernels = {{.name = std::string(TextOf(variant.images[0]))}}};
}

constexpr halyard::driver::Format kFormat = {.name = "toy code", .identify = Identify};
constexpr const halyard::driver::Format* kFormats[] = {&kFormat};

halyard::driver::DriverEntry Entry() {
  return {.name = SCHEME,
          .create = []() -> absl::StatusOr<std::unique_ptr<halyard::driver::Driver>> {
            return absl::UnavailableError("the plugin " SCHEME " was asked");
          },
          .formats = kFormats,
          .reflect = Reflect};
}

}  // namespace

HALYARD_DRIVER_PLUGIN({FLAW.entry = Entry})
