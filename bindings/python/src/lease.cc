#include "bindings/python/src/lease.h"

#include "bindings/python/src/objects.h"
#include "bindings/python/src/tensor.h"

namespace halyard::python {
namespace {

struct Lease {
  explicit Lease(const std::shared_ptr<Lender>& lender) : lender(lender) { ++count; }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { --count; }

  static constinit inline size_t count = 0;  // The GIL guards it.

  std::weak_ptr<Lender> lender;
};

int TraverseLease(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  if (const std::shared_ptr<Lender> lender = nb::inst_ptr<Lease>(self)->lender.lock()) {
    Py_VISIT(lender->release.ptr());
    if (lender->bytes) Py_VISIT(lender->bytes->owner());
  }
  return 0;
}

void FinalizeLease(PyObject* self) {
  if (nb::inst_ready(self)) nb::inst_ptr<Lease>(self)->lender.reset();
}

}  // namespace

Leases::Leases(const std::shared_ptr<Lender>& lender) {
  PyObject* owner = lender->bytes ? lender->bytes->owner() : nullptr;
  if (!lender->release.is_valid() && (owner == nullptr || PyObject_IS_GC(owner) == 0)) return;
  const nb::object lease = nb::inst_alloc(nb::type<Lease>());
  new (nb::inst_ptr<Lease>(lease)) Lease(lender);
  nb::inst_mark_ready(lease);
  nb::set set;
  set.add(lease);
  set_ = std::move(set);
}

void Leases::AddFrom(nb::handle value) {
  if (Lease::count == 0) return;
  if (nb::isinstance<PyBuffer>(value)) {
    Add(nb::inst_ptr<PyBuffer>(value)->leases);
  } else if (nb::isinstance<PyTensor>(value)) {
    Add(nb::inst_ptr<PyTensor>(value)->buffer().leases);
  } else if (nb::isinstance<PyRef>(value)) {
    Add(nb::inst_ptr<PyRef>(value)->leases);
  } else if (nb::isinstance<PyIndirect>(value)) {
    AddFrom(nb::inst_ptr<PyIndirect>(value)->counts);
  } else if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())) {
    for (const nb::handle item : nb::tuple(value)) AddFrom(item);
  }
}

void Leases::Add(const Leases& other) {
  if (other.empty()) return;
  nb::set set = empty() ? nb::set() : nb::borrow<nb::set>(set_);
  for (const nb::handle lease : other.set_) set.add(lease);
  set_ = std::move(set);
}

void DefineLeases(nb::module_& module) {
  static const PyType_Slot kSlots[] = {{Py_tp_traverse, reinterpret_cast<void*>(TraverseLease)},
                                       {Py_tp_finalize, reinterpret_cast<void*>(FinalizeLease)},
                                       {}};
  const nb::class_<Lease> lease(module, "_Lease", nb::type_slots(kSlots));
}

}  // namespace halyard::python
