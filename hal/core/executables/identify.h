// Tells which format an image of device code has, by asking each format in turn.

#ifndef HAL_CORE_EXECUTABLES_IDENTIFY_H_
#define HAL_CORE_EXECUTABLES_IDENTIFY_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "halyard/driver/driver.h"
#include "halyard/driver/executable.h"

namespace halyard::internal {

// Returns the plugins' formats, followed by the built-in ones.
std::vector<const driver::Format*> ListFormats();

// Returns the first driver that can reflect `format`, or null.
const driver::DriverEntry* FindReader(const driver::Format* format);

// Returns nullopt if none of `formats` recognizes `image`. For `bundle_id`, see `Format::identify`.
std::optional<driver::Variant> Identify(std::span<const driver::Format* const> formats,
                                        std::span<const std::byte> image,
                                        std::string_view bundle_id);

// Returns how to build the device code within `file` so that it loads, if `file` is a host object
// or library that has some, and otherwise null.
const char* AdviceFor(std::span<const std::byte> file);

}  // namespace halyard::internal

#endif  // HAL_CORE_EXECUTABLES_IDENTIFY_H_
