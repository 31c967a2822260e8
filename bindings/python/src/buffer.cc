// `Buffer`.

#include <nanobind/stl/string.h>

#include "bindings/python/src/convert.h"
#include "bindings/python/src/info.h"
#include "bindings/python/src/objects.h"
#include "bindings/python/src/tensor.h"

namespace halyard::python {
namespace {

PyBuffer SliceBuffer(const PyBuffer& self, const Integer& offset_bytes, const Integer& size_bytes) {
  const uint64_t offset = ToUnsigned(offset_bytes, "offset_bytes");
  const uint64_t size = ToSize(size_bytes, "size_bytes");
  return {Held(Check(self.buffer.get().Slice(offset, size))), self.root, self.leases};
}

NativeBuffer NativeOf(const PyBuffer& self) {
  const Buffer& buffer = self.buffer.get();
  return WithoutGil([&] { return buffer.native(); });
}

std::string BufferRepr(const PyBuffer& self) {
  const Buffer& buffer = self.buffer.get();
  return absl::StrCat("<halyard.Buffer", QuoteLabel(buffer.label()), " of ", buffer.size_bytes(),
                      buffer.read_only() ? " read-only" : "",
                      buffer.memory() == Memory::kHost ? " host" : "", " bytes on ",
                      Select(self.root->siblings, buffer.affinity()).uri, ">");
}

}  // namespace

// Repeated short waits would each wait for what other threads have submitted since.
absl::Status WaitForWritesInterruptibly(const Buffer& buffer, absl::Duration timeout) {
  const absl::Duration moment = absl::Milliseconds(10);
  absl::Status status = WithoutGil([&] { return buffer.WaitForWrites(std::min(timeout, moment)); });
  if (timeout <= moment || !absl::IsDeadlineExceeded(status)) return status;
  return RunInterruptibly([buffer, timeout] { return buffer.WaitForWrites(timeout); });
}

void DefineBuffers(nb::module_& module) {
  using namespace nb::literals;

  nb::class_<PyBuffer> buffer(
      module, "Buffer", BufferSlots(),
      "A range of some storage, which it keeps alive. Host memory has the buffer protocol.");
  buffer
      .def_prop_ro("size_bytes",
                   [](const PyBuffer& self) { return self.buffer.get().size_bytes(); })
      .def_prop_ro(
          "offset_bytes", [](const PyBuffer& self) { return self.buffer.get().offset_bytes(); },
          "Where the range starts in its storage.")
      .def_prop_ro("memory",
                   [](const PyBuffer& self) { return Describe(self.buffer.get().memory()); })
      .def_prop_ro(
          "affinity", [](const PyBuffer& self) { return self.buffer.get().affinity(); },
          "The one physical device that it belongs to.")
      .def_prop_ro("label", [](const PyBuffer& self) { return ToText(self.buffer.get().label()); })
      .def_prop_ro(
          "alignment_bytes",
          [](const PyBuffer& self) { return self.buffer.get().alignment_bytes(); },
          "The largest power of two that its address is certain to be a multiple of.")
      .def_prop_ro(
          "read_only", [](const PyBuffer& self) { return self.buffer.get().read_only(); },
          "Whether it was imported from read-only memory.")
      .def_prop_ro(
          "address", [](const PyBuffer& self) { return NativeOf(self).address; },
          "Where kernels find it; 0 while a queue-ordered allocation has no memory.")
      .def(
          "native", [](const PyBuffer& self) { return Describe(NativeOf(self)); },
          "The range as a vendor's library takes it.")
      .def("slice", SliceBuffer, "offset_bytes"_a, "size_bytes"_a = nb::none(),
           "A view of part of the range; by default, to its end.")
      .def(
          "wait_for_writes",
          [](const PyBuffer& self, const Seconds& timeout) {
            Check(WaitForWritesInterruptibly(self.buffer.get(), ToTimeout(timeout)));
          },
          "timeout"_a = nb::none(),
          "Blocks until all submitted work that may write the range has ended.\n\n"
          "Raises if that work has failed, or waits for a signal that nobody has submitted.")
      .def("__repr__", BufferRepr);
  DefineTensors(module, buffer);
}

}  // namespace halyard::python
