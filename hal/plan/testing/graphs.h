// Graphs to plan, for the tests and the benchmark. They are plain data, so that a test can work out
// for itself what a plan of them must do.

#ifndef HAL_PLAN_TESTING_GRAPHS_H_
#define HAL_PLAN_TESTING_GRAPHS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "halyard/memory_plan.h"

namespace halyard::graphs {

enum class Role : uint8_t {
  kConstant,
  kTransient,
  kExternal,
  kView,
  kResult,   // Tied to its source, which it overwrites.
  kReshape,  // Tied to its source, which it leaves as it is.
};

struct Node {
  bool is_alias() const { return role >= Role::kView; }

  std::string name = {};
  Role role = Role::kTransient;
  uint64_t size_bytes = 0;
  uint64_t alignment_bytes = kAllocationAlignment;  // Of a constant or a transient.
  uint32_t step = 0;                                // Of a transient, a result or a reshape.
  uint32_t source = 0;                              // Of an alias: an earlier node.
  uint64_t offset_bytes = 0;                        // Of a view.
  std::vector<uint32_t> uses = {};
};

using Nodes = std::vector<Node>;

// Gives each node's value. With a seed, the nodes are declared in a shuffled order.
std::vector<PlanValue> Declare(const Nodes& nodes, MemoryPlanner& planner,
                               uint64_t shuffle_seed = 0);

// One pass of a decoder like Llama's, with 16-bit activations and 32-bit scores and logits.
struct TransformerShape {
  uint32_t layers = 32;
  uint64_t hidden = 4096;
  uint64_t intermediate = 14336;
  uint64_t heads = 32;
  uint64_t kv_heads = 8;
  uint64_t vocabulary = 128256;
  uint64_t tokens = 1;      // One for decode, more for prefill.
  uint64_t context = 4096;  // The positions that they attend to.
  bool scores = false;      // Attention stores its scores, instead of being one fused step.
  bool fused = false;       // Projections of one input give one value, with a view for each part.
  bool in_place = false;    // Elementwise steps tie their results to an operand.
  bool all_logits = false;  // For every token, not only the last.
};

Nodes Transformer(const TransformerShape& shape);

// The sizes of several published models, in decode and in prefill, with each mix of the options.
std::vector<TransformerShape> TransformerShapes();

// Transients alone, one starting at each step. Sizes and lifetimes are spread evenly over the
// orders of magnitude.
struct RandomShape {
  uint32_t count = 1000;
  uint32_t longest_life = 64;
  uint64_t smallest_bytes = 256;
  uint64_t largest_bytes = 1 << 20;
  uint64_t seed = 1;
};

Nodes RandomTransients(const RandomShape& shape);

// Small values of every role, size and alignment, in a graph that a planner must accept.
Nodes RandomAliases(uint32_t steps, uint64_t seed);

// A kind of graph that can be made with about `count` values, to measure how planning scales.
struct Family {
  const char* name;
  Nodes (*make)(uint32_t count);
};

// Transformers, random graphs, and the shapes on which simple planners take quadratic time.
std::vector<Family> Families();

}  // namespace halyard::graphs

#endif  // HAL_PLAN_TESTING_GRAPHS_H_
