// What `halyard devices` and `halyard inspect` print.

#ifndef HALYARD_TOOLS_HALYARD_DESCRIBE_H_
#define HALYARD_TOOLS_HALYARD_DESCRIBE_H_

#include <span>
#include <string>

#include "halyard/reflection.h"
#include "halyard/registry.h"

namespace halyard::tools {

std::string DevicesAsText(std::span<const DriverInfo> drivers);
std::string DevicesAsJson(std::span<const DriverInfo> drivers);

std::string VariantsAsText(std::span<const ExecutableInfo> variants);
std::string VariantsAsJson(std::span<const ExecutableInfo> variants);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_DESCRIBE_H_
