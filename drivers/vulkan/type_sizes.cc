#include "drivers/vulkan/type_sizes.h"

#include <algorithm>
#include <bit>

#include "halyard/driver/align.h"

namespace halyard::vulkan {
namespace {

uint32_t Saturate(uint64_t value) {
  return static_cast<uint32_t>(std::min<uint64_t>(value, UINT32_MAX));
}

uint32_t Times(uint64_t a, uint64_t b) { return Saturate(a * b); }

}  // namespace

TypeSizes::TypeSizes(const Module& module, const EntryPoint& entry, std::span<const Constant> given)
    : module_(module), constants_(module, entry, given) {
  for (const uint32_t id : entry.declarations) {
    const Instruction declaration = module.Definition(id);
    if (declaration.result_type() != 0) continue;
    const Size size = Measure(declaration);
    sizes_[id] = size;
  }
}

TypeSizes::Size TypeSizes::Of(uint32_t type) const {
  const auto found = sizes_.find(type);
  // Only a pointer type can be used before it is defined.
  return found != sizes_.end() ? found->second : Size{8, 8, 8};
}

uint32_t TypeSizes::OfMember(uint32_t type, uint32_t member) const {
  const uint32_t id = module_.Definition(type)[2 + member];
  const Instruction matrix = module_.Definition(id);
  if (matrix.op() != spv::OpTypeMatrix) return Of(id).declared;
  const bool by_rows = module_.Decoration(type, spv::DecorationRowMajor, member).has_value();
  return Times(module_.Decoration(type, spv::DecorationMatrixStride, member).value_or(0),
               by_rows ? module_.Definition(matrix[2])[3] : matrix[3]);
}

std::optional<uint32_t> TypeSizes::LengthOf(uint32_t type) const {
  const std::optional<uint64_t> length = constants_.Scalar(module_.Definition(type)[3]);
  if (!length) return std::nullopt;
  return static_cast<int64_t>(*length) < 0 ? 0 : Saturate(*length);
}

uint32_t TypeSizes::Place(uint32_t offset, uint32_t type) const {
  const Size size = Of(type);
  return Saturate(driver::AlignUp(uint64_t{offset}, size.std430_alignment) + size.std430);
}

uint32_t TypeSizes::Stride(uint32_t type) const {
  const Size size = Of(type);
  return Saturate(driver::AlignUp(uint64_t{size.std430}, size.std430_alignment));
}

TypeSizes::Size TypeSizes::Measure(Instruction type) const {
  const uint32_t scalar_bytes = module_.ScalarBytes(type[1]);
  const Size part = Of(type[2]);
  switch (type.op()) {
    case spv::OpTypeBool:
      return {4, 4, 4};
    case spv::OpTypeFloat:
    case spv::OpTypeInt:
    case spv::OpTypePointer:
      return {scalar_bytes, scalar_bytes, scalar_bytes};
    case spv::OpTypeVector:
      return {Times(part.declared, type[3]), Times(part.std430, type[3]),
              std::min(part.std430_alignment, 8u) * std::bit_ceil(std::clamp(type[3], 1u, 4u))};
    case spv::OpTypeMatrix:
      return {0, Times(Stride(type[2]), type[3]), part.std430_alignment};
    case spv::OpTypeArray: {
      const std::optional<uint32_t> length = LengthOf(type[1]);
      const uint32_t stride = module_.Decoration(type[1], spv::DecorationArrayStride).value_or(0);
      return {Times(stride, length.value_or(0)), Times(Stride(type[2]), length.value_or(0)),
              part.std430_alignment, part.is_known && length.has_value()};
    }
    case spv::OpTypeStruct:
      return MeasureStruct(type);
    default:
      return {};
  }
}

TypeSizes::Size TypeSizes::MeasureStruct(Instruction type) const {
  Size size;
  for (uint32_t i = 0; i + 2 < type.size(); ++i) {
    const Size member = Of(type[2 + i]);
    const uint64_t offset = module_.Decoration(type[1], spv::DecorationOffset, i).value_or(0);
    size.declared = std::max(size.declared, Saturate(offset + OfMember(type[1], i)));
    size.std430 = Place(size.std430, type[2 + i]);
    size.std430_alignment = std::max(size.std430_alignment, member.std430_alignment);
    size.is_known = size.is_known && member.is_known;
  }
  size.std430 = Saturate(driver::AlignUp(uint64_t{size.std430}, size.std430_alignment));
  return size;
}

}  // namespace halyard::vulkan
