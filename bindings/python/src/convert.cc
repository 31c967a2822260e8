#include "bindings/python/src/convert.h"

#include <nanobind/stl/string.h>

#include <cmath>

#include "halyard/affinity.h"
#include "halyard/buffer.h"

namespace halyard::python {

void Raise(const absl::Status& error) {
  const nb::object exception = ToException(error);
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

void RaiseWrongType(const char* what, const char* wanted, nb::handle value) {
  PyErr_Format(PyExc_TypeError, "%s must be %s, not %U", what, wanted, nb::inst_name(value).ptr());
  throw nb::python_error();
}

nb::object ToException(const absl::Status& error) {
  return Import("halyard._errors", "from_status")(static_cast<int>(error.code()),
                                                  ToText(std::string(error.message())));
}

absl::Status ToStatus(nb::handle exception) {
  const nb::object status = Import("halyard._errors", "to_status")(exception);
  const auto message = nb::cast<nb::bytes>(status[1]);
  return absl::Status(static_cast<absl::StatusCode>(nb::cast<int>(status[0])),
                      {message.c_str(), message.size()});
}

nb::object Import(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

nb::str ToText(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

std::string Repr(nb::handle value) { return nb::repr(value).c_str(); }

std::string QuoteLabel(std::string_view label) {
  return label.empty() ? "" : " " + Repr(ToText(label));
}

uint64_t ToUnsigned(nb::handle value, const char* what, uint64_t highest) {
  if (PyIndex_Check(value.ptr()) == 0) RaiseWrongType(what, "an integer", value);
  const nb::object integer = nb::steal(PyNumber_Index(value.ptr()));
  if (!integer.is_valid()) throw nb::python_error();
  uint64_t number = 0;
  if (nb::try_cast(integer, number) && number <= highest) return number;
  Raise(
      absl::OutOfRangeError(absl::StrCat(what, " is ", Repr(integer), ", outside 0 to ", highest)));
}

uint32_t ToUint32(nb::handle value, const char* what) {
  return static_cast<uint32_t>(ToUnsigned(value, what, UINT32_MAX));
}

uint64_t ToSize(nb::handle value, const char* what) {
  return value.is_none() ? kToEnd : ToUnsigned(value, what, kToEnd - 1);
}

uint64_t ToAffinity(nb::handle value) {
  return value.is_none() ? kAnyAffinity : ToUnsigned(value, "affinity");
}

absl::Duration ToTimeout(nb::handle seconds) {
  if (seconds.is_none()) return absl::InfiniteDuration();
  double number = 0;
  if (!nb::try_cast(seconds, number)) RaiseWrongType("timeout", "a number of seconds", seconds);
  if (std::isnan(number)) RaiseInvalid("timeout is not a number");
  return absl::Seconds(std::max(number, 0.0));
}

nb::tuple ToItems(nb::handle sequence, const char* what) {
  if (!PyTuple_Check(sequence.ptr()) && !PyList_Check(sequence.ptr())) {
    RaiseWrongType(what, "a list or a tuple", sequence);
  }
  return nb::tuple(sequence);
}

nb::dict ToDict(nb::handle mapping, const char* what) {
  nb::dict copy;
  if (mapping.is_none()) return copy;
  if (!nb::hasattr(mapping, "keys")) RaiseWrongType(what, "a mapping", mapping);
  copy.update(mapping);
  return copy;
}

HostBytes::HostBytes(nb::handle object, const char* what) {
  if (PyObject_CheckBuffer(object.ptr()) == 0) {
    RaiseWrongType(what, "bytes, a NumPy array or another object with the buffer protocol", object);
  }
  // NumPy has no format for bfloat16 and the like, but gives their bytes to those who ask for none.
  if (PyObject_GetBuffer(object.ptr(), view_.get(), PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    if (PyObject_GetBuffer(object.ptr(), view_.get(), PyBUF_STRIDED_RO) != 0) {
      throw nb::python_error();
    }
  }
  // In a format, what stands between colons is a field's name.
  bool in_name = false;
  for (const char code : format()) {
    in_name ^= code == ':';
    if (code == 'O' && !in_name) RaiseInvalid(what, " holds Python objects, not data");
  }
  if (PyBuffer_IsContiguous(view_.get(), 'C') == 0) {
    RaiseInvalid(what, " is strided; only memory that is contiguous in C order can be used");
  }
}

std::span<std::byte> HostBytes::span() const {
  return {static_cast<std::byte*>(view_->buf), static_cast<size_t>(view_->len)};
}

}  // namespace halyard::python
