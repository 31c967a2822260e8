#include "bindings/python/src/lease.h"

#include <chrono>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "bindings/python/src/objects.h"
#include "bindings/python/src/tensor.h"

namespace halyard::python {
namespace {

// The lender of each live lease, and each `tp_clear` that drops a handle. The GIL guards both.
auto& all_leases = *new absl::flat_hash_map<PyObject*, std::weak_ptr<Lender>>;
auto& clear_slots = *new absl::flat_hash_set<inquiry>;

// A lease has no contents: it is a node of the reference graph, and a key of `all_leases`.
struct Lease {
  explicit Lease(PyObject* self) : self(self) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { all_leases.erase(self); }

  PyObject* self;
};

// Trial deletion over the objects that leases lead to: one with more references than those from
// among them is alive, and so is all that it leads to. No Python code runs during the search.
class CycleSearch {
 public:
  CycleSearch() {
    for (const auto& [lease, weak] : all_leases) {
      if (std::shared_ptr<Lender> lender = weak.lock()) lenders_[lease] = std::move(lender);
    }
    for (const auto& [lease, lender] : lenders_) Add(lease);
    Walk([this](PyObject* child) { --Add(child); });

    for (const auto& [object, from_outside] : garbage_) {
      if (from_outside != 0) pending_.push_back(object);
    }
    for (PyObject* alive : pending_) garbage_.erase(alive);
    Walk([this](PyObject* child) {
      if (garbage_.erase(child) != 0) pending_.push_back(child);
    });
  }

  // The objects that hold a lease which is garbage.
  std::vector<nb::object> FindHolders() const {
    std::vector<nb::object> holders;
    for (const auto& [object, unused] : garbage_) {
      if (!clear_slots.contains(Py_TYPE(object)->tp_clear)) continue;
      bool is_holder = false;
      ForEachChild(object, [&](PyObject* leases) {
        ForEachChild(leases, [&](PyObject* lease) { is_holder |= garbage_.contains(lease); });
      });
      if (is_holder) holders.push_back(nb::borrow(object));
    }
    return holders;
  }

 private:
  using Visit = absl::FunctionRef<void(PyObject*)>;

  Py_ssize_t& Add(PyObject* object) {
    const auto [entry, is_new] = garbage_.try_emplace(object, Py_REFCNT(object));
    if (is_new) pending_.push_back(object);
    return entry->second;
  }

  void Walk(Visit visit) {
    while (!pending_.empty()) {
      PyObject* object = pending_.back();
      pending_.pop_back();
      ForEachChild(object, visit);
    }
  }

  // The traversal skips types, modules and globals, which lead to the whole program. Leaving out a
  // reference can only make an object count as alive.
  void ForEachChild(PyObject* object, Visit visit) const {
    PyObject* globals = PyFunction_Check(object) ? PyFunction_GetGlobals(object) : nullptr;
    auto filter = [&](PyObject* child) {
      if (child == nullptr || child == globals || PyType_Check(child) || PyModule_Check(child)) {
        return;
      }
      if (PyObject_GC_IsTracked(child) != 0 || lenders_.contains(child)) visit(child);
    };
    if (const auto lease = lenders_.find(object); lease != lenders_.end()) {
      filter(lease->second->release.ptr());
      if (lease->second->bytes) filter(lease->second->bytes->owner());
      return;
    }
    const visitproc call = [](PyObject* child, void* function) {
      (*static_cast<decltype(filter)*>(function))(child);
      return 0;
    };
    Py_TYPE(object)->tp_traverse(object, call, &filter);
  }

  absl::flat_hash_map<PyObject*, std::shared_ptr<Lender>> lenders_;  // By lease.
  // The objects not yet known to be alive, with their references that have not been found.
  absl::flat_hash_map<PyObject*, Py_ssize_t> garbage_;
  std::vector<PyObject*> pending_;
};

// The entry in `gc.callbacks`. Collections of the young generations are frequent, so their searches
// are limited to a twentieth of the time.
void BreakCycles(nb::handle /*phase*/, const nb::dict& info) {
  using Clock = std::chrono::steady_clock;
  static Clock::time_point next_search;
  const Clock::time_point start = Clock::now();
  if (all_leases.empty() || (start < next_search && nb::cast<int>(info["generation"]) < 2)) return;
  const std::vector<nb::object> holders = CycleSearch().FindHolders();
  next_search = start + 20 * (Clock::now() - start);
  for (const nb::object& holder : holders) Py_TYPE(holder.ptr())->tp_clear(holder.ptr());
}

}  // namespace

Leases::Leases(const std::shared_ptr<Lender>& lender) {
  PyObject* owner = lender->bytes ? lender->bytes->owner() : nullptr;
  if (!lender->release.is_valid() && (owner == nullptr || PyObject_IS_GC(owner) == 0)) return;
  const nb::object lease = nb::inst_alloc(nb::type<Lease>());
  new (nb::inst_ptr<Lease>(lease)) Lease(lease.ptr());
  nb::inst_mark_ready(lease);
  all_leases[lease.ptr()] = lender;
  static constinit bool is_watching = false;
  if (!std::exchange(is_watching, true)) {
    Import("gc", "callbacks").attr("append")(nb::cpp_function(BreakCycles));
  }
  nb::set set;
  set.add(lease);
  set_ = std::move(set);
}

void Leases::AddFrom(nb::handle value) {
  if (all_leases.empty()) return;
  if (nb::isinstance<PyBuffer>(value)) {
    Add(nb::inst_ptr<PyBuffer>(value)->leases);
  } else if (nb::isinstance<PyTensor>(value)) {
    Add(nb::inst_ptr<PyTensor>(value)->buffer().leases);
  } else if (nb::isinstance<PyRef>(value)) {
    Add(nb::inst_ptr<PyRef>(value)->leases);
  } else if (nb::isinstance<PyIndirect>(value)) {
    AddFrom(nb::inst_ptr<PyIndirect>(value)->counts);
  } else if (nb::isinstance<PyStruct>(value)) {
    AddFrom(nb::inst_ptr<PyStruct>(value)->refs);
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

PyType_Slot RegisterClearSlot(inquiry clear) {
  clear_slots.insert(clear);
  return {Py_tp_clear, reinterpret_cast<void*>(clear)};
}

void DefineLeases(nb::module_& module) { const nb::class_<Lease> lease(module, "_Lease"); }

}  // namespace halyard::python
