// The parts of a command, from Python's objects.
//
// The results hold copies of handles. The caller's arguments hold them too, so destroying a result
// releases nothing, and can be done with the GIL.

#ifndef BINDINGS_PYTHON_SRC_COMMANDS_H_
#define BINDINGS_PYTHON_SRC_COMMANDS_H_

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <string>

#include "absl/container/inlined_vector.h"
#include "bindings/python/src/convert.h"
#include "bindings/python/src/objects.h"
#include "halyard/fields.h"
#include "halyard/halyard.h"

namespace halyard::python {

using RefLike = Hint<"halyard._types.RefLike">;
using RefList = Hint<"collections.abc.Sequence[halyard._types.RefLike | None]">;
using ArgumentList = Hint<"collections.abc.Sequence[object]">;
using ExtentLike = Hint<"halyard._types.Extent">;
using WorkgroupsLike = Hint<"halyard._types.Extent | Indirect">;
using Pattern = Hint<"halyard._types.ScalarLike | typing.Literal[0]">;
using Points = Hint<"halyard._types.Points">;

Ref ToRef(nb::handle value, const char* what);
absl::InlinedVector<Ref, 8> ToRefs(nb::handle sequence, const char* what);

Scalar ToPattern(nb::handle value);
// None leaves the size out.
OptionalExtent ToOptionalExtent(nb::handle value, const char* what);

// How Python gives a plain member of `Launch`, by the member's type.
template <typename Member>
struct LaunchKeyword;
template <>
struct LaunchKeyword<Count> {
  using Type = Integer;
  static constexpr int kDefault = 0;
  static Count Convert(const Integer& value, const char* name) { return ToUnsigned(value, name); }
};
template <>
struct LaunchKeyword<bool> {
  using Type = bool;
  static constexpr bool kDefault = false;
  static bool Convert(bool value, const char* /*name*/) { return value; }
};
template <>
struct LaunchKeyword<std::string> {
  using Type = std::string;
  static constexpr const char* kDefault = "";
  static std::string Convert(const std::string& value, const char* /*name*/) { return value; }
};

// With `HALYARD_LAUNCH_FIELDS`, these declare, pass on and name a parameter for each such member.
// NOLINTBEGIN(bugprone-macro-parentheses): they make parts of lists.
#define HALYARD_LAUNCH_PARAMETER(name) , const LaunchKeyword<decltype(Launch::name)>::Type& name
#define HALYARD_LAUNCH_ARGUMENT(name) , name
#define HALYARD_LAUNCH_KEYWORD(name) \
  , nb::arg(#name) = LaunchKeyword<decltype(Launch::name)>::kDefault
// NOLINTEND(bugprone-macro-parentheses)

Launch ToLaunch(nb::handle workgroups, nb::handle workgroup_size, nb::handle cluster_size,
                nb::handle uses HALYARD_LAUNCH_FIELDS(HALYARD_LAUNCH_PARAMETER));
absl::InlinedVector<Argument, 8> ToArguments(const PyKernel& kernel, nb::handle sequence);

// Of one point, or a list of them.
absl::InlinedVector<Point, 2> ToPoints(nb::handle value, const char* what);
Order ToOrder(nb::handle wait, nb::handle signal);

// Adds `Ref`, `Indirect`, `Bytes`, `slot` and `read_only`.
void DefineReferences(nb::module_& module);

// Calls `operation` with the queue and the order, without the GIL.
template <typename Operation>
auto Submit(const PyQueue& self, nb::handle wait, nb::handle signal, Operation operation) {
  const Queue& queue = self.queue.get();
  const Order order = ToOrder(wait, signal);
  return WithoutGil([&] { return operation(queue, order); });
}

// Defines a method whose last two parameters are `wait` and `signal`.
template <typename Function, typename... Parameters>
void DefineOperation(nb::class_<PyQueue>& queue, const char* name, const char* doc,
                     Function function, const Parameters&... parameters) {
  queue.def(name, function, parameters..., nb::arg("wait") = nb::tuple(),
            nb::arg("signal") = nb::tuple(), doc);
}

}  // namespace halyard::python

#endif  // BINDINGS_PYTHON_SRC_COMMANDS_H_
