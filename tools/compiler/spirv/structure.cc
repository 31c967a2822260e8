#include "tools/compiler/spirv/structure.h"

#include <utility>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

namespace halyard::compiler {
namespace {

class Structurer {
 public:
  explicit Structurer(llvm::Function& function) : dominators_(function), loops_(dominators_) {
    for (const Block block : llvm::ReversePostOrderTraversal(&function)) {
      if (block->isEntryBlock() || IsNested(block)) continue;
      const Block dominator = dominators_[block]->getIDom()->getBlock();
      const llvm::Loop* left = nullptr;
      for (const llvm::Loop* loop = loops_.getLoopFor(dominator); loop != LoopAround(block);
           loop = loop->getParentLoop()) {
        left = loop;
      }
      (left != nullptr ? after_loop_[left] : after_block_[dominator]).push_back(block);
    }
    Place(&function.getEntryBlock(), result_.steps);
  }

  Structure Take() && { return std::move(result_); }

 private:
  using Block = const llvm::BasicBlock*;
  using Steps = std::vector<Step>;
  // The blocks that control may be on its way to when it falls out of some steps.
  using Pending = llvm::SmallSetVector<Block, 4>;

  // Returns the loop that `block` is placed in. A header is placed together with its own loop.
  const llvm::Loop* LoopAround(Block block) const {
    const llvm::Loop* loop = loops_.getLoopFor(block);
    return loops_.isLoopHeader(block) ? loop->getParentLoop() : loop;
  }

  // Returns true if `block` is placed in the branch of its only predecessor.
  bool IsNested(Block block) const {
    if (loops_.isLoopHeader(block)) return true;
    const Block predecessor = block->getSinglePredecessor();
    return predecessor != nullptr && loops_.getLoopFor(predecessor) == loops_.getLoopFor(block);
  }

  // Each of the following functions appends to `steps`.

  Pending Place(Block block, Steps& steps) {
    return loops_.isLoopHeader(block) ? PlaceLoop(*loops_.getLoopFor(block), steps)
                                      : PlaceBlock(block, steps);
  }

  Pending PlaceLoop(const llvm::Loop& loop, Steps& steps) {
    const std::vector<Block> later = after_loop_.lookup(&loop);
    for (const Block block : later) steps.push_back({Step::kResetFlag, block});
    Step step = {Step::kLoop, loop.getHeader()};
    const auto asks = [&](const char* name) { return llvm::getBooleanLoopAttribute(&loop, name); };
    if (asks("llvm.loop.unroll.full") || asks("llvm.loop.unroll.enable")) step.unroll = true;
    if (asks("llvm.loop.unroll.disable")) step.unroll = false;
    PlaceBlock(loop.getHeader(), step.body);
    steps.push_back(std::move(step));

    // SPIR-V leaves one loop at a time, so an exit from several is passed on outwards.
    llvm::SmallVector<llvm::BasicBlock*> exits;
    loop.getUniqueExitBlocks(exits);
    const llvm::Loop* outer = loop.getParentLoop();
    Pending pending;
    for (const Block exit : exits) {
      if (outer == nullptr || outer->contains(exit)) {
        pending.insert(exit);
      } else {
        result_.flagged.insert(exit);
        steps.push_back({.action = Step::kGuard, .block = exit, .body = {{Step::kBreak}}});
      }
    }
    return PlaceLater(later, std::move(pending), steps);
  }

  Pending PlaceBlock(Block block, Steps& steps) {
    const std::vector<Block> later = after_block_.lookup(block);
    for (const Block other : later) steps.push_back({Step::kResetFlag, other});
    steps.push_back({Step::kRun, block});
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
    if (branch == nullptr) {
      steps.push_back({Step::kReturn});
      return {};
    }
    if (branch->isUnconditional()) {
      return PlaceLater(later, Follow(block, branch->getSuccessor(0), steps), steps);
    }
    Step step = {Step::kBranch, block};
    Pending pending = Follow(block, branch->getSuccessor(0), step.body);
    const Pending other = Follow(block, branch->getSuccessor(1), step.otherwise);
    // If control does not fall out of one branch, the other can follow it, which nests less deeply.
    Steps rest;
    if (pending.empty() || other.empty()) rest.swap(pending.empty() ? step.otherwise : step.body);
    steps.push_back(std::move(step));
    std::ranges::move(rest, std::back_inserter(steps));
    pending.set_union(other);
    return PlaceLater(later, std::move(pending), steps);
  }

  Pending Follow(Block from, Block to, Steps& steps) {
    steps.push_back({Step::kEdge, to, from});
    const llvm::Loop* loop = loops_.getLoopFor(from);
    Pending pending;
    if (loop != nullptr && !loop->contains(to)) {
      steps.push_back({Step::kBreak});
    } else if (IsNested(to) && (loop == nullptr || to != loop->getHeader())) {
      pending = Place(to, steps);
    } else {
      pending.insert(to);
    }
    return pending;
  }

  Pending PlaceLater(const std::vector<Block>& blocks, Pending pending, Steps& steps) {
    for (const Block block : blocks) {
      pending.remove(block);
      if (pending.empty()) {
        pending = Place(block, steps);
        continue;
      }
      result_.flagged.insert(block);
      Step guard = {Step::kGuard, block};
      pending.set_union(Place(block, guard.body));
      steps.push_back(std::move(guard));
    }
    return pending;
  }

  const llvm::DominatorTree dominators_;
  const llvm::LoopInfo loops_;
  // The blocks that are not nested, each before its successors.
  llvm::DenseMap<Block, std::vector<Block>> after_block_;
  llvm::DenseMap<const llvm::Loop*, std::vector<Block>> after_loop_;
  Structure result_;
};

}  // namespace

Structure StructureOf(llvm::Function& function) { return Structurer(function).Take(); }

}  // namespace halyard::compiler
