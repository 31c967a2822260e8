// The storage of vector clocks: immutable trees that share their nodes and hold a time per queue.
//
// Queues with consecutive ids share a node. Combining two trees skips the nodes that they share,
// and pairs of nodes that were combined recently. So a queue that merges the same growing chains as
// an earlier queue pays only for what the chains have added since.

#ifndef HAL_LAYERS_CHECK_CLOCK_TREES_H_
#define HAL_LAYERS_CHECK_CLOCK_TREES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"

namespace halyard::internal::check {

class ClockTrees {
  struct Node;

 public:
  using Tree = std::shared_ptr<const Node>;  // A null tree gives each queue the time 0.
  using Visit = absl::FunctionRef<void(uint32_t queue_id, uint64_t time)>;

  static uint64_t TimeOf(const Tree& tree, uint32_t queue_id);

  // Visits the times in the nodes of `tree` that are not yet seen, and marks those nodes as seen.
  // The caller keeps the times from then on, so `Later` and `Earlier` may treat the nodes as empty.
  static void MarkSeen(const Tree& tree, Visit visit) { MarkSeen(tree.get(), 0, visit); }
  static bool IsSeen(const Tree& tree) { return !tree || tree->is_seen; }

  Tree With(const Tree& tree, uint32_t queue_id, uint64_t time);
  // These take each queue's later or earlier time. `Earlier` returns `a` itself if unchanged.
  Tree Later(const Tree& a, const Tree& b) { return Combine(a, b, /*takes_later=*/true); }
  Tree Earlier(const Tree& a, const Tree& b) { return Combine(a, b, /*takes_later=*/false); }

  // Counts the pairs of nodes that have been combined.
  uint64_t steps() const { return steps_; }

 private:
  static constexpr uint32_t kQueuesPerNode = 64;
  static constexpr uint32_t kFanOut = 4;

  // The times of a node's queues, bit-sliced: word `i` holds bit `i` of each. The last is not 0.
  using Times = absl::InlinedVector<uint64_t, 2>;

  // Nodes are numbered level by level. The queues of the node at `place` start at 64 * `place`.
  struct Node {
    bool HasContentsOf(const Node& other) const {
      return times == other.times && children == other.children;
    }

    Times times;
    std::array<Tree, kFanOut> children;
    uint64_t serial = 0;
    mutable bool is_seen = false;
  };

  static uint64_t TimeIn(const Times& times, uint32_t index);
  static Times Pick(const Times& a, const Times& b, bool takes_later);
  static const Node* Find(const Tree& tree, uint32_t place);
  static void MarkSeen(const Node* node, uint32_t place, Visit visit);
  static Node CopyOf(const Node* node) { return node != nullptr ? *node : Node(); }
  Tree Make(Node node);
  Tree Combine(const Tree& a, const Tree& b, bool takes_later);
  Tree CombineUncached(const Tree& a, const Tree& b, bool takes_later);

  // Caches the results of `Combine`, keyed by the serial numbers of its arguments.
  absl::flat_hash_map<std::tuple<uint64_t, uint64_t, bool>, Tree> combined_;
  size_t queue_count_ = 0;
  uint64_t last_serial_ = 0;
  uint64_t steps_ = 0;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_CLOCK_TREES_H_
