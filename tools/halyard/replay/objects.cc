#include "tools/halyard/replay/objects.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "halyard/fields.h"

namespace halyard::tools {
namespace {

Extent ExtentOf(const format::Triple& counts) { return {counts[0], counts[1], counts[2]}; }

}  // namespace

absl::StatusOr<Buffer> ReplayedObjects::BufferOf(const format::Range& range) {
  HALYARD_ASSIGN_OR_RETURN(const ReplayedBuffer* whole, Find<ReplayedBuffer>(range.buffer));
  return whole->buffer.Slice(range.offset_bytes, range.size_bytes);
}

Ref ReplayedObjects::RefOf(const format::Ref& ref) {
  if (const auto* range = std::get_if<format::Range>(&ref)) {
    const Ref result = BufferOf(*range);
    return range->read_only ? ReadOnly(result) : result;
  }
  if (const auto* range = std::get_if<format::SlotRange>(&ref)) {
    const Ref result = Slot(range->slot, range->offset_bytes, range->size_bytes);
    return range->read_only ? ReadOnly(result) : result;
  }
  return nullptr;
}

absl::StatusOr<DispatchArguments> ReplayedObjects::ArgumentsOf(const format::Dispatch& dispatch) {
  HALYARD_ASSIGN_OR_RETURN(const Kernel* kernel, Find<Kernel>(dispatch.kernel));
  DispatchArguments result = {.kernel = *kernel,
                              .launch = {.workgroups = ExtentOf(dispatch.workgroups),
                                         .workgroup_size = ExtentOf(dispatch.workgroup_size)},
                              .arguments = {}};
#define HALYARD_RESTORE(name) result.launch.name = dispatch.name;
  HALYARD_LAUNCH_FIELDS(HALYARD_RESTORE)
#undef HALYARD_RESTORE
  if (dispatch.cluster_size != format::Triple())
    result.launch.cluster_size = ExtentOf(dispatch.cluster_size);
  if (!std::holds_alternative<format::Null>(dispatch.indirect)) {
    result.launch.workgroups = Indirect(RefOf(dispatch.indirect));
  }
  result.arguments.reserve(dispatch.arguments.size());
  for (const format::Argument& argument : dispatch.arguments) {
    if (const auto* value = std::get_if<format::Value>(&argument)) {
      std::vector<InnerRef> refs;
      refs.reserve(value->refs.size());
      for (const auto& [offset_bytes, ref] : value->refs)
        refs.push_back({offset_bytes, RefOf(ref)});
      result.arguments.push_back(refs.empty() ? Bytes(value->bytes)
                                              : Bytes(value->bytes, std::move(refs)));
    } else {
      result.arguments.emplace_back(RefOf(std::get<format::Reference>(argument).ref));
    }
  }
  return result;
}

absl::StatusOr<Point> ReplayedObjects::ToAwait(const format::Point& point) {
  HALYARD_ASSIGN_OR_RETURN(const auto* known, Find<ReplayedSemaphore>(point.semaphore));
  return known->semaphore.At(point.value);
}

absl::StatusOr<Point> ReplayedObjects::ToSignal(const format::Point& point) {
  HALYARD_ASSIGN_OR_RETURN(auto* known, Find<ReplayedSemaphore>(point.semaphore));
  known->promised = std::max(known->promised, point.value);
  return known->semaphore.At(point.value);
}

absl::StatusOr<Scalar> ScalarOf(format::Data bytes) {
  if (const auto scalar = Scalar::FromBytes(bytes.data(), bytes.size(), NumberKind::kUnknown)) {
    return *scalar;
  }
  return absl::DataLossError(
      absl::StrCat("the capture is damaged: it has a scalar of ", bytes.size(), " bytes"));
}

}  // namespace halyard::tools
