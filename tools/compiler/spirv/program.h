// Links the bitcode of a program's sources, and optimizes its kernels with LLVM's own passes.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_PROGRAM_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_PROGRAM_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "llvm/ADT/ArrayRef.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"

namespace halyard::compiler {

// A kernel with all its calls inlined, in the form that `Translate` takes.
struct Kernel {
  llvm::Function* function;
  // These are the members of its `Signature` in <halyard/kernel/vulkan_builtins.h>.
  std::array<uint32_t, 3> workgroup_size = {};
  std::vector<uint32_t> parameters = {};
};

struct Program {
  std::unique_ptr<llvm::Module> module;
  std::vector<Kernel> kernels = {};
  std::vector<const llvm::GlobalVariable*> globals = {};  // Those of HALYARD_GLOBAL, used or not.
};

// `sources` are clang's output before any optimization. The kernels in `excepted` are left out.
Program BuildProgram(llvm::LLVMContext& context,
                     llvm::ArrayRef<std::unique_ptr<llvm::MemoryBuffer>> sources,
                     llvm::ArrayRef<std::string> excepted);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_PROGRAM_H_
