// Chooses the type of each array's elements.
//
// An access that is wider than the element takes several. A store that is narrower takes two
// atomics in shared memory, since other invocations may be storing the rest of the element. So a
// shared array gets the type that its accesses, weighted by how often they run, cost least in.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_ELEMENTS_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_ELEMENTS_H_

#include <cstdint>
#include <deque>

#include "llvm/IR/Function.h"
#include "tools/compiler/spirv/pointers.h"

namespace halyard::compiler {

// Sets the elements and the units of the `arrays` that `pointers` has found in `kernel`.
void ChooseElements(llvm::Function& kernel, const Pointers& pointers, std::deque<Array>& arrays);

// Returns the element size with which the argument block holds a value that is no number.
uint32_t ArgumentElementBytes(uint64_t size_bytes, uint64_t alignment);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_ELEMENTS_H_
