// `Queue`, but for its transfers.

#include <nanobind/stl/string.h>

#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "bindings/python/src/commands.h"
#include "bindings/python/src/convert.h"
#include "bindings/python/src/info.h"
#include "bindings/python/src/objects.h"
#include "bindings/python/src/step.h"

namespace halyard::python {
namespace {

using RoleName = Hint<"typing.Literal['compute', 'transfer']">;
using PriorityName = Hint<"typing.Literal['low', 'normal', 'high']">;

// `names` are those of the enumerators, in order.
template <typename Enum>
Enum ToEnum(nb::handle value, const char* what, std::initializer_list<const char*> names) {
  const auto found =
      std::ranges::find_if(names, [&](const char* name) { return value.equal(nb::str(name)); });
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  RaiseInvalid(what, " is ", Repr(value), ", but must be one of '", absl::StrJoin(names, "', '"),
               "'");
}

PyQueue CreateQueue(const PyDevice& self, const Integer& affinity, std::string label,
                    const RoleName& role, const PriorityName& priority, bool exclusive) {
  const Device& device = self.device.get();
  const QueueOptions options = {
      .affinity = ToAffinity(affinity),
      .label = std::move(label),
      .role = ToEnum<QueueRole>(role, "role", {"compute", "transfer"}),
      .priority = ToEnum<QueuePriority>(priority, "priority", {"low", "normal", "high"}),
      .exclusive = exclusive};
  return {Held(Check(WithoutGil([&] { return device.CreateQueue(options); }))), self.siblings};
}

void SubmitFill(const PyQueue& self, const RefLike& to, const Pattern& pattern, const Points& wait,
                const Points& signal) {
  const Ref target = ToRef(to, "to");
  const Scalar scalar = ToPattern(pattern);
  Check(Submit(self, wait, signal, [&](const Queue& queue, const Order& order) {
    return queue.Fill(target, scalar, order);
  }));
}

void SubmitCopy(const PyQueue& self, const RefLike& to, const RefLike& source, const Points& wait,
                const Points& signal) {
  const Ref target = ToRef(to, "to");
  const Ref from = ToRef(source, "source");
  Check(Submit(self, wait, signal, [&](const Queue& queue, const Order& order) {
    return queue.Copy(target, from, order);
  }));
}

void SubmitDispatch(const PyQueue& self, const PyKernel& kernel, const WorkgroupsLike& workgroups,
                    const ArgumentList& arguments, const ExtentLike& workgroup_size,
                    const ExtentLike& cluster_size,
                    const RefList& uses HALYARD_LAUNCH_FIELDS(HALYARD_LAUNCH_PARAMETER),
                    const Points& wait, const Points& signal) {
  const Kernel& entry = kernel.kernel.get();
  const Launch launch = ToLaunch(workgroups, workgroup_size, cluster_size,
                                 uses HALYARD_LAUNCH_FIELDS(HALYARD_LAUNCH_ARGUMENT));
  const auto values = ToArguments(kernel, arguments);
  Check(Submit(self, wait, signal, [&](const Queue& queue, const Order& order) {
    return queue.Dispatch(entry, launch, values, order);
  }));
}

void SubmitTimestamp(const PyQueue& self, const RefLike& to, const Points& wait,
                     const Points& signal) {
  const Ref target = ToRef(to, "to");
  Check(Submit(self, wait, signal, [&](const Queue& queue, const Order& order) {
    return queue.Timestamp(target, order);
  }));
}

void SubmitExecute(const PyQueue& self, const PyCommandBuffer& commands, const RefList& bindings,
                   const Points& wait, const Points& signal) {
  const CommandBuffer& recorded = commands.commands.get();
  const auto table = ToRefs(bindings, "bindings");
  Check(Submit(self, wait, signal, [&](const Queue& queue, const Order& order) {
    return queue.Execute(recorded, table, order);
  }));
}

void SubmitBarrier(const PyQueue& self, const Points& wait, const Points& signal) {
  Check(Submit(self, wait, signal,
               [](const Queue& queue, const Order& order) { return queue.Barrier(order); }));
}

void SubmitCall(const PyQueue& self, const Hint<"collections.abc.Callable[[], object]">& function,
                const Points& wait, const Points& signal) {
  Step step(function);
  Check(Submit(self, wait, signal, [&](const Queue& queue, const Order& order) {
    return queue.Call(std::move(step), order);
  }));
}

void SubmitNative(const PyQueue& self, const RefList& refs, const NativeFunction& function,
                  const Points& wait, const Points& signal) {
  const auto used = ToRefs(refs, "refs");
  Step step(function);
  Check(Submit(self, wait, signal, [&](const Queue& queue, const Order& order) {
    return queue.Native(used, std::move(step), order);
  }));
}

PyBuffer SubmitAllocate(const PyQueue& self, const Integer& size_bytes, const MemoryName& memory,
                        std::string label, const Points& wait, const Points& signal) {
  const uint64_t size = ToUnsigned(size_bytes, "size_bytes");
  const AllocateOptions options = {.memory = ToMemory(memory), .label = std::move(label)};
  const auto allocate = [&](const Queue& queue, const Order& order) {
    return queue.Allocate(size, order, options);
  };
  return PyBuffer::Of(Check(Submit(self, wait, signal, allocate)), self.siblings);
}

void SubmitFree(const PyQueue& self, const PyBuffer& buffer, const Points& wait,
                const Points& signal) {
  const Buffer& freed = buffer.buffer.get();
  Root& root = *buffer.root;
  if (root.exports != 0) {
    throw nb::buffer_error(
        "the buffer cannot be freed while an array or memoryview points into it");
  }
  // Marked first, since another thread could borrow the memory while this one submits.
  absl::Cleanup unmark = [&root, before = std::exchange(root.freed, true)] { root.freed = before; };
  Check(Submit(self, wait, signal,
               [&](const Queue& queue, const Order& order) { return queue.Free(freed, order); }));
  std::move(unmark).Cancel();
}

void FinishQueue(const PyQueue& self, const Seconds& timeout) {
  Check(FinishInterruptibly(self.queue.get(), ToTimeout(timeout)));
}

// After an exception the queue may be held for good, by a signal that was never reached.
void ExitQueue(const PyQueue& self, const nb::args& exception) {
  if (self.queue.is_inherited()) return;
  if (exception.empty() || exception[0].is_none()) Check(FinishInterruptibly(self.queue.get()));
}

std::string QueueRepr(const PyQueue& self) {
  const Queue& queue = self.queue.get();
  return absl::StrCat("<halyard.Queue", QuoteLabel(queue.label()), " on ",
                      Select(self.siblings, queue.affinity()).uri, ">");
}

}  // namespace

absl::Status FinishInterruptibly(const Queue& queue, absl::Duration timeout) {
  const auto finish = [&](absl::Duration step) { return queue.Finish(step); };
  constexpr absl::Duration kMoment = absl::Milliseconds(10);
  if (timeout <= kMoment) return WithoutGil([&] { return finish(timeout); });
  absl::Status status = WithoutGil([&] { return finish(kMoment); });
  if (!absl::IsDeadlineExceeded(status)) return status;

  // Each further `Finish` would also wait for what other threads have submitted since.
  const Semaphore end;
  if (!WithoutGil([&] { return queue.Barrier({.signal = {end.At(1)}}); }).ok()) {
    return WaitInterruptibly(timeout, finish);  // The queue has failed, or is closed.
  }
  status = WaitInterruptibly(timeout, [&](absl::Duration step) { return end.Wait(1, step); });
  if (absl::IsDeadlineExceeded(status) && WithoutGil([&] { return end.Query(); }).ok()) {
    // The queue's own error says what its work waits for.
    status = WithoutGil([&] { return finish(absl::ZeroDuration()); });
    if (!absl::IsDeadlineExceeded(status)) return status;
    const std::string after = absl::StrCat("after ", absl::FormatDuration(timeout), " ");
    return absl::DeadlineExceededError(
        absl::StrReplaceAll(status.message(), {{"after 0 ", after}}));
  }
  return status;
}

void DefineQueues(nb::module_& module, nb::class_<PyDevice>& device) {
  using namespace nb::literals;

  nb::class_<PyQueue> queue(
      module, "Queue",
      "A stream whose operations run one after another, and mostly return at once.\n\n"
      "Each also waits for the points in `wait`, and signals those in `signal` when it is done.\n"
      "Work that fails fails the queue for good. Leaving a `with` block finishes the queue.");
  queue
      .def_prop_ro(
          "affinity", [](const PyQueue& self) { return self.queue.get().affinity(); },
          "The one physical device that it belongs to.")
      .def_prop_ro("label", [](const PyQueue& self) { return ToText(self.queue.get().label()); })
      .def("finish", FinishQueue, "timeout"_a = nb::none(),
           "Blocks until all that was submitted has ended, and raises the queue's error, if any.")
      .def("__enter__", [](nb::handle self) { return Hint<"Queue">(nb::borrow(self)); })
      .def("__exit__", ExitQueue, nb::sig(kExitSignature))
      .def("__repr__", QueueRepr);

  DefineOperation(queue, "fill", "Repeats a typed number, or 0, over all of `to`.", SubmitFill,
                  "to"_a, "pattern"_a, nb::kw_only());
  DefineOperation(queue, "copy",
                  "Copies all of `source` to the start of `to`, between any devices.", SubmitCopy,
                  "to"_a, "source"_a, nb::kw_only());
  DefineOperation(queue, "dispatch",
                  "Runs a kernel. `uses` keeps alive what it reaches only by address.",
                  SubmitDispatch, "kernel"_a, "workgroups"_a, "arguments"_a = nb::tuple(),
                  nb::kw_only(), "workgroup_size"_a = nb::none(), "cluster_size"_a = nb::none(),
                  "uses"_a = nb::tuple() HALYARD_LAUNCH_FIELDS(HALYARD_LAUNCH_KEYWORD));
  DefineOperation(queue, "timestamp", "Writes the device's clock as a `u64` to the start of `to`.",
                  SubmitTimestamp, "to"_a, nb::kw_only());
  DefineOperation(queue, "execute", "Runs a command buffer with `bindings[i]` as slot i.",
                  SubmitExecute, "commands"_a, "bindings"_a = nb::tuple(), nb::kw_only());
  DefineOperation(queue, "barrier", "Does nothing but wait and signal.", SubmitBarrier,
                  nb::kw_only());
  DefineOperation(queue, "call",
                  "Runs `function` on a worker thread. An exception fails the queue.", SubmitCall,
                  "function"_a, nb::kw_only());
  DefineOperation(queue, "native",
                  "Lets `function` put work on the memory of `refs` into the vendor's stream.\n\n"
                  "It runs when the operation is issued, and must not block or call Halyard.",
                  SubmitNative, "refs"_a, "function"_a, nb::kw_only());
  DefineOperation(
      queue, "allocate", "A buffer that has memory from here until `free`, or its last reference.",
      SubmitAllocate, "size_bytes"_a, nb::kw_only(), "memory"_a = "device", "label"_a = "");
  DefineOperation(queue, "free", "Ends a whole buffer from `allocate`.", SubmitFree, "buffer"_a,
                  nb::kw_only());
  DefineTransfers(queue);

  device.def(
      "create_queue", CreateQueue, nb::kw_only(), "affinity"_a = nb::none(), "label"_a = "",
      "role"_a = "compute", "priority"_a = "normal", "exclusive"_a = false,
      "A new queue. They are cheap, and one that waits never stops another.\n\n"
      "Roles and priorities are kept on separate hardware queues as far as there are enough.\n"
      "An `exclusive` queue shares its own with no other, or raises ResourceExhaustedError.");
}

}  // namespace halyard::python
