// An engine's values, first as declared, and then with their aliases and lifetimes resolved.

#ifndef HAL_PLAN_GRAPH_H_
#define HAL_PLAN_GRAPH_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "hal/plan/names.h"

namespace halyard::internal::plan {

enum class Kind : uint8_t { kUndeclared, kConstant, kTransient, kExternal, kView, kTie };

// Steps are 64-bit here, to have one before the engine's first and one after its last.
inline constexpr int64_t kBeforeFirstStep = -1;
inline constexpr int64_t kNever = int64_t{kAfterLastStep} + 1;

// The size limit of one value and of all values together: the most that a reference can span.
inline constexpr uint64_t kMaxPlanBytes = (uint64_t{1} << 62) - 1;

struct Value {
  bool is_alias() const { return kind == Kind::kView || kind == Kind::kTie; }
  bool overwrites() const { return kind == Kind::kTie && !read_only; }

  Kind kind = Kind::kUndeclared;
  bool read_only = false;  // No step may write this root, or this tie's step does not write.
  uint32_t source = 0;     // For an alias, the index of the value that it aliases.

  // `Resolve` sets these two. `writer` is the value whose bytes this one expects to see: the
  // nearest root or overwriting tie on its chain of sources, starting with itself.
  uint32_t root = 0;
  uint32_t writer = 0;

  // `Resolve` updates the remaining members, as each comment says.
  uint64_t offset_bytes = 0;           // Becomes relative to the root instead of the source.
  uint64_t size_bytes = 0;             // `kToEnd` becomes the real size.
  uint64_t alignment_bytes = 1;        // A root's rises to that of its aliases.
  int64_t defined = kBeforeFirstStep;  // A view gets its source's step.
  int64_t first_use = kNever;
  int64_t last_use = kBeforeFirstStep;    // Rises to `defined`, and to the steps of its ties.
  int64_t live_until = kBeforeFirstStep;  // A root gets the last use of itself or any alias.
};

struct Graph {
  Names names;
  std::vector<Value> values;
};

// Checks the declarations, and resolves each alias against its root.
absl::Status Resolve(Graph& graph);

// Checks, in a resolved graph, that nothing is used after a tied result has overwritten it.
absl::Status CheckOverwrites(const Graph& graph);

}  // namespace halyard::internal::plan

#endif  // HAL_PLAN_GRAPH_H_
