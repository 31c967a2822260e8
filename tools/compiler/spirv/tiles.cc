#include "tools/compiler/spirv/tiles.h"

#include "spirv_abi.h"
#include "tools/compiler/spirv/builtins.h"
#include "tools/compiler/spirv/error.h"

namespace halyard::compiler {
namespace {

// The build's SPIR-V headers may be older than SPV_KHR_cooperative_matrix.
constexpr uint32_t kMatrixCapability = 6022;
constexpr uint32_t kOpTypeMatrix = 4456;
constexpr uint32_t kOpMatrixLoad = 4457;
constexpr uint32_t kOpMatrixStore = 4458;
constexpr uint32_t kOpMatrixMulAdd = 4459;
constexpr uint32_t kAllOperandsSigned = 0xf;

enum Axis : uint8_t { kM, kN, kK };

// These are as in <halyard/kernel/vulkan_builtins.h>. Each kind of element has three, in the order
// of SPIR-V's uses.
enum TileType : uint8_t { kHalfA, kHalfB, kFloatSum, kByteA, kByteB, kIntegerSum };
constexpr uint32_t kUses = 3;

// A row of a tile may have as few as eight elements.
uint32_t AlignmentOf(uint32_t type) { return type == kByteA || type == kByteB ? 8 : 16; }

class Tiles {
 public:
  Tiles(Context& context, const llvm::CallInst& call)
      : context_(context),
        writer_(context.writer),
        call_(call),
        type_(ConstantOperand(call, 0, kIntegerSum + 1)) {}

  Scalar Size(uint32_t axis) {
    return writer_.SpecConstant(spirv_abi::kTileSizeId + type_ / kUses * 3 + axis, 16);
  }

  void Zero() {
    const Id zero = writer_.Declare(spv::OpConstant, ComponentOf(type_), {0});
    Write(1, writer_.Emit(spv::OpCompositeConstruct, TypeOf(type_), {zero}));
  }

  void Copy() { Write(1, Read(2, type_)); }

  void Load() {
    VisitData(/*writes=*/false, [&](const Words& operands) {
      Write(1, writer_.Emit(kOpMatrixLoad, TypeOf(type_), operands));
    });
  }

  void Store() {
    const Id tile = Read(1, type_);
    VisitData(/*writes=*/true, [&](Words operands) {
      operands.insert(operands.begin() + 1, tile);
      writer_.Do(kOpMatrixStore, operands);
    });
  }

  void MulAdd() {
    Words operands = {Read(2, type_ - 2), Read(3, type_ - 1), Read(1, type_)};
    if (type_ == kIntegerSum) operands.push_back(kAllOperandsSigned);
    Write(1, writer_.Emit(kOpMatrixMulAdd, TypeOf(type_), operands));
  }

 private:
  Id ComponentOf(uint32_t type) {
    if (type == kFloatSum) return writer_.TypeOf(Kind::kF32);
    if (type == kIntegerSum) return writer_.Type(spv::OpTypeInt, {32, 1});
    writer_.Require(type < kUses ? spv::CapabilityFloat16 : spv::CapabilityInt8);
    return type < kUses ? writer_.Type(spv::OpTypeFloat, {16})
                        : writer_.Type(spv::OpTypeInt, {8, 1});
  }

  Id TypeOf(uint32_t type) {
    writer_.Require(kMatrixCapability, "SPV_KHR_cooperative_matrix");
    const uint32_t use = type % kUses;
    return writer_.Type(kOpTypeMatrix, {ComponentOf(type), writer_.U32(spv::ScopeSubgroup).id,
                                        Size(use == 1 ? kK : kM).id, Size(use == 0 ? kK : kN).id,
                                        writer_.U32(use).id});
  }

  // Emits `use` for each place that an operand may point to, which must be a local variable if it
  // `is_tile`, and must not if it is not. Places that are only guessed may be of the wrong kind.
  void Visit(unsigned operand, bool is_tile, llvm::function_ref<void(const Place&)> use) {
    const llvm::Value* pointer = call_.getArgOperand(operand);
    bool has_right = false, has_wrong = false;
    context_.Visit(pointer, [&](const Place& place) {
      (place.is_private() == is_tile ? has_right : has_wrong) = true;
      if (place.is_private() == is_tile) use(place);
      return Lanes();
    });
    if (has_right && (!has_wrong || context_.pointers.TargetsOf(pointer).is_guess)) return;
    Refuse(call_, is_tile ? "has a matrix that is not a local variable"
                          : "moves a matrix to or from a local variable or an argument");
  }

  // A variable has an array of tiles beside it, with one for each of its bytes. The vendor's
  // compiler drops those that no index reaches.
  Id PointerTo(const Place& place, uint32_t type) {
    Id& variable = context_.tiles[{place.array, type}];
    if (variable == 0) {
      variable = writer_.Variable(
          spv::StorageClassFunction,
          writer_.Type(spv::OpTypeArray, {TypeOf(type), writer_.U32(place.array->size_bytes).id}));
    }
    return writer_.Emit(spv::OpAccessChain,
                        writer_.Pointer(spv::StorageClassFunction, TypeOf(type)),
                        {variable, (place.position * place.unit_bytes).id});
  }

  Id Read(unsigned operand, uint32_t type) {
    const llvm::Value* tile = call_.getArgOperand(operand);
    const Id copy = context_.ArrayOf(tile) != nullptr
                        ? 0
                        : writer_.Variable(spv::StorageClassFunction, TypeOf(type));
    Id value = 0;
    Visit(operand, /*is_tile=*/true, [&](const Place& place) {
      value = writer_.Emit(spv::OpLoad, TypeOf(type), {PointerTo(place, type)});
      if (copy != 0) writer_.Do(spv::OpStore, {copy, value});
    });
    return copy != 0 ? writer_.Emit(spv::OpLoad, TypeOf(type), {copy}) : value;
  }

  void Write(unsigned operand, Id value) {
    Visit(operand, /*is_tile=*/true,
          [&](const Place& place) { writer_.Do(spv::OpStore, {PointerTo(place, type_), value}); });
  }

  // Gives `access` the pointer, the layout, the stride and the memory operands.
  void VisitData(bool writes, llvm::function_ref<void(Words)> access) {
    const Id layout = writer_.U32(ConstantOperand(call_, 4, /*limit=*/2)).id;
    const uint32_t alignment = AlignmentOf(type_);
    Visit(2, /*is_tile=*/false, [&](const Place& place) {
      const Element first = context_.memory.ElementAt(place, alignment);
      Words operands = {first.pointer, layout,
                        (context_.Operand(call_, 3) >> llvm::Log2_32(first.bytes)).id};
      llvm::append_range(operands,
                         context_.memory.Operands(place, {.alignment = alignment}, writes));
      access(operands);
    });
  }

  Context& context_;
  Writer& writer_;
  const llvm::CallInst& call_;
  const uint32_t type_;
};

}  // namespace

const llvm::Value* NarrowlyAlignedTileData(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const Builtin* builtin =
      call != nullptr ? FindBuiltin(call->getCalledOperand()->getName()) : nullptr;
  if (builtin == nullptr || builtin->effect != Effect::kTile ||
      (builtin->code != kTileLoad && builtin->code != kTileStore)) {
    return nullptr;
  }
  return AlignmentOf(ConstantOperand(*call, 0, kIntegerSum + 1)) < 16 ? call->getArgOperand(2)
                                                                      : nullptr;
}

Lanes TranslateTile(Context& context, const llvm::CallInst& call, uint32_t operation) {
  Tiles tiles(context, call);
  if (operation == kTileSize) return {tiles.Size(ConstantOperand(call, 1, /*limit=*/3))};
  if (operation == kTileZero) tiles.Zero();
  if (operation == kTileCopy) tiles.Copy();
  if (operation == kTileLoad) tiles.Load();
  if (operation == kTileStore) tiles.Store();
  if (operation == kTileMulAdd) tiles.MulAdd();
  return {};
}

}  // namespace halyard::compiler
