// Translates one kernel into a SPIR-V module of its own.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_TRANSLATE_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_TRANSLATE_H_

#include <cstdint>

#include "tools/compiler/spirv/data.h"
#include "tools/compiler/spirv/program.h"
#include "tools/compiler/spirv/writer.h"

namespace halyard::compiler {

// Returns the module for a device of this `level`, and adds the variables that it uses to `data`.
Writer Translate(const Kernel& kernel, uint32_t level, Data& data);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_TRANSLATE_H_
