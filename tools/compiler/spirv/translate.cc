#include "tools/compiler/spirv/translate.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "tools/compiler/spirv/context.h"
#include "tools/compiler/spirv/error.h"
#include "tools/compiler/spirv/instructions.h"
#include "tools/compiler/spirv/structure.h"

namespace halyard::compiler {
namespace {

// Emits the steps of a kernel. Phis and flags are local variables, which every vendor's compiler
// turns back into values.
class StepEmitter {
 public:
  StepEmitter(Context& context, const Structure& structure)
      : context_(context), writer_(context.writer), structure_(structure) {}

  void Emit(const std::vector<Step>& steps) {
    // SPIR-V allows 1,023 levels, of which an instruction and the driver may need a few.
    constexpr uint32_t kMaxDepth = 1000;
    if (++depth_ > kMaxDepth) {
      Refuse(*context_.current, "has over 1,000 nested branches once its loops are unrolled");
    }
    for (const Step& step : steps) Emit(step);
    --depth_;
  }

 private:
  struct Local {
    Id variable;
    Kind kind;
  };

  void Emit(const Step& step) {
    const auto body = [&] { Emit(step.body); };
    switch (step.action) {
      case Step::kResetFlag:
        return SetFlag(step.block, false);
      case Step::kRun:
        return Run(*step.block);
      case Step::kEdge:
        SetPhis(*step.block, step.from);
        return SetFlag(step.block, true);
      case Step::kBranch:
        return writer_.If(context_.Operand(*step.block->getTerminator(), 0), body,
                          [&] { Emit(step.otherwise); });
      case Step::kGuard:
        return writer_.If(writer_.Load(LocalsOf(step.block)[0].variable, Kind::kBool), body);
      case Step::kLoop:
        if (!step.unroll) return writer_.Loop(spv::LoopControlMaskNone, body);
        return writer_.Loop(
            *step.unroll ? spv::LoopControlUnrollMask : spv::LoopControlDontUnrollMask, body);
      case Step::kBreak:
        return writer_.Break();
      case Step::kReturn:
        return writer_.Return();
    }
  }

  // Returns the variables of a phi, or the flag of a block.
  std::vector<Local> LocalsOf(const llvm::Value* value) {
    const auto [entry, is_new] = locals_.try_emplace(value);
    const auto add = [&](Kind kind) { entry->second.push_back({writer_.Local(kind), kind}); };
    if (!is_new) return entry->second;
    if (llvm::isa<llvm::BasicBlock>(value)) {
      add(Kind::kBool);
    } else if (context_.ArrayOf(value) != nullptr) {
      add(Kind::kU32);
    } else {
      for (const Lane& lane : LanesOf(value->getType(), context_.layout)) add(lane.kind);
    }
    return entry->second;
  }

  void SetFlag(const llvm::BasicBlock* block, bool value) {
    if (!structure_.flagged.contains(block)) return;
    writer_.Store(LocalsOf(block)[0].variable, writer_.Constant(Kind::kBool, value ? 1 : 0));
  }

  void SetPhis(const llvm::BasicBlock& block, const llvm::BasicBlock* from) {
    for (const llvm::PHINode& phi : block.phis()) {
      const llvm::Value* value = phi.getIncomingValueForBlock(from);
      if (llvm::isa<llvm::PoisonValue>(value)) continue;
      for (const auto& [local, lane] : llvm::zip(LocalsOf(&phi), context_.GetFor(value, &phi))) {
        writer_.Store(local.variable, lane);
      }
    }
  }

  void Run(const llvm::BasicBlock& block) {
    for (const llvm::Instruction& instruction : block) {
      context_.current = &instruction;
      if (llvm::isa<llvm::PHINode>(instruction)) {
        Lanes lanes;
        for (const Local& local : LocalsOf(&instruction)) {
          lanes.push_back(writer_.Load(local.variable, local.kind));
        }
        context_.Set(&instruction, lanes);
      } else if (!llvm::isa<llvm::BranchInst, llvm::ReturnInst, llvm::UnreachableInst>(
                     instruction)) {
        context_.Set(&instruction, TranslateInstruction(context_, instruction));
      }
    }
  }

  Context& context_;
  Writer& writer_;
  const Structure& structure_;
  uint32_t depth_ = 0;
  llvm::DenseMap<const llvm::Value*, std::vector<Local>> locals_;
};

void CheckJump(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call != nullptr && call->isIndirectCall()) {
    Refuse(instruction, "calls a function through a pointer or a virtual table");
  }
  if (llvm::isa<llvm::IndirectBrInst>(instruction)) Refuse(instruction, "has a computed goto");
}

void CheckAddresses(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  for (const llvm::Use& use : instruction.operands()) {
    if (call != nullptr && call->isCallee(&use)) continue;
    if (llvm::isa<llvm::Constant>(use) &&
        !llvm::isa<llvm::ConstantData, llvm::ConstantAggregate, llvm::GlobalVariable>(use)) {
      Refuse(instruction, "takes the address of a function, a label or an alias");
    }
  }
}

}  // namespace

Writer Translate(const Kernel& kernel, uint32_t level, Data& data) {
  // A call through a pointer is reported before the address that it needs, as the clearer cause.
  llvm::for_each(llvm::instructions(*kernel.function), CheckJump);
  llvm::for_each(llvm::instructions(*kernel.function), CheckAddresses);
  Context context(kernel, level, data);
  const Structure structure = StructureOf(*kernel.function);
  StepEmitter(context, structure).Emit(structure.steps);
  return std::move(context.writer);
}

}  // namespace halyard::compiler
