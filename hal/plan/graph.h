// An engine's values: as declared, and with their aliases and lifetimes resolved.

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

// Of one value, and of all of them together: the most that a reference can span.
inline constexpr uint64_t kMaxPlanBytes = (uint64_t{1} << 62) - 1;

struct Value {
  bool is_alias() const { return kind == Kind::kView || kind == Kind::kTie; }
  bool overwrites() const { return kind == Kind::kTie && !read_only; }

  Kind kind = Kind::kUndeclared;
  bool read_only = false;  // Of a root: no step may write it. Of a tie: its step does not.
  uint32_t source = 0;     // Of an alias.

  // `Resolve` finds these two. The writer is the nearest root or overwriting tie, from the value
  // itself up its chain: the one whose bytes it expects to see.
  uint32_t root = 0;
  uint32_t writer = 0;

  // `Resolve` completes these, as each comment says.
  uint64_t offset_bytes = 0;           // From within the source to within the root.
  uint64_t size_bytes = 0;             // No longer `kToEnd`.
  uint64_t alignment_bytes = 1;        // A root takes on its aliases'.
  int64_t defined = kBeforeFirstStep;  // A view takes on its source's.
  int64_t first_use = kNever;
  int64_t last_use = kBeforeFirstStep;    // No earlier than `defined`, and a tie uses its operand.
  int64_t live_until = kBeforeFirstStep;  // A root takes on its aliases' last use.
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
