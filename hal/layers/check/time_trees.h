// A time for each lane, in trees that never change and share their nodes.
//
// Lanes that were opened one after the other lie together. Combining two trees passes over the
// nodes that they share, and over pairs of nodes that were combined a short while ago. So the work
// of a queue that merges the same growing chains as the one before it follows only what they added.

#ifndef HAL_LAYERS_CHECK_TIME_TREES_H_
#define HAL_LAYERS_CHECK_TIME_TREES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"

namespace halyard::internal::check {

class TimeTrees {
  struct Node;

 public:
  using Tree = std::shared_ptr<const Node>;  // Null gives each lane the time 0.
  using Visit = absl::FunctionRef<void(uint32_t lane, uint64_t time)>;

  static uint64_t TimeOf(const Tree& tree, uint32_t lane);

  // Visits the times of all nodes that it has not visited before. The caller keeps them from then
  // on, so that `Later` and `Earlier` may take those nodes for empty.
  static void Settle(const Tree& tree, Visit visit) { Settle(tree.get(), 0, visit); }
  static bool IsSettled(const Tree& tree) { return !tree || tree->is_settled; }

  Tree With(const Tree& tree, uint32_t lane, uint64_t time);
  // For each lane the later of its two times, or the earlier. `Earlier` gives `a` if that is right.
  Tree Later(const Tree& a, const Tree& b) { return Combine(a, b, /*takes_later=*/true); }
  Tree Earlier(const Tree& a, const Tree& b) { return Combine(a, b, /*takes_later=*/false); }

  // How many pairs of nodes it has combined.
  uint64_t steps() const { return steps_; }

 private:
  static constexpr uint32_t kLanesPerNode = 64;
  static constexpr uint32_t kFanOut = 4;

  // The times of a node's lanes. Word `i` has bit `i` of each, and the last word is not 0.
  using Times = absl::InlinedVector<uint64_t, 2>;

  // Places are numbered level by level, and the node at `place` has the lanes from 64 times that.
  struct Node {
    bool HasContentsOf(const Node& other) const {
      return times == other.times && children == other.children;
    }

    Times times;
    std::array<Tree, kFanOut> children;
    uint64_t serial = 0;
    mutable bool is_settled = false;
  };

  static uint64_t TimeIn(const Times& times, uint32_t index);
  static Times Pick(const Times& a, const Times& b, bool takes_later);
  static const Node* Find(const Tree& tree, uint32_t place);
  static void Settle(const Node* node, uint32_t place, Visit visit);
  static Node CopyOf(const Node* node) { return node != nullptr ? *node : Node(); }
  Tree Make(Node node);
  Tree Combine(const Tree& a, const Tree& b, bool takes_later);
  Tree CombineAnew(const Tree& a, const Tree& b, bool takes_later);

  // Results of `Combine`, by the serial numbers of its nodes.
  absl::flat_hash_map<std::tuple<uint64_t, uint64_t, bool>, Tree> combined_;
  size_t lane_count_ = 0;
  uint64_t last_serial_ = 0;
  uint64_t steps_ = 0;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_TIME_TREES_H_
