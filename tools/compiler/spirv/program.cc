#include "tools/compiler/spirv/program.h"

#include "llvm-c/TargetMachine.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/ModRef.h"
#include "tools/compiler/spirv/builtins.h"
#include "tools/compiler/spirv/error.h"
#include "tools/compiler/spirv/expand.h"
#include "tools/compiler/spirv/pointers.h"

namespace halyard::compiler {
namespace {

// The code is optimized as for NVIDIA's GPUs, whose costs are near enough to those of any other.
void RunPasses(llvm::Module& module, const char* passes) {
  static const LLVMTargetMachineRef machine = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    return LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), "nvptx64-nvidia-cuda", "", "",
                                   LLVMCodeGenLevelAggressive, LLVMRelocDefault,
                                   LLVMCodeModelDefault);
  }();
  const LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetLoopVectorization(options, false);
  LLVMPassBuilderOptionsSetLoopInterleaving(options, false);
  const LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), passes, machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) Fail(LLVMGetErrorMessage(error));
}

std::unique_ptr<llvm::Module> Link(llvm::LLVMContext& context,
                                   llvm::ArrayRef<std::unique_ptr<llvm::MemoryBuffer>> sources) {
  // The first source is linked too. Otherwise it would keep apart the structs of equal layout that
  // the linker merges in the others, and a call's type could differ from its function's.
  auto whole = std::make_unique<llvm::Module>("kernels", context);
  llvm::Linker linker(*whole);
  for (const auto& source : sources) {
    llvm::Expected<std::unique_ptr<llvm::Module>> part = llvm::parseBitcodeFile(*source, context);
    if (!part) Fail(source->getBufferIdentifier() + ": " + llvm::toString(part.takeError()));
    if (linker.linkInModule(std::move(*part))) Fail("the sources cannot be linked");
  }
  return whole;
}

Kernel ReadSignature(llvm::Function& function) {
  llvm::GlobalVariable* signature =
      function.getParent()->getNamedGlobal(("halyard_signature_" + function.getName()).str());
  if (signature == nullptr) {
    Fail("kernel '" + function.getName() + "' is not declared with a macro of <halyard/kernel.h>");
  }
  const auto word = [&](uint64_t index) {
    const llvm::Constant* value = llvm::ConstantFoldLoadFromConst(
        signature->getInitializer(), llvm::Type::getInt32Ty(function.getContext()),
        llvm::APInt(64, index * sizeof(uint32_t)), function.getDataLayout());
    return static_cast<uint32_t>(value->getUniqueInteger().getZExtValue());
  };
  Kernel kernel = {&function, {word(0), word(1), word(2)}};
  for (unsigned i = 0; i < function.arg_size(); ++i) kernel.parameters.push_back(word(3 + i));
  return kernel;
}

// A kernel that only forwards its parameters to a body takes their names from that.
void NameParameters(llvm::Function& kernel) {
  if (kernel.arg_empty() || kernel.getArg(0)->getName() != "forwarded") return;
  const llvm::Function* body = nullptr;
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call)) body = call->getCalledFunction();
  }
  if (body == nullptr) return;
  for (const auto& [own, named] :
       llvm::zip(llvm::reverse(kernel.args()), llvm::reverse(body->args()))) {
    own.setName(named.getName());
  }
}

// Clang must assume that a builtin touches any memory and depends on which lanes run it.
void DescribeBuiltin(llvm::Function& function, Effect effect) {
  if (effect == Effect::kSynchronizes) return;
  function.setWillReturn();
  function.setNoSync();
  if (effect == Effect::kCollective) {
    function.setMemoryEffects(llvm::MemoryEffects::inaccessibleMemOnly());
  }
  if (effect == Effect::kTile) {
    function.setMemoryEffects(llvm::MemoryEffects::inaccessibleOrArgMemOnly());
  }
  if (effect != Effect::kPure) return;
  function.setNotConvergent();
  function.setSpeculatable();
  for (llvm::User* call : function.users()) llvm::cast<llvm::CallBase>(call)->setNotConvergent();
}

void MarkForInlining(llvm::Function& function) {
  function.removeFnAttr(llvm::Attribute::NoInline);
  function.removeFnAttr(llvm::Attribute::OptimizeNone);
  function.addFnAttr(llvm::Attribute::AlwaysInline);
  function.addFnAttr("no-jump-tables", "true");  // A switch must not become a table in memory.
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
      call->removeFnAttr(llvm::Attribute::NoInline);
    }
  }
}

// Tells the optimizer a workgroup size that the kernel declares, and the range of ids in it.
void FoldWorkgroupSize(const Kernel& kernel) {
  if (kernel.workgroup_size[0] == 0) return;
  for (llvm::Instruction& instruction : llvm::instructions(*kernel.function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr) continue;
    const llvm::StringRef name = call->getCalledOperand()->getName();
    const bool is_size = name == "halyard_vulkan_workgroup_size";
    if (!is_size && name != "halyard_vulkan_local_id") continue;
    const uint32_t size = kernel.workgroup_size[ConstantOperand(*call, 0, /*limit=*/3)];
    if (is_size) {
      call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), size));
    } else {
      call->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, size)});
    }
  }
}

// Fails at the first line that a global's constructor would have to run.
void RefuseConstructors(const llvm::Module& module) {
  constexpr char kMessage[] =
      "a global variable needs a constant initializer, since no GPU runs its constructor";
  const llvm::GlobalVariable* list = module.getNamedGlobal("llvm.global_ctors");
  if (list == nullptr || list->getInitializer()->isNullValue()) return;
  const auto& first = *llvm::cast<llvm::Function>(
      list->getInitializer()->getAggregateElement(0u)->getAggregateElement(1));
  Fail(first.getEntryBlock().front(), kMessage);
}

}  // namespace

Program BuildProgram(llvm::LLVMContext& context,
                     llvm::ArrayRef<std::unique_ptr<llvm::MemoryBuffer>> sources,
                     llvm::ArrayRef<std::string> excepted) {
  Program program = {Link(context, sources)};
  llvm::Module& module = *program.module;
  for (llvm::Function& function : module) {
    if (const Builtin* builtin = FindBuiltin(function.getName())) {
      DescribeBuiltin(function, builtin->effect);
    }
    if (function.isDeclaration()) continue;
    MarkForInlining(function);
    function.setComdat(nullptr);
    const bool is_kernel = function.getCallingConv() == llvm::CallingConv::PTX_Kernel &&
                           !llvm::is_contained(excepted, function.getName());
    function.setLinkage(is_kernel ? llvm::Function::ExternalLinkage
                                  : llvm::Function::InternalLinkage);
    if (!is_kernel) continue;
    NameParameters(function);
    program.kernels.push_back(ReadSignature(function));
  }
  llvm::GlobalVariable* dynamic_shared = nullptr;
  for (llvm::GlobalVariable& variable : module.globals()) {
    // Every shared variable without a definition names the launch's memory.
    if (variable.isDeclaration() && IsShared(variable)) {
      if (dynamic_shared == nullptr) dynamic_shared = &variable;
      if (dynamic_shared != &variable) variable.replaceAllUsesWith(dynamic_shared);
    }
    if (variable.isDeclaration() || variable.hasAppendingLinkage()) continue;
    // The optimizer must leave a mutable variable whole, since kernels of other levels share it.
    const bool is_mutable = !variable.isConstant() && !IsShared(variable);
    variable.setComdat(nullptr);
    variable.setLinkage(is_mutable ? llvm::Function::ExternalLinkage
                                   : llvm::Function::InternalLinkage);
    if (is_mutable && variable.hasProtectedVisibility()) program.globals.push_back(&variable);
  }

  RunPasses(module, "globaldce,function(sroa,early-cse,simplifycfg),always-inline");
  for (const Kernel& kernel : program.kernels) FoldWorkgroupSize(kernel);
  RunPasses(module,
            "default<O3>,require<libcall-lowering-info>,"
            "function(load-store-vectorizer,scalarizer,expand-ir-insts<O3>)");
  if (!program.kernels.empty()) RefuseConstructors(module);
  for (const Kernel& kernel : program.kernels) ExpandIntrinsics(*kernel.function);
  RunPasses(module,
            "function(early-cse,adce,lower-switch,unreachableblockelim,fix-irreducible,"
            "loop-simplify,lcssa)");
  for (const Kernel& kernel : program.kernels) ExpandConstants(*kernel.function);
  return program;
}

}  // namespace halyard::compiler
