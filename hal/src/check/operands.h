// The memory that each kind of call names, and what it does to it.

#ifndef HAL_SRC_CHECK_OPERANDS_H_
#define HAL_SRC_CHECK_OPERANDS_H_

#include <cstdint>
#include <type_traits>
#include <variant>

#include "hal/src/base/access.h"
#include "hal/src/check/shadow.h"
#include "hal/src/layers/call.h"
#include "hal/src/memory/storage.h"

namespace halyard::internal::check {

inline uint64_t SizeOf(const Ref& ref) { return Access::buffer(ref).size_bytes(); }

template <typename Visit>
void VisitGiven(const Ref& ref, Visit& visit) {
  visit(ref, SizeOf(ref), IsReadOnly(ref) ? Mode::kMayRead : Mode::kMayWrite);
}

template <typename Visit>
void VisitDispatch(const call::Dispatch& dispatch, Visit& visit) {
  const auto& workgroups = Access::value(dispatch.launch.workgroups);
  if (const auto* counts = std::get_if<Extent>(&workgroups)) {
    if (counts->x.value() == 0 || counts->y.value() == 0 || counts->z.value() == 0) return;
  } else {
    visit(std::get<Indirect>(workgroups).counts, 3 * sizeof(uint32_t), Mode::kRead);
  }
  for (const Argument& argument : dispatch.arguments) {
    if (const Ref* ref = std::get_if<Ref>(&Access::value(argument))) VisitGiven(*ref, visit);
  }
  for (const Ref& ref : dispatch.launch.uses) VisitGiven(ref, visit);
}

// Calls `visit(ref, size_bytes, mode)` for the start of each reference, which may be null or empty,
// of a call. A copy's source comes just before its destination.
template <typename Kind, typename Visit>
void ForEachOperand(const Kind& call, Visit visit) {
  if constexpr (std::is_same_v<Kind, call::Dispatch>) {
    VisitDispatch(call, visit);
  } else if constexpr (std::is_same_v<Kind, call::Fill> || std::is_same_v<Kind, call::Read>) {
    visit(call.to, SizeOf(call.to), Mode::kWrite);
  } else if constexpr (std::is_same_v<Kind, call::Copy>) {
    visit(call.from, SizeOf(call.from), Mode::kRead);
    visit(call.to, SizeOf(call.from), Mode::kWrite);
  } else if constexpr (std::is_same_v<Kind, call::Timestamp>) {
    visit(call.to, sizeof(uint64_t), Mode::kWrite);
  } else if constexpr (std::is_same_v<Kind, call::Upload>) {
    visit(call.to, call.from.size(), Mode::kWrite);
  } else if constexpr (std::is_same_v<Kind, call::Download>) {
    visit(call.from, call.to.size(), Mode::kRead);
  } else if constexpr (std::is_same_v<Kind, call::Write>) {
    visit(call.from, SizeOf(call.from), Mode::kRead);
  } else if constexpr (std::is_same_v<Kind, call::Native>) {
    for (const Ref& ref : call.refs) VisitGiven(ref, visit);
  }
}

}  // namespace halyard::internal::check

#endif  // HAL_SRC_CHECK_OPERANDS_H_
