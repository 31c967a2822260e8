#include "tools/compiler/spirv/interface.h"

#include <string>

#include "spirv_abi.h"
#include "tools/compiler/spirv/elements.h"
#include "tools/compiler/spirv/error.h"

namespace halyard::compiler {

Id StoredType(Writer& writer, uint32_t bytes) {
  if (bytes == 1) writer.Require(spv::CapabilityStorageBuffer8BitAccess);
  if (bytes == 2) writer.Require(spv::CapabilityStorageBuffer16BitAccess);
  return writer.Unsigned(8 * bytes);
}

Id BlockOf(Writer& writer, Id type, bool is_const) {
  const Id block = writer.NewType(spv::OpTypeStruct, {type});
  writer.Decorate(block, spv::DecorationBlock);
  writer.DecorateMember(block, 0, spv::DecorationOffset, {0});
  if (is_const) writer.DecorateMember(block, 0, spv::DecorationNonWritable);
  return block;
}

// The arguments are laid out as the members of a struct would be.
Interface::Interface(Writer& writer, const Kernel& kernel, bool uses_data)
    : writer_(writer), kernel_(kernel) {
  const auto [x, y, z] = kernel.workgroup_size;
  writer.AddMode(spv::ExecutionModeLocalSize, x != 0 ? Words{x, y, z} : Words{1, 1, 1});
  if (x == 0) {
    const Id size =
        writer.Declare(spv::OpSpecConstantComposite, writer.Vector(writer.Unsigned(32), 3),
                       {WorkgroupSize(0).id, WorkgroupSize(1).id, WorkgroupSize(2).id});
    writer.Decorate(size, spv::DecorationBuiltIn, {spv::BuiltInWorkgroupSize});
  }
  if (kernel.function->arg_empty() && !uses_data) return;

  const llvm::DataLayout& layout = kernel.function->getDataLayout();
  Words types, offsets;
  uint64_t end = 0;
  for (const llvm::Argument& argument : kernel.function->args()) {
    const bool is_struct = argument.hasByValAttr();
    llvm::Type* type = is_struct ? argument.getParamByValType() : argument.getType();
    const llvm::Align alignment =
        is_struct ? argument.getPointerAlignment(layout) : layout.getABITypeAlign(type);
    const uint64_t size_bytes = layout.getTypeAllocSize(type);
    if (size_bytes == 0) {
      Refuse(kernel.function->getEntryBlock().front(), "has a parameter of size 0");
    }
    types.push_back(members_.emplace_back(AddMember(argument, size_bytes, alignment.value())).type);
    offsets.push_back(llvm::alignTo(end, alignment));
    end = offsets.back() + size_bytes;
  }
  const Id block = writer.NewType(spv::OpTypeStruct, types);
  writer.Decorate(block, spv::DecorationBlock);
  for (const llvm::Argument& argument : kernel.function->args()) {
    const uint32_t i = argument.getArgNo();
    writer.DecorateMember(block, i, spv::DecorationOffset, {offsets[i]});
    writer.NameMember(block, i, argument.getName());
  }
  writer.InPrologue([&] { LoadPushConstants(writer.Pointer(kBuffer, block), uses_data); });
}

Interface::Member Interface::AddMember(const llvm::Argument& argument, uint64_t size_bytes,
                                       uint64_t alignment) {
  const llvm::Type* type = argument.getType();
  const auto bytes = static_cast<uint32_t>(size_bytes);
  if (type->isPointerTy() && !argument.hasByValAttr()) {
    return {.type = PointerType(kernel_.parameters[argument.getArgNo()]), .bytes = bytes};
  }
  if (type->isFloatTy() || type->isDoubleTy()) {
    return {.type = writer_.TypeOf(type->isFloatTy() ? Kind::kF32 : Kind::kF64), .bytes = bytes};
  }
  if ((type->isIntegerTy() || type->is16bitFPTy()) && bytes <= sizeof(uint64_t)) {
    return {.type = StoredType(writer_, bytes), .bytes = bytes};
  }
  const uint32_t element_bytes = ArgumentElementBytes(size_bytes, alignment);
  const Id element = StoredType(writer_, element_bytes);
  const Id array =
      writer_.NewType(spv::OpTypeArray, {element, writer_.U32(bytes / element_bytes).id});
  writer_.Decorate(array, spv::DecorationArrayStride, {element_bytes});
  return {array, element, element_bytes};
}

// The pointee's type only tells the driver what the source declares.
Id Interface::PointerType(uint32_t description) {
  Id& type = pointer_types_[description];
  if (type == 0) {
    const Id block = BlockOf(writer_, writer_.Unsigned(32), /*is_const=*/description % 2 != 0);
    writer_.Name(block, spirv_abi::kAlignedPrefix + std::to_string(std::max(description / 2, 1u)));
    type = writer_.Pointer(kBuffer, block);
  }
  return type;
}

void Interface::LoadPushConstants(Id arguments_type, bool uses_data) {
  const Id address = writer_.Unsigned(64);
  const Id block = writer_.NewType(
      spv::OpTypeStruct, uses_data ? Words{arguments_type, address} : Words{arguments_type});
  writer_.Decorate(block, spv::DecorationBlock);
  const Id variable = writer_.Variable(spv::StorageClassPushConstant, block);
  const auto load = [&](uint32_t member, Id type, uint32_t offset_bytes) {
    writer_.DecorateMember(block, member, spv::DecorationOffset, {offset_bytes});
    const Id pointer =
        writer_.Emit(spv::OpAccessChain, writer_.Pointer(spv::StorageClassPushConstant, type),
                     {variable, writer_.U32(member).id});
    return writer_.Emit(spv::OpLoad, type, {pointer});
  };
  arguments_ = load(0, arguments_type, spirv_abi::kArgumentAddressOffset);
  if (uses_data) {
    data_address_ = {&writer_, load(1, address, spirv_abi::kDataAddressOffset), Kind::kU64};
  }
}

// Integers of under 32 bits are zero-extended.
Id Interface::LoadMember(Id type, uint32_t bytes, const Words& indices) {
  Words chain = {arguments_};
  llvm::append_range(chain, indices);
  const Id pointer = writer_.Emit(spv::OpAccessChain, writer_.Pointer(kBuffer, type), chain);
  const Id value = writer_.Emit(spv::OpLoad, type, {pointer, spv::MemoryAccessAlignedMask, bytes});
  return bytes < sizeof(uint32_t) ? writer_.Op(spv::OpUConvert, Kind::kU32, {value}).id : value;
}

Scalar Interface::LoadElement(const llvm::Argument& argument, Scalar index) {
  const Member& member = members_[argument.getArgNo()];
  return {&writer_, LoadMember(member.element_type, member.bytes,
                               {writer_.U32(argument.getArgNo()).id, index.id})};
}

Lanes Interface::Load(const llvm::Argument& argument) {
  const llvm::DataLayout& layout = kernel_.function->getDataLayout();
  const auto lanes = LanesOf(argument.getType(), layout);
  const Member& member = members_[argument.getArgNo()];
  Lanes result;
  writer_.InPrologue([&] {
    if (member.element_type != 0) {
      Image image;
      for (uint32_t at = 0; at < layout.getTypeAllocSize(argument.getType()); at += member.bytes) {
        WriteBits(image, 8 * at, 8 * member.bytes,
                  LoadElement(argument, writer_.U32(at / member.bytes)));
      }
      result = Unpack(image, lanes);
      return;
    }
    const Id value = LoadMember(member.type, member.bytes, {writer_.U32(argument.getArgNo()).id});
    if (argument.getType()->isPointerTy()) {
      result = {writer_.Op(spv::OpConvertPtrToU, Kind::kU64, {value})};
    } else if (lanes[0].kind == Kind::kBool) {
      result = {Resize({&writer_, value}, Kind::kBool)};
    } else {
      result = {Mask({&writer_, value, lanes[0].kind}, lanes[0].bits)};
    }
  });
  return result;
}

Scalar Interface::Hide(Scalar value) {
  if (arguments_ == 0) return value;  // A kernel without arguments has no results.
  if (opaque_zero_.id == 0) {
    writer_.InPrologue([&] {
      const Scalar address = writer_.Op(spv::OpConvertPtrToU, Kind::kU64, {arguments_});
      opaque_zero_ = Resize(Compare(spv::OpIEqual, address, Like(address, 256)), Kind::kU32);
    });
  }
  return value ^ Resize(opaque_zero_, value.kind);
}

Scalar Interface::WorkgroupSize(uint32_t axis) {
  if (kernel_.workgroup_size[0] != 0) return writer_.U32(kernel_.workgroup_size[axis]);
  return writer_.SpecConstant(spirv_abi::kLaunchSizeId + axis, 1);
}

Scalar Interface::Input(spv::BuiltIn builtin, std::optional<uint32_t> axis) {
  Id& value = inputs_[builtin];
  if (value == 0) {
    const Id type = axis ? writer_.Vector(writer_.Unsigned(32), 3) : writer_.Unsigned(32);
    const Id variable = writer_.Variable(spv::StorageClassInput, type);
    writer_.Decorate(variable, spv::DecorationBuiltIn, {builtin});
    writer_.InPrologue([&] { value = writer_.Emit(spv::OpLoad, type, {variable}); });
  }
  return axis ? writer_.Op(spv::OpCompositeExtract, Kind::kU32, {value, *axis})
              : Scalar{&writer_, value};
}

}  // namespace halyard::compiler
