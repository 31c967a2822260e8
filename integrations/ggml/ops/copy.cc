// The ops that only move or convert elements.

#include "integrations/ggml/kernels/copy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "absl/strings/str_cat.h"
#include "ggml_copy_kernels.h"
#include "integrations/ggml/ops/formats.h"
#include "integrations/ggml/ops/ops.h"

namespace halyard::ggml {
namespace {

// Memory, and how elements lie in it. Unlike a tensor, it can be scratch memory.
struct Operand {
  Ref memory;
  ggml_type type;
  Layout layout;
};

Operand Source(Encoder& encoder, const Tensor& tensor) {
  return {encoder.In(&tensor), tensor.type, LayoutOf(&tensor)};
}

Operand Target(Encoder& encoder, const Tensor& tensor) {
  return {encoder.Out(&tensor), tensor.type, LayoutOf(&tensor)};
}

// Returns a contiguous operand of this type, with the extents of `shape`.
Operand Packed(Ref memory, ggml_type type, Layout shape) {
  shape.nb[0] = ggml_type_size(type);
  shape.nb[1] = ggml_row_size(type, shape.ne[0]);
  shape.nb[2] = shape.nb[1] * shape.ne[1];
  shape.nb[3] = shape.nb[2] * shape.ne[2];
  return {std::move(memory), type, shape};
}

Ref ScratchFor(Encoder& encoder, ggml_type type, const Layout& shape) {
  return encoder.Scratch(ggml_row_size(type, shape.ne[0]) * shape.row_count());
}

// Returns the part of `whole` that starts at `offset_bytes` and has the extents of `shape`.
Tensor PartOf(Tensor whole, uint64_t offset_bytes, const Tensor& shape) {
  whole.data = static_cast<char*>(whole.data) + offset_bytes;
  std::ranges::copy(shape.ne, whole.ne);
  return whole;
}

// Returns the widest word, up to 4 bytes, that the elements or blocks of a type are made of.
uint32_t WordBytes(ggml_type type) { return 1U << std::countr_zero(ggml_type_size(type) | 4); }

// Makes the layout count words, where an element is a block or is wider than a word.
void CountWords(ggml_type type, Layout& layout) {
  if (ggml_type_size(type) == WordBytes(type)) return;
  layout.ne[0] = ggml_row_size(type, layout.ne[0]) / WordBytes(type);
  layout.nb[0] = WordBytes(type);
}

// Chooses the tiles for `rows` rows of `runs` runs, and returns how many there are.
uint64_t ChooseTiles(bool on_cpu, uint32_t rows, uint32_t runs, uint32_t run_values,
                     bool transposes, CopyArguments& copy) {
  constexpr uint32_t kCpuValues = 16384, kGpuValues = 4 * kCopyInvocations, kTransposedRuns = 32;
  const uint32_t tile_size =
      on_cpu ? kCpuValues / run_values : std::max(kGpuValues / run_values, kCopyInvocations);
  // A transposition takes nearly square tiles, so that it uses whole cache lines on both sides.
  const bool is_square = transposes && rows >= kTransposedRuns;
  copy.tile_runs = std::min(std::bit_ceil(runs), is_square ? kTransposedRuns : tile_size);
  copy.tile_rows = tile_size / copy.tile_runs;
  copy.tiles_across = DivideUp(runs, copy.tile_runs);
  copy.row_lane_bits = std::countr_zero(std::min(copy.tile_runs, kCopyInvocations));
  return copy.tiles_across * DivideUp(rows, copy.tile_rows);
}

// `copy` brings the shifts and the indexing, if there are any.
void CopyRows(Encoder& encoder, const Operand& to, const Operand& from, CopyArguments copy = {},
              const Ref& indices = nullptr) {
  if (from.type != to.type && from.type != GGML_TYPE_F32 && to.type != GGML_TYPE_F32) {
    // There is a kernel from and to F32 for each type.
    const Layout& shape = copy.indexed == Indexed::kTarget ? from.layout : to.layout;
    const Operand floats = Packed(ScratchFor(encoder, GGML_TYPE_F32, shape), GGML_TYPE_F32, shape);
    CopyRows(encoder, floats, from);
    return CopyRows(encoder, to, floats, copy, indices);
  }
  copy.from = from.layout;
  copy.to = to.layout;
  std::string kernel =
      absl::StrCat("copy_rows_", ggml_type_name(from.type), "_", ggml_type_name(to.type));
  uint32_t run_values = 1;
  if (from.type == to.type) {
    kernel = absl::StrCat("copy_rows_of_", WordBytes(from.type));
    CountWords(from.type, copy.from);
    CountWords(to.type, copy.to);
  } else if (ggml_is_quantized(from.type) || ggml_is_quantized(to.type)) {
    run_values = ggml_is_quantized(to.type) ? kQuantizedRun : kDequantizedRun;
  }
  const Layout& walked = copy.indexed == Indexed::kTarget ? copy.from : copy.to;
  const bool transposes = copy.from.nb[0] > copy.from.nb[1] || copy.to.nb[0] > copy.to.nb[1];
  const uint64_t tiles = ChooseTiles(encoder.on_cpu(), walked.row_count(),
                                     walked.ne[0] / run_values, run_values, transposes, copy);
  encoder.Dispatch(ggml_copy_kernels, absl::AsciiStrToLower(kernel), FlatGrid(tiles),
                   {from.memory, to.memory, indices, Bytes(copy)});
}

// Copies the elements in their order, between tensors of any two shapes.
void CopyTensor(Encoder& encoder, const Tensor& to, const Tensor& from) {
  if (ggml_is_empty(&from)) return;
  Operand target = Target(encoder, to);
  Operand source = Source(encoder, from);
  const auto takes_shape = [](const Tensor& tensor, const Tensor& shape) {
    return ggml_is_contiguous(&tensor) && shape.ne[0] % ggml_blck_size(tensor.type) == 0;
  };
  if (ggml_is_contiguous(&from) && ggml_is_contiguous(&to)) {
    if (to.type == from.type && to.data == from.data && Overlap(to, from)) return;
    const Layout row = {{static_cast<uint32_t>(ggml_nelements(&from)), 1, 1, 1}, {}};
    source = Packed(source.memory, from.type, row);
    target = Packed(target.memory, to.type, row);
  } else if (takes_shape(from, to)) {
    source = Packed(source.memory, from.type, target.layout);
  } else if (takes_shape(to, from)) {
    target = Packed(target.memory, to.type, source.layout);
  } else if (!ggml_are_same_shape(&from, &to)) {
    const ggml_type type = ggml_is_quantized(from.type) ? to.type : from.type;
    const Ref scratch = ScratchFor(encoder, type, source.layout);
    CopyRows(encoder, Packed(scratch, type, source.layout), source);
    source = Packed(scratch, type, target.layout);
  }
  CopyRows(encoder, target, source);
}

// Whether a kernel can walk the tensor by its elements, or else by the words of its rows.
bool IsWalkable(const Tensor& tensor) {
  const uint32_t word_bytes = WordBytes(tensor.type);
  return RowAlignment(tensor) >= word_bytes &&
         (ggml_type_size(tensor.type) == word_bytes ? tensor.nb[0] % word_bytes == 0
                                                    : HasDenseRows(tensor));
}

bool CanCopy(const Tensor& to, const Tensor& from) {
  if (!IsWalkable(to) || !IsWalkable(from)) return false;
  if (to.type == from.type)
    return ggml_type_size(to.type) <= 4 * static_cast<size_t>(ggml_blck_size(to.type));
  const auto is_plain = [](const Tensor& x) { return IsFloat(x) || x.type == GGML_TYPE_I32; };
  if (is_plain(to) && is_plain(from)) return true;
  return HasDenseRows(to) && HasDenseRows(from) &&
         ((IsFloat(from) && HasStorableBlocks(to)) ||
          (HasBlocks(from) && to.type == GGML_TYPE_F32));
}

bool SupportsCopy(const DeviceInfo& /*device*/, const Tensor& node) {
  return CanCopy(node, *node.src[0]);
}

// Floats of 16 bits often lie midway between two codes, where ggml's own quantizers disagree.
bool SupportsCast(const DeviceInfo& device, const Tensor& node) {
  const bool has_ties =
      ggml_is_quantized(node.type) && HasType(*node.src[0], {GGML_TYPE_F16, GGML_TYPE_BF16});
  return !has_ties && SupportsCopy(device, node);
}

void EncodeCopy(Encoder& encoder, const Tensor& node) { CopyTensor(encoder, node, *node.src[0]); }

// GET_ROWS and SET_ROWS.
void EncodeIndexed(Encoder& encoder, const Tensor& node) {
  const Tensor& indices = *node.src[1];
  if (ggml_is_empty(&indices)) return;
  CopyArguments copy = {};
  copy.indexed = node.op == GGML_OP_GET_ROWS ? Indexed::kSource : Indexed::kTarget;
  copy.has_wide_indices = indices.type == GGML_TYPE_I64;
  // Each index becomes a row, so that its axes are those of the rows that are walked.
  copy.indices = LayoutOf(&indices);
  std::shift_right(copy.indices.ne, std::end(copy.indices.ne), 1);
  std::shift_right(copy.indices.nb, std::end(copy.indices.nb), 1);
  CopyRows(encoder, Target(encoder, node), Source(encoder, *node.src[0]), copy,
           encoder.In(&indices));
}

// Repeats the source over the node, where element `starts[axis]` gets the source's first.
void Tile(Encoder& encoder, const Tensor& node, const std::array<int64_t, 4>& starts) {
  const Tensor& from = *node.src[0];
  CopyArguments copy = {};
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    copy.shift[axis] = (from.ne[axis] - starts[axis] % from.ne[axis]) % from.ne[axis];
  }
  CopyRows(encoder, Target(encoder, node), Source(encoder, from), copy);
}

void EncodeRepeat(Encoder& encoder, const Tensor& node) { Tile(encoder, node, {}); }

void EncodeRoll(Encoder& encoder, const Tensor& node) {
  const int32_t* shifts = node.op_params;
  Tile(encoder, node, {shifts[0], shifts[1], shifts[2], shifts[3]});
}

// The parameters are the widths before and after each axis, and then whether the padding wraps.
void EncodePad(Encoder& encoder, const Tensor& node) {
  const int32_t* widths = node.op_params;
  if (widths[8] != 0) return Tile(encoder, node, {widths[0], widths[2], widths[4], widths[6]});
  uint64_t offset_bytes = 0;
  for (size_t axis = 0; axis < GGML_MAX_DIMS; ++axis)
    offset_bytes += widths[2 * axis] * node.nb[axis];
  encoder.Fill(encoder.Out(&node), uint32_t{0});
  CopyTensor(encoder, PartOf(node, offset_bytes, *node.src[0]), *node.src[0]);
}

bool SupportsPad(const DeviceInfo& device, const Tensor& node) {
  return node.type == GGML_TYPE_F32 && SupportsCopy(device, node) && !ggml_is_empty(node.src[0]) &&
         std::all_of(node.op_params, node.op_params + 8, [](int32_t width) { return width >= 0; });
}

bool SupportsPair(const DeviceInfo& /*device*/, const Tensor& node) {
  return CanCopy(node, *node.src[0]) && CanCopy(node, *node.src[1]);
}

void EncodeConcat(Encoder& encoder, const Tensor& node) {
  const Tensor &first = *node.src[0], &second = *node.src[1];
  const auto axis = Parameter<int32_t>(node, 0);
  const uint64_t offset_bytes =
      axis == 0 ? ggml_row_size(node.type, first.ne[0]) : first.ne[axis] * node.nb[axis];
  CopyTensor(encoder, PartOf(node, 0, first), first);
  CopyTensor(encoder, PartOf(node, offset_bytes, second), second);
}

// The parameters are the three outer strides and the offset of the part that is replaced.
void EncodeSet(Encoder& encoder, const Tensor& node) {
  CopyTensor(encoder, node, *node.src[0]);
  Tensor part = PartOf(node, Parameter<uint32_t>(node, 3), *node.src[1]);
  for (size_t axis = 1; axis < GGML_MAX_DIMS; ++axis)
    part.nb[axis] = Parameter<uint32_t>(node, axis - 1);
  CopyTensor(encoder, part, *node.src[1]);
}

constexpr Op kOps[] = {
    {GGML_OP_CPY, SupportsCast, EncodeCopy},
    {GGML_OP_CONT, SupportsCopy, EncodeCopy},
    {GGML_OP_DUP, SupportsCopy, EncodeCopy},
    {GGML_OP_GET_ROWS, SupportsCopy, EncodeIndexed},
    {GGML_OP_SET_ROWS, SupportsCopy, EncodeIndexed},
    {GGML_OP_REPEAT, SupportsCopy, EncodeRepeat},
    {GGML_OP_ROLL, SupportsCopy, EncodeRoll},
    {GGML_OP_PAD, SupportsPad, EncodePad},
    {GGML_OP_CONCAT, SupportsPair, EncodeConcat},
    {GGML_OP_SET, SupportsPair, EncodeSet},
};

}  // namespace

Family CopyOps() { return {kOps}; }

}  // namespace halyard::ggml
