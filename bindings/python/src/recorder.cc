// `Recorder` and `CommandBuffer`.

#include <nanobind/stl/string.h>

#include <memory>
#include <mutex>
#include <utility>

#include "bindings/python/src/commands.h"
#include "bindings/python/src/convert.h"
#include "bindings/python/src/objects.h"
#include "bindings/python/src/step.h"

namespace halyard::python {
namespace {

// A recorder belongs to one thread at a time. Python's programs must not crash for breaking that.
struct PyRecorder {
  template <typename Function>
  auto With(Function function) {
    Recorder& inner = recorder.get();
    const GilReleased released;
    const std::lock_guard lock(*mutex);
    return function(inner);
  }

  Held<Recorder> recorder;
  std::string label;
  std::unique_ptr<std::mutex> mutex = std::make_unique<std::mutex>();
  Leases leases = {};
};

PyRecorder StartRecording(const PyDevice& self, bool one_shot, const Integer& affinity,
                          const std::string& label, bool infer_barriers, uint32_t max_threads) {
  const Device& device = self.device.get();
  const RecordOptions options = {.one_shot = one_shot,
                                 .affinity = ToAffinity(affinity),
                                 .label = label,
                                 .infer_barriers = infer_barriers,
                                 .max_threads = max_threads};
  return {Held(WithoutGil([&] { return device.Record(options); })), label};
}

void RecordFill(PyRecorder& self, const RefLike& to, const Pattern& pattern) {
  const Ref target = ToRef(to, "to");
  const Scalar scalar = ToPattern(pattern);
  self.leases.AddFrom(to);
  self.With([&](Recorder& recorder) { recorder.Fill(target, scalar); });
}

void RecordCopy(PyRecorder& self, const RefLike& to, const RefLike& source) {
  const Ref target = ToRef(to, "to");
  const Ref from = ToRef(source, "source");
  for (const nb::handle named : {to, source}) self.leases.AddFrom(named);
  self.With([&](Recorder& recorder) { recorder.Copy(target, from); });
}

void RecordDispatch(PyRecorder& self, const PyKernel& kernel, const WorkgroupsLike& workgroups,
                    const ArgumentList& arguments, const ExtentLike& workgroup_size,
                    const ExtentLike& cluster_size,
                    const RefList& uses HALYARD_LAUNCH_FIELDS(HALYARD_LAUNCH_PARAMETER)) {
  const Kernel& entry = kernel.kernel.get();
  const Launch launch = ToLaunch(workgroups, workgroup_size, cluster_size,
                                 uses HALYARD_LAUNCH_FIELDS(HALYARD_LAUNCH_ARGUMENT));
  const auto values = ToArguments(kernel, arguments);
  self.leases.AddFrom(workgroups);
  self.leases.AddFrom(arguments);
  self.leases.AddFrom(uses);
  self.With([&](Recorder& recorder) { recorder.Dispatch(entry, launch, values); });
}

void RecordTimestamp(PyRecorder& self, const RefLike& to) {
  const Ref target = ToRef(to, "to");
  self.leases.AddFrom(to);
  self.With([&](Recorder& recorder) { recorder.Timestamp(target); });
}

void RecordNative(PyRecorder& self, const RefList& refs, const NativeFunction& function,
                  bool capturable) {
  const auto used = ToRefs(refs, "refs");
  Step step(function);
  self.leases.AddFrom(refs);
  self.With([&](Recorder& recorder) { recorder.Native(used, std::move(step), {capturable}); });
}

PyCommandBuffer FinishRecording(PyRecorder& self) {
  return {Held(Check(self.With([](Recorder& recorder) { return recorder.Finish(); }))),
          std::exchange(self.leases, {})};
}

struct ConcurrentGroup {
  nb::object recorder;
};

template <void (Recorder::*kMark)()>
void MarkGroup(const ConcurrentGroup& group) {
  nb::cast<PyRecorder&>(group.recorder).With([](Recorder& recorder) { (recorder.*kMark)(); });
}

}  // namespace

void DefineRecorders(nb::module_& module, nb::class_<PyDevice>& device) {
  using namespace nb::literals;

  nb::class_<PyCommandBuffer>(module, "CommandBuffer",
                              LeaseSlots<PyCommandBuffer, &PyCommandBuffer::commands>(),
                              "Immutable commands, which may be in flight many times at once.")
      .def_prop_ro(
          "slot_count",
          [](const PyCommandBuffer& self) { return self.commands.get().slot_count(); },
          "How many bindings `Queue.execute` needs.")
      .def_prop_ro("label",
                   [](const PyCommandBuffer& self) { return ToText(self.commands.get().label()); })
      .def("__repr__", [](const PyCommandBuffer& self) {
        const CommandBuffer& commands = self.commands.get();
        return absl::StrCat("<halyard.CommandBuffer", QuoteLabel(commands.label()), " with ",
                            commands.slot_count(), " slots>");
      });

  nb::class_<PyRecorder> recorder(
      module, "Recorder", LeaseSlots<PyRecorder, &PyRecorder::recorder>(),
      "Builds a command buffer. Commands are as on `Queue`, and may also name slots.\n\n"
      "An argument of the wrong type raises at once. Any other error waits for `finish`.");
  nb::class_<ConcurrentGroup>(recorder, "Group",
                              OwnerSlots<ConcurrentGroup, &ConcurrentGroup::recorder>(),
                              "The context manager of `concurrent`.")
      .def("__enter__", MarkGroup<&Recorder::BeginConcurrent>)
      .def(
          "__exit__",
          [](const ConcurrentGroup& self, const nb::args&) {
            MarkGroup<&Recorder::EndConcurrent>(self);
          },
          nb::sig(kExitSignature));
  recorder.def("fill", RecordFill, "to"_a, "pattern"_a, "Repeats a pattern over all of `to`.")
      .def("copy", RecordCopy, "to"_a, "source"_a, "Copies all of `source` to the start of `to`.")
      .def("dispatch", RecordDispatch, "kernel"_a, "workgroups"_a, "arguments"_a = nb::tuple(),
           nb::kw_only(), "workgroup_size"_a = nb::none(), "cluster_size"_a = nb::none(),
           "uses"_a = nb::tuple() HALYARD_LAUNCH_FIELDS(HALYARD_LAUNCH_KEYWORD), "Runs a kernel.")
      .def("timestamp", RecordTimestamp, "to"_a, "Writes the device's clock as a `u64`.")
      .def("native", RecordNative, "refs"_a, "function"_a, nb::kw_only(), "capturable"_a = false,
           "As `Queue.native`, for each execution.\n\n"
           "`capturable` states that `function` only enqueues work, and the same each time. A\n"
           "driver may then capture one call into its graph, and not call it again.")
      .def(
          "concurrent", [](nb::handle self) { return ConcurrentGroup{nb::borrow(self)}; },
          "Inside `with` this, commands may run together, so none may write what another uses.")
      .def("finish", FinishRecording,
           "Gives the commands, or raises the first error. Either way the recorder is spent.")
      .def("__repr__", [](const PyRecorder& self) {
        return absl::StrCat("<halyard.Recorder", QuoteLabel(self.label), ">");
      });

  device.def("record", StartRecording, nb::kw_only(), "one_shot"_a = false,
             "affinity"_a = nb::none(), "label"_a = "", "infer_barriers"_a = false,
             "max_threads"_a = 0,
             "Starts a command buffer. With `one_shot` it is cheaper to make, and runs once.\n\n"
             "With `infer_barriers`, commands whose memory does not conflict may run together.\n"
             "On a CPU, at most `max_threads` workers run each dispatch, or all if that is 0.");
}

}  // namespace halyard::python
