// Reference counts on ranges of addresses. Each buffer claims its range, and claims may overlap.
// The structure also tracks which claimed bytes work has used.
//
// Ending a claim takes time only for the used bytes that no other claim has, however many claims
// lie within it.

#ifndef HAL_LAYERS_CLAIMS_H_
#define HAL_LAYERS_CLAIMS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "hal/layers/intervals.h"

namespace halyard::internal {

// Ranges are never empty.
class Claims {
 public:
  void Add(Interval range) { Change(root_, Span(), range, 1); }
  // Ends a claim that `Add` has made. Returns the used bytes that have lost their last claim, which
  // count as unused from now on.
  IntervalSet Remove(Interval range);
  // Marks `range` as used. All of it must be claimed.
  void Use(Interval range) { Change(root_, Span(), range, 0); }

  bool Has(uint64_t address) const;
  bool empty() const { return !root_; }

  // These count the nodes and the visits of nodes.
  size_t size() const { return size_; }
  uint64_t steps() const { return steps_; }

 private:
  struct Span {
    Span Half(size_t side) const;

    uint64_t first = 0;
    uint64_t last = ~uint64_t{0};
  };

  struct Node;
  using Tree = std::unique_ptr<Node>;

  // A segment tree: the root covers all addresses, and each child covers half of its parent's. A
  // range is recorded in the highest nodes that lie within it.
  struct Node {
    int claims = 0;
    bool is_used = false;
    // These two consider only the claims in this subtree.
    bool is_claimed = false;
    bool has_unclaimed_use = false;
    std::array<Tree, 2> children;
  };

  Node& GetOrCreate(Tree& tree);
  // Adds `claims` to the count of `range`, or marks the range as used if `claims` is 0.
  void Change(Tree& tree, Span span, Interval range, int claims);
  void TakeUnclaimedUses(Tree& tree, Span span, IntervalSet& taken);
  // Recomputes a node's flags after it or its children changed, and deletes it if it is empty.
  void Update(Tree& tree);

  Tree root_;
  size_t size_ = 0;
  uint64_t steps_ = 0;
};

}  // namespace halyard::internal

#endif  // HAL_LAYERS_CLAIMS_H_
