#include "tools/compiler/spirv/writer.h"

#include <algorithm>

#include "llvm/Support/MathExtras.h"

namespace halyard::compiler {
namespace {

constexpr uint32_t kVersion15 = 0x10500;

Words Concatenate(Words head, const Words& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

void Append(Words& out, uint32_t op, const Words& operands) {
  out.push_back(static_cast<uint32_t>(operands.size() + 1) << spv::WordCountShift | op);
  out.insert(out.end(), operands.begin(), operands.end());
}

Words Text(std::string_view text) {
  Words words(text.size() / sizeof(uint32_t) + 1);
  text.copy(reinterpret_cast<char*>(words.data()), text.size());
  return words;
}

uint64_t AllOnes(Kind kind) {
  return kind == Kind::kBool ? 1 : llvm::maskTrailingOnes<uint64_t>(BitsOf(kind));
}

}  // namespace

Writer::Writer(uint32_t level) : level_(level) {
  Require(spv::CapabilityShader);
  Require(spv::CapabilityInt64);
  Require(spv::CapabilityPhysicalStorageBufferAddresses);
  Require(spv::CapabilityVulkanMemoryModel);
  Require(spv::CapabilitySignedZeroInfNanPreserve);
  AddMode(spv::ExecutionModeSignedZeroInfNanPreserve, {32});
  Type(spv::OpTypeFunction, {Type(spv::OpTypeVoid)});
}

bool Writer::HasLevel(uint32_t level) {
  if (level > level_) least_missing_level_ = std::min(least_missing_level_, level);
  return level <= level_;
}

void Writer::Require(uint32_t capability, const char* extension) {
  capabilities_.insert(capability);
  if (extension != nullptr) extensions_.insert(extension);
}

void Writer::AddMode(spv::ExecutionMode mode, const Words& operands) {
  modes_.insert(Concatenate({function_, mode}, operands));
}

void Writer::Decorate(Id target, spv::Decoration decoration, const Words& operands) {
  Append(decorations_, spv::OpDecorate, Concatenate({target, decoration}, operands));
}

void Writer::DecorateMember(Id type, uint32_t member, spv::Decoration decoration,
                            const Words& operands) {
  Append(decorations_, spv::OpMemberDecorate, Concatenate({type, member, decoration}, operands));
}

void Writer::Name(Id target, std::string_view name) {
  Append(names_, spv::OpName, Concatenate({target}, Text(name)));
}

void Writer::NameMember(Id type, uint32_t member, std::string_view name) {
  Append(names_, spv::OpMemberName, Concatenate({type, member}, Text(name)));
}

Id Writer::Type(uint32_t op, const Words& operands) {
  Id& id = declared_[Concatenate({op}, operands)];
  if (id == 0) id = NewType(op, operands);
  return id;
}

Id Writer::NewType(uint32_t op, const Words& operands) {
  Append(declarations_, op, Concatenate({next_id_}, operands));
  return next_id_++;
}

Id Writer::TypeOf(Kind kind) {
  if (kind == Kind::kBool) return Type(spv::OpTypeBool);
  if (kind == Kind::kU32 || kind == Kind::kU64) return Unsigned(BitsOf(kind));
  if (kind == Kind::kF64) {
    Require(spv::CapabilityFloat64);
    AddMode(spv::ExecutionModeSignedZeroInfNanPreserve, {64});
  }
  return Type(spv::OpTypeFloat, {BitsOf(kind)});
}

Id Writer::Unsigned(uint32_t bits) {
  if (bits == 8) Require(spv::CapabilityInt8);
  if (bits == 16) Require(spv::CapabilityInt16);
  return Type(spv::OpTypeInt, {bits, 0});
}

Id Writer::Declare(uint32_t op, Id type, const Words& operands) {
  Id& id = declared_[Concatenate({op, type}, operands)];
  if (id == 0) Append(declarations_, op, Concatenate({type, id = next_id_++}, operands));
  return id;
}

Scalar Writer::Constant(Kind kind, uint64_t bits) {
  bits &= AllOnes(kind);
  if (kind == Kind::kBool) {
    const spv::Op op = bits != 0 ? spv::OpConstantTrue : spv::OpConstantFalse;
    return {this, Declare(op, TypeOf(kind)), kind, bits};
  }
  Words words = {llvm::Lo_32(bits), llvm::Hi_32(bits)};
  words.resize(BitsOf(kind) / 32);
  return {this, Declare(spv::OpConstant, TypeOf(kind), words), kind, bits};
}

Scalar Writer::SpecConstant(uint32_t spec_id, uint32_t fallback) {
  Id& id = spec_constants_[spec_id];
  if (id == 0) {
    Append(declarations_, spv::OpSpecConstant, {Unsigned(32), id = next_id_++, fallback});
    Decorate(id, spv::DecorationSpecId, {spec_id});
  }
  return {this, id, Kind::kU32};
}

Id Writer::Variable(spv::StorageClass storage, Id type) {
  const Id pointer = Pointer(storage, type);
  const bool is_local = storage == spv::StorageClassFunction;
  Append(is_local ? locals_ : declarations_, spv::OpVariable, {pointer, next_id_, storage});
  if (!is_local) interface_.push_back(next_id_);
  return next_id_++;
}

void Writer::Do(uint32_t op, const Words& operands) {
  Append(in_prologue_ ? prologue_ : body_, op, operands);
}

Id Writer::Emit(uint32_t op, Id type, const Words& operands) {
  Do(op, Concatenate({type, next_id_}, operands));
  return next_id_++;
}

Scalar Writer::Op(uint32_t op, Kind kind, const Words& operands) {
  return {this, Emit(op, TypeOf(kind), operands), kind};
}

Scalar Writer::Glsl(GLSLstd450 function, std::initializer_list<Scalar> operands) {
  Words ids;
  for (const Scalar& operand : operands) ids.push_back(operand.id);
  const Kind kind = operands.begin()->kind;
  return {this, Glsl(function, TypeOf(kind), ids), kind};
}

Id Writer::Glsl(GLSLstd450 function, Id type, const Words& operands) {
  return Emit(spv::OpExtInst, type, Concatenate({glsl_, function}, operands));
}

void Writer::InPrologue(Code code) {
  const bool was_in_prologue = std::exchange(in_prologue_, true);
  code();
  in_prologue_ = was_in_prologue;
}

void Writer::StartBlock(Id label) {
  Do(spv::OpLabel, {label});
  block_is_open_ = true;
}

void Writer::EndBlock(uint32_t op, const Words& operands) {
  if (std::exchange(block_is_open_, false)) Do(op, operands);
}

void Writer::If(Scalar condition, Code then, Code otherwise) {
  const Id first = next_id_++, end = next_id_++, second = otherwise ? next_id_++ : end;
  Do(spv::OpSelectionMerge, {end, spv::SelectionControlMaskNone});
  EndBlock(spv::OpBranchConditional, {condition.id, first, second});
  for (const auto& [label, code] : {std::pair(first, then), std::pair(second, otherwise)}) {
    if (!code) continue;
    StartBlock(label);
    code();
    EndBlock(spv::OpBranch, {end});
  }
  StartBlock(end);
}

void Writer::Loop(spv::LoopControlMask control, Code body) {
  const Id header = next_id_++, first = next_id_++, latch = next_id_++, end = next_id_++;
  EndBlock(spv::OpBranch, {header});
  StartBlock(header);
  Do(spv::OpLoopMerge, {end, latch, control});
  EndBlock(spv::OpBranch, {first});
  StartBlock(first);
  loop_ends_.push_back(end);
  body();
  loop_ends_.pop_back();
  EndBlock(spv::OpBranch, {latch});
  StartBlock(latch);
  EndBlock(spv::OpBranch, {header});
  StartBlock(end);
}

Words Writer::Finish(std::string_view name, const std::vector<std::string>& notes) const {
  const Id entry_label = next_id_;
  Words out = {spv::MagicNumber, kVersion15, /*generator=*/0, /*bound=*/entry_label + 1, 0};
  const auto add = [&](const Words& part) { out.insert(out.end(), part.begin(), part.end()); };
  for (const uint32_t capability : capabilities_) Append(out, spv::OpCapability, {capability});
  for (const std::string& extension : extensions_) Append(out, spv::OpExtension, Text(extension));
  Append(out, spv::OpExtInstImport, Concatenate({glsl_}, Text("GLSL.std.450")));
  Append(out, spv::OpMemoryModel,
         {spv::AddressingModelPhysicalStorageBuffer64, spv::MemoryModelVulkan});
  Append(
      out, spv::OpEntryPoint,
      Concatenate(Concatenate({spv::ExecutionModelGLCompute, function_}, Text(name)), interface_));
  for (const Words& mode : modes_) Append(out, spv::OpExecutionMode, mode);
  add(names_);
  for (const std::string& note : notes) Append(out, spv::OpModuleProcessed, Text(note));
  add(decorations_);
  add(declarations_);
  const Id nothing = declared_.at({spv::OpTypeVoid});
  Append(out, spv::OpFunction,
         {nothing, function_, spv::FunctionControlMaskNone,
          declared_.at({spv::OpTypeFunction, nothing})});
  Append(out, spv::OpLabel, {entry_label});
  add(locals_);
  add(prologue_);
  add(body_);
  if (block_is_open_) Append(out, spv::OpReturn, {});
  Append(out, spv::OpFunctionEnd, {});
  return out;
}

Scalar Apply(spv::Op op, Scalar a, Scalar b) { return a.writer->Op(op, a.kind, {a.id, b.id}); }

Scalar Compare(spv::Op op, Scalar a, Scalar b) {
  return a.writer->Op(op, Kind::kBool, {a.id, b.id});
}

// The operators fold what address arithmetic and packing most often produce, to keep modules small.

Scalar operator+(Scalar a, Scalar b) {
  if (a.constant && b.constant) return Like(a, *a.constant + *b.constant);
  if (a.constant == 0u) return b;
  return b.constant == 0u ? a : Apply(spv::OpIAdd, a, b);
}

Scalar operator-(Scalar a, Scalar b) { return Apply(spv::OpISub, a, b); }

Scalar operator*(Scalar a, Scalar b) {
  if (a.constant && b.constant) return Like(a, *a.constant * *b.constant);
  if (a.constant == 0u || b.constant == 0u) return Like(a, 0);
  return b.constant == 1u ? a : Apply(spv::OpIMul, a, b);
}

Scalar operator&(Scalar a, Scalar b) {
  if (a.constant && b.constant) return Like(a, *a.constant & *b.constant);
  if (b.constant == AllOnes(b.kind)) return a;
  return Apply(a.kind == Kind::kBool ? spv::OpLogicalAnd : spv::OpBitwiseAnd, a, b);
}

Scalar operator|(Scalar a, Scalar b) {
  if (a.constant && b.constant) return Like(a, *a.constant | *b.constant);
  if (a.constant == 0u) return b;
  if (b.constant == 0u) return a;
  return Apply(a.kind == Kind::kBool ? spv::OpLogicalOr : spv::OpBitwiseOr, a, b);
}

Scalar operator^(Scalar a, Scalar b) {
  return Apply(a.kind == Kind::kBool ? spv::OpLogicalNotEqual : spv::OpBitwiseXor, a, b);
}

Scalar operator<<(Scalar a, Scalar b) {
  if (a.constant && b.constant) return Like(a, *a.constant << *b.constant % 64);
  return b.constant == 0u ? a : Apply(spv::OpShiftLeftLogical, a, b);
}

Scalar operator>>(Scalar a, Scalar b) {
  if (a.constant && b.constant) return Like(a, *a.constant >> *b.constant % 64);
  return b.constant == 0u ? a : Apply(spv::OpShiftRightLogical, a, b);
}

Scalar operator~(Scalar a) {
  return a.writer->Op(a.kind == Kind::kBool ? spv::OpLogicalNot : spv::OpNot, a.kind, {a.id});
}

Scalar Exact(Scalar result) {
  result.writer->Decorate(result.id, spv::DecorationNoContraction);
  return result;
}

Scalar Select(Scalar condition, Scalar a, Scalar b) {
  if (condition.constant) return *condition.constant != 0 ? a : b;
  return a.writer->Op(spv::OpSelect, a.kind, {condition.id, a.id, b.id});
}

Scalar Bitcast(Scalar value, Kind kind) {
  if (value.kind == kind) return value;
  if (value.constant) return value.writer->Constant(kind, *value.constant);
  return value.writer->Op(spv::OpBitcast, kind, {value.id});
}

Scalar Resize(Scalar value, Kind kind) {
  Writer& writer = *value.writer;
  if (value.kind == kind) return value;
  if (value.constant) return writer.Constant(kind, *value.constant);
  if (kind == Kind::kBool) return Compare(spv::OpINotEqual, value & 1, Like(value, 0));
  if (value.kind != Kind::kBool) return writer.Op(spv::OpUConvert, kind, {value.id});
  return Select(value, writer.Constant(kind, 1), writer.Constant(kind, 0));
}

Scalar Mask(Scalar value, uint32_t bits) {
  return bits == BitsOf(value.kind) ? value : value & llvm::maskTrailingOnes<uint64_t>(bits);
}

Scalar Join(Scalar low, Scalar high) {
  Writer& writer = *low.writer;
  const Id pair = writer.Vector(writer.Unsigned(32), 2);
  return writer.Op(spv::OpBitcast, Kind::kU64,
                   {writer.Emit(spv::OpCompositeConstruct, pair, {low.id, high.id})});
}

}  // namespace halyard::compiler
