// The functions of <halyard/kernel/vulkan_builtins.h>.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_BUILTINS_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_BUILTINS_H_

#include <cstdint>

#include "llvm/ADT/StringRef.h"
#include "llvm/IR/Instructions.h"
#include "tools/compiler/spirv/lanes.h"

namespace halyard::compiler {

class Context;

enum class Effect : uint8_t {
  kPure,
  kCollective,    // It depends on the other lanes, and touches no memory.
  kTile,          // It depends on the other lanes, and touches what its arguments point to.
  kSynchronizes,  // It is a barrier.
};

struct Builtin {
  const char* name;
  Effect effect;
  // Gets `code` as its last argument.
  Lanes (*translate)(Context& context, const llvm::CallInst& call, uint32_t code);
  uint32_t code = 0;
};

// Returns null if `name` is no builtin's.
const Builtin* FindBuiltin(llvm::StringRef name);

// Returns an argument of a builtin that must be a constant below `limit`.
uint32_t ConstantOperand(const llvm::CallInst& call, unsigned index, uint32_t limit);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_BUILTINS_H_
