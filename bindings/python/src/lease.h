// Breaks the reference cycles that run through an import.
//
// Halyard's storage keeps an import's `release` and its array alive, where the garbage collector
// cannot see. Nor may it: it would finalize them while work still uses the memory. So each Python
// object with a handle that leads to that storage refers to one `Lease`, and a search of our own
// finds the leases that only those two lead to. Their holders drop their handles. The cycle then
// lasts until unfinished work has let go of the storage and `release` has run, and no longer.

#ifndef BINDINGS_PYTHON_SRC_LEASE_H_
#define BINDINGS_PYTHON_SRC_LEASE_H_

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>

#include "absl/functional/any_invocable.h"
#include "bindings/python/src/convert.h"

namespace halyard::python {

// What keeps borrowed memory in its place. It is destroyed with the GIL.
struct Lender {
  std::optional<HostBytes> bytes;
  // These two are called when the memory is given back, and so not if the import fails.
  nb::object release;
  absl::AnyInvocable<void()> delete_tensor;
};

// The leases of all the imports that one object's handle keeps alive. It is usually empty.
class Leases {
 public:
  Leases() = default;
  // The lease of a new import, if its lender has anything that could be part of a cycle.
  explicit Leases(const std::shared_ptr<Lender>& lender);

  // Adds those of a buffer, a tensor, a reference, `Bytes` or `Indirect` counts, or of a list of
  // them.
  void AddFrom(nb::handle value);

  bool empty() const { return !set_.is_valid(); }
  nb::handle set() const { return set_; }

 private:
  void Add(const Leases& other);

  nb::object set_;  // Copies share it, so an object adds to it only while it has no copy.
};

// The type slot that shows the collector one member of `T`: a `Leases`, or a Python object.
template <typename T, auto kMember>
PyType_Slot TraverseSlot() {
  const traverseproc traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    const auto& member = nb::inst_ptr<T>(self)->*kMember;
    if constexpr (requires { member.set(); }) {
      Py_VISIT(member.set().ptr());
    } else {
      Py_VISIT(member.ptr());
    }
    return 0;
  };
  return {Py_tp_traverse, reinterpret_cast<void*>(traverse)};
}

// Marks a type's `tp_clear` as one that drops a handle, for the search to call. Gives the slot.
PyType_Slot RegisterClearSlot(inquiry clear);

// The type slot by which a `T` that has `leases` drops its handle once it is garbage.
template <typename T, auto kHandle>
PyType_Slot ClearSlot() {
  return RegisterClearSlot([](PyObject* self) {
    if (!nb::inst_ready(self)) return 0;
    T& object = *nb::inst_ptr<T>(self);
    if (!object.leases.empty()) (object.*kHandle).Release();
    return 0;
  });
}

// Both slots, for a type that needs no others.
template <typename T, auto kHandle>
nb::type_slots LeaseSlots() {
  static const PyType_Slot kSlots[] = {TraverseSlot<T, &T::leases>(), ClearSlot<T, kHandle>(), {}};
  return {kSlots};
}

// The slot for a type whose one reference is to another of the module's objects.
template <typename T, auto kMember>
nb::type_slots OwnerSlots() {
  static const PyType_Slot kSlots[] = {TraverseSlot<T, kMember>(), {}};
  return {kSlots};
}

void DefineLeases(nb::module_& module);

}  // namespace halyard::python

#endif  // BINDINGS_PYTHON_SRC_LEASE_H_
