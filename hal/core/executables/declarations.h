// Merges what the variants of one bundle declare about a kernel. Each format records different
// facts, and a call must mean the same whichever variant runs.

#ifndef HAL_CORE_EXECUTABLES_DECLARATIONS_H_
#define HAL_CORE_EXECUTABLES_DECLARATIONS_H_

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "halyard/driver/executable.h"
#include "halyard/reflection.h"
#include "halyard/scalar.h"

namespace halyard::internal {

// Returns true if one of `a` and `b` is an integer and the other is a float.
constexpr bool Conflict(NumberKind a, NumberKind b) {
  return a != b && a != NumberKind::kUnknown && b != NumberKind::kUnknown;
}

constexpr const char* NameOf(NumberKind kind) {
  return kind == NumberKind::kFloat ? "a float" : "an integer";
}

class Declarations {
 public:
  // Reads one variant of each format except `loaded`. An unreadable variant is skipped, since it
  // will not run.
  Declarations(std::span<const driver::Variant> variants, const driver::Format* loaded);

  // Gives the parameters of a loaded kernel the types that the other variants record.
  void Complete(KernelInfo& kernel) const;

  // Returns the workgroup size for a launch that gives none, or InvalidArgument if the loaded
  // kernel declares none and the other variants disagree.
  absl::StatusOr<std::array<uint32_t, 3>> DefaultSize(const KernelInfo& kernel) const;

 private:
  struct Declaration {
    const driver::Format* format;
    KernelInfo kernel;
  };

  std::span<const Declaration> Of(const KernelInfo& kernel) const;

  absl::flat_hash_map<std::string, std::vector<Declaration>> by_name_;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_EXECUTABLES_DECLARATIONS_H_
