#include "tools/compiler/spirv/builtins.h"

#include "llvm/IR/Constants.h"
#include "spirv_abi.h"
#include "tools/compiler/spirv/atomics.h"
#include "tools/compiler/spirv/context.h"
#include "tools/compiler/spirv/error.h"
#include "tools/compiler/spirv/tiles.h"

namespace halyard::compiler {
namespace {

using Call = const llvm::CallInst&;

Id SubgroupScope(Writer& writer, spv::Capability capability) {
  writer.Require(spv::CapabilityGroupNonUniform);
  writer.Require(capability);
  return writer.U32(spv::ScopeSubgroup).id;
}

Lanes Axis(Context& context, Call call, uint32_t builtin) {
  const uint32_t axis = ConstantOperand(call, 0, /*limit=*/3);
  if (builtin == spv::BuiltInWorkgroupSize) return {context.interface.WorkgroupSize(axis)};
  return {context.interface.Input(static_cast<spv::BuiltIn>(builtin), axis)};
}

Lanes SubgroupInput(Context& context, Call /*call*/, uint32_t builtin) {
  context.writer.Require(spv::CapabilityGroupNonUniform);
  return {context.interface.Input(static_cast<spv::BuiltIn>(builtin))};
}

Lanes DriverFlag(Context& context, Call /*call*/, uint32_t spec_id) {
  return {context.writer.SpecConstant(spec_id, /*fallback=*/0)};
}

Lanes Barrier(Context& context, Call call, uint32_t scope) {
  if (scope == spv::ScopeSubgroup) context.writer.Require(spv::CapabilityGroupNonUniform);
  EmitBarrier(context, call, static_cast<spv::Scope>(scope));
  return {};
}

Lanes Reduce(Context& context, Call call, uint32_t op) {
  const Scalar value = context.Operand(call, 0);
  const Id scope = SubgroupScope(context.writer, spv::CapabilityGroupNonUniformArithmetic);
  return {context.writer.Op(op, value.kind, {scope, spv::GroupOperationReduce, value.id})};
}

Lanes Shuffle(Context& context, Call call, uint32_t op) {
  const Id scope = SubgroupScope(context.writer, spv::CapabilityGroupNonUniformShuffle);
  return {context.writer.Op(op, Kind::kU32,
                            {scope, context.Operand(call, 0).id, context.Operand(call, 1).id})};
}

Lanes Ballot(Context& context, Call call, uint32_t op) {
  Writer& writer = context.writer;
  const Id scope = SubgroupScope(writer, spv::CapabilityGroupNonUniformBallot);
  const Id words =
      writer.Emit(op, writer.Vector(writer.Unsigned(32), 4), {scope, context.Operand(call, 0).id});
  return {Join(writer.Op(spv::OpCompositeExtract, Kind::kU32, {words, 0}),
               writer.Op(spv::OpCompositeExtract, Kind::kU32, {words, 1}))};
}

Lanes Function(Context& context, Call call, uint32_t function) {
  return {context.writer.Glsl(static_cast<GLSLstd450>(function), {context.Operand(call, 0)})};
}

Lanes Dot(Context& context, Call call, uint32_t op) {
  context.writer.Require(spv::CapabilityDotProduct, "SPV_KHR_integer_dot_product");
  context.writer.Require(spv::CapabilityDotProductInput4x8BitPacked);
  return {context.writer.Op(op, Kind::kU32,
                            {context.Operand(call, 0).id, context.Operand(call, 1).id,
                             spv::PackedVectorFormatPackedVectorFormat4x8Bit})};
}

// Only expand.cc calls this.
Lanes Hide(Context& context, const llvm::CallInst& call, uint32_t /*code*/) {
  return {context.interface.Hide(context.Operand(call, 0))};
}

constexpr Builtin kBuiltins[] = {
    {"local_id", Effect::kPure, Axis, spv::BuiltInLocalInvocationId},
    {"workgroup_id", Effect::kPure, Axis, spv::BuiltInWorkgroupId},
    {"workgroup_size", Effect::kPure, Axis, spv::BuiltInWorkgroupSize},
    {"workgroup_count", Effect::kPure, Axis, spv::BuiltInNumWorkgroups},
    {"subgroup_size", Effect::kPure, SubgroupInput, spv::BuiltInSubgroupSize},
    {"subgroup_id", Effect::kPure, SubgroupInput, spv::BuiltInSubgroupId},
    {"subgroup_count", Effect::kPure, SubgroupInput, spv::BuiltInNumSubgroups},
    {"lane_id", Effect::kPure, SubgroupInput, spv::BuiltInSubgroupLocalInvocationId},
    {"row_subgroups", Effect::kPure, DriverFlag, spirv_abi::kRowSubgroupsId},
    {"barrier", Effect::kSynchronizes, Barrier, spv::ScopeWorkgroup},
    {"subgroup_barrier", Effect::kSynchronizes, Barrier, spv::ScopeSubgroup},
    {"subgroup_fadd", Effect::kCollective, Reduce, spv::OpGroupNonUniformFAdd},
    {"subgroup_fmin", Effect::kCollective, Reduce, spv::OpGroupNonUniformFMin},
    {"subgroup_fmax", Effect::kCollective, Reduce, spv::OpGroupNonUniformFMax},
    {"subgroup_add", Effect::kCollective, Reduce, spv::OpGroupNonUniformIAdd},
    {"subgroup_umin", Effect::kCollective, Reduce, spv::OpGroupNonUniformUMin},
    {"subgroup_umax", Effect::kCollective, Reduce, spv::OpGroupNonUniformUMax},
    {"subgroup_smin", Effect::kCollective, Reduce, spv::OpGroupNonUniformSMin},
    {"subgroup_smax", Effect::kCollective, Reduce, spv::OpGroupNonUniformSMax},
    {"shuffle", Effect::kCollective, Shuffle, spv::OpGroupNonUniformShuffle},
    {"shuffle_xor", Effect::kCollective, Shuffle, spv::OpGroupNonUniformShuffleXor},
    {"ballot", Effect::kCollective, Ballot, spv::OpGroupNonUniformBallot},
    {"hide", Effect::kPure, Hide},
    {"exp2", Effect::kPure, Function, GLSLstd450Exp2},
    {"log2", Effect::kPure, Function, GLSLstd450Log2},
    {"sin", Effect::kPure, Function, GLSLstd450Sin},
    {"cos", Effect::kPure, Function, GLSLstd450Cos},
    {"sqrt", Effect::kPure, Function, GLSLstd450Sqrt},
    {"inversesqrt", Effect::kPure, Function, GLSLstd450InverseSqrt},
    {"sdot", Effect::kPure, Dot, spv::OpSDot},
    {"tile_size", Effect::kPure, TranslateTile, kTileSize},
    {"tile_zero", Effect::kTile, TranslateTile, kTileZero},
    {"tile_copy", Effect::kTile, TranslateTile, kTileCopy},
    {"tile_load", Effect::kTile, TranslateTile, kTileLoad},
    {"tile_store", Effect::kTile, TranslateTile, kTileStore},
    {"tile_mul_add", Effect::kTile, TranslateTile, kTileMulAdd},
};

}  // namespace

const Builtin* FindBuiltin(llvm::StringRef name) {
  if (!name.consume_front("halyard_vulkan_")) return nullptr;
  const Builtin* found =
      llvm::find_if(kBuiltins, [&](const Builtin& each) { return name == each.name; });
  return found != std::end(kBuiltins) ? found : nullptr;
}

uint32_t ConstantOperand(const llvm::CallInst& call, unsigned index, uint32_t limit) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(index));
  if (constant == nullptr || constant->uge(limit)) {
    Refuse(call, "gives " + call.getCalledOperand()->getName() +
                     " an argument that is no valid constant");
  }
  return constant->getZExtValue();
}

}  // namespace halyard::compiler
