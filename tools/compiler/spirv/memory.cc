#include "tools/compiler/spirv/memory.h"

#include <algorithm>
#include <bit>

#include "spirv_abi.h"
#include "tools/compiler/spirv/elements.h"

namespace halyard::compiler {
namespace {

// The high word of an address in array N is this plus N, which is in no device's address space. The
// array starts in the middle of that range, so that a pointer may run a little before it.
constexpr uint32_t kFirstArrayTag = 0x7e000000;
constexpr uint32_t kArrayStart = 0x80000000;

spv::StorageClass StorageOf(const Array& array) {
  return array.storage == Array::kShared ? spv::StorageClassWorkgroup : spv::StorageClassFunction;
}

// Returns the size of the next piece of an access. In a buffer, that is a vector of words or less,
// and in an array it lies within one element.
uint32_t PieceBytes(const Place& place, const Access& access, uint64_t at) {
  const uint64_t left = access.size_bytes - at;
  const uint64_t alignment = std::max<uint64_t>(access.alignment, place.unit_bytes);
  if (place.array == nullptr) {
    if (alignment >= 4 && left >= 4) return std::min<uint64_t>(left / 4 * 4, kVectorBytes);
    return std::min(alignment, std::bit_floor(left));
  }
  const uint64_t most = std::min<uint64_t>({alignment, place.array->element_bytes, left});
  return most == kVectorBytes ? most : std::min<uint64_t>(most, 4);
}

Id PieceType(Writer& writer, uint32_t bytes) {
  return bytes > 4 ? writer.Vector(writer.Unsigned(32), bytes / 4) : StoredType(writer, bytes);
}

Access PartOf(Access access, uint64_t at) {
  access.alignment = llvm::MinAlign(std::min<uint64_t>(access.alignment, 16), at);
  return access;
}

}  // namespace

Scalar Memory::AddressOf(const Array& array, Scalar offset) {
  return Join(offset * array.unit_bytes + kArrayStart, Like(offset, kFirstArrayTag + array.number));
}

Lanes Memory::Visit(const Targets& targets, Scalar pointer,
                    llvm::function_ref<Lanes(const Place&)> access) {
  if (const Array* array = targets.only()) return access({array, pointer, array->unit_bytes});
  if (targets.arrays.empty()) return access({nullptr, pointer});
  const Scalar offset = Resize(pointer, Kind::kU32) + kArrayStart;
  if (targets.arrays.size() == 1 && !targets.buffer) return access({targets.arrays[0], offset});

  Lanes results;
  Words locals;
  const auto run = [&](const Place& place) {
    results = access(place);
    for (size_t i = 0; i < results.size(); ++i) {
      if (i == locals.size()) locals.push_back(writer_.Local(results[i].kind));
      writer_.Store(locals[i], results[i]);
    }
  };
  const Scalar tag = Resize(pointer >> 32, Kind::kU32);
  for (const Array* array : targets.arrays) {
    const Scalar matches = Compare(spv::OpIEqual, tag, Like(tag, kFirstArrayTag + array->number));
    writer_.If(matches, [&] { run({array, offset}); });
  }
  if (targets.buffer) {
    const Scalar is_buffer = Compare(spv::OpINotEqual, tag >> 24, Like(tag, kFirstArrayTag >> 24));
    writer_.If(is_buffer, [&] { run({nullptr, pointer}); });
  }
  for (size_t i = 0; i < results.size(); ++i) results[i] = writer_.Load(locals[i], results[i].kind);
  return results;
}

Id Memory::ElementType(const Array& array) {
  if (array.has_vectors()) return writer_.Vector(writer_.Unsigned(32), 4);
  return writer_.Unsigned(8 * array.element_bytes);
}

Id Memory::VariableOf(const Array& array) {
  if (const Id known = variables_.lookup(&array)) return known;
  const Scalar length = array.size_bytes == 0
                            ? writer_.SpecConstant(spirv_abi::kSharedLengthId, 1)
                            : writer_.U32(llvm::divideCeil(array.size_bytes, array.element_bytes));
  const Id variable = variables_[&array] = writer_.Variable(
      StorageOf(array), writer_.Type(spv::OpTypeArray, {ElementType(array), length.id}));
  if (array.storage != Array::kArgument) return variable;

  // An argument that the kernel assigns to is copied first.
  const auto& argument = *llvm::cast<llvm::Argument>(array.variable);
  const uint64_t alignment =
      argument.getPointerAlignment(argument.getParent()->getDataLayout()).value();
  const uint32_t bytes = ArgumentElementBytes(array.size_bytes, alignment);
  writer_.InPrologue([&] {
    for (uint32_t at = 0; at < array.size_bytes; at += bytes) {
      StorePiece({&array, writer_.U32(0)}, {array.size_bytes, 16}, at, bytes,
                 interface_.LoadElement(argument, writer_.U32(at / bytes)));
    }
  });
  return variable;
}

std::pair<Scalar, Scalar> Memory::IndexAndShift(const Place& place, uint64_t alignment,
                                                uint64_t at) {
  const uint32_t bytes = place.array->element_bytes;
  if (std::max<uint64_t>(alignment, place.unit_bytes) >= bytes) {
    return {(place.position >> llvm::Log2_32(bytes / place.unit_bytes)) + at / bytes,
            writer_.U32(at % bytes * 8)};
  }
  const Scalar offset = place.position * place.unit_bytes + at;
  return {offset >> llvm::Log2_32(bytes), (offset & (bytes - 1)) * 8};
}

Element Memory::ElementAt(const Place& place, uint64_t alignment, uint64_t at) {
  if (place.array == nullptr) {
    const Id word = writer_.Unsigned(32), first = writer_.U32(0).id;
    if (words_block_ == 0) {
      const Id words = writer_.NewType(spv::OpTypeRuntimeArray, {word});
      writer_.Decorate(words, spv::DecorationArrayStride, {4});
      words_block_ = BlockOf(writer_, words, /*is_const=*/false);
    }
    const Id block = BufferPointer(place.position + at, words_block_);
    return {writer_.Emit(spv::OpAccessChain, writer_.Pointer(kBuffer, word), {block, first, first}),
            4, writer_.U32(0)};
  }
  const Array& array = *place.array;
  const auto [index, shift_bits] = IndexAndShift(place, alignment, at);
  const Id type = writer_.Pointer(StorageOf(array), ElementType(array));
  return {writer_.Emit(spv::OpAccessChain, type, {VariableOf(array), index.id}),
          array.element_bytes, shift_bits};
}

Element Memory::Locate(const Place& place, uint64_t alignment, uint64_t at, bool wide) {
  if (place.array != nullptr) {
    const Element element = ElementAt(place, alignment, at);
    if (!place.array->has_vectors()) return element;
    const Id type = writer_.Pointer(StorageOf(*place.array), writer_.Unsigned(32));
    const bool starts_word = std::max<uint64_t>(alignment, place.unit_bytes) >= 4;
    return {writer_.Emit(spv::OpAccessChain, type, {element.pointer, (element.shift_bits >> 5).id}),
            4, starts_word ? writer_.U32(at % 4 * 8) : element.shift_bits & 31};
  }
  const uint32_t bytes = wide ? 8 : 4;
  const Id type = writer_.Unsigned(8 * bytes);
  const Scalar address = place.position + at;
  if (alignment >= bytes) return {BufferPointer(address, type), bytes, writer_.U32(0)};
  return {BufferPointer(address & ~uint64_t{bytes - 1}, type), bytes,
          (Resize(address, Kind::kU32) & (bytes - 1)) * 8};
}

// A vendor may use its scalar or read-only caches for a member that is declared read-only.
Id Memory::BufferPointer(Scalar address, Id type, bool is_constant) {
  if (!is_constant) {
    return writer_.Emit(spv::OpConvertUToPtr, writer_.Pointer(kBuffer, type), {address.id});
  }
  Id& block = constant_blocks_[type];
  if (block == 0) block = BlockOf(writer_, type, /*is_const=*/true);
  return writer_.Emit(spv::OpAccessChain, writer_.Pointer(kBuffer, type),
                      {BufferPointer(address, block), writer_.U32(0).id});
}

Id Memory::ScopeOf(const Place& place) {
  if (place.array != nullptr) return writer_.U32(spv::ScopeWorkgroup).id;
  writer_.Require(spv::CapabilityVulkanMemoryModelDeviceScope);
  return writer_.U32(spv::ScopeDevice).id;
}

Words Memory::Operands(const Place& place, const Access& access, bool writes) {
  Words words = {spv::MemoryAccessMaskNone};
  if (place.is_private()) return {};
  if (place.array == nullptr) {
    words = {spv::MemoryAccessAlignedMask, static_cast<uint32_t>(access.alignment)};
  }
  if (access.is_volatile) {
    words[0] |= spv::MemoryAccessVolatileMask | (writes ? spv::MemoryAccessMakePointerAvailableMask
                                                        : spv::MemoryAccessMakePointerVisibleMask);
    words.push_back(ScopeOf(place));
  }
  // Workgroup memory is never private, as in GLSL. With private accesses and no barrier, a kernel
  // on NVIDIA 580.178 did not read back what the same invocation had stored.
  if (access.is_volatile || place.array != nullptr || (synchronizes_ && !access.is_constant)) {
    words[0] |= spv::MemoryAccessNonPrivatePointerMask;
  }
  return words;
}

// Returns a pointer to exactly one piece of an access, or 0 if that is only a part of an element.
Id Memory::WholePointer(const Place& place, const Access& access, uint64_t at, uint32_t bytes) {
  if (place.array == nullptr) {
    return BufferPointer(place.position + at, PieceType(writer_, bytes), access.is_constant);
  }
  return bytes == kVectorBytes ? ElementAt(place, access.alignment, at).pointer : 0;
}

// Loads up to four bytes from an array.
Scalar Memory::LoadPiece(const Place& place, const Access& access, uint64_t at, uint32_t bytes) {
  const Array& array = *place.array;
  if (array.storage == Array::kArgument && !array.is_copied) {
    const auto [index, shift_bits] = IndexAndShift(place, access.alignment, at);
    const auto& argument = *llvm::cast<llvm::Argument>(array.variable);
    return Mask(interface_.LoadElement(argument, index) >> shift_bits, 8 * bytes);
  }
  const Element element = Locate(place, access.alignment, at);
  Words operands = {element.pointer};
  llvm::append_range(operands, Operands(place, access, /*writes=*/false));
  Scalar value = {&writer_,
                  writer_.Emit(spv::OpLoad, writer_.Unsigned(8 * element.bytes), operands),
                  element.kind()};
  if (element.bytes < 4) value = writer_.Op(spv::OpUConvert, Kind::kU32, {value.id});
  return bytes == element.bytes ? value
                                : Mask(Resize(value >> element.shift_bits, Kind::kU32), 8 * bytes);
}

Image Memory::Load(const Place& place, const Access& access) {
  Image image;
  for (uint32_t at = 0, bytes = 0; at < access.size_bytes; at += bytes) {
    bytes = PieceBytes(place, access, at);
    Words operands = {WholePointer(place, access, at, bytes)};
    if (operands[0] == 0) {
      WriteBits(image, 8 * at, 8 * bytes, LoadPiece(place, access, at, bytes));
      continue;
    }
    llvm::append_range(operands, Operands(place, PartOf(access, at), /*writes=*/false));
    const Id value = writer_.Emit(spv::OpLoad, PieceType(writer_, bytes), operands);
    if (bytes < 4) {
      WriteBits(image, 8 * at, 8 * bytes, writer_.Op(spv::OpUConvert, Kind::kU32, {value}));
    }
    for (uint32_t i = 0; i < bytes / 4; ++i) {
      image.push_back(bytes == 4 ? Scalar{&writer_, value}
                                 : writer_.Op(spv::OpCompositeExtract, Kind::kU32, {value, i}));
    }
  }
  return image;
}

// Stores up to four bytes in an array.
void Memory::StorePiece(const Place& place, const Access& access, uint64_t at, uint32_t bytes,
                        Scalar value) {
  const Element element = Locate(place, access.alignment, at);
  if (bytes < element.bytes) {
    const Scalar others =
        ~(Mask(writer_.Constant(element.kind(), UINT64_MAX), 8 * bytes) << element.shift_bits);
    value = Resize(value, element.kind()) << element.shift_bits;
    if (!place.is_private()) {
      // Other invocations may be storing the element's other bytes.
      if (element.kind() == Kind::kU64) writer_.Require(spv::CapabilityInt64Atomics);
      const Id relaxed = writer_.U32(spv::MemorySemanticsMaskNone).id;
      writer_.Op(spv::OpAtomicAnd, element.kind(),
                 {element.pointer, ScopeOf(place), relaxed, others.id});
      writer_.Op(spv::OpAtomicOr, element.kind(),
                 {element.pointer, ScopeOf(place), relaxed, value.id});
      return;
    }
    value = (writer_.Load(element.pointer, element.kind()) & others) | value;
  }
  Words operands = {element.pointer, value.id};
  if (element.bytes < 4) {
    operands[1] = writer_.Emit(spv::OpUConvert, ElementType(*place.array), {value.id});
  }
  llvm::append_range(operands, Operands(place, access, /*writes=*/true));
  writer_.Do(spv::OpStore, operands);
}

void Memory::Store(const Place& place, const Access& access, const Image& image) {
  for (uint32_t at = 0, bytes = 0; at < access.size_bytes; at += bytes) {
    bytes = PieceBytes(place, access, at);
    const Id pointer = WholePointer(place, access, at, bytes);
    if (pointer == 0) {
      StorePiece(place, access, at, bytes, ReadBits(image, 8 * at, 8 * bytes));
      continue;
    }
    const Id type = PieceType(writer_, bytes);
    Words words;
    for (uint32_t i = 0; i < llvm::divideCeil(bytes, 4); ++i) words.push_back(image[at / 4 + i].id);
    Words operands = {pointer, words[0]};
    if (bytes < 4) {
      operands[1] = writer_.Emit(spv::OpUConvert, type, {(image[at / 4] >> at % 4 * 8).id});
    }
    if (bytes > 4) operands[1] = writer_.Emit(spv::OpCompositeConstruct, type, words);
    llvm::append_range(operands, Operands(place, PartOf(access, at), /*writes=*/true));
    writer_.Do(spv::OpStore, operands);
  }
}

}  // namespace halyard::compiler
