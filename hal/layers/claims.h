// Ranges of addresses that buffers have, which may overlap, and the bytes of them that work has
// used.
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
  // Ends a claim that `Add` has made. Gives the used bytes that have lost their last claim, which
  // count as unused from now on.
  IntervalSet Remove(Interval range);
  // The range lies within claims.
  void Use(Interval range) { Change(root_, Span(), range, 0); }

  bool Has(uint64_t address) const;
  bool empty() const { return !root_; }

  // What it keeps, and how often a node has been visited.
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

  // The root stands for all addresses, and each child for half of those of its parent. A range is
  // noted in the highest nodes that lie within it.
  struct Node {
    int claims = 0;
    bool is_used = false;
    // These two know only the claims from here down.
    bool is_claimed = false;
    bool has_unclaimed_use = false;
    std::array<Tree, 2> children;
  };

  Node& Provide(Tree& tree);
  // Adds `claims` to those of the range. 0 marks it as used instead.
  void Change(Tree& tree, Span span, Interval range, int claims);
  void TakeUnclaimedUses(Tree& tree, Span span, IntervalSet& taken);
  // Follows any change of the node or of its children, and drops it if it says nothing.
  void Update(Tree& tree);

  Tree root_;
  size_t size_ = 0;
  uint64_t steps_ = 0;
};

}  // namespace halyard::internal

#endif  // HAL_LAYERS_CLAIMS_H_
