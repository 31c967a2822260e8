#include "tools/sim/amdgpu/isa/instructions/values.h"

namespace halyard::sim::amdgpu::isa {

F16::F16(double value) : bits_(std::bit_cast<uint16_t>(static_cast<_Float16>(value))) {}

F16::operator double() const { return std::bit_cast<_Float16>(bits_); }

}  // namespace halyard::sim::amdgpu::isa
