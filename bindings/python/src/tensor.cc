#include "bindings/python/src/tensor.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_join.h"
#include "bindings/python/src/convert.h"
#include "bindings/python/src/dlpack.h"

namespace halyard::python {

std::optional<dlpack::Place> dlpack::PlaceOf(const DeviceInfo& info) {
  const auto ordinal = static_cast<int32_t>(info.ordinal);
  if (info.driver == "cpu") return Place{kCpu, 0};
  if (info.driver == "cuda") return Place{kCuda, ordinal};
  if (info.driver == "hip") return Place{kRocm, ordinal};
  if (info.driver != "amdgpu") return std::nullopt;
  for (const char* mask : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    if (std::getenv(mask) == nullptr) continue;
    PyErr_Format(PyExc_BufferError,
                 "DLPack numbers GPUs as HIP does, and with %s set the amdgpu driver does not; "
                 "use the hip driver, or ROCR_VISIBLE_DEVICES",
                 mask);
    throw nb::python_error();
  }
  return Place{kRocm, ordinal};
}

namespace {

using Pair = std::pair<int64_t, int64_t>;

template <typename... Parts>
[[noreturn]] void RaiseCannotLend(const Parts&... parts) {
  throw nb::buffer_error(absl::StrCat(parts...).c_str());
}

PyTensor AsTensor(nb::handle self) {
  if (nb::isinstance<PyTensor>(self)) return nb::cast<PyTensor>(self);
  const auto size = static_cast<int64_t>(nb::cast<const PyBuffer&>(self).buffer.get().size_bytes());
  return {nb::borrow(self), nb::cast<const ScalarType*>(Import("halyard._core", "u8")), {size}};
}

dlpack::Place WhereIs(const PyBuffer& self) {
  const Buffer& buffer = self.buffer.get();
  if (buffer.memory() == Memory::kHost) return {dlpack::kCpu, 0};
  const DeviceInfo& info = Select(self.root->siblings, buffer.affinity());
  if (const std::optional<dlpack::Place> place = dlpack::PlaceOf(info)) return *place;
  RaiseCannotLend("other libraries cannot use the device memory of ", info.uri,
                  "; allocate with memory='host', or use Queue.download");
}

// What a borrower holds. It has nothing of Python's, since a borrower may let go on any thread, and
// even after the interpreter has ended.
class Loan {
 public:
  // `element_stride` is that of the last axis: DLPack counts in elements, and Python in bytes.
  Loan(const PyTensor& tensor, int64_t element_stride)
      : buffer_(Buffer(tensor.buffer().buffer.get())),
        root_(tensor.buffer().root),
        shape_(tensor.shape),
        strides_(shape_.size()) {
    const Buffer& buffer = buffer_.get();
    if (tensor.synchronize && !root_->freed) Check(WaitForWritesInterruptibly(buffer));
    data_ = WithoutGil([&]() -> void* {
      if (buffer.memory() == Memory::kHost) return buffer.data();
      return reinterpret_cast<void*>(buffer.address());
    });
    if (root_->freed || (data_ == nullptr && buffer.size_bytes() != 0)) {
      RaiseCannotLend("the buffer has no memory before its Queue.allocate or after its Queue.free");
    }
    for (size_t axis = shape_.size(); axis-- > 0;) {
      strides_[axis] = element_stride;
      element_stride *= shape_[axis];
    }
    ++root_->exports;
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { --root_->exports; }

  void* data() const { return data_; }
  int dimensions() const { return static_cast<int>(shape_.size()); }
  int64_t* shape() { return shape_.data(); }
  int64_t* strides() { return strides_.data(); }

 private:
  Held<Buffer> buffer_;
  std::shared_ptr<Root> root_;
  void* data_;
  std::vector<int64_t> shape_;
  std::vector<int64_t> strides_;
};

void FillView(nb::handle self, Py_buffer& view, int flags) {
  const PyTensor tensor = AsTensor(self);
  const Buffer& buffer = tensor.buffer().buffer.get();
  if (buffer.memory() != Memory::kHost) {
    RaiseCannotLend(
        "the host cannot see device memory; allocate with memory='host', or use "
        "Queue.download");
  }
  const auto wants = [flags](int flag) { return (flags & flag) == flag; };
  if (wants(PyBUF_FORMAT) && tensor.type->format == nullptr) {
    RaiseCannotLend("the buffer protocol has no format for ", tensor.type->name);
  }
  if (wants(PyBUF_F_CONTIGUOUS) && tensor.shape.size() > 1) {
    RaiseCannotLend("the tensor is in C order, not Fortran order");
  }
  auto loan = std::make_unique<Loan>(tensor, tensor.type->size_bytes);
  if (PyBuffer_FillInfo(&view, self.ptr(), loan->data(),
                        static_cast<Py_ssize_t>(buffer.size_bytes()), buffer.read_only() ? 1 : 0,
                        flags) != 0) {
    throw nb::python_error();
  }
  if (wants(PyBUF_ND)) {
    view.itemsize = tensor.type->size_bytes;
    view.ndim = loan->dimensions();
    view.shape = loan->shape();
    if (wants(PyBUF_STRIDES)) view.strides = loan->strides();
    if (wants(PyBUF_FORMAT)) view.format = const_cast<char*>(tensor.type->format);
  }
  view.internal = loan.release();
}

// NumPy drops the error of the buffer protocol and then calls `__array__`, which must not wait
// again if a signal's handler raised it. This is null, or that error's type and arguments.
constinit thread_local PyObject* interruption = nullptr;

void FillViewOrNoteInterruption(nb::handle self, Py_buffer& view, int flags) {
  Py_CLEAR(interruption);
  try {
    FillView(self, view, flags);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_BufferError) && !error.matches(Import("halyard", "Error"))) {
      interruption = nb::make_tuple(error.type(), error.value().attr("args")).release().ptr();
    }
    throw;
  }
}

int GetView(PyObject* self, Py_buffer* view, int flags) {
  view->obj = nullptr;
  try {
    FillViewOrNoteInterruption(self, *view, flags);
    return 0;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_BufferError, error.what());
  }
  return -1;
}

void ReleaseView(PyObject*, Py_buffer* view) { delete static_cast<Loan*>(view->internal); }

// Without this, NumPy would answer a refusal of the buffer protocol with an array of one object.
Hint<"typing.Any"> ToArray(nb::handle self, const Hint<"typing.Any">& dtype,
                           std::optional<bool> copy) {
  if (const nb::object error = nb::steal(std::exchange(interruption, nullptr))) {
    PyErr_SetObject(error[0].ptr(), error[1].ptr());
    throw nb::python_error();
  }
  const nb::object view = Import("builtins", "memoryview")(self);
  return Import("numpy", copy.value_or(false) ? "array" : "asarray")(view, dtype);
}

template <typename Managed>
nb::object MakeCapsule(const PyTensor& tensor, dlpack::Place place, Managed header) {
  auto loan = std::make_unique<Loan>(tensor, /*element_stride=*/1);
  header.tensor = {.data = loan->data(),
                   .device = place,
                   .ndim = loan->dimensions(),
                   .dtype = {.code = static_cast<uint8_t>(tensor.type->code),
                             .bits = static_cast<uint8_t>(8 * tensor.type->size_bytes),
                             .lanes = 1},
                   .shape = loan->shape(),
                   .strides = loan->strides()};
  header.context = loan.get();
  header.deleter = [](Managed* self) {
    delete static_cast<Loan*>(self->context);
    delete self;
  };
  auto managed = std::make_unique<Managed>(header);

  // A consumer renames the capsule, and then calls the deleter itself.
  PyObject* capsule = PyCapsule_New(managed.get(), Managed::kName, [](PyObject* self) {
    if (PyCapsule_IsValid(self, Managed::kName) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, Managed::kName));
    unused->deleter(unused);
  });
  if (capsule == nullptr) throw nb::python_error();
  std::ignore = loan.release();
  std::ignore = managed.release();
  return nb::steal(capsule);
}

Pair DlpackDevice(nb::handle self) {
  const dlpack::Place place = WhereIs(AsTensor(self).buffer());
  return {place.device_type, place.device_id};
}

Hint<"typing.Any"> ToDlpack(nb::handle self, const Hint<"typing.Any">& stream,
                            std::optional<Pair> max_version, std::optional<Pair> dl_device,
                            std::optional<bool> copy) {
  PyTensor tensor = AsTensor(self);
  if (stream.equal(nb::int_(dlpack::kNoStream))) tensor.synchronize = false;
  const dlpack::Place place = WhereIs(tensor.buffer());
  if (copy.value_or(false)) RaiseCannotLend("a copy needs a queue; use Queue.copy");
  if (dl_device && *dl_device != Pair(place.device_type, place.device_id)) {
    RaiseCannotLend("the memory is on the DLPack device (", place.device_type, ", ",
                    place.device_id, "), not (", dl_device->first, ", ", dl_device->second, ")");
  }
  const bool read_only = tensor.buffer().buffer.get().read_only();
  if (max_version && max_version->first >= dlpack::kMajorVersion) {
    const dlpack::Versioned header = {.flags = read_only ? dlpack::kReadOnlyFlag : 0};
    return MakeCapsule(tensor, place, header);
  }
  if (read_only) RaiseCannotLend("DLPack before 1.0 cannot say that memory is read-only");
  return MakeCapsule(tensor, place, dlpack::Legacy());
}

PyTensor ViewAs(nb::pointer_and_handle<PyBuffer> self, const ScalarType& type,
                const Hint<"halyard._types.Extent">& shape, bool synchronize) {
  const Buffer& buffer = self.p->buffer.get();
  PyTensor tensor = {nb::borrow(self.h), &type, {}, synchronize};
  if (shape.is_none()) {
    tensor.shape = {static_cast<int64_t>(buffer.size_bytes() / type.size_bytes)};
  } else {
    const bool is_one = PyIndex_Check(shape.ptr()) != 0;
    for (const nb::handle length : is_one ? nb::make_tuple(shape) : ToItems(shape, "shape")) {
      tensor.shape.push_back(static_cast<int64_t>(ToUnsigned(length, "shape", INT64_MAX)));
    }
  }
  if (tensor.shape.size() > PyBUF_MAX_NDIM) {
    RaiseInvalid("the shape has ", tensor.shape.size(), " axes, over the limit of ",
                 PyBUF_MAX_NDIM);
  }
  int64_t size_bytes = type.size_bytes;
  bool overflows = false;
  for (size_t axis = tensor.shape.size(); axis-- > 0;) {
    overflows |= __builtin_mul_overflow(size_bytes, tensor.shape[axis], &size_bytes);
  }
  if (overflows || std::cmp_not_equal(size_bytes, buffer.size_bytes())) {
    RaiseInvalid(type.name, "[", absl::StrJoin(tensor.shape, ", "), "] is not the buffer's ",
                 buffer.size_bytes(), " bytes");
  }
  // Asking for the address would end a capture.
  const auto address = reinterpret_cast<uintptr_t>(WithoutGil([&] { return buffer.data(); }));
  if ((address != 0 ? address : buffer.offset_bytes()) % type.size_bytes != 0) {
    RaiseInvalid("the buffer is not aligned to the ", type.size_bytes, " bytes of ", type.name);
  }
  return tensor;
}

template <typename T>
void DefineExports(nb::class_<T>& type) {
  using namespace nb::literals;
  type.def("__dlpack__", ToDlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none(),
           "Lends the memory, once the work that writes it has ended. `stream=-1` does not wait.");
  type.def("__array__", ToArray, "dtype"_a = nb::none(), "copy"_a = nb::none());
  type.def("__dlpack_device__", DlpackDevice);
}

// The buffer protocol, and the slots that these functions give.
template <PyType_Slot (*... kOthers)()>
nb::type_slots LendingSlots() {
  static const PyType_Slot kSlots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(GetView)},
                                       {Py_bf_releasebuffer, reinterpret_cast<void*>(ReleaseView)},
                                       kOthers()...,
                                       {}};
  return {kSlots};
}

}  // namespace

nb::type_slots BufferSlots() {
  return LendingSlots<TraverseSlot<PyBuffer, &PyBuffer::leases>,
                      ClearSlot<PyBuffer, &PyBuffer::buffer>>();
}

void DefineTensors(nb::module_& module, nb::class_<PyBuffer>& buffer) {
  using namespace nb::literals;

  nb::class_<PyTensor> tensor(module, "Tensor",
                              LendingSlots<TraverseSlot<PyTensor, &PyTensor::owner>>(),
                              "A buffer with a type and a shape, for NumPy, PyTorch and the like.");
  tensor.def_prop_ro("buffer", [](const PyTensor& self) { return Hint<"Buffer">(self.owner); })
      .def_prop_ro(
          "type", [](const PyTensor& self) { return self.type; }, nb::rv_policy::reference)
      .def_prop_ro(
          "shape", [](const PyTensor& self)->Hint<"tuple[int, ...]"> {
            return nb::object(nb::tuple(nb::cast(self.shape)));
          })
      .def("__repr__", [](const PyTensor& self) {
        return absl::StrCat("<halyard.Tensor ", self.type->name, "[",
                            absl::StrJoin(self.shape, ", "), "] of ", Repr(self.owner), ">");
      });
  DefineExports(tensor);

  buffer.def("view", ViewAs, "type"_a, "shape"_a = nb::none(), nb::kw_only(),
             "synchronize"_a = true,
             "All of the buffer as an array in C order; by default, of one axis.\n\n"
             "Unless `synchronize` is false, each export waits for the work that writes it.");
  DefineExports(buffer);
}

}  // namespace halyard::python
