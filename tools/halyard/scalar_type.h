// The types that the command line can name, such as f32.

#ifndef HALYARD_TOOLS_HALYARD_SCALAR_TYPE_H_
#define HALYARD_TOOLS_HALYARD_SCALAR_TYPE_H_

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "halyard/scalar.h"

namespace halyard::tools {

struct ScalarType {
  std::string_view name;
  std::string_view numpy_name;  // Such as "<f4".
  uint32_t size_bytes;
  // Reads all of `text`. A real number is rounded to the nearest value of the type; OutOfRange if
  // that makes it infinite or zero, and for an integer that does not fit.
  absl::StatusOr<Scalar> (*parse)(std::string_view text);
};

// InvalidArgument, with the known names, if there is no such type.
absl::StatusOr<ScalarType> FindScalarType(std::string_view name);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_SCALAR_TYPE_H_
