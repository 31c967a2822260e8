// `Semaphore`, `Point` and the waits.

#include <nanobind/stl/string.h>

#include "bindings/python/src/commands.h"
#include "bindings/python/src/convert.h"
#include "bindings/python/src/objects.h"

namespace halyard::python {
namespace {

uint64_t QuerySemaphore(const PySemaphore& self) {
  const Semaphore& semaphore = self.semaphore.get();
  return Check(WithoutGil([&] { return semaphore.Query(); }));
}

void SignalSemaphore(const PySemaphore& self, const Integer& value) {
  const Point point = self.semaphore.get().At(ToUnsigned(value, "value"));
  Check(WithoutGil([&] { return point.semaphore.Signal(point.value); }));
}

void FailSemaphore(const PySemaphore& self, const Hint<"BaseException">& error) {
  if (!PyExceptionInstance_Check(error.ptr())) RaiseWrongType("error", "an exception", error);
  const Semaphore& semaphore = self.semaphore.get();
  const absl::Status status = ToStatus(error);
  Check(WithoutGil([&] { return semaphore.Fail(status); }));
}

void WaitForValue(const PySemaphore& self, const Integer& value, const Seconds& timeout) {
  const Point point = self.semaphore.get().At(ToUnsigned(value, "value"));
  Check(WaitInterruptibly(ToTimeout(timeout), [&](absl::Duration step) {
    return point.semaphore.Wait(point.value, step);
  }));
}

void WaitForAll(const Points& points, const Seconds& timeout) {
  const auto goals = ToPoints(points, "points");
  Check(WaitInterruptibly(ToTimeout(timeout),
                          [&](absl::Duration step) { return WaitAll(goals, step); }));
}

size_t WaitForAny(const Points& points, const Seconds& timeout) {
  const auto goals = ToPoints(points, "points");
  absl::StatusOr<size_t> index;
  Check(WaitInterruptibly(ToTimeout(timeout), [&](absl::Duration step) {
    index = WaitAny(goals, step);
    return index.status();
  }));
  return *index;
}

// It does not ask for the value, since that would retire work and run its callbacks.
std::string SemaphoreRepr(const PySemaphore& self) {
  return absl::StrCat("<halyard.Semaphore", QuoteLabel(self.semaphore.get().label()), ">");
}

}  // namespace

void DefineSemaphores(nb::module_& module) {
  using namespace nb::literals;

  nb::class_<PySemaphore>(module, "Semaphore",
                          "A value that starts at 0 and only rises, for any queue of any device.")
      .def(
          "__init__",
          [](PySemaphore* self, std::string label) {
            new (self) PySemaphore{Held(Semaphore({.label = std::move(label)}))};
          },
          nb::kw_only(), "label"_a = "")
      .def_prop_ro("label",
                   [](const PySemaphore& self) { return ToText(self.semaphore.get().label()); })
      .def(
          "at",
          [](nb::pointer_and_handle<PySemaphore> self, const Integer& value) {
            return PyPoint{nb::borrow(self.h), ToUnsigned(value, "value")};
          },
          "value"_a, "The point to give to an operation's `wait` or `signal`.")
      .def("signal", SignalSemaphore, "value"_a, "Raises the value, which must be above the last.")
      .def("fail", FailSemaphore, "error"_a, "Fails every value not reached yet, for good.")
      .def("query", QuerySemaphore,
           "The highest value signalled so far. Raises if the semaphore has failed.")
      .def("wait", WaitForValue, "value"_a, "timeout"_a = nb::none(),
           "Blocks until `value` is reached. A timeout, in seconds, cancels nothing.")
      .def("__repr__", SemaphoreRepr);

  nb::class_<PyPoint>(module, "Point", "A value of a semaphore, from `Semaphore.at`.")
      .def_prop_ro("semaphore",
                   [](const PyPoint& self) { return Hint<"Semaphore">(self.semaphore); })
      .def_ro("value", &PyPoint::value)
      .def("__repr__", [](const PyPoint& self) {
        return absl::StrCat(Repr(self.semaphore), ".at(", self.value, ")");
      });

  module.def("wait_all", WaitForAll, "points"_a, "timeout"_a = nb::none(),
             "Blocks until every point is reached, or raises the error of one that has failed.");
  module.def("wait_any", WaitForAny, "points"_a, "timeout"_a = nb::none(),
             "Blocks until a point is reached, and gives the lowest index of those that are.");
}

}  // namespace halyard::python
