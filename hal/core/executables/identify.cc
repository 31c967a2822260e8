#include "hal/core/executables/identify.h"

#include <algorithm>
#include <string>
#include <utility>

#include "hal/core/device/driver_list.h"
#include "halyard/driver/byte_reader.h"

namespace halyard::internal {

std::vector<const driver::Format*> ListFormats() {
  const std::span<const driver::Format* const> builtin = driver::BuiltinFormats();
  std::vector<const driver::Format*> formats;
  for (const driver::DriverEntry* entry : ListDrivers().entries) {
    for (const driver::Format* format : entry->formats) {
      if (std::ranges::count(builtin, format) == 0) formats.push_back(format);
    }
  }
  formats.insert(formats.end(), builtin.begin(), builtin.end());
  return formats;
}

const driver::DriverEntry* FindReader(const driver::Format* format) {
  for (const driver::DriverEntry* entry : ListDrivers().entries) {
    if (std::ranges::count(entry->formats, format) != 0) return entry;
  }
  return nullptr;
}

std::optional<driver::Variant> Identify(std::span<const driver::Format* const> formats,
                                        std::span<const std::byte> image,
                                        std::string_view bundle_id) {
  for (const driver::Format* format : formats) {
    std::span<const std::byte> code = image;
    std::optional<std::string> target = format->identify(code, bundle_id);
    if (!target) continue;
    const driver::DriverEntry* reader = FindReader(format);
    if (reader != nullptr && reader->name_target != nullptr) target = reader->name_target(code);
    return driver::Variant{format, *std::move(target), {code}};
  }
  return std::nullopt;
}

const char* AdviceFor(std::span<const std::byte> file) {
  const std::string_view text = driver::AsText(file);
  if (!text.starts_with("\177ELF") && !text.starts_with("!<arch>")) return nullptr;
  for (const driver::Format* format : ListFormats()) {
    if (const char* advice = format->advise != nullptr ? format->advise(text) : nullptr)
      return advice;
  }
  return nullptr;
}

}  // namespace halyard::internal
