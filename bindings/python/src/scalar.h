// Numbers of a stated type: `halyard.f32` and its kin, and what they make.

#ifndef BINDINGS_PYTHON_SRC_SCALAR_H_
#define BINDINGS_PYTHON_SRC_SCALAR_H_

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>

#include "halyard/scalar.h"

namespace halyard::python {

namespace nb = nanobind;

// All instances are in one table, so pointers to them compare as the types do.
struct ScalarType {
  const char* name;
  nb::dlpack::dtype_code code;
  uint8_t size_bytes;
  const char* format;  // As the module `struct` spells it, or null.
};

struct PyScalar {
  const ScalarType* type;
  Scalar value;
};

// Converts by value. Raises if the number is out of range, or is a float and the type is not.
Scalar ToScalar(nb::handle number, const ScalarType& type);

// The bits of a number that states its own type, as Halyard's, NumPy's and ctypes' do.
std::optional<Scalar> AsScalar(nb::handle value);

// Raises the TypeError for a value that `AsScalar` did not take.
[[noreturn]] void RaiseNotScalar(const char* what, const char* wanted, nb::handle value);

void DefineScalars(nb::module_& module);

}  // namespace halyard::python

#endif  // BINDINGS_PYTHON_SRC_SCALAR_H_
