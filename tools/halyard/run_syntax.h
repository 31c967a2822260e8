// The words of `halyard run`. Nothing here touches a file or a device.

#ifndef HALYARD_TOOLS_HALYARD_RUN_SYNTAX_H_
#define HALYARD_TOOLS_HALYARD_RUN_SYNTAX_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "halyard/executable.h"
#include "halyard/launch.h"
#include "halyard/scalar.h"
#include "tools/halyard/npy.h"

namespace halyard::tools {

// Where a buffer's contents come from, and where they go.
struct Transfer {
  std::string input_path = {};   // Empty if nothing is read.
  std::string output_path = {};  // Empty if nothing is written.
  ArrayType type = {};           // Given only if there is no input to take it from.
};

struct GlobalTransfer {
  std::string name;
  Transfer transfer;
};

// An array whose bytes are passed by value.
struct ByValue {
  std::string path;
};

using RunArgument = std::variant<std::nullptr_t, Scalar, Transfer, ByValue>;

struct RunConstant {
  std::variant<uint32_t, std::string> id_or_name;
  Scalar value;
};

// 1024
absl::StatusOr<uint64_t> ParseCount(std::string_view text);
// 32, below 2^32
absl::StatusOr<uint32_t> ParseSmallCount(std::string_view text);
// X[,Y[,Z]]
absl::StatusOr<Extent> ParseExtent(std::string_view text);
// 4x8xf32, or f32 for an array of no dimensions
absl::StatusOr<ArrayType> ParseArrayType(std::string_view text);
// in:A.npy | out:B.npy:1024xf32 | inout:A.npy:B.npy | bytes:A.npy | null | f32:2.5
absl::StatusOr<RunArgument> ParseArgument(std::string_view text);
// ID=u32:64 | NAME=bool:true
absl::StatusOr<RunConstant> ParseConstant(std::string_view text);
// SET,BINDING=LENGTH
absl::StatusOr<ArrayLength> ParseArrayLength(std::string_view text);
// NAME=A.npy
absl::StatusOr<GlobalTransfer> ParseSetGlobal(std::string_view text);
// NAME=B.npy:16xf32
absl::StatusOr<GlobalTransfer> ParseGetGlobal(std::string_view text);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_RUN_SYNTAX_H_
