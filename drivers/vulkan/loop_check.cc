#include "drivers/vulkan/loop_check.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <utility>

#include "drivers/vulkan/grammar.h"

namespace halyard::vulkan {
namespace {

using Operands = std::initializer_list<uint32_t>;

// Writes a copy of a module in which a wrapper replaces an entry point's function.
class LoopChecker {
 public:
  LoopChecker(std::span<const uint32_t> code, uint32_t kernel)
      : in_(InstructionsOf(code)),
        out_(code.begin(), code.begin() + kHeaderWords),
        kernel_(kernel) {}

  bool HasLoop() const { return std::ranges::count(in_, spv::OpLoopMerge, &Instruction::op) != 0; }

  std::vector<uint32_t> Write(uint64_t flag_address) && {
    const uint32_t wrapper = NewId();
    const auto others = std::ranges::find_if(
        in_, [](Instruction instruction) { return instruction.op() != spv::OpCapability; });
    const auto functions = std::ranges::find(in_, spv::OpFunction, &Instruction::op);
    Copy({in_.begin(), others}, wrapper);
    EnableAddresses();
    Copy({others, functions}, wrapper);
    Declare(flag_address);
    Copy({functions, in_.end()}, wrapper);
    AddWrapper(wrapper);
    return std::move(out_);
  }

 private:
  uint32_t NewId() { return out_[kIdBoundWord]++; }

  void Copy(std::span<const Instruction> instructions, uint32_t wrapper) {
    for (const Instruction instruction : instructions) {
      const size_t first = out_.size();
      out_.insert(out_.end(), instruction.words().begin(), instruction.words().end());
      const spv::Op op = instruction.op();
      if (op == spv::OpMemoryModel) {
        out_[first + 1] = spv::AddressingModelPhysicalStorageBuffer64;
      } else if (op == spv::OpEntryPoint && instruction[2] == kernel_) {
        out_[first + 2] = wrapper;
      } else if ((op == spv::OpExecutionMode || op == spv::OpExecutionModeId) &&
                 instruction[1] == kernel_) {
        out_[first + 1] = wrapper;
      } else if (op == spv::OpFunction && instruction[2] == kernel_) {
        void_ = instruction[1];
        kernel_type_ = instruction[4];
      }
    }
  }

  // Adds the capability and the extension for device addresses. Duplicates of these are legal.
  void EnableAddresses() {
    Emit(out_, spv::OpCapability, {spv::CapabilityPhysicalStorageBufferAddresses});
    EmitExtension(out_, "SPV_KHR_physical_storage_buffer");
  }

  // Finds or declares a type, since a module must not declare one twice.
  uint32_t Type(spv::Op op, Operands operands) {
    for (const Instruction instruction : in_) {
      if (instruction.op() == op && std::ranges::equal(instruction.words(2), operands)) {
        return instruction[1];
      }
    }
    const uint32_t id = NewId();
    Emit(out_, op, {id}, operands);
    return id;
  }

  uint32_t Number(uint32_t value) {
    const uint32_t id = NewId();
    Emit(out_, spv::OpConstant, {uint_, id, value});
    return id;
  }

  void Declare(uint64_t flag_address) {
    bool_ = Type(spv::OpTypeBool, {});
    uint_ = Type(spv::OpTypeInt, {32, 0});
    pointer_ = Type(spv::OpTypePointer, {spv::StorageClassPhysicalStorageBuffer, uint_});
    const uint32_t pair = Type(spv::OpTypeVector, {uint_, 2});
    zero_ = Number(0);
    one_ = Number(1);
    two_ = Number(2);
    const uint32_t low = Number(static_cast<uint32_t>(flag_address));
    const uint32_t high = Number(static_cast<uint32_t>(flag_address >> 32));
    address_ = NewId();
    Emit(out_, spv::OpConstantComposite, {pair, address_, low, high});
  }

  // Emits: kernel(); for (i = 0; i < 2; ++i) {} if (i != 2) *flag = 1;
  void AddWrapper(uint32_t wrapper) {
    const uint32_t start = NewId(), header = NewId(), body = NewId(), after = NewId();
    const uint32_t report = NewId(), end = NewId();
    const uint32_t i = NewId(), next = NewId(), goes_on = NewId(), was_cut = NewId();
    const uint32_t flag = NewId();
    Emit(out_, spv::OpFunction, {void_, wrapper, spv::FunctionControlMaskNone, kernel_type_});
    Emit(out_, spv::OpLabel, {start});
    Emit(out_, spv::OpFunctionCall, {void_, NewId(), kernel_});
    Emit(out_, spv::OpBranch, {header});

    Emit(out_, spv::OpLabel, {header});
    Emit(out_, spv::OpPhi, {uint_, i, zero_, start, next, body});
    Emit(out_, spv::OpULessThan, {bool_, goes_on, i, two_});
    Emit(out_, spv::OpLoopMerge, {after, body, spv::LoopControlDontUnrollMask});
    Emit(out_, spv::OpBranchConditional, {goes_on, body, after});
    Emit(out_, spv::OpLabel, {body});
    Emit(out_, spv::OpIAdd, {uint_, next, i, one_});
    Emit(out_, spv::OpBranch, {header});

    Emit(out_, spv::OpLabel, {after});
    Emit(out_, spv::OpINotEqual, {bool_, was_cut, i, two_});
    Emit(out_, spv::OpSelectionMerge, {end, spv::SelectionControlMaskNone});
    Emit(out_, spv::OpBranchConditional, {was_cut, report, end});
    Emit(out_, spv::OpLabel, {report});
    Emit(out_, spv::OpBitcast, {pointer_, flag, address_});
    Emit(out_, spv::OpStore, {flag, one_, spv::MemoryAccessAlignedMask, sizeof(uint32_t)});
    Emit(out_, spv::OpBranch, {end});
    Emit(out_, spv::OpLabel, {end});
    Emit(out_, spv::OpReturn, {});
    Emit(out_, spv::OpFunctionEnd, {});
  }

  std::vector<Instruction> in_;
  std::vector<uint32_t> out_;
  const uint32_t kernel_;
  // The ids of types and constants.
  uint32_t void_ = 0, kernel_type_ = 0, bool_ = 0, uint_ = 0, pointer_ = 0;
  uint32_t zero_ = 0, one_ = 0, two_ = 0, address_ = 0;
};

}  // namespace

void AddLoopCheck(std::vector<uint32_t>& code, uint32_t function, uint64_t flag_address) {
  LoopChecker checker(code, function);
  if (checker.HasLoop()) code = std::move(checker).Write(flag_address);
}

}  // namespace halyard::vulkan
