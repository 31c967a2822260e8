// What reflection says of a kernel's parameters, as text that a test can compare at a glance.

#ifndef HALYARD_DRIVERS_COMMON_TESTING_TRAITS_H_
#define HALYARD_DRIVERS_COMMON_TESTING_TRAITS_H_

#include <string>

#include "absl/strings/str_join.h"
#include "halyard/reflection.h"

namespace halyard::common {

// Gives a word for each parameter, as in "const mutable float integer ?".
inline std::string TraitsOf(const KernelInfo& kernel) {
  return absl::StrJoin(kernel.parameters, " ", [](std::string* out, const ParameterInfo& info) {
    if (info.mutability != Mutability::kUnknown) {
      *out += info.mutability == Mutability::kConst ? "const" : "mutable";
    } else if (info.number_kind != NumberKind::kUnknown) {
      *out += info.number_kind == NumberKind::kFloat ? "float" : "integer";
    } else {
      *out += "?";
    }
  });
}

}  // namespace halyard::common

#endif  // HALYARD_DRIVERS_COMMON_TESTING_TRAITS_H_
