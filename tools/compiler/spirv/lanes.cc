#include "tools/compiler/spirv/lanes.h"

#include <algorithm>

#include "llvm/IR/DerivedTypes.h"

namespace halyard::compiler {
namespace {

void AddLanes(llvm::Type* type, const llvm::DataLayout& layout, uint64_t offset_bits,
              llvm::SmallVectorImpl<Lane>& lanes) {
  if (auto* members = llvm::dyn_cast<llvm::StructType>(type)) {
    for (unsigned i = 0; i < members->getNumElements(); ++i) {
      AddLanes(members->getElementType(i), layout,
               offset_bits + layout.getStructLayout(members)->getElementOffsetInBits(i), lanes);
    }
  } else if (type->isArrayTy()) {
    llvm::Type* element = type->getArrayElementType();
    for (uint64_t i = 0; i < type->getArrayNumElements(); ++i) {
      AddLanes(element, layout, offset_bits + i * layout.getTypeAllocSizeInBits(element), lanes);
    }
  } else if (auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
    llvm::Type* element = vector->getElementType();
    for (uint64_t i = 0; i < vector->getNumElements(); ++i) {
      AddLanes(element, layout, offset_bits + i * layout.getTypeSizeInBits(element), lanes);
    }
  } else if (const uint32_t bits = layout.getTypeSizeInBits(type); bits > 64) {
    for (uint32_t at = 0; at < bits; at += 32) {
      lanes.push_back({Kind::kU32, std::min(bits - at, 32u), offset_bits + at});
    }
  } else if (type->isFloatTy() || type->isDoubleTy()) {
    lanes.push_back({bits == 32 ? Kind::kF32 : Kind::kF64, bits, offset_bits});
  } else {
    lanes.push_back({bits == 1    ? Kind::kBool
                     : bits <= 32 ? Kind::kU32
                                  : Kind::kU64,
                     bits, offset_bits});
  }
}

}  // namespace

llvm::SmallVector<Lane, 2> LanesOf(llvm::Type* type, const llvm::DataLayout& layout) {
  llvm::SmallVector<Lane, 2> lanes;
  AddLanes(type, layout, 0, lanes);
  return lanes;
}

Scalar ReadBits(llvm::ArrayRef<Scalar> image, uint64_t offset_bits, uint32_t bits) {
  const uint32_t shift = offset_bits % 32;
  Scalar value = image[offset_bits / 32] >> shift;
  if (shift + bits > 32) value = value | image[offset_bits / 32 + 1] << (32 - shift);
  return shift + bits == 32 ? value : Mask(value, bits);
}

void WriteBits(Image& image, uint64_t offset_bits, uint32_t bits, Scalar value) {
  const size_t word = offset_bits / 32;
  const uint32_t shift = offset_bits % 32;
  while (image.size() * 32 < offset_bits + bits) image.push_back(Like(value, 0));
  image[word] = image[word] | value << shift;
  if (shift + bits > 32) image[word + 1] = image[word + 1] | value >> (32 - shift);
}

Image Pack(llvm::ArrayRef<Scalar> values, llvm::ArrayRef<Lane> lanes) {
  Image image;
  for (size_t i = 0; i < lanes.size(); ++i) {
    const auto [kind, bits, offset_bits] = lanes[i];
    if (bits <= 32) {
      WriteBits(image, offset_bits, bits,
                (kind == Kind::kBool ? Resize : Bitcast)(values[i], Kind::kU32));
    } else {
      const Scalar both = Bitcast(values[i], Kind::kU64);
      WriteBits(image, offset_bits, 32, Resize(both, Kind::kU32));
      WriteBits(image, offset_bits + 32, bits - 32, Resize(both >> 32, Kind::kU32));
    }
  }
  return image;
}

Lanes Unpack(llvm::ArrayRef<Scalar> image, llvm::ArrayRef<Lane> lanes) {
  Lanes values;
  for (const auto [kind, bits, offset_bits] : lanes) {
    Scalar value = ReadBits(image, offset_bits, std::min(bits, 32u));
    if (bits > 32) value = Join(value, ReadBits(image, offset_bits + 32, bits - 32));
    values.push_back((kind == Kind::kBool ? Resize : Bitcast)(value, kind));
  }
  return values;
}

}  // namespace halyard::compiler
