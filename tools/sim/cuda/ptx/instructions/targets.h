// Which architectures have an instruction.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_TARGETS_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_TARGETS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace halyard::sim::cuda::ptx {

// The oldest `.target` that has the instruction spelled by `words`: 80 for sm_80, or 0 for any.
uint32_t OldestTarget(std::span<const std::string_view> words, size_t operand_count);

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_TARGETS_H_
