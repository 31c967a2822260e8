// `MemoryPlanner` and what it makes.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <bit>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "bindings/python/src/convert.h"
#include "bindings/python/src/info.h"
#include "bindings/python/src/objects.h"

namespace halyard::python {
namespace {

using Externals = Hint<"collections.abc.Mapping[PlanValue, Buffer | int | tuple[int, int]]">;

struct PyPlanValue {
  PlanValue value;
  std::string name;
};

uint64_t KeyOf(PlanValue value) { return std::bit_cast<uint64_t>(value); }

struct Declaration {
  std::string name;
  bool is_read_only_external = false;
};

using Declarations = std::unordered_map<uint64_t, Declaration>;

// Planners and plans hold no device, so they keep the GIL, which serves as their lock.
struct PyPlanner {
  PyPlanValue Note(const std::string& name, PlanValue value) {
    (*declarations)[KeyOf(value)].name = name;
    return {value, name};
  }

  MemoryPlanner planner;
  std::shared_ptr<Declarations> declarations = std::make_shared<Declarations>();
};

struct PyPlan {
  MemoryPlan plan;
  std::shared_ptr<const Declarations> declarations;
};

struct PyBoundPlan {
  Held<BoundPlan> bound;
  std::shared_ptr<const Declarations> declarations;
  Siblings siblings;
  std::unordered_map<uint64_t, std::shared_ptr<Root>> external_roots;
  Leases leases;
};

uint64_t ToAlignment(nb::handle value) { return ToUnsigned(value, "alignment_bytes"); }

PyPlanValue DeclareConstant(PyPlanner& self, const std::string& name, const Integer& size_bytes,
                            const Integer& alignment_bytes) {
  return self.Note(name, self.planner.Constant(name, ToUnsigned(size_bytes, "size_bytes"),
                                               {ToAlignment(alignment_bytes)}));
}

PyPlanValue DeclareTransient(PyPlanner& self, const std::string& name, const Integer& size_bytes,
                             const Integer& step, const Integer& alignment_bytes) {
  return self.Note(name,
                   self.planner.Transient(name, ToUnsigned(size_bytes, "size_bytes"),
                                          ToUint32(step, "step"), {ToAlignment(alignment_bytes)}));
}

PyPlanValue DeclareExternal(PyPlanner& self, const std::string& name, const Integer& size_bytes,
                            const Integer& alignment_bytes, bool read_only) {
  const PlanValue value = self.planner.External(
      name, ToUnsigned(size_bytes, "size_bytes"),
      {.alignment_bytes = ToAlignment(alignment_bytes), .read_only = read_only});
  (*self.declarations)[KeyOf(value)].is_read_only_external = read_only;
  return self.Note(name, value);
}

PyPlanValue DeclareView(PyPlanner& self, const std::string& name, const PyPlanValue& source,
                        const Integer& offset_bytes, const Integer& size_bytes,
                        const Integer& alignment_bytes) {
  const ViewOptions options = {.offset_bytes = ToUnsigned(offset_bytes, "offset_bytes"),
                               .size_bytes = ToSize(size_bytes, "size_bytes"),
                               .alignment_bytes = ToAlignment(alignment_bytes)};
  return self.Note(name, self.planner.View(name, source.value, options));
}

PyPlanValue DeclareTie(PyPlanner& self, const std::string& name, const PyPlanValue& operand,
                       const Integer& step, const Integer& size_bytes, bool writes) {
  const TieOptions options = {.size_bytes = ToSize(size_bytes, "size_bytes"), .writes = writes};
  return self.Note(name, self.planner.Tie(name, operand.value, ToUint32(step, "step"), options));
}

PlanValue ToPlanValue(nb::handle value) {
  if (!nb::isinstance<PyPlanValue>(value)) RaiseWrongType("a value", "a PlanValue", value);
  return nb::inst_ptr<PyPlanValue>(value)->value;
}

void DeclareUse(PyPlanner& self, const Integer& step,
                const Hint<"collections.abc.Sequence[PlanValue]">& values) {
  std::vector<PlanValue> used;
  for (const nb::handle value : ToItems(values, "values")) used.push_back(ToPlanValue(value));
  self.planner.Use(ToUint32(step, "step"), used);
}

PyPlan MakePlan(const PyPlanner& self, const Integer& max_allocation_bytes) {
  return {Check(self.planner.Plan({ToSize(max_allocation_bytes, "max_allocation_bytes")})),
          self.declarations};
}

Hint<"halyard._info.Placement"> Locate(const PyPlan& self, const PyPlanValue& value) {
  using namespace nb::literals;
  const Placement placement = Check(self.plan.Locate(value.value));
  return Import("halyard._info", "Placement")(
      "root"_a = PyPlanValue{placement.root, self.declarations->at(KeyOf(placement.root)).name},
      "allocation"_a = placement.allocation, "offset_bytes"_a = placement.offset_bytes,
      "size_bytes"_a = placement.size_bytes);
}

SlotBinding ToSlotBinding(PlanValue external, nb::handle binding) {
  if (PyIndex_Check(binding.ptr()) != 0) return {external, ToUint32(binding, "a slot")};
  if (!PyTuple_Check(binding.ptr()) || nb::len(binding) != 2) {
    RaiseWrongType("a binding", "a Buffer, a slot's index, or an index and an offset", binding);
  }
  return {external, ToUint32(binding[0], "a slot"), ToUnsigned(binding[1], "a slot's offset")};
}

PyBoundPlan BindPlan(const PyPlan& self, const PyDevice& device, const Externals& externals,
                     const MemoryName& memory, const Integer& affinity, std::string label) {
  BindOptions options = {.allocate = {.memory = ToMemory(memory),
                                      .affinity = ToAffinity(affinity),
                                      .label = std::move(label)}};
  std::unordered_map<uint64_t, std::shared_ptr<Root>> roots;
  Leases leases;
  for (const auto [key, binding] : ToDict(externals, "externals")) {
    const PlanValue external = ToPlanValue(key);
    if (!nb::isinstance<PyBuffer>(binding)) {
      options.slots.push_back(ToSlotBinding(external, binding));
      continue;
    }
    const PyBuffer& buffer = *nb::inst_ptr<PyBuffer>(binding);
    const auto declared = self.declarations->find(KeyOf(external));
    if (buffer.buffer.get().read_only() && declared != self.declarations->end() &&
        !declared->second.is_read_only_external) {
      RaiseInvalid("the buffer for ", Repr(key), " is read-only, and the value is not");
    }
    options.buffers.push_back({external, buffer.buffer.get()});
    roots[KeyOf(external)] = buffer.root;
    leases.AddFrom(binding);
  }
  const Device& target = device.device.get();
  return {Held(Check(WithoutGil([&] { return self.plan.Bind(target, options); }))),
          self.declarations, device.siblings, std::move(roots), std::move(leases)};
}

PyBuffer BufferOfValue(const PyBoundPlan& self, const PyPlanValue& value) {
  const BoundPlan& bound = self.bound.get();
  Buffer buffer = Check(bound.buffer(value.value));
  const auto external =
      self.external_roots.find(KeyOf(Check(bound.plan().Locate(value.value)).root));
  if (external == self.external_roots.end()) return PyBuffer::Of(std::move(buffer), self.siblings);
  return {Held(std::move(buffer)), external->second, self.leases};
}

std::string DescribeSize(const MemoryPlan& plan) {
  const PlanSummary summary = plan.summary();
  return absl::StrCat(summary.constant_bytes + summary.transient_bytes, " bytes in ",
                      summary.allocation_count, " allocations");
}

void DefinePlanner(nb::module_& module) {
  using namespace nb::literals;

  nb::class_<PyPlanner>(module, "MemoryPlanner",
                        "Collects named values and their uses. Errors wait for `plan`.")
      .def(nb::init<>())
      .def(
          "named",
          [](PyPlanner& self, const std::string& name) {
            return self.Note(name, self.planner.Named(name));
          },
          "name"_a, "The value of this name, whether it is declared already or will be.")
      .def("constant", DeclareConstant, "name"_a, "size_bytes"_a, nb::kw_only(),
           "alignment_bytes"_a = kAllocationAlignment,
           "Has its bytes for good, and no step writes it.")
      .def("transient", DeclareTransient, "name"_a, "size_bytes"_a, "step"_a, nb::kw_only(),
           "alignment_bytes"_a = kAllocationAlignment,
           "Has its bytes from `step`, which first writes it, through its last use.")
      .def("external", DeclareExternal, "name"_a, "size_bytes"_a, nb::kw_only(),
           "alignment_bytes"_a = 1, "read_only"_a = false,
           "Lies in a buffer or a slot that `MemoryPlan.bind` is given.")
      .def("view", DeclareView, "name"_a, "source"_a, "offset_bytes"_a = 0,
           "size_bytes"_a = nb::none(), nb::kw_only(), "alignment_bytes"_a = 1,
           "An alias of part of `source`.")
      .def("tie", DeclareTie, "name"_a, "operand"_a, "step"_a, nb::kw_only(),
           "size_bytes"_a = nb::none(), "writes"_a = true,
           "An alias that `step` computes in place.")
      .def("use", DeclareUse, "step"_a, "values"_a, "States that `step` reads or writes `values`.")
      .def("plan", MakePlan, nb::kw_only(), "max_allocation_bytes"_a = nb::none(),
           "Packs the values. The same declarations always give the same plan.")
      .def("__repr__", [](const PyPlanner& self) {
        return absl::StrCat("<halyard.MemoryPlanner of ", self.declarations->size(), " values>");
      });
}

}  // namespace

void DefineMemoryPlans(nb::module_& module) {
  using namespace nb::literals;

  module.attr("AFTER_LAST_STEP") = kAfterLastStep;

  nb::class_<PyPlanValue>(module, "PlanValue", "One value of a planner, and of its plans.")
      .def_ro("name", &PyPlanValue::name)
      .def(
          "__eq__",
          [](const PyPlanValue& self, const Hint<"object">& other) {
            return nb::isinstance<PyPlanValue>(other) && self.value == ToPlanValue(other);
          },
          nb::arg().none())
      .def("__hash__", [](const PyPlanValue& self) { return KeyOf(self.value); })
      .def("__repr__", [](const PyPlanValue& self) {
        return absl::StrCat("<halyard.PlanValue", QuoteLabel(self.name), ">");
      });

  nb::class_<PyPlan>(module, "MemoryPlan", "Where each value lies. It needs no device.")
      .def(
          "summary", [](const PyPlan& self) { return Describe(self.plan.summary()); },
          "What the allocations take.")
      .def("locate", Locate, "value"_a, "Where one value lies.")
      .def("bind", BindPlan, "device"_a, "externals"_a = nb::none(), nb::kw_only(),
           "memory"_a = "device", "affinity"_a = nb::none(), "label"_a = "",
           "Makes the allocations.\n\n"
           "`externals` gives each external value a buffer, a slot's index, or an index and an\n"
           "offset in bytes.")
      .def(
          "to_table", [](const PyPlan& self) { return ToText(self.plan.ToTable()); },
          "A line for each value.")
      .def(
          "to_svg", [](const PyPlan& self) { return ToText(self.plan.ToSvg()); },
          "A picture of offset against time.")
      .def("__repr__", [](const PyPlan& self) {
        return absl::StrCat("<halyard.MemoryPlan of ", DescribeSize(self.plan), ">");
      });

  nb::class_<PyBoundPlan>(module, "BoundPlan", LeaseSlots<PyBoundPlan, &PyBoundPlan::bound>(),
                          "A plan with memory.")
      .def(
          "__getitem__",
          [](const PyBoundPlan& self, const PyPlanValue& value) {
            return PyRef{Held(self.bound.get()[value.value]),
                         absl::StrCat("<halyard.Ref to the value", QuoteLabel(value.name), ">"),
                         self.leases};
          },
          "The value for a command. That of a constant is read-only.")
      .def("buffer", BufferOfValue, "value"_a, "The same range, for loading and reading it.")
      .def_prop_ro(
          "plan",
          [](const PyBoundPlan& self) {
            return PyPlan{self.bound.get().plan(), self.declarations};
          },
          "The plan as it was packed for this device.")
      .def("__repr__", [](const PyBoundPlan& self) {
        return absl::StrCat("<halyard.BoundPlan of ", DescribeSize(self.bound.get().plan()), ">");
      });

  DefinePlanner(module);
}

}  // namespace halyard::python
