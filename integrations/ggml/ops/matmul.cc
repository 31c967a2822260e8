// MUL_MAT and MUL_MAT_ID with any number of columns.

#include "integrations/ggml/ops/matmul.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "ggml_matmul_kernels.h"
#include "integrations/ggml/ops/formats.h"
#include "integrations/ggml/ops/ops.h"

namespace halyard::ggml {
namespace {

constexpr Bundle kBundle = ggml_matmul_kernels;

const char* NameOf(InputForm form) {
  constexpr const char* kNames[] = {"floats", "bfloat16", "bytes", "halves", "interleaved_halves"};
  return kNames[static_cast<size_t>(form)];
}

bool IsOnUnits(const Encoder& encoder, InputForm form) {
  return !encoder.on_cpu() && form != InputForm::kFloats && form != InputForm::kBytes;
}

std::string KernelName(const Encoder& encoder, InputForm form, const Product& product) {
  const Format format = product.weights.format;
  if (IsOnUnits(encoder, form)) {
    const char* weights = format == Format::kF16    ? "f16"
                          : format == Format::kBF16 ? "bf16"
                                                    : "blocks";
    return absl::StrCat("multiply_on_units_", weights,
                        product.tile_columns == kLargeTile ? "_large" : "_small");
  }
  if (encoder.on_cpu() || form != InputForm::kBytes) return absl::StrCat("multiply_", NameOf(form));
  const bool is_fine = format == Format::kQ2K || format == Format::kQ3K || format == Format::kQ6K;
  return is_fine ? "multiply_bytes_16" : "multiply_bytes_32";
}

// Sets the size of the tiles and the parts of the depth, so that the whole device has work. Returns
// the number of workgroups. With experts, `product` has the columns of all in one batch.
uint64_t Partition(const Encoder& encoder, InputForm form, bool has_experts, Product& product) {
  constexpr uint32_t kUsualComputeUnits = 64;
  const DeviceInfo& device = encoder.device();
  const uint64_t units = device.compute_units != 0 ? device.compute_units : kUsualComputeUnits;
  const Layout& weights = product.weights.layout;
  const uint32_t matrices = has_experts ? weights.ne[2] : product.batches;
  const uint64_t usual_columns =
      has_experts ? DivideUp(product.columns, matrices) : product.columns;
  const auto count_tiles = [&](uint32_t rows, uint32_t columns) {
    return DivideUp(weights.ne[1], rows) * DivideUp(usual_columns, columns) * matrices;
  };

  uint32_t tile_rows = kSmallTile;
  product.tile_columns = kSmallTile;
  uint64_t parts = 1;
  if (encoder.on_cpu()) {
    // Each tile unpacks its weights again, so narrow ones are a last resort.
    tile_rows = kCpuTileRows;
    product.tile_columns = kCpuTileColumns;
    while (product.tile_columns > 64 && count_tiles(tile_rows, product.tile_columns) < 3 * units) {
      product.tile_columns /= 2;
    }
  } else if (IsOnUnits(encoder, form) && usual_columns > kSmallTile &&
             device.limits.max_shared_memory_bytes >= kLargeTileSharedBytes &&
             4 * count_tiles(kLargeTile, kLargeTile) >= 3 * units) {
    tile_rows = product.tile_columns = kLargeTile;
  } else if (product.output_stride == weights.ne[1]) {
    constexpr uint32_t kLeastPartDepth = 512;
    constexpr uint32_t kMostPartDepth = 1 << 16;  // This keeps within lavapipe's limit on loops.
    parts = std::min<uint64_t>(4 * units / count_tiles(kSmallTile, kSmallTile),
                               weights.ne[0] / kLeastPartDepth);
    parts = std::max(parts, DivideUp(weights.ne[0], kMostPartDepth));
  }
  product.part_depth = DivideUp(weights.ne[0], parts * kDepthMultiple) * kDepthMultiple;
  product.parts = DivideUp(weights.ne[0], product.part_depth);
  product.part_stride = product.batches * product.columns * weights.ne[1];
  if (has_experts) {
    product.batches = product.columns / product.tile_columns + matrices;
    product.columns = product.tile_columns;
  }
  return DivideUp(product.columns, product.tile_columns) * DivideUp(weights.ne[1], tile_rows) *
         product.batches * product.parts;
}

}  // namespace

// The bundle can prepare exactly those forms that it can multiply.
InputForm Multiplier::ChooseForm(const Job& job) {
  const auto has = [&](InputForm form) {
    return (!IsOnUnits(encoder_, form) || PrefersMatrixUnits(encoder_.device())) &&
           encoder_.HasKernel(kBundle, absl::StrCat("prepare_input_", NameOf(form)));
  };
  const Factor& weights = job.product.weights;
  if (job.needs_floats || weights.format == Format::kF32) return InputForm::kFloats;
  if (weights.format == Format::kF16 || weights.format == Format::kBF16) {
    const uint32_t multiple = encoder_.on_cpu() ? 16 : 8;
    if (weights.has_wide_rows == 0 || weights.layout.ne[0] % multiple != 0)
      return InputForm::kFloats;
    if (weights.format == Format::kBF16 && has(InputForm::kBFloat16)) return InputForm::kBFloat16;
    const bool fits_halves = weights.format == Format::kF16 || !job.needs_range;
    return fits_halves && has(InputForm::kHalves) ? InputForm::kHalves : InputForm::kFloats;
  }
  if (has(InputForm::kInterleavedHalves)) return InputForm::kInterleavedHalves;
  return !job.forbids_bytes && has(InputForm::kBytes) ? InputForm::kBytes : InputForm::kFloats;
}

// The bytes after a row's values are loaded ahead of need, and end with its divisor. They also keep
// the rows out of one another's cache sets.
uint32_t Multiplier::StrideBytes(InputForm form) const {
  const uint64_t groups = DivideUp(factor_.layout.ne[0], kDepthMultiple) * kDepthMultiple / 32;
  const uint64_t group_bytes = form == InputForm::kBytes    ? sizeof(InputGroup)
                               : form == InputForm::kFloats ? 128
                                                            : 64;
  return groups * group_bytes + 192;
}

const Buffer& Multiplier::Prepare(InputForm form) {
  const auto [entry, is_new] = prepared_.try_emplace(form);
  if (is_new) {
    const uint64_t rows = factor_.layout.row_count();
    entry->second = encoder_.Scratch(rows * StrideBytes(form));
    encoder_.Dispatch(kBundle, absl::StrCat("prepare_input_", NameOf(form)), FlatGrid(rows),
                      {input_, entry->second, Bytes(factor_), StrideBytes(form)});
  }
  return entry->second;
}

const Multiplier::Sorted& Multiplier::SortByExpert(const Product& product) {
  const uint32_t experts = product.weights.layout.ne[2];
  const auto [entry, is_new] = sorted_.try_emplace({experts, product.tile_columns});
  Sorted& sorted = entry->second;
  if (is_new) {
    const Layout ids = LayoutOf(ids_);
    sorted = {encoder_.Scratch(product.batches * sizeof(ExpertTile)),
              encoder_.Scratch(ggml_nelements(ids_) * sizeof(Column))};
    encoder_.Dispatch(kBundle, "sort_by_expert", {experts},
                      {encoder_.In(ids_), sorted.tiles, sorted.columns,
                       Bytes(ExpertChoices{.token_stride_bytes = ids.nb[1],
                                           .choice_stride_bytes = ids.nb[0],
                                           .tokens = ids.ne[1],
                                           .choices = ids.ne[0],
                                           .inputs = factor_.layout.ne[1],
                                           .experts = experts,
                                           .tile_columns = product.tile_columns})});
  }
  return sorted;
}

void Multiplier::Multiply(Job job) {
  Product& product = job.product;
  const InputForm form = ChooseForm(job);
  product.input_rows = factor_.layout.row_count();
  product.input_stride_bytes = StrideBytes(form);
  const Extent grid = FlatGrid(Partition(encoder_, form, ids_ != nullptr, product));

  const Ref input = ReadOnly(Prepare(form));
  Ref tiles;
  Ref columns;
  if (ids_ != nullptr) {
    const Sorted& sorted = SortByExpert(product);
    tiles = ReadOnly(sorted.tiles);
    columns = ReadOnly(sorted.columns);
  }
  const auto dispatch = [&](const Ref& addend, const Ref& output) {
    encoder_.Dispatch(kBundle, KernelName(encoder_, form, product), grid,
                      {job.weights, input, tiles, columns, addend, output, Bytes(product)});
  };
  if (product.parts == 1) return dispatch(job.addend, job.output);

  const uint32_t count = product.part_stride;
  const Buffer parts = encoder_.Scratch(uint64_t{product.parts} * count * sizeof(float));
  dispatch(nullptr, parts);
  encoder_.Dispatch(kBundle, "sum_parts", FlatGrid(DivideUp(count, kSumsInWorkgroup)),
                    {ReadOnly(parts), job.addend, job.output, product.parts, count,
                     product.addend_stride != 0 ? count : product.output_stride});
}

namespace {

Factor FactorOf(const Tensor& tensor) {
  return {LayoutOf(&tensor), static_cast<Format>(tensor.type),
          HasDenseRows(tensor) && RowAlignment(tensor) >= 16};
}

bool SupportsProduct(const DeviceInfo& device, const Tensor& node) {
  const Tensor& weights = *node.src[0];
  const Tensor& input = *node.src[1];
  // The parts of a deep product are indexed together.
  const bool fits = weights.ne[0] > 0 && weights.ne[0] <= kMostDepth &&
                    ggml_nelements(&node) * DivideUp(weights.ne[0], 1 << 16) <= INT32_MAX;
  // Sorting takes a workgroup for each expert, which reads all the ids twice.
  const bool can_sort =
      node.op == GGML_OP_MUL_MAT || (weights.ne[2] <= device.limits.max_workgroups[0] &&
                                     DivideUp(node.ne[2], 256) * (node.ne[1] + 2) <= 1 << 14);
  return HasFormat(weights) && IsFloat(input) && node.type == GGML_TYPE_F32 &&
         ggml_is_contiguous(&node) && fits && can_sort;
}

// Returns the bias or the residual that the next node adds to `node`, if the product can add it.
const Tensor* FindAddend(const Encoder& encoder, const Tensor& node) {
  const Tensor* sum = encoder.Peek(0);
  if (sum == nullptr || sum->op != GGML_OP_ADD || !encoder.HasOnlyUses(node)) return nullptr;
  if (sum->src[0] != &node && sum->src[1] != &node) return nullptr;
  const Tensor* addend = sum->src[sum->src[0] == &node ? 1 : 0];
  const auto is_like_node = [&](const Tensor& tensor, bool may_be_row) {
    return tensor.type == GGML_TYPE_F32 && ggml_is_contiguous(&tensor) &&
           (ggml_are_same_shape(&tensor, &node) ||
            (may_be_row && tensor.ne[0] == node.ne[0] && ggml_nrows(&tensor) == 1));
  };
  // The input and the ids are copied first, so the sum may have their memory.
  return is_like_node(*sum, false) && is_like_node(*addend, true) && AllowsInPlace(*sum, *addend) &&
                 !Overlap(*sum, *node.src[0])
             ? addend
             : nullptr;
}

// Returns the tensor that is written.
const Tensor& EncodeOne(Encoder& encoder, Multiplier& multiplier, const Tensor& node) {
  const Tensor* result = &node;
  const Tensor* addend = FindAddend(encoder, node);
  if (addend != nullptr) {
    result = encoder.Peek(0);
    encoder.Absorb(1);
  }

  // Neighbouring matrices of the input that share their weights are one batch.
  const Factor weights = FactorOf(*node.src[0]);
  const Layout output = LayoutOf(&node);
  const uint32_t batches = node.op == GGML_OP_MUL_MAT ? weights.layout.ne[2] * output.ne[3] : 1;
  // From release 0.27 this parameter may limit the rounding of the input. It is a `ggml_prec`.
  const auto precision = Parameter<int32_t>(node, 3);
  constexpr int32_t kBytePrecision = 30;
  multiplier.Multiply(
      {.weights = encoder.In(node.src[0]),
       .output = encoder.Out(result),
       .addend = encoder.In(addend),
       .product = {.weights = weights,
                   .columns = output.row_count() / batches,
                   .batches = batches,
                   .repeats = output.ne[3] / weights.layout.ne[3],
                   .output_stride = output.ne[0],
                   .addend_stride = addend != nullptr && ggml_nrows(addend) > 1 ? output.ne[0] : 0},
       .forbids_bytes = precision != 0 && precision < kBytePrecision,
       .needs_floats = precision == GGML_PREC_F32,
       .needs_range = Parameter<int32_t>(node, 0) != GGML_PREC_DEFAULT});
  return *result;
}

// Also encodes the products that follow with the same input, such as those of keys and values.
void EncodeProducts(Encoder& encoder, const Tensor& first) {
  Multiplier multiplier(encoder, encoder.In(first.src[1]), FactorOf(*first.src[1]), first.src[2]);
  for (const Tensor* node = &first;; encoder.Absorb(1)) {
    const Tensor& written = EncodeOne(encoder, multiplier, *node);
    node = encoder.Peek(0);
    if (node == nullptr || node->op != first.op || node->src[1] != first.src[1] ||
        node->src[2] != first.src[2] || Overlap(written, *first.src[1]) ||
        !SupportsProduct(encoder.device(), *node)) {
      return;
    }
  }
}

constexpr Op kOps[] = {{GGML_OP_MUL_MAT, SupportsProduct, EncodeProducts},
                       {GGML_OP_MUL_MAT_ID, SupportsProduct, EncodeProducts}};

}  // namespace

Family MatmulOps() { return {kOps}; }

}  // namespace halyard::ggml
