// Reads the source text of a kernel's parameter list, such as "const float* x, int n".

#ifndef DRIVERS_CPU_PARAMETER_LIST_H_
#define DRIVERS_CPU_PARAMETER_LIST_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "halyard/kernel/host_abi.h"

namespace halyard::cpu {

// Gives the declaration of each parameter.
std::vector<std::string_view> SplitParameterList(std::string_view list);

// The name that ends a declaration, or nothing.
std::string_view DeclaredName(std::string_view declaration);

// The type of a parameter of this size, for objects that do not record it. It is `kOther` wherever
// the text leaves a doubt, as it does with a user's name for a type.
kernel::host_abi::Type DeclaredType(std::string_view declaration, uint32_t size_bytes);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_PARAMETER_LIST_H_
