// Reads the source text of a kernel's parameter list, such as "const float* x, int n".

#ifndef DRIVERS_CPU_PARAMETER_LIST_H_
#define DRIVERS_CPU_PARAMETER_LIST_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "halyard/kernel/host_abi.h"

namespace halyard::cpu {

// Returns the declaration of each parameter.
std::vector<std::string_view> SplitParameterList(std::string_view list);

// Returns the name that ends `declaration`, or "" if it has none.
std::string_view DeclaredName(std::string_view declaration);

// Infers a parameter's type from `declaration`, for objects that do not record it. Returns `kOther`
// if the text leaves a doubt, as a user-defined type name does.
kernel::host_abi::Type DeclaredType(std::string_view declaration, uint32_t size_bytes);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_PARAMETER_LIST_H_
