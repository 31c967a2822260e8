// The memory that each kind of call names, and what it does to it.

#ifndef HAL_SRC_CHECK_OPERANDS_H_
#define HAL_SRC_CHECK_OPERANDS_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <variant>

#include "hal/src/base/access.h"
#include "hal/src/check/event.h"
#include "hal/src/executables/executable_state.h"
#include "hal/src/layers/call.h"
#include "hal/src/memory/storage.h"

namespace halyard::internal::check {

inline uint64_t SizeOf(const Ref& ref) { return Access::buffer(ref).size_bytes(); }

template <typename Visit>
void VisitGiven(const Ref& ref, Visit& visit, Mutability declared = Mutability::kUnknown) {
  const bool only_reads = declared == Mutability::kConst || IsReadOnly(ref);
  visit(ref, SizeOf(ref), only_reads ? Mode::kMayRead : Mode::kMayWrite);
}

// How a kernel uses its globals is not known. `Buffer::WaitForWrites` on one waits for every
// dispatch of its executable, so each of those counts as a read of this byte.
inline Buffer AllGlobals(const Storage& all_globals) {
  return Access::View({std::shared_ptr<void>(), const_cast<Storage*>(&all_globals)}, 0, 1);
}

template <typename Visit>
void VisitDispatch(const call::Dispatch& dispatch, uint32_t card, Visit& visit) {
  const auto& state = Access::state(dispatch.kernel);
  if (!state || card >= state->instances.size()) return;
  const KernelInstance& kernel = state->instances[card];
  const auto& workgroups = Access::value(dispatch.launch.workgroups);
  if (const auto* counts = std::get_if<Extent>(&workgroups)) {
    if (counts->x.value() == 0 || counts->y.value() == 0 || counts->z.value() == 0) return;
  } else {
    visit(std::get<Indirect>(workgroups).counts, 3 * sizeof(uint32_t), Mode::kRead);
  }
  for (size_t i = 0; i < std::min(dispatch.arguments.size(), kernel.parameters.size()); ++i) {
    const Ref* ref = std::get_if<Ref>(&Access::value(dispatch.arguments[i]));
    if (ref != nullptr) VisitGiven(*ref, visit, kernel.parameters[i].mutability);
  }
  if (kernel.all_globals != nullptr) visit(AllGlobals(*kernel.all_globals), 1, Mode::kMayRead);
  for (const Ref& ref : dispatch.launch.uses) VisitGiven(ref, visit);
}

// Calls `visit(ref, size_bytes, mode)` for the start of each reference, which may be null or empty,
// of a call on the physical device `card`. A copy's source comes just before its destination.
template <typename Kind, typename Visit>
void ForEachOperand(const Kind& call, uint32_t card, Visit visit) {
  if constexpr (std::is_same_v<Kind, call::Dispatch>) {
    VisitDispatch(call, card, visit);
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
