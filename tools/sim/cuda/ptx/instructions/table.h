// Finds an instruction's form.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_TABLE_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_TABLE_H_

#include <span>
#include <string_view>

#include "tools/sim/cuda/ptx/instructions/form.h"

namespace halyard::sim::cuda::ptx {

// How an operand is written.
enum class Shape { kScalar, kPredicate, kPair, kVector, kAddress };

// Whether an operand of this shape may stand for a letter of `Form::operands`.
bool Fits(char letter, Shape shape);

// Gives the form that is spelled by `words` (`ld`, `global`, `f32`) and takes operands of these
// shapes, and sets the handler, types and modifiers of `instruction`. Null if there is none.
const Form* FindForm(std::span<const std::string_view> words, std::span<const Shape> shapes,
                     Instruction& instruction);

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_TABLE_H_
