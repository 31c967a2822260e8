// The builtins for cooperative matrices, whose sizes are specialization constants.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_TILES_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_TILES_H_

#include <cstdint>

#include "llvm/IR/Instructions.h"
#include "tools/compiler/spirv/context.h"

namespace halyard::compiler {

enum TileOperation : uint8_t {
  kTileSize,
  kTileZero,
  kTileCopy,
  kTileLoad,
  kTileStore,
  kTileMulAdd
};

// Returns the memory that `instruction` loads or stores a tile at, if that may be aligned to less
// than 16 bytes. Otherwise it returns null.
const llvm::Value* NarrowlyAlignedTileData(const llvm::Instruction& instruction);

Lanes TranslateTile(Context& context, const llvm::CallInst& call, uint32_t operation);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_TILES_H_
