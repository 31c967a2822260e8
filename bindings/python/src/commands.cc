#include "bindings/python/src/commands.h"

#include <nanobind/stl/string.h>

#include <optional>
#include <utility>
#include <vector>

#include "bindings/python/src/tensor.h"

namespace halyard::python {
namespace {

std::optional<Ref> AsRef(nb::handle value) {
  if (nb::isinstance<PyBuffer>(value)) return nb::inst_ptr<PyBuffer>(value)->buffer.get();
  if (nb::isinstance<PyRef>(value)) return nb::inst_ptr<PyRef>(value)->ref.get();
  if (nb::isinstance<PyTensor>(value)) return nb::inst_ptr<PyTensor>(value)->buffer().buffer.get();
  if (value.is_none()) return Ref();
  return std::nullopt;
}

Extent ToExtent(nb::handle value, const char* what) {
  if (PyIndex_Check(value.ptr()) != 0) return ToUnsigned(value, what);
  if (PySequence_Check(value.ptr()) == 0) {
    RaiseWrongType(what, "an integer, or up to three in a tuple", value);
  }
  const nb::tuple items = ToItems(value, what);
  if (items.empty() || items.size() > 3) {
    RaiseInvalid(what, " has ", items.size(), " axes, outside 1 to 3");
  }
  uint64_t counts[] = {1, 1, 1};
  for (size_t axis = 0; axis < items.size(); ++axis) counts[axis] = ToUnsigned(items[axis], what);
  return {counts[0], counts[1], counts[2]};
}

void MakeStruct(PyStruct* self, const Hint<"halyard._types.HostMemory">& data,
                const Hint<"collections.abc.Mapping[int, halyard._types.RefLike | None]">& refs) {
  const HostBytes bytes(data, "data");
  std::vector<uint64_t> offsets;
  nb::list named;
  for (const auto [offset, ref] : ToDict(refs, "refs")) {
    offsets.push_back(ToUnsigned(offset, "an offset"));
    ToRef(ref, "a reference");
    named.append(ref);
  }
  new (self)
      PyStruct{{bytes.span().begin(), bytes.span().end()}, std::move(offsets), nb::tuple(named)};
}

Argument ToStruct(const PyStruct& given) {
  std::vector<InnerRef> refs;
  for (const nb::handle ref : given.refs)
    refs.push_back({given.offsets[refs.size()], ToRef(ref, "a reference")});
  return Bytes(std::span(given.bytes), std::move(refs));
}

Argument ToArgument(nb::handle value, size_t index) {
  if (nb::isinstance<PyScalar>(value)) return nb::inst_ptr<PyScalar>(value)->value;
  if (std::optional<Ref> ref = AsRef(value)) return *std::move(ref);
  if (const std::optional<Scalar> scalar = AsScalar(value)) return *scalar;
  if (nb::isinstance<PyStruct>(value)) return ToStruct(*nb::inst_ptr<PyStruct>(value));

  const std::string what = absl::StrCat("argument ", index);
  if (PyObject_CheckBuffer(value.ptr()) == 0) {
    RaiseNotScalar(what.c_str(), "a Buffer, a Ref, None, a typed number or bytes", value);
  }
  // Whoever passes an array means its address. Its bytes in that place would be a wild pointer.
  const HostBytes bytes(value, what.c_str());
  if (bytes.dimensions() != 0 && !PyBytes_Check(value.ptr())) {
    RaiseWrongType(what.c_str(), "a Buffer (see Device.import_host), or bytes to pass by value",
                   value);
  }
  return Bytes(std::span<const std::byte>(bytes.span()));
}

Argument ToDeclaredArgument(nb::handle value, size_t index, const ScalarType& type) {
  try {
    return ToScalar(value, type);
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    PyErr_Format(error.type().ptr(), "argument %zu: %S", index, error.value().ptr());
    throw nb::python_error();
  }
}

Point ToPoint(nb::handle value, const char* what) {
  if (!nb::isinstance<PyPoint>(value)) {
    RaiseWrongType(what, "a Point, such as semaphore.at(1), or a list of them", value);
  }
  const PyPoint& point = *nb::inst_ptr<PyPoint>(value);
  return nb::inst_ptr<PySemaphore>(point.semaphore)->semaphore.get().At(point.value);
}

PyRef MakeSlot(const Integer& index, const Integer& offset_bytes, const Integer& size_bytes) {
  const uint32_t slot = ToUint32(index, "index");
  const uint64_t offset = ToUnsigned(offset_bytes, "offset_bytes");
  const uint64_t size = ToSize(size_bytes, "size_bytes");
  std::string repr = absl::StrCat("halyard.slot(", slot);
  if (offset != 0 || size != kToEnd) absl::StrAppend(&repr, ", ", offset);
  if (size != kToEnd) absl::StrAppend(&repr, ", ", size);
  return {Held(Slot(slot, offset, size)), repr + ")"};
}

PyRef MakeReadOnly(const RefLike& ref) {
  PyRef result = {Held(ReadOnly(ToRef(ref, "ref"))),
                  absl::StrCat("halyard.read_only(", Repr(ref), ")")};
  result.leases.AddFrom(ref);
  return result;
}

}  // namespace

Ref ToRef(nb::handle value, const char* what) {
  std::optional<Ref> ref = AsRef(value);
  if (!ref) RaiseWrongType(what, "a Buffer, a Tensor or a Ref", value);
  return *std::move(ref);
}

absl::InlinedVector<Ref, 8> ToRefs(nb::handle sequence, const char* what) {
  absl::InlinedVector<Ref, 8> refs;
  for (const nb::handle item : ToItems(sequence, what)) refs.push_back(ToRef(item, what));
  return refs;
}

Scalar ToPattern(nb::handle value) {
  if (const std::optional<Scalar> scalar = AsScalar(value)) return *scalar;
  // Zero alone has the same bytes in every type.
  if (PyLong_CheckExact(value.ptr()) && PyObject_Not(value.ptr()) == 1) return uint8_t{0};
  RaiseNotScalar("pattern", "a typed number of 1, 2, 4 or 8 bytes", value);
}

OptionalExtent ToOptionalExtent(nb::handle value, const char* what) {
  return value.is_none() ? OptionalExtent() : ToExtent(value, what);
}

Launch ToLaunch(nb::handle workgroups, nb::handle workgroup_size, nb::handle cluster_size,
                nb::handle uses HALYARD_LAUNCH_FIELDS(HALYARD_LAUNCH_PARAMETER)) {
  Launch launch;
#define HALYARD_CONVERT(name) \
  launch.name = LaunchKeyword<decltype(Launch::name)>::Convert(name, #name);
  HALYARD_LAUNCH_FIELDS(HALYARD_CONVERT)
#undef HALYARD_CONVERT
  if (nb::isinstance<PyIndirect>(workgroups)) {
    launch.workgroups = Indirect(ToRef(nb::inst_ptr<PyIndirect>(workgroups)->counts, "counts"));
  } else {
    launch.workgroups = ToExtent(workgroups, "workgroups");
  }
  launch.workgroup_size = ToOptionalExtent(workgroup_size, "workgroup_size");
  launch.cluster_size = ToOptionalExtent(cluster_size, "cluster_size");
  for (const nb::handle item : ToItems(uses, "uses")) launch.uses.push_back(ToRef(item, "uses"));
  return launch;
}

absl::InlinedVector<Argument, 8> ToArguments(const PyKernel& kernel, nb::handle sequence) {
  const nb::tuple items = ToItems(sequence, "arguments");
  const bool declared = !kernel.types.empty();
  if (declared && items.size() != kernel.types.size()) {
    RaiseInvalid("the kernel", QuoteLabel(kernel.kernel.get().info().name), " takes ",
                 kernel.types.size(), " arguments, not ", items.size());
  }
  absl::InlinedVector<Argument, 8> arguments;
  for (const nb::handle item : items) {
    const size_t index = arguments.size();
    const ScalarType* type = declared ? kernel.types[index] : nullptr;
    arguments.push_back(type != nullptr ? ToDeclaredArgument(item, index, *type)
                                        : ToArgument(item, index));
  }
  return arguments;
}

absl::InlinedVector<Point, 2> ToPoints(nb::handle value, const char* what) {
  if (PySequence_Check(value.ptr()) == 0) return {ToPoint(value, what)};
  absl::InlinedVector<Point, 2> points;
  for (const nb::handle item : ToItems(value, what)) points.push_back(ToPoint(item, what));
  return points;
}

Order ToOrder(nb::handle wait, nb::handle signal) {
  return {.wait = ToPoints(wait, "wait"), .signal = ToPoints(signal, "signal")};
}

void DefineReferences(nb::module_& module) {
  using namespace nb::literals;

  nb::class_<PyRef>(module, "Ref", LeaseSlots<PyRef, &PyRef::ref>(),
                    "Memory for a command, from `slot`, `read_only` or a plan.")
      .def(
          "__array__",
          [](const PyRef& self, const nb::args&, const nb::kwargs&) {
            throw nb::type_error(absl::StrCat(self.repr, " has no numbers; use a Buffer").c_str());
          },
          nb::sig("def __array__(self, *args: object, **kwargs: object) -> typing.NoReturn"))
      .def("__repr__", [](const PyRef& self) { return self.repr; });

  module.def("slot", MakeSlot, "index"_a, "offset_bytes"_a = 0, "size_bytes"_a = nb::none(),
             "A range of whatever each `Queue.execute` binds at `index`; by default, all of it.");
  module.def("read_only", MakeReadOnly, "ref"_a,
             "States that a command only reads `ref`. A fill or copy into it is refused.");

  nb::class_<PyStruct>(
      module, "Bytes", OwnerSlots<PyStruct, &PyStruct::refs>(),
      "A struct argument. `refs` maps offsets in it to the memory whose addresses go there.")
      .def("__init__", MakeStruct, "data"_a, "refs"_a)
      .def("__repr__", [](const PyStruct& self) {
        return absl::StrCat("<halyard.Bytes of ", self.bytes.size(), " with ", self.offsets.size(),
                            " references>");
      });

  nb::class_<PyIndirect>(module, "Indirect", OwnerSlots<PyIndirect, &PyIndirect::counts>(),
                         "Workgroup counts that the device reads as it runs: three `u32`.")
      .def(
          "__init__",
          [](PyIndirect* self, const RefLike& counts) {
            ToRef(counts, "counts");
            new (self) PyIndirect{counts};
          },
          "counts"_a)
      .def("__repr__", [](const PyIndirect& self) {
        return absl::StrCat("halyard.Indirect(", Repr(self.counts), ")");
      });
}

}  // namespace halyard::python
