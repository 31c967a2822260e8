#include "drivers/vulkan/work.h"

#include <algorithm>
#include <array>
#include <variant>

namespace halyard::vulkan {
namespace {

constexpr uint64_t kInvocationWork = 16;
// A small grid is taken to use only a part of a large buffer, such as one row of a table.
constexpr uint64_t kMaxBytesPerInvocation = 16 << 10;
// Stands for the grid of an indirect dispatch, which the host does not know.
constexpr uint64_t kIndirectInvocations = 1 << 18;
// Far more than any job holds, and small enough that the products below cannot overflow.
constexpr uint64_t kMaxInvocations = uint64_t{1} << 32;

uint64_t InvocationsOf(const driver::DispatchCommand& dispatch) {
  const auto* counts = std::get_if<std::array<uint32_t, 3>>(&dispatch.workgroups);
  if (counts == nullptr) return kIndirectInvocations;
  const auto [x, y, z] = dispatch.shape.size;
  uint64_t invocations = uint64_t{x} * y * z;
  for (const uint32_t count : *counts) invocations = std::min(invocations * count, kMaxInvocations);
  return invocations;
}

}  // namespace

[[gnu::noinline]] uint64_t WorkOf(const driver::DispatchCommand& dispatch,
                                  const driver::CommandList& list,
                                  const driver::Bindings& bindings) {
  uint64_t bytes = uint64_t{dispatch.direct_buffers_kib} << 10;
  const auto add = [&](const reference::BufferRef& ref) {
    if (ref.kind() != reference::Kind::kSlot) return;
    bytes += reference::Resolve(ref, bindings.ranges.data()).length;
  };
  for (const driver::Patch& patch : dispatch.patches.Of(list.patches)) add(patch.ref);
  for (const auto& descriptor : dispatch.descriptors.Of(list.descriptors)) add(descriptor.ref);
  const uint64_t invocations = InvocationsOf(dispatch);
  return invocations * kInvocationWork + std::min(bytes, invocations * kMaxBytesPerInvocation);
}

}  // namespace halyard::vulkan
