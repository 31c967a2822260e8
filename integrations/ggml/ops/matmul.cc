// MUL_MAT and MUL_MAT_ID with any number of columns.

#include "integrations/ggml/ops/matmul.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ggml_matmul_kernels.h"
#include "integrations/ggml/ops/formats.h"
#include "integrations/ggml/ops/ops.h"

namespace halyard::ggml {
namespace {

constexpr Bundle kBundle = ggml_matmul_kernels;

// These keep within lavapipe's limit on loops: the longest rows, and the longest part of them.
constexpr uint32_t kMaxDepth = 1 << 24;
constexpr uint32_t kMaxPartDepth = 1 << 16;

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

// The bytes after a prepared row's values are loaded ahead of need, and end with its divisor. They
// also keep the rows out of one another's cache sets.
uint64_t StrideBytes(InputForm form, uint64_t depth) {
  const uint64_t group_bytes = form == InputForm::kBytes    ? sizeof(InputGroup)
                               : form == InputForm::kFloats ? 128
                                                            : 64;
  return DivideUp(depth, kDepthMultiple) * kDepthMultiple / 32 * group_bytes + 192;
}

// Sets the size of the tiles and the parts of the depth, so that the whole device has work. Returns
// the number of workgroups. With experts, the product has the columns of all in one batch.
uint64_t Partition(const Encoder& encoder, InputForm form, bool has_experts, Multiplier::Job& job) {
  Product& product = job.product;
  const DeviceInfo& device = encoder.device();
  const uint64_t units = device.compute_units;
  const Layout& weights = product.weights.layout;
  const uint32_t depth = weights.ne[0];
  const uint32_t matrices = has_experts ? weights.ne[2] : product.batches;
  const uint64_t usual_columns = DivideUp(product.columns, has_experts ? matrices : 1);
  const auto count_tiles = [&](uint32_t rows, uint32_t columns) {
    return DivideUp(std::max<uint64_t>(job.concurrent_rows, weights.ne[1]), rows) *
           DivideUp(usual_columns, columns) * matrices;
  };

  uint32_t tile_rows = kCpuTileRows;
  uint64_t parts = 1;
  if (encoder.on_cpu()) {
    // Each tile unpacks its weights again, so narrow ones are a last resort.
    product.tile_columns = kCpuTileColumns;
    while (product.tile_columns > 64 && count_tiles(tile_rows, product.tile_columns) < 3 * units) {
      product.tile_columns /= 2;
    }
  } else {
    // A compute unit holds one large tile, or four small ones. Parts cost a dispatch, which only a
    // deep product or an idle device repays.
    const uint64_t large = count_tiles(kLargeTile, kLargeTile);
    const uint64_t small = count_tiles(kSmallTile, kSmallTile);
    parts = std::max<uint64_t>(std::min<uint64_t>(units / large, depth / 2048), 1);
    const bool is_large = IsOnUnits(encoder, form) && usual_columns > kSmallTile &&
                          device.limits.max_shared_memory_bytes >= kLargeTileSharedBytes &&
                          3 * large * parts >= 2 * units;
    if (!is_large) {
      parts = std::min<uint64_t>(4 * units / small, depth / (small > units ? 2048 : 512));
    }
    parts = product.output_stride == weights.ne[1] ? std::max(parts, DivideUp(depth, kMaxPartDepth))
                                                   : 1;
    tile_rows = product.tile_columns = is_large ? kLargeTile : kSmallTile;
  }
  product.part_depth = DivideUp(depth, parts * kDepthMultiple) * kDepthMultiple;
  product.parts = DivideUp(depth, product.part_depth);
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
  if (job.precision == InputPrecision::kFloats || weights.format == Format::kF32) {
    return InputForm::kFloats;
  }
  if (weights.format == Format::kF16 || weights.format == Format::kBF16) {
    const uint32_t multiple = encoder_.on_cpu() ? 16 : 8;
    if (weights.has_wide_rows == 0 || weights.layout.ne[0] % multiple != 0) {
      return InputForm::kFloats;
    }
    const InputForm own =
        weights.format == Format::kF16 ? InputForm::kHalves : InputForm::kBFloat16;
    return has(own) ? own : InputForm::kFloats;
  }
  if (has(InputForm::kInterleavedHalves)) return InputForm::kInterleavedHalves;
  return job.precision == InputPrecision::kBytes && has(InputForm::kBytes) ? InputForm::kBytes
                                                                           : InputForm::kFloats;
}

const Buffer& Multiplier::Prepare(InputForm form, uint32_t stride_bytes) {
  const auto [entry, is_new] = prepared_.try_emplace(form);
  if (is_new) {
    const uint64_t rows = factor_.layout.row_count();
    entry->second = encoder_.Scratch(rows * stride_bytes);
    encoder_.Dispatch(kBundle, absl::StrCat("prepare_input_", NameOf(form)), FlatGrid(rows),
                      {input_, entry->second, Bytes(factor_), stride_bytes});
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
  product.input_stride_bytes = StrideBytes(form, factor_.layout.ne[0]);
  const Extent grid = FlatGrid(Partition(encoder_, form, ids_ != nullptr, job));

  const Ref input = ReadOnly(Prepare(form, product.input_stride_bytes));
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
  const int64_t depth = weights.ne[0];
  if (depth == 0 || depth > kMaxDepth) return false;
  const uint64_t parts = depth > kMaxPartDepth ? DivideUp(depth, kMaxPartDepth) : 0;
  const uint64_t scratch_bytes =
      ggml_nrows(&input) * StrideBytes(InputForm::kFloats, depth) + parts * ggml_nbytes(&node);
  // Sorting takes a workgroup for each expert, which reads all the ids twice.
  const bool can_sort =
      node.op == GGML_OP_MUL_MAT || (weights.ne[2] <= device.limits.max_workgroups[0] &&
                                     DivideUp(node.ne[2], 256) * (node.ne[1] + 2) <= 1 << 14);
  return HasFormat(weights) && IsFloat(input) && node.type == GGML_TYPE_F32 &&
         ggml_is_contiguous(&node) && FitsScratch(device, scratch_bytes) && can_sort;
}

// Returns the bias or the residual that the next node adds to `node`, if the product can add it.
const Tensor* FindAddend(const Encoder& encoder, const Tensor& node, bool has_siblings) {
  const Tensor* sum = encoder.Peek(0);
  if (sum == nullptr || sum->op != GGML_OP_ADD || !encoder.HasOnlyUses(node)) return nullptr;
  if (sum->src[0] != &node && sum->src[1] != &node) return nullptr;
  const Tensor* addend = sum->src[sum->src[0] == &node ? 1 : 0];
  const auto is_like_node = [&](const Tensor& tensor, bool may_be_row) {
    return tensor.type == GGML_TYPE_F32 && ggml_is_contiguous(&tensor) &&
           (ggml_are_same_shape(&tensor, &node) ||
            (may_be_row && tensor.ne[0] == node.ne[0] && ggml_nrows(&tensor) == 1));
  };
  if (!is_like_node(*sum, false) || !is_like_node(*addend, true)) return nullptr;
  // Among siblings the sum is computed early, when only the product's own memory is sure to be
  // free.
  if (has_siblings) {
    const bool is_in_place = sum->buffer == node.buffer && sum->data == node.data;
    return is_in_place && addend->op == GGML_OP_NONE ? addend : nullptr;
  }
  // The input and the ids are copied first, so the sum may have their memory.
  return AllowsInPlace(*sum, *addend) && !Overlap(*sum, *node.src[0]) ? addend : nullptr;
}

Multiplier::Job JobOf(Encoder& encoder, const Tensor& node, const Tensor& result,
                      const Tensor* addend) {
  // Neighbouring matrices of the input that share their weights are one batch.
  const Factor weights = FactorOf(*node.src[0]);
  const Layout output = LayoutOf(&node);
  const uint32_t batches = node.op == GGML_OP_MUL_MAT ? weights.layout.ne[2] * output.ne[3] : 1;
  return {
      .weights = encoder.In(node.src[0]),
      .output = encoder.Out(&result),
      .addend = encoder.In(addend),
      .product = {.weights = weights,
                  .columns = output.row_count() / batches,
                  .batches = batches,
                  .repeats = output.ne[3] / weights.layout.ne[3],
                  .output_stride = output.ne[0],
                  .addend_stride = addend != nullptr && ggml_nrows(addend) > 1 ? output.ne[0] : 0},
      .precision = InputPrecisionOf(node)};
}

// Also encodes the products that follow with the same input, such as those of keys and values, and
// the additions to them that follow those.
void EncodeProducts(Encoder& encoder, const Tensor& first) {
  const auto is_sibling = [&](const Tensor* node) {
    return node != nullptr && node->op == first.op && node->src[1] == first.src[1] &&
           node->src[2] == first.src[2] && SupportsProduct(encoder.device(), *node);
  };
  std::vector<const Tensor*> nodes = {&first};
  uint64_t rows = first.ne[0];
  for (; is_sibling(encoder.Peek(0)); encoder.Absorb(1)) {
    nodes.push_back(encoder.Peek(0));
    rows += nodes.back()->ne[0];
  }

  Multiplier multiplier(encoder, encoder.In(first.src[1]), FactorOf(*first.src[1]), first.src[2]);
  for (const Tensor* node : nodes) {
    const Tensor* addend = FindAddend(encoder, *node, nodes.size() > 1);
    Multiplier::Job job =
        JobOf(encoder, *node, addend != nullptr ? *encoder.Peek(0) : *node, addend);
    if (addend != nullptr) encoder.Absorb(1);
    job.concurrent_rows = rows;
    multiplier.Multiply(std::move(job));
  }
}

constexpr Op kOps[] = {{GGML_OP_MUL_MAT, SupportsProduct, EncodeProducts},
                       {GGML_OP_MUL_MAT_ID, SupportsProduct, EncodeProducts}};

}  // namespace

Family MatmulOps() { return {kOps}; }

}  // namespace halyard::ggml
