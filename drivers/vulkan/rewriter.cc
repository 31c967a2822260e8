#include "drivers/vulkan/rewriter.h"

#include <algorithm>

namespace halyard::vulkan {

Rewriter::Rewriter(std::span<const uint32_t> code)
    : instructions_(InstructionsOf(code)), head_(code.begin(), code.begin() + kHeaderWords) {}

void Rewriter::RequireVersion(uint32_t version) {
  head_[kVersionWord] = std::max(head_[kVersionWord], version);
}

void Rewriter::Require(spv::Capability capability, const char* extension) {
  Emit(head_, spv::OpCapability, {capability});
  if (extension != nullptr) EmitExtension(extensions_, extension);
}

uint32_t Rewriter::Type(spv::Op op, std::initializer_list<uint32_t> operands) {
  for (const Instruction instruction : instructions_) {
    if (instruction.op() == op && std::ranges::equal(instruction.words(2), operands)) {
      return instruction[1];
    }
  }
  std::vector<uint32_t> key = operands;
  key.push_back(op);
  uint32_t& id = new_types_[key];
  if (id == 0) Emit(declarations_, op, {id = NewId()}, operands);
  return id;
}

uint32_t Rewriter::Address(const volatile void* pointer) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const uint32_t word = Type(spv::OpTypeInt, {32, 0});
  return Constant(spv::OpConstantComposite, Type(spv::OpTypeVector, {word, 2}),
                  {Constant(spv::OpConstant, word, {static_cast<uint32_t>(address)}),
                   Constant(spv::OpConstant, word, {static_cast<uint32_t>(address >> 32)})});
}

uint32_t Rewriter::Constant(spv::Op op, uint32_t type, std::initializer_list<uint32_t> operands) {
  const uint32_t id = NewId();
  Emit(declarations_, op, {type, id}, operands);
  return id;
}

std::vector<uint32_t> Rewriter::Write(
    absl::FunctionRef<void(Instruction instruction, std::vector<uint32_t>& out)> copy) {
  std::vector<uint32_t> out;
  const auto move_out = [&](std::vector<uint32_t>& part) {
    out.insert(out.end(), part.begin(), part.end());
    part.clear();
  };
  for (const Instruction instruction : instructions_) {
    if (instruction.op() != spv::OpCapability) move_out(extensions_);
    if (instruction.op() == spv::OpFunction) move_out(declarations_);
    copy(instruction, out);
  }
  out.insert(out.begin(), head_.begin(), head_.end());
  return out;
}

}  // namespace halyard::vulkan
