#include "cts/sim/amdgpu/isa/fail.h"

#include <array>
#include <charconv>

namespace halyard::sim::amdgpu::isa {

std::string Hex(uint64_t value) {
  std::array<char, 18> text = {'0', 'x'};
  return {text.begin(), std::to_chars(text.begin() + 2, text.end(), value, 16).ptr};
}

void Violation(const std::string& what) { throw Fault(Fault::Kind::kViolation, what); }

void Illegal(const std::string& what) { throw Fault(Fault::Kind::kIllegalInstruction, what); }

}  // namespace halyard::sim::amdgpu::isa
