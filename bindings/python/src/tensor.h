// Lending a buffer's memory to other libraries, by DLPack and by the buffer protocol.

#ifndef BINDINGS_PYTHON_SRC_TENSOR_H_
#define BINDINGS_PYTHON_SRC_TENSOR_H_

#include <nanobind/nanobind.h>

#include <cstdint>
#include <vector>

#include "bindings/python/src/objects.h"

namespace halyard::python {

// All of a buffer as an array in C order.
struct PyTensor {
  const PyBuffer& buffer() const { return *nb::inst_ptr<PyBuffer>(owner); }

  nb::object owner;
  const ScalarType* type;
  std::vector<int64_t> shape;
  bool synchronize = true;  // Whether an export waits for the work that writes it.
};

// The type slots of `Buffer`, which has the buffer protocol.
nb::type_slots BufferSlots();

// Adds `Tensor`, and the methods of `Buffer` that lend its memory.
void DefineTensors(nb::module_& module, nb::class_<PyBuffer>& buffer);

}  // namespace halyard::python

#endif  // BINDINGS_PYTHON_SRC_TENSOR_H_
