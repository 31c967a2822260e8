#include "tools/compiler/spirv/atomics.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Instructions.h"
#include "tools/compiler/spirv/error.h"
#include "tools/compiler/spirv/floats.h"
#include "tools/compiler/spirv/integers.h"

namespace halyard::compiler {
namespace {

using llvm::AtomicOrdering;
using Update = llvm::AtomicRMWInst;

constexpr uint32_t kInBuffers = spv::MemorySemanticsUniformMemoryMask;
constexpr uint32_t kInShared = spv::MemorySemanticsWorkgroupMemoryMask;
constexpr uint32_t kPublishes = spv::MemorySemanticsMakeAvailableMask;
constexpr uint32_t kObserves = spv::MemorySemanticsMakeVisibleMask;

// Orders are kept by fences around relaxed atomics. Vulkan has no sequential consistency, so that
// order only releases and acquires.
void EmitFence(Context& context, bool releases, bool acquires) {
  if (!releases && !acquires) return;
  uint32_t semantics = spv::MemorySemanticsAcquireReleaseMask | kPublishes | kObserves;
  if (!acquires) semantics = spv::MemorySemanticsReleaseMask | kPublishes;
  if (!releases) semantics = spv::MemorySemanticsAcquireMask | kObserves;
  context.writer.Do(
      spv::OpMemoryBarrier,
      {context.memory.ScopeOf({}), context.writer.U32(semantics | kInBuffers | kInShared).id});
}

AtomicOrdering OrderingOf(const llvm::Instruction& instruction) {
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) return load->getOrdering();
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    return store->getOrdering();
  }
  if (const auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction)) {
    return fence->getOrdering();
  }
  if (const auto* update = llvm::dyn_cast<Update>(&instruction)) return update->getOrdering();
  return llvm::cast<llvm::AtomicCmpXchgInst>(instruction).getMergedOrdering();
}

spv::Op InstructionFor(Update::BinOp operation) {
  switch (operation) {
    case Update::Xchg:
      return spv::OpAtomicExchange;
    case Update::Add:
      return spv::OpAtomicIAdd;
    case Update::Sub:
      return spv::OpAtomicISub;
    case Update::And:
      return spv::OpAtomicAnd;
    case Update::Or:
      return spv::OpAtomicOr;
    case Update::Xor:
      return spv::OpAtomicXor;
    case Update::Max:
      return spv::OpAtomicSMax;
    case Update::Min:
      return spv::OpAtomicSMin;
    case Update::UMax:
      return spv::OpAtomicUMax;
    case Update::UMin:
      return spv::OpAtomicUMin;
    default:
      return spv::OpNop;
  }
}

// One atomic instruction at one place. Its values are the bits of its type.
class Atomic {
 public:
  Atomic(Context& context, const llvm::Instruction& instruction, const Place& place)
      : context_(context),
        writer_(context.writer),
        instruction_(instruction),
        place_(place),
        type_(AccessOf(instruction).second),
        bits_(context.layout.getTypeSizeInBits(type_)),
        kind_(bits_ > 32 ? Kind::kU64 : Kind::kU32) {
    if (bits_ > 64 || type_->isVectorTy()) {
      Refuse(instruction, "has an atomic vector or one of over 64 bits");
    }
  }

  Lanes Translate() {
    const Scalar old = Run();
    if (llvm::isa<llvm::StoreInst>(instruction_)) return {};
    Lanes lanes = {Bitcast(old, LanesOf(type_, context_.layout)[0].kind)};
    if (llvm::isa<llvm::AtomicCmpXchgInst>(instruction_)) {
      lanes.push_back(Compare(spv::OpIEqual, old, Bits(1)));
    }
    return lanes;
  }

 private:
  // Returns the old value.
  Scalar Run() {
    const auto* update = llvm::dyn_cast<Update>(&instruction_);
    if (update != nullptr && update->getOperation() == Update::FAdd && type_->isFloatTy() &&
        place_.array == nullptr && writer_.HasLevel(2)) {
      writer_.Require(spv::CapabilityAtomicFloat32AddEXT, "SPV_EXT_shader_atomic_float_add");
      const Id pointer = context_.memory.BufferPointer(place_.position, writer_.TypeOf(Kind::kF32));
      return Bitcast(
          writer_.Op(spv::OpAtomicFAddEXT, Kind::kF32,
                     {pointer, Scope(), Relaxed(), context_.Operand(instruction_, 1).id}),
          kind_);
    }
    const Element element = context_.memory.Locate(place_, bits_ / 8, 0, /*wide=*/bits_ > 32);
    if (place_.is_private()) {
      const Scalar whole = writer_.Load(element.pointer, element.kind());
      writer_.Store(element.pointer, Changed(element, whole));
      return Part(element, whole);
    }
    if (element.kind() == Kind::kU64) writer_.Require(spv::CapabilityInt64Atomics);
    if (llvm::isa<llvm::LoadInst>(instruction_)) return Part(element, Load(element));
    if (8 * element.bytes != bits_) return Retry(element);
    if (llvm::isa<llvm::StoreInst>(instruction_)) {
      writer_.Do(spv::OpAtomicStore, {element.pointer, Scope(), Relaxed(), Bits(0).id});
      return {};
    }
    if (update == nullptr) return Exchange(element, Bits(1), Bits(2));
    const spv::Op op = InstructionFor(update->getOperation());
    if (op == spv::OpNop) return Retry(element);
    return writer_.Op(op, kind_, {element.pointer, Scope(), Relaxed(), Bits(1).id});
  }

  Scalar Bits(unsigned operand) {
    const Scalar bits = Bitcast(context_.GetAsData(instruction_.getOperand(operand))[0], kind_);
    // Mesa 22.3 aborts if the operand of an integer atomic in a buffer has been a float.
    return place_.array != nullptr || bits.constant ? bits : context_.interface.Hide(bits);
  }

  Id Scope() { return context_.memory.ScopeOf(place_); }
  Id Relaxed() { return writer_.U32(spv::MemorySemanticsMaskNone).id; }

  Scalar Load(const Element& element) {
    return writer_.Op(spv::OpAtomicLoad, element.kind(), {element.pointer, Scope(), Relaxed()});
  }

  Scalar Exchange(const Element& element, Scalar expected, Scalar wanted) {
    return writer_.Op(spv::OpAtomicCompareExchange, element.kind(),
                      {element.pointer, Scope(), Relaxed(), Relaxed(), wanted.id, expected.id});
  }

  Scalar Part(const Element& element, Scalar whole) const {
    return Mask(Resize(whole >> element.shift_bits, kind_), bits_);
  }

  Scalar Changed(const Element& element, Scalar whole) {
    const Scalar old = Part(element, whole);
    return whole ^ Resize(old ^ Next(old), element.kind()) << element.shift_bits;
  }

  // Exchanges the whole element until no other invocation has come between.
  Scalar Retry(const Element& element) {
    const Id seen = writer_.Local(element.kind()), replaced = writer_.Local(element.kind());
    writer_.Store(seen, Load(element));
    writer_.Loop(spv::LoopControlMaskNone, [&] {
      const Scalar expected = writer_.Load(seen, element.kind());
      const Scalar found = Exchange(element, expected, Changed(element, expected));
      writer_.Store(seen, found);
      writer_.If(Compare(spv::OpIEqual, found, expected), [&] {
        writer_.Store(replaced, found);
        writer_.Break();
      });
    });
    return Part(element, writer_.Load(replaced, element.kind()));
  }

  Scalar Next(Scalar old) {
    if (llvm::isa<llvm::LoadInst>(instruction_)) return old;
    if (llvm::isa<llvm::StoreInst>(instruction_)) return Bits(0);
    const Scalar value = Bits(1);
    const auto* update = llvm::dyn_cast<Update>(&instruction_);
    if (update == nullptr) return Select(Compare(spv::OpIEqual, old, value), Bits(2), old);
    const auto keep_if = [&](llvm::CmpInst::Predicate predicate) {
      return Select(CompareIntegers(predicate, {{old}, bits_}, {{value}, bits_}), old, value);
    };
    const auto on_floats = [&](auto calculate) {
      const Kind lane = LanesOf(type_, context_.layout)[0].kind;
      const Scalar result =
          calculate(Widen(Bitcast(old, lane), type_), Widen(Bitcast(value, lane), type_));
      return Bitcast(Round(context_.interface, result, type_), kind_);
    };
    switch (update->getOperation()) {
      case Update::Xchg:
        return value;
      case Update::Add:
        return Mask(old + value, bits_);
      case Update::Sub:
        return Mask(old - value, bits_);
      case Update::And:
        return old & value;
      case Update::Nand:
        return Mask(~(old & value), bits_);
      case Update::Or:
        return old | value;
      case Update::Xor:
        return old ^ value;
      case Update::Max:
        return keep_if(llvm::CmpInst::ICMP_SGT);
      case Update::Min:
        return keep_if(llvm::CmpInst::ICMP_SLT);
      case Update::UMax:
        return keep_if(llvm::CmpInst::ICMP_UGT);
      case Update::UMin:
        return keep_if(llvm::CmpInst::ICMP_ULT);
      case Update::FAdd:
        return on_floats([](Scalar a, Scalar b) { return Apply(spv::OpFAdd, a, b); });
      case Update::FSub:
        return on_floats([](Scalar a, Scalar b) { return Apply(spv::OpFSub, a, b); });
      case Update::FMax:
        return on_floats([&](Scalar a, Scalar b) { return writer_.Glsl(GLSLstd450NMax, {a, b}); });
      case Update::FMin:
        return on_floats([&](Scalar a, Scalar b) { return writer_.Glsl(GLSLstd450NMin, {a, b}); });
      default:
        Refuse(instruction_,
               "has the atomic operation " + Update::getOperationName(update->getOperation()));
    }
  }

  Context& context_;
  Writer& writer_;
  const llvm::Instruction& instruction_;
  const Place& place_;
  llvm::Type* const type_;
  const uint32_t bits_;
  const Kind kind_;
};

// Whether a kernel may read or write buffers in some part of its run.
struct BufferUse {
  bool reads = false;
  bool writes = false;
};

void AddBufferUse(Context& context, const llvm::Instruction& instruction, BufferUse& use) {
  if (!instruction.mayReadOrWriteMemory()) return;
  const auto is_buffer = [&](const llvm::Value* operand) {
    return operand->getType()->isPointerTy() && !llvm::isa<llvm::Function>(operand) &&
           context.pointers.TargetsOf(operand).buffer;
  };
  if (llvm::none_of(instruction.operands(), is_buffer)) return;
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  use.reads |= instruction.mayReadFromMemory();
  use.writes |= call != nullptr ? call->getCalledOperand()->getName().ends_with("_store")
                                : instruction.mayWriteToMemory();
}

// Returns the use of buffers in the `own` instructions of `block`, and in all the blocks that it
// leads to in this direction.
template <typename Direction>
BufferUse UseAround(Context& context, const llvm::BasicBlock* block, auto own) {
  BufferUse use;
  for (const llvm::Instruction& instruction : own) AddBufferUse(context, instruction, use);
  llvm::df_iterator_default_set<const llvm::BasicBlock*> seen;
  for (const llvm::BasicBlock* neighbour : llvm::children<Direction>(block)) {
    for (const llvm::BasicBlock* other : llvm::depth_first_ext(Direction(neighbour), seen)) {
      for (const llvm::Instruction& instruction : *other) AddBufferUse(context, instruction, use);
    }
  }
  return use;
}

// Whether a buffer may be written after `barrier` and before the next barrier of its kind.
bool WritesBeforeNextBarrier(Context& context, const llvm::CallInst& barrier) {
  BufferUse use;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> seen;
  llvm::SmallVector<const llvm::Instruction*> pending = {barrier.getNextNode()};
  while (!pending.empty()) {
    const llvm::Instruction* instruction = pending.pop_back_val();
    const auto* call = llvm::dyn_cast<llvm::CallInst>(instruction);
    if (call != nullptr && call->getCalledOperand() == barrier.getCalledOperand()) continue;
    AddBufferUse(context, *instruction, use);
    if (!instruction->isTerminator()) {
      pending.push_back(instruction->getNextNode());
      continue;
    }
    for (const llvm::BasicBlock* next : llvm::successors(instruction)) {
      if (seen.insert(next).second) pending.push_back(&next->front());
    }
  }
  return use.writes;
}

}  // namespace

Lanes TranslateAtomic(Context& context, const llvm::Instruction& instruction) {
  const AtomicOrdering ordering = OrderingOf(instruction);
  const bool releases = llvm::isReleaseOrStronger(ordering),
             acquires = llvm::isAcquireOrStronger(ordering);
  if (llvm::isa<llvm::FenceInst>(instruction)) {
    EmitFence(context, releases, acquires);
    return {};
  }
  EmitFence(context, releases, /*acquires=*/false);
  const Lanes result = context.Visit(AccessOf(instruction).first, [&](const Place& place) {
    return Atomic(context, instruction, place).Translate();
  });
  EmitFence(context, /*releases=*/false, acquires);
  return result;
}

// Making the writes to buffers visible costs later loads their caches, so it is done only where a
// write may come before the barrier. Where only reads do, it is enough that they end first, and
// only the last barrier before a write waits for that. So a loop's loads may cross its barriers.
void EmitBarrier(Context& context, const llvm::Instruction& call, spv::Scope scope) {
  const llvm::BasicBlock* block = call.getParent();
  const BufferUse before = UseAround<llvm::Inverse<const llvm::BasicBlock*>>(
      context, block, llvm::make_range(block->begin(), call.getIterator()));
  const BufferUse after = UseAround<const llvm::BasicBlock*>(
      context, block, llvm::make_range(call.getIterator(), block->end()));
  const bool publishes = before.writes && (after.reads || after.writes);
  const bool orders = !publishes && before.reads &&
                      WritesBeforeNextBarrier(context, llvm::cast<llvm::CallInst>(call));

  Writer& writer = context.writer;
  const Id among = writer.U32(scope).id;
  const auto fence = [&](uint32_t order) {
    if (orders) writer.Do(spv::OpMemoryBarrier, {among, writer.U32(order | kInBuffers).id});
  };
  const uint32_t semantics = spv::MemorySemanticsAcquireReleaseMask | kPublishes | kObserves |
                             kInShared | (publishes ? kInBuffers : 0);
  fence(spv::MemorySemanticsReleaseMask);
  writer.Do(spv::OpControlBarrier, {among, among, writer.U32(semantics).id});
  fence(spv::MemorySemanticsAcquireMask);
}

}  // namespace halyard::compiler
