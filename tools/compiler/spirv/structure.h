// Turns a control-flow graph into nested branches and loops, as SPIR-V needs, without copying code.
//
// A block with one predecessor is placed in that one's branch. Any other is placed after its
// immediate dominator's branches, or after the loop that this dominator is in. Control falls
// through to it, and where control for other blocks falls through the same place, a flag that is
// set on its edges guards it. Graphs that came from plain `if`s and loops need no flag.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_STRUCTURE_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_STRUCTURE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/Function.h"

namespace halyard::compiler {

struct Step {
  enum Action : uint8_t {
    kResetFlag,  // Clears the flag of `block`.
    kRun,        // Runs the instructions of `block`, but for its terminator.
    kEdge,       // Sets the phis and the flag of `block`, as on coming from `from`.
    kBranch,     // Runs `body` or `otherwise`, by the condition of the terminator of `block`.
    kGuard,      // Runs `body` if the flag of `block` is set.
    kLoop,       // Repeats `body`, which is the loop whose header is `block`.
    kBreak,      // Leaves the innermost loop.
    kReturn,
  };

  Action action;
  const llvm::BasicBlock* block = nullptr;
  const llvm::BasicBlock* from = nullptr;
  std::vector<Step> body = {};
  std::vector<Step> otherwise = {};
  // Whether the source asks to unroll this loop, where LLVM could not, or forbids that.
  std::optional<bool> unroll = {};
};

struct Structure {
  std::vector<Step> steps;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> flagged;  // The blocks whose flags are read.
};

// The graph of `function` must be reducible and have no switch. Its loops must be in LLVM's
// simplified and closed (LCSSA) forms, so that only phis take values out of them.
Structure StructureOf(llvm::Function& function);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_STRUCTURE_H_
