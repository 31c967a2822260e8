#include "bindings/c/src/dispatch.h"

#include <cstdint>
#include <forward_list>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "bindings/c/src/convert.h"
#include "halyard/fields.h"

namespace halyard::c {
namespace {

// Returns the kind of number that the `ref` of a by-value argument declares.
NumberKind NumberKindOf(const halyard_ref& ref) {
  if (ref.kind == HALYARD_VALUE_INTEGER) return NumberKind::kInteger;
  return ref.kind == HALYARD_VALUE_FLOAT ? NumberKind::kFloat : NumberKind::kUnknown;
}

bool IsWholeBuffer(const halyard_ref& ref) {
  return ref.kind == HALYARD_REF_BUFFER && ref.object != nullptr && ref.read_only == 0 &&
         ref.offset_bytes == 0 && ref.size_bytes == HALYARD_TO_END;
}

void ReadSize(const uint64_t (&given)[3], OptionalExtent& size) {
  if (const auto& [x, y, z] = given; (x | y | z) != 0) size = {x, y, z};
}

absl::StatusOr<halyard_launch> ReadLaunch(const halyard_launch* launch) {
  return ReadGrown("halyard_launch", launch, offsetof(halyard_launch, label));
}

[[gnu::noinline]] absl::StatusOr<Argument> ToStruct(const halyard_argument& given) {
  HALYARD_ASSIGN_OR_RETURN(const auto bytes, ToBytes("its value", given.value, given.size_bytes));
  HALYARD_ASSIGN_OR_RETURN(
      const auto inner,
      ListOf("refs", static_cast<const halyard_inner_ref*>(given.ref.object), given.ref.index));
  std::vector<InnerRef> refs;
  for (const auto& [offset_bytes, ref] : inner) refs.push_back({offset_bytes, ToRef(ref)});
  return Bytes(bytes, std::move(refs));
}

// Converts all of a launch but its references.
Launch ToDirectLaunch(const halyard_launch& given) {
  Launch launch;  // With an initializer, GCC would first clear all of it with a slow instruction.
  launch.workgroups = {given.workgroups[0], given.workgroups[1], given.workgroups[2]};
  ReadSize(given.workgroup_size, launch.workgroup_size);
  ReadSize(given.cluster_size, launch.cluster_size);
  // In C, each member's default is 0 or null.
#define HALYARD_CONVERT(name) \
  if (given.name) launch.name = given.name;
  HALYARD_LAUNCH_FIELDS(HALYARD_CONVERT)
#undef HALYARD_CONVERT
  return launch;
}

}  // namespace

absl::Status WithDispatch(
    const halyard_launch* launch, const halyard_argument* arguments, size_t count,
    absl::FunctionRef<absl::Status(const Launch&, const ArgumentList&)> dispatch) {
  HALYARD_C_NEED(launch);
  if (launch->struct_size != sizeof(*launch)) {
    HALYARD_ASSIGN_OR_RETURN(halyard_launch whole, ReadLaunch(launch));
    whole.struct_size = sizeof(whole);
    return WithDispatch(&whole, arguments, count, dispatch);
  }
  if (const auto& [x, y, z] = launch->workgroups; x != 0 && (y | z) == 0 && !launch->indirect) {
    return Invalid("workgroups is {", x, ", 0, 0}; set the unused axes to 1");
  }
  Launch converted = ToDirectLaunch(*launch);
  if (launch->indirect != nullptr) converted.workgroups = Indirect(ToRef(*launch->indirect));
  if (launch->use_count != 0) {
    HALYARD_RETURN_IF_ERROR(AppendRefs("uses", launch->uses, launch->use_count, converted.uses));
  }

  HALYARD_ASSIGN_OR_RETURN(const auto given, ListOf("arguments", arguments, count));
  absl::InlinedVector<ArgumentView, 16> views;
  absl::InlinedVector<Ref, 16> refs;
  std::forward_list<Argument> structs;
  for (const halyard_argument& argument : given) {
    const auto& [ref, value, size_bytes] = argument;
    if (size_bytes > UINT32_MAX) {
      return internal::OutOfRange("argument ", views.size(), " has ", size_bytes, " bytes");
    }
    if (const NumberKind kind = NumberKindOf(ref); kind != NumberKind::kUnknown) {
      const absl::StatusOr<Scalar> number = ToScalar("its value", value, size_bytes, kind);
      if (!number.ok()) return internal::Within(number.status(), "argument ", views.size());
      views.emplace_back(*number);
    } else if (ref.kind == HALYARD_VALUE_STRUCT) {
      absl::StatusOr<Argument> with_refs = ToStruct(argument);
      if (!with_refs.ok()) return internal::Within(with_refs.status(), "argument ", views.size());
      views.emplace_back(structs.emplace_front(*std::move(with_refs)));
    } else if (value != nullptr) {
      views.emplace_back(std::span(static_cast<const std::byte*>(value), size_bytes));
    } else if (size_bytes != 0) {
      return Invalid("the value of argument ", views.size(), " is null");
    } else if (IsWholeBuffer(ref)) {
      views.emplace_back(static_cast<const halyard_buffer*>(ref.object)->value);
    } else {
      refs.reserve(count);  // The views point into `refs`, which therefore must not move.
      views.emplace_back(refs.emplace_back(ToRef(ref)));
    }
  }
  return dispatch(converted, views);
}

}  // namespace halyard::c

halyard_error* halyard_kernel_max_resident_workgroups(const halyard_kernel* kernel,
                                                      const halyard_launch* launch,
                                                      halyard_affinity affinity, uint32_t* count) {
  using namespace halyard::c;
  return Guard([&] {
    HALYARD_C_NEED(kernel, count);
    HALYARD_ASSIGN_OR_RETURN(const halyard_launch given, ReadLaunch(launch));
    HALYARD_ASSIGN_OR_RETURN(
        *count, kernel->value.MaxResidentWorkgroups(ToDirectLaunch(given), ToAffinity(affinity)));
    return absl::OkStatus();
  });
}
