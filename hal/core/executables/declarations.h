// Merges what the variants of one bundle declare about a kernel. Each format records different
// facts, and a call must mean the same whichever variant runs.

#ifndef HAL_CORE_EXECUTABLES_DECLARATIONS_H_
#define HAL_CORE_EXECUTABLES_DECLARATIONS_H_

#include <array>
#include <cstdint>
#include <optional>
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

// Reading a variant takes time for each of its kernels, so a variant is read only once a kernel
// lacks something that it might declare. An unreadable variant is skipped, since it will not run.
class Declarations {
 public:
  // Consults one variant of each format except `loaded`. `variants` must outlive the object.
  Declarations(std::span<const driver::Variant> variants, const driver::Format* loaded);

  // Gives the parameters of a loaded kernel the types that the other variants record.
  void Complete(KernelInfo& kernel);

  // Returns the workgroup size for a launch that gives none, or InvalidArgument if the loaded
  // kernel declares none and the other variants disagree.
  absl::StatusOr<std::array<uint32_t, 3>> DefaultSize(const KernelInfo& kernel);

 private:
  struct OtherVariant {
    // Returns the kernels that are called `name`. The first call reads the variant.
    std::span<const KernelInfo> Find(const std::string& name);

    const driver::Variant* variant;
    std::optional<absl::flat_hash_map<std::string, std::vector<KernelInfo>>> by_name = {};
  };

  std::vector<OtherVariant> others_;  // Those that have the source's types come first.
};

}  // namespace halyard::internal

#endif  // HAL_CORE_EXECUTABLES_DECLARATIONS_H_
