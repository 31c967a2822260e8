#include "samples/llm/engine/loader.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "samples/llm/engine/program.h"
#include "samples/llm/kernels/interface.h"

namespace halyard::llm {
namespace {

// Bounds the device memory that a conversion takes, and its workgroups.
constexpr uint64_t kPiecePairs = 1 << 20;

// `misfits` may be null unless `type` is float16.
absl::Status Convert(const Queue& queue, const Kernel& convert, const Tensor& tensor,
                     ElementType type, const Buffer& to, const Ref& misfits) {
  const uint64_t from_pair_bytes = 2 * SizeOf(tensor.type);
  const uint64_t pairs = tensor.size_bytes / from_pair_bytes;
  for (uint64_t first = 0; first < pairs; first += kPiecePairs) {
    const Conversion piece = {.pairs = static_cast<uint32_t>(std::min(kPiecePairs, pairs - first)),
                              .from_format = FormatOf(tensor.type),
                              .to_format = FormatOf(type)};
    HALYARD_ASSIGN_OR_RETURN(const Buffer raw, queue.Allocate(piece.pairs * from_pair_bytes));
    HALYARD_RETURN_IF_ERROR(queue.Read(raw, tensor.file_descriptor,
                                       tensor.file_offset_bytes + first * from_pair_bytes));
    HALYARD_RETURN_IF_ERROR(
        queue.Dispatch(convert, {.workgroups = {DivideRoundingUp(piece.pairs, kLanes)}},
                       {Bytes(piece), raw, to.Slice(first * 2 * SizeOf(type)), misfits}));
    HALYARD_RETURN_IF_ERROR(queue.Free(raw));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status LoadTensor(const Queue& queue, const Executable& kernels, const Tensor& tensor,
                        ElementType type, const Buffer& to) {
  if (tensor.type == type) return queue.Read(to, tensor.file_descriptor, tensor.file_offset_bytes);
  HALYARD_ASSIGN_OR_RETURN(const Kernel convert, kernels.FindKernel("convert"));
  if (type == ElementType::kFloat32) return Convert(queue, convert, tensor, type, to, nullptr);

  HALYARD_ASSIGN_OR_RETURN(const Buffer report, queue.Allocate(sizeof(Misfits)));
  HALYARD_RETURN_IF_ERROR(queue.Fill(report, uint32_t{0}));
  HALYARD_RETURN_IF_ERROR(Convert(queue, convert, tensor, type, to, report));
  Misfits misfits = {};
  HALYARD_RETURN_IF_ERROR(queue.Download(std::as_writable_bytes(std::span(&misfits, 1)), report));
  if (misfits.count == 0) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat("the tensor ", tensor.name, " holds ", misfits.example,
                                            ", which float16 cannot; save it as bfloat16"));
}

uint32_t FormatOf(ElementType type) {
  if (type == ElementType::kFloat32) return kFloat32;
  return type == ElementType::kFloat16 ? kFloat16 : kBfloat16;
}

}  // namespace halyard::llm
