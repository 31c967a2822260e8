// Tells what stock compilers' output is for, also where no driver of this build could run it.

#ifndef HAL_SRC_EXECUTABLES_IDENTIFY_H_
#define HAL_SRC_EXECUTABLES_IDENTIFY_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "halyard/driver/driver.h"
#include "halyard/driver/executable.h"

namespace halyard::internal {

inline constexpr uint32_t kSpirvMagic = 0x07230203;

// The first driver that reads the format, or null.
const driver::DriverEntry* FindReader(driver::Format format);

// Goes by the content. `bundle_id`, which may be empty, names the processor where the content
// does not say it plainly. Nothing if the format is unknown.
std::optional<driver::Variant> Identify(std::span<const std::byte> image,
                                        std::string_view bundle_id);

}  // namespace halyard::internal

#endif  // HAL_SRC_EXECUTABLES_IDENTIFY_H_
