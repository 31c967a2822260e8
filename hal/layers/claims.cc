#include "hal/layers/claims.h"

#include <algorithm>
#include <utility>

namespace halyard::internal {

Claims::Span Claims::Span::Half(size_t side) const {
  const uint64_t middle = first + (last - first) / 2;
  return side == 0 ? Span{first, middle} : Span{middle + 1, last};
}

IntervalSet Claims::Remove(Interval range) {
  Change(root_, Span(), range, -1);
  IntervalSet taken;
  TakeUnclaimedUses(root_, Span(), taken);
  return taken;
}

bool Claims::Has(uint64_t address) const {
  const Node* node = root_.get();
  for (Span span; node != nullptr && !node->is_claimed;) {
    const size_t side = address > span.Half(0).last ? 1 : 0;
    span = span.Half(side);
    node = node->children[side].get();
  }
  return node != nullptr;
}

Claims::Node& Claims::GetOrCreate(Tree& tree) {
  if (!tree) {
    tree = std::make_unique<Node>();
    ++size_;
  }
  return *tree;
}

void Claims::Change(Tree& tree, Span span, Interval range, int claims) {
  if (range.upper() <= span.first || span.last < range.lower()) return;
  ++steps_;
  Node& node = GetOrCreate(tree);
  if (claims == 0 && node.is_used) return;
  if (range.lower() <= span.first && span.last < range.upper()) {
    node.claims += claims;
    node.is_used |= claims == 0;
  } else {
    for (const size_t side : {0, 1}) Change(node.children[side], span.Half(side), range, claims);
  }
  Update(tree);
}

void Claims::TakeUnclaimedUses(Tree& tree, Span span, IntervalSet& taken) {
  if (!tree) return;
  ++steps_;
  Update(tree);  // The parent may just have set `is_used` on this node.
  if (!tree || !tree->has_unclaimed_use) return;
  const bool is_used = std::exchange(tree->is_used, false);
  if (!tree->children[0] && !tree->children[1]) {
    taken.add(taken.end(), Interval(span.first, span.last + 1));
  } else {
    for (const size_t side : {0, 1}) {
      if (is_used) GetOrCreate(tree->children[side]).is_used = true;
      TakeUnclaimedUses(tree->children[side], span.Half(side), taken);
    }
  }
  Update(tree);
}

void Claims::Update(Tree& tree) {
  Node& node = *tree;
  const auto halves_that = [&node](bool Node::* property) {
    return std::ranges::count_if(node.children,
                                 [&](const Tree& child) { return child && *child.*property; });
  };
  if (halves_that(&Node::is_used) == 2) {
    node.is_used = true;
    for (Tree& child : node.children) {
      child->is_used = false;
      Update(child);
    }
  }
  node.is_claimed = node.claims > 0 || halves_that(&Node::is_claimed) == 2;
  node.has_unclaimed_use =
      !node.is_claimed && (node.is_used || halves_that(&Node::has_unclaimed_use) > 0);
  if (node.claims > 0 || node.is_used || node.children[0] || node.children[1]) return;
  tree.reset();
  --size_;
}

}  // namespace halyard::internal
