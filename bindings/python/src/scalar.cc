#include "bindings/python/src/scalar.h"

#include <nanobind/stl/optional.h>

#include <nanobind/stl/string.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "bindings/python/src/convert.h"

namespace halyard::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr ScalarType kScalarTypes[] = {
    {.name = "bool8", .code = Code::Bool, .size_bytes = 1, .format = "?"},
    {.name = "i8", .code = Code::Int, .size_bytes = 1, .format = "b"},
    {.name = "i16", .code = Code::Int, .size_bytes = 2, .format = "h"},
    {.name = "i32", .code = Code::Int, .size_bytes = 4, .format = "i"},
    {.name = "i64", .code = Code::Int, .size_bytes = 8, .format = "q"},
    {.name = "u8", .code = Code::UInt, .size_bytes = 1, .format = "B"},
    {.name = "u16", .code = Code::UInt, .size_bytes = 2, .format = "H"},
    {.name = "u32", .code = Code::UInt, .size_bytes = 4, .format = "I"},
    {.name = "u64", .code = Code::UInt, .size_bytes = 8, .format = "Q"},
    {.name = "bf16", .code = Code::Bfloat, .size_bytes = 2, .format = nullptr},
    {.name = "f16", .code = Code::Float, .size_bytes = 2, .format = "e"},
    {.name = "f32", .code = Code::Float, .size_bytes = 4, .format = "f"},
    {.name = "f64", .code = Code::Float, .size_bytes = 8, .format = "d"},
};

bool IsFloat(const ScalarType& type) {
  return type.code == Code::Float || type.code == Code::Bfloat;
}

Scalar IntegerOf(uint64_t bits, const ScalarType& type) {
  return Scalar::FromBytes(&bits, type.size_bytes, NumberKind::kInteger).value_or(bits);
}

// NumPy's and ctypes' `uint16` is of unknown kind, since it also carries a bfloat16's bits.
NumberKind KindOfFormat(std::string_view format) {
  if (format.starts_with('>') || format.starts_with('!')) {
    RaiseInvalid("the number is big-endian; convert it to the machine's byte order");
  }
  format.remove_prefix(std::min(format.find_first_not_of("@=<"), format.size()));
  if (format.size() != 1) return NumberKind::kUnknown;
  if (format.find_first_of("efd") == 0) return NumberKind::kFloat;
  return format.find_first_of("?bBhiIlLqQnN") == 0 ? NumberKind::kInteger : NumberKind::kUnknown;
}

[[noreturn]] void RaiseDoesNotFit(nb::handle number, const ScalarType& type) {
  Raise(absl::OutOfRangeError(absl::StrCat(Repr(number), " does not fit in ", type.name)));
}

Scalar PackInteger(nb::handle number, const ScalarType& type) {
  if (PyIndex_Check(number.ptr()) == 0) RaiseWrongType(type.name, "given an integer", number);
  const nb::object integer = nb::steal(PyNumber_Index(number.ptr()));
  if (!integer.is_valid()) throw nb::python_error();

  const int unused_bits = type.code == Code::Bool ? 63 : 64 - 8 * type.size_bytes;
  if (type.code == Code::Int) {
    int64_t value = 0;
    if (nb::try_cast(integer, value) && value >= INT64_MIN >> unused_bits &&
        value <= INT64_MAX >> unused_bits) {
      return IntegerOf(value, type);
    }
  } else if (uint64_t value = 0;
             nb::try_cast(integer, value) && value <= UINT64_MAX >> unused_bits) {
    return IntegerOf(value, type);
  }
  RaiseDoesNotFit(number, type);
}

// In one step, since going through a float would round twice.
double RoundToPrecision(double value, int fraction_bits, int lowest_exponent) {
  if (!std::isnormal(value)) return value;
  const int quantum = std::max(std::ilogb(value), lowest_exponent) - fraction_bits;
  return std::ldexp(std::nearbyint(std::ldexp(value, -quantum)), quantum);
}

Scalar PackFloat(nb::handle number, const ScalarType& type) {
  const double value = PyFloat_AsDouble(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  if (type.size_bytes == 8) return value;

  if (type.size_bytes == 2 && type.code == Code::Float) {
    constexpr double kHalfOverflow = 65520;
    if (std::isfinite(value) && std::abs(value) >= kHalfOverflow) RaiseDoesNotFit(number, type);
    const auto packed = nb::cast<nb::bytes>(Import("struct", "pack")("e", value));
    uint16_t bits = 0;
    std::memcpy(&bits, packed.data(), sizeof(bits));
    return Scalar(bits, NumberKind::kFloat);
  }
  const bool is_bfloat = type.code == Code::Bfloat;
  const auto single = static_cast<float>(is_bfloat ? RoundToPrecision(value, 7, -126) : value);
  if (std::isinf(single) && !std::isinf(value)) RaiseDoesNotFit(number, type);
  if (is_bfloat) {
    return Scalar(static_cast<uint16_t>(std::bit_cast<uint32_t>(single) >> 16), NumberKind::kFloat);
  }
  return single;
}

nb::bytes BytesOf(const PyScalar& scalar) {
  const uint64_t bits = scalar.value.bits();
  return nb::bytes(&bits, scalar.value.size_bytes());
}

Hint<"float"> NumberOf(const PyScalar& scalar) {
  if (scalar.type->code == Code::Bfloat) {
    return nb::cast(std::bit_cast<float>(static_cast<uint32_t>(scalar.value.bits() << 16)));
  }
  return nb::object(Import("struct", "unpack")(scalar.type->format, BytesOf(scalar))[0]);
}

}  // namespace

Scalar ToScalar(nb::handle number, const ScalarType& type) {
  if (nb::isinstance<PyScalar>(number)) {
    const PyScalar& scalar = *nb::inst_ptr<PyScalar>(number);
    if (scalar.type == &type) return scalar.value;
    PyErr_Format(PyExc_TypeError, "%R is not of the type %s", number.ptr(), type.name);
    throw nb::python_error();
  }
  return IsFloat(type) ? PackFloat(number, type) : PackInteger(number, type);
}

std::optional<Scalar> AsScalar(nb::handle value) {
  if (nb::isinstance<PyScalar>(value)) return nb::inst_ptr<PyScalar>(value)->value;
  if (PyObject_CheckBuffer(value.ptr()) == 0) return std::nullopt;
  const HostBytes bytes(value, "a scalar");
  if (bytes.dimensions() != 0) return std::nullopt;
  return Scalar::FromBytes(bytes.span().data(), bytes.span().size(), KindOfFormat(bytes.format()));
}

void RaiseNotScalar(const char* what, const char* wanted, nb::handle value) {
  const bool is_float = PyFloat_Check(value.ptr());
  if (!is_float && !PyLong_Check(value.ptr())) RaiseWrongType(what, wanted, value);
  PyErr_Format(PyExc_TypeError, "%s needs a type, as in halyard.%s(%R): Python's numbers have none",
               what, is_float ? "f32" : "i32", value.ptr());
  throw nb::python_error();
}

void DefineScalars(nb::module_& module) {
  using namespace nb::literals;

  nb::class_<ScalarType> type(module, "ScalarType", "A type of number, such as `f32` or `u8`.");
  nb::class_<PyScalar>(module, "Scalar", "A number of a stated type, such as `f32(0.5)`.")
      .def_prop_ro(
          "type", [](const PyScalar& self) { return self.type; }, nb::rv_policy::reference)
      .def_prop_ro("value", NumberOf, "The number, as it was rounded.")
      .def("__bytes__", BytesOf)
      .def(
          "__array__",
          [](const PyScalar& self, const Hint<"typing.Any">& dtype, std::optional<bool> /*copy*/)
              ->Hint<"typing.Any"> {
                const nb::str own(self.type->format != nullptr ? self.type->format : "f");
                return Import("numpy", "array")(
                    NumberOf(self), dtype.is_none() ? nb::handle(own) : nb::handle(dtype));
              },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__repr__", [](const PyScalar& self) {
        return absl::StrCat("halyard.", self.type->name, "(", Repr(NumberOf(self)), ")");
      });

  type.def_ro("name", &ScalarType::name)
      .def_ro("size_bytes", &ScalarType::size_bytes)
      .def(
          "__call__",
          [](const ScalarType& self, const Hint<"typing.SupportsFloat">& value) {
            return PyScalar{&self, ToScalar(value, self)};
          },
          "value"_a, "Floats are rounded to nearest. A number that does not fit is refused.")
      .def("__repr__", [](const ScalarType& self) { return absl::StrCat("halyard.", self.name); });

  for (const ScalarType& instance : kScalarTypes) {
    module.attr(instance.name) = nb::cast(&instance, nb::rv_policy::reference);
  }
}

}  // namespace halyard::python
