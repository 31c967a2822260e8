// The parameters of a dispatch, as those of the C++ API.

#ifndef BINDINGS_C_SRC_DISPATCH_H_
#define BINDINGS_C_SRC_DISPATCH_H_

#include <cstddef>
#include <cstring>
#include <new>
#include <optional>
#include <span>

#include "absl/functional/function_ref.h"
#include "bindings/c/src/convert.h"
#include "halyard/fields.h"

namespace halyard::c {

[[gnu::noinline]] absl::Status DispatchInGeneral(
    const halyard_launch* launch, const halyard_argument* arguments, size_t count,
    absl::FunctionRef<absl::Status(const Launch&, absl::Span<const Argument>)> dispatch);

// What the `ref` of an argument says about its value.
inline NumberKind NumberKindOf(const halyard_ref& ref) {
  if (ref.kind == HALYARD_VALUE_INTEGER) return NumberKind::kInteger;
  return ref.kind == HALYARD_VALUE_FLOAT ? NumberKind::kFloat : NumberKind::kUnknown;
}

// Arguments that own nothing, and so are never destroyed. Building and destroying them as the C++
// API's caller does would add half to the cost of recording a dispatch.
class BorrowedArguments {
 public:
  // False if any is unusual or wrong.
  bool Borrow(std::span<const halyard_argument> arguments) {
    if (arguments.size() > kMost) return false;
    std::byte* place = room_;
    for (const auto& [ref, value, size_bytes] : arguments) {
      if (size_bytes > (value != nullptr ? kMostInlineBytes : 0)) return false;
      if (value != nullptr && NumberKindOf(ref) == NumberKind::kUnknown) {
        new (place) Argument(Bytes({static_cast<const std::byte*>(value), size_bytes}));
      } else if (value != nullptr) {
        const std::optional<Scalar> number =
            Scalar::FromBytes(value, size_bytes, NumberKindOf(ref));
        if (!number) return false;
        new (place) Argument(*number);
      } else if (ref.kind == HALYARD_REF_SLOT && ref.index < kMaxSlots && ref.read_only == 0) {
        new (place)
            Argument(Slot(static_cast<uint32_t>(ref.index), ref.offset_bytes, ref.size_bytes));
      } else if (ref.kind == HALYARD_REF_BUFFER && ref.object != nullptr && ref.read_only <= 1 &&
                 ref.offset_bytes == 0 && ref.size_bytes == HALYARD_TO_END) {
        // The caller's handle keeps the original, so its bytes can stand for it during the call.
        const auto& buffer = *static_cast<const halyard_buffer*>(ref.object);
        const void* original = ref.read_only != 0 ? &buffer.read_only : &buffer.whole;
        std::memcpy(place, original, sizeof(Argument));
      } else {
        return false;
      }
      place += sizeof(Argument);
    }
    return true;
  }

  const Argument* data() const { return std::launder(reinterpret_cast<const Argument*>(room_)); }

 private:
  static constexpr size_t kMost = 16;
  static constexpr size_t kMostInlineBytes = 64;  // Of `Bytes`, without the heap.

  alignas(Argument) std::byte room_[kMost * sizeof(Argument)];
};

inline Launch ToDirectLaunch(const halyard_launch& given) {
  const auto& [x, y, z] = given.workgroup_size;
  Launch launch = {.workgroups = {given.workgroups[0], given.workgroups[1], given.workgroups[2]},
                   .workgroup_size = (x | y | z) != 0 ? WorkgroupSize(x, y, z) : WorkgroupSize()};
  // In C, each member's default is 0 or null.
#define HALYARD_CONVERT(name) \
  if (given.name) launch.name = given.name;
  HALYARD_LAUNCH_FIELDS(HALYARD_CONVERT)
#undef HALYARD_CONVERT
  return launch;
}

// Calls `dispatch` with the launch and the arguments, unless they are wrong.
template <typename Dispatch>
absl::Status WithDispatch(const halyard_launch* launch, const halyard_argument* arguments,
                          size_t count, Dispatch dispatch) {
  BorrowedArguments borrowed;
  if (launch != nullptr && launch->struct_size == sizeof(*launch) && launch->indirect == nullptr &&
      launch->use_count == 0 && launch->workgroups[1] != 0 && arguments != nullptr &&
      borrowed.Borrow({arguments, count})) {
    return dispatch(ToDirectLaunch(*launch), absl::Span<const Argument>(borrowed.data(), count));
  }
  return DispatchInGeneral(launch, arguments, count, dispatch);
}

}  // namespace halyard::c

#endif  // BINDINGS_C_SRC_DISPATCH_H_
