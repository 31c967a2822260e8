#include "drivers/vulkan/loop_check.h"

#include <algorithm>
#include <cstddef>
#include <span>

#include "drivers/vulkan/rewriter.h"

namespace halyard::vulkan {
namespace {

// Writes a copy of a module in which a wrapper replaces an entry point's function.
class LoopChecker : private Rewriter {
 public:
  LoopChecker(std::span<const uint32_t> code, uint32_t kernel) : Rewriter(code), kernel_(kernel) {}

  bool HasLoop() const {
    return std::ranges::count(instructions(), spv::OpLoopMerge, &Instruction::op) != 0;
  }

  std::vector<uint32_t> Check(const void* flag) {
    Declare(flag);
    return Write([&](Instruction instruction, std::vector<uint32_t>& out) {
      const spv::Op op = instruction.op();
      if (op == spv::OpFunction && instruction[2] == kernel_) {
        void_ = instruction[1];
        kernel_type_ = instruction[4];
        AddWrapper(out);
      }
      const size_t first = out.size();
      out.insert(out.end(), instruction.words().begin(), instruction.words().end());
      if (op == spv::OpMemoryModel) {
        out[first + 1] = spv::AddressingModelPhysicalStorageBuffer64;
      } else if (op == spv::OpEntryPoint && instruction[2] == kernel_) {
        out[first + 2] = wrapper_;
      } else if ((op == spv::OpExecutionMode || op == spv::OpExecutionModeId) &&
                 instruction[1] == kernel_) {
        out[first + 1] = wrapper_;
      }
    });
  }

 private:
  uint32_t Number(uint32_t value) { return Constant(spv::OpConstant, uint_, {value}); }

  void Declare(const void* flag) {
    Require(spv::CapabilityPhysicalStorageBufferAddresses, "SPV_KHR_physical_storage_buffer");
    bool_ = Type(spv::OpTypeBool, {});
    uint_ = Type(spv::OpTypeInt, {32, 0});
    pointer_ = Type(spv::OpTypePointer, {spv::StorageClassPhysicalStorageBuffer, uint_});
    zero_ = Number(0);
    one_ = Number(1);
    two_ = Number(2);
    address_ = Address(flag);
  }

  // Emits: kernel(); for (i = 0; i < 2; ++i) {} if (i != 2) *flag = 1;
  void AddWrapper(std::vector<uint32_t>& out) {
    const uint32_t start = NewId(), header = NewId(), body = NewId(), after = NewId();
    const uint32_t report = NewId(), end = NewId();
    const uint32_t i = NewId(), next = NewId(), goes_on = NewId(), was_cut = NewId();
    const uint32_t flag = NewId();
    Emit(out, spv::OpFunction, {void_, wrapper_, spv::FunctionControlMaskNone, kernel_type_});
    Emit(out, spv::OpLabel, {start});
    Emit(out, spv::OpFunctionCall, {void_, NewId(), kernel_});
    Emit(out, spv::OpBranch, {header});

    Emit(out, spv::OpLabel, {header});
    Emit(out, spv::OpPhi, {uint_, i, zero_, start, next, body});
    Emit(out, spv::OpULessThan, {bool_, goes_on, i, two_});
    Emit(out, spv::OpLoopMerge, {after, body, spv::LoopControlDontUnrollMask});
    Emit(out, spv::OpBranchConditional, {goes_on, body, after});
    Emit(out, spv::OpLabel, {body});
    Emit(out, spv::OpIAdd, {uint_, next, i, one_});
    Emit(out, spv::OpBranch, {header});

    Emit(out, spv::OpLabel, {after});
    Emit(out, spv::OpINotEqual, {bool_, was_cut, i, two_});
    Emit(out, spv::OpSelectionMerge, {end, spv::SelectionControlMaskNone});
    Emit(out, spv::OpBranchConditional, {was_cut, report, end});
    Emit(out, spv::OpLabel, {report});
    Emit(out, spv::OpBitcast, {pointer_, flag, address_});
    Emit(out, spv::OpStore, {flag, one_, spv::MemoryAccessAlignedMask, sizeof(uint32_t)});
    Emit(out, spv::OpBranch, {end});
    Emit(out, spv::OpLabel, {end});
    Emit(out, spv::OpReturn, {});
    Emit(out, spv::OpFunctionEnd, {});
  }

  const uint32_t kernel_;
  const uint32_t wrapper_ = NewId();
  // The ids of types and constants.
  uint32_t void_ = 0, kernel_type_ = 0, bool_ = 0, uint_ = 0, pointer_ = 0;
  uint32_t zero_ = 0, one_ = 0, two_ = 0, address_ = 0;
};

}  // namespace

void AddLoopCheck(std::vector<uint32_t>& code, uint32_t function, const void* flag) {
  LoopChecker checker(code, function);
  if (checker.HasLoop()) code = checker.Check(flag);
}

}  // namespace halyard::vulkan
