// `mma` and `wmma`, whose shapes, types and long operands do not fit the instruction table.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_MATRIX_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_MATRIX_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tools/sim/cuda/ptx/program.h"

namespace halyard::sim::cuda::ptx {

// Places in the `slots` of these instructions. The first is an index into `Function::fragments`.
inline constexpr size_t kFragmentsSlot = 0;
inline constexpr size_t kAddressSlot = 1;
inline constexpr size_t kStrideSlot = 2;

struct MatrixForm {
  std::string_view operands;        // As in a `Form`. A final `a`, the stride, may be left out.
  std::vector<Fragment> fragments;  // One for each vector, with as many slots as it must have.
};

// Gives the form that `words` spell, and sets the handler and modifiers of `instruction`.
std::optional<MatrixForm> FindMatrixForm(std::span<const std::string_view> words,
                                         Instruction& instruction);

// The stride, in elements, of a matrix that has no gaps in memory.
inline uint32_t PackedStride(const Fragment& fragment) {
  return fragment.column_major ? fragment.rows : fragment.columns;
}

const Instruction* Mma(Thread& thread, const Instruction& in);
const Instruction* WmmaMma(Thread& thread, const Instruction& in);
const Instruction* WmmaLoad(Thread& thread, const Instruction& in);
const Instruction* WmmaStore(Thread& thread, const Instruction& in);

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_MATRIX_H_
