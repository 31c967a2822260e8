#include "tools/halyard/replay/replay.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "halyard/halyard.h"
#include "tools/common/status.h"
#include "tools/halyard/replay/objects.h"
#include "tools/halyard/replay/waits.h"

namespace halyard::tools {
namespace {

// Work that failed in the captured run is cancelled in the replay. Had the run relied on it, a wait
// or a comparison would say so.
absl::Status UnlessCancelled(const absl::Status& status) {
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

std::string NameOf(const char* kind, format::Id id, const std::string& label) {
  return label.empty() ? absl::StrFormat("%s %d", kind, id)
                       : absl::StrFormat("%s \"%s\"", kind, label);
}

AllocateOptions OptionsOf(const format::Allocation& allocation, QueueAffinity affinity) {
  return {.memory = allocation.host ? Memory::kHost : Memory::kDevice,
          .affinity = affinity,
          .label = allocation.label};
}

// Zeros that take no memory until they are written.
absl::StatusOr<std::shared_ptr<std::byte>> MapPages(uint64_t size_bytes) {
  void* start = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return absl::ErrnoToStatus(errno, "cannot map memory for imports");
  return std::shared_ptr<std::byte>(static_cast<std::byte*>(start),
                                    [size_bytes](std::byte* pages) { munmap(pages, size_bytes); });
}

class Replayer {
 public:
  Replayer(const ImportGroups& import_groups, const Device& device, const ReplayOptions& options)
      : import_groups_(import_groups),
        device_(device),
        options_(options),
        waits_(options.timeout) {}

  absl::Status Run(const format::Entry& entry) {
    // The results of an operation follow the wait for its end, and a kernel may be polling for
    // them.
    if (!std::holds_alternative<format::Wait>(entry) &&
        !std::holds_alternative<format::Expect>(entry)) {
      HALYARD_RETURN_IF_ERROR(CompleteWaits());
    }
    return std::visit([&](const auto& kind) { return Do(kind); }, entry);
  }

  absl::Status CompleteWaits() {
    if (!waits_.is_overdue()) return absl::OkStatus();
    HALYARD_ASSIGN_OR_RETURN(const uint64_t host_bytes, waits_.Complete(late_results_));
    report_.host_bytes += host_bytes;
    const std::vector<FinalBytes> results = std::exchange(late_results_, {});
    auto result = results.begin();
    for (format::Expect& expect : std::exchange(late_expects_, {})) {
      expect.bytes = (result++)->bytes;
      HALYARD_RETURN_IF_ERROR(Do(expect));
    }
    if (options_.verify) report_.compared_bytes -= std::min(host_bytes, report_.compared_bytes);
    return absl::OkStatus();
  }

  // With the semaphores gone, work that can never run is cancelled, and all the rest runs.
  absl::StatusOr<ReplayReport> End() {
    objects_.Clear();
    absl::Status status;
    for (const auto& [id, queue] : queues_) status.Update(UnlessCancelled(queue.Finish()));
    HALYARD_RETURN_IF_ERROR(status);
    return report_;
  }

 private:
  static absl::Status Do(const format::Begin&) { return absl::OkStatus(); }
  static absl::Status Do(const format::End&) { return absl::OkStatus(); }
  static absl::Status Do(const format::Withdraw&) { return absl::OkStatus(); }

  absl::Status Do(const format::Trim&) const {
    device_.Trim();
    return absl::OkStatus();
  }

  absl::Status Do(const format::Release& release) {
    objects_.Erase(release.object);
    const auto queue = queues_.find(release.object);
    if (queue == queues_.end()) return absl::OkStatus();
    const absl::Status status = queue->second.Finish(absl::ZeroDuration());
    if (absl::IsDeadlineExceeded(status)) return absl::OkStatus();  // Left for `End`.
    queues_.erase(queue);
    return UnlessCancelled(status);
  }

  absl::Status Do(const format::CreateQueue& create) {
    const QueueOptions options = {.affinity = AffinityOf(create.card),
                                  .label = create.label,
                                  .role = QueueRole{create.role},
                                  .priority = QueuePriority{create.priority}};
    HALYARD_ASSIGN_OR_RETURN(const Queue queue, device_.CreateQueue(options));
    objects_.Put(create.queue, queue);
    queues_[create.queue] = queue;
    return absl::OkStatus();
  }

  absl::Status Do(const format::CreateSemaphore& create) {
    objects_.Put(create.semaphore, ReplayedSemaphore{Semaphore({.label = create.label})});
    return absl::OkStatus();
  }

  absl::Status Do(const format::CreateBuffer& create) {
    const format::Allocation& wanted = create.allocation;
    if (const ImportGroup* group = import_groups_.Find(wanted.buffer)) {
      return PutBuffer(wanted,
                       About("the run had imports that share bytes", Import(create, *group)));
    }
    HALYARD_ASSIGN_OR_RETURN(const Buffer buffer,
                             device_.Allocate(wanted.size_bytes + create.skew_bytes,
                                              OptionsOf(wanted, AffinityOf(create.card))));
    return PutBuffer(wanted, buffer.Slice(create.skew_bytes));
  }

  absl::Status Do(const format::Code& code) {
    if (!objects_.Find<ExecutableFile>(code.executable).ok()) {
      objects_.Put(code.executable, ExecutableFile());
    }
    ExecutableFile& file = **objects_.Find<ExecutableFile>(code.executable);
    file.insert(file.end(), code.bytes.begin(), code.bytes.end());
    return absl::OkStatus();
  }

  absl::Status Do(const format::LoadExecutable& load) {
    HALYARD_ASSIGN_OR_RETURN(const auto* file, objects_.Find<ExecutableFile>(load.executable));
    return objects_.PutResult(load.executable, device_.LoadExecutable(*file));
  }

  absl::Status Do(const format::FindKernel& find) {
    HALYARD_ASSIGN_OR_RETURN(const auto* executable, objects_.Find<Executable>(find.executable));
    KernelOptions options = {.ignore_unknown_constants = find.ignore_unknown_constants,
                             .subgroup_size = find.subgroup_size,
                             .awaits_earlier_work = find.awaits_earlier_work,
                             .skips_grid_sync = find.skips_grid_sync};
    for (const format::Constant& constant : find.constants) {
      HALYARD_ASSIGN_OR_RETURN(const Scalar value, ScalarOf(constant.value));
      options.constants.push_back({constant.id, value});
    }
    for (const auto& [set, binding, length] : find.array_lengths) {
      options.array_lengths.push_back({set, binding, length});
    }
    absl::StatusOr<Kernel> kernel = executable->FindKernel(find.name, options);
    if (find.subgroup_size != 0) {
      kernel = About(absl::StrFormat("the kernel \"%s\" was captured with subgroups of %d",
                                     find.name, find.subgroup_size),
                     std::move(kernel));
    }
    return objects_.PutResult(find.kernel, kernel);
  }

  absl::Status Do(const format::FindGlobal& find) {
    HALYARD_ASSIGN_OR_RETURN(const auto* executable, objects_.Find<Executable>(find.executable));
    HALYARD_ASSIGN_OR_RETURN(const Buffer global,
                             executable->FindGlobal(find.name, AffinityOf(find.card)));
    objects_.Put(find.buffer, ReplayedBuffer{global, NameOf("global", find.buffer, find.name)});
    return absl::OkStatus();
  }

  absl::Status Do(const format::BeginCommands& begin) {
    objects_.Put(begin.commands, device_.Record({.one_shot = begin.one_shot,
                                                 .affinity = AffinityOf(begin.card),
                                                 .label = begin.label,
                                                 .infer_barriers = begin.infer_barriers,
                                                 .max_threads = begin.max_threads}));
    return absl::OkStatus();
  }

  absl::Status Do(const format::Record& record) {
    HALYARD_ASSIGN_OR_RETURN(Recorder* const recorder, objects_.Find<Recorder>(record.commands));
    return std::visit([&](const auto& command) { return Issue(command, *recorder); },
                      record.command);
  }

  absl::Status Do(const format::EndCommands& end) {
    HALYARD_ASSIGN_OR_RETURN(Recorder* const recorder, objects_.Find<Recorder>(end.commands));
    return UnlessCancelled(objects_.PutResult(end.commands, recorder->Finish()));
  }

  absl::Status Do(const format::Submit& submit) {
    HALYARD_ASSIGN_OR_RETURN(const Queue* queue, objects_.Find<Queue>(submit.queue));
    Order order;
    for (const format::Point& point : submit.wait) {
      HALYARD_ASSIGN_OR_RETURN(order.wait.emplace_back(), objects_.ToAwait(point));
    }
    for (const format::Point& point : submit.signal) {
      HALYARD_ASSIGN_OR_RETURN(order.signal.emplace_back(), objects_.ToSignal(point));
    }
    if (!std::holds_alternative<format::Barrier>(submit.operation)) ++report_.operations;
    return UnlessCancelled(std::visit(
        [&](const auto& operation) { return Issue(operation, *queue, order); }, submit.operation));
  }

  absl::Status Do(const format::Signal& signal) {
    HALYARD_ASSIGN_OR_RETURN(const Point point, objects_.ToSignal(signal.point));
    const absl::Status status = point.semaphore.Signal(point.value);
    // The replay's device may have been quicker to signal a higher value.
    return absl::IsInvalidArgument(status) ? absl::OkStatus() : UnlessCancelled(status);
  }

  absl::Status Do(const format::Fail& fail) {
    HALYARD_ASSIGN_OR_RETURN(const auto* known, objects_.Find<ReplayedSemaphore>(fail.semaphore));
    if (report_.captured_failure.empty()) report_.captured_failure = fail.error;
    return known->semaphore.Fail(absl::CancelledError(fail.error));
  }

  absl::Status Do(const format::Wait& wait) {
    HALYARD_ASSIGN_OR_RETURN(const auto* known,
                             objects_.Find<ReplayedSemaphore>(wait.point.semaphore));
    if (wait.point.value > known->promised) {
      return absl::DataLossError("the capture is damaged: it waits for what nothing signals");
    }
    auto late = host_writes_.extract(wait.point.semaphore);
    return waits_.Begin(known->semaphore.At(wait.point.value),
                        late ? std::move(late.mapped()) : std::vector<FinalBytes>());
  }

  absl::Status Do(const format::ConcurrentStore& entry) {
    const auto& [buffer, offset_bytes, bytes] = entry.store;
    HALYARD_ASSIGN_OR_RETURN(Buffer to, objects_.BufferOf({buffer, offset_bytes, bytes.size()}));
    host_writes_[entry.progress].push_back({std::move(to), {bytes.begin(), bytes.end()}});
    return absl::OkStatus();
  }

  absl::Status Do(const format::Store& store) {
    HALYARD_ASSIGN_OR_RETURN(
        const Buffer to, objects_.BufferOf({store.buffer, store.offset_bytes, store.bytes.size()}));
    // The replay's queue may not have come to the buffer's `Allocate` yet.
    if (to.memory() == Memory::kHost && to.data() == nullptr && to.size_bytes() != 0) {
      HALYARD_RETURN_IF_ERROR(to.WaitForWrites());
    }
    if (std::byte* data = to.data()) {
      std::copy(store.bytes.begin(), store.bytes.end(), data);
      return absl::OkStatus();
    }
    HALYARD_ASSIGN_OR_RETURN(const Queue queue, SideQueue(to));
    HALYARD_RETURN_IF_ERROR(queue.Upload(to, store.bytes));
    return queue.Finish();
  }

  absl::Status Do(const format::Expect& expect) {
    if (!options_.verify && !waits_.is_overdue()) return absl::OkStatus();
    const size_t size_bytes = expect.bytes.size();
    HALYARD_ASSIGN_OR_RETURN(const Buffer from,
                             objects_.BufferOf({expect.buffer, expect.offset_bytes, size_bytes}));
    const ReplayedBuffer& known = **objects_.Find<ReplayedBuffer>(expect.buffer);
    if (waits_.is_overdue()) {
      late_expects_.push_back({expect.buffer, expect.offset_bytes, {}});
      late_results_.push_back(
          {known.is_download ? Buffer() : from, {expect.bytes.begin(), expect.bytes.end()}});
      return absl::OkStatus();
    }
    const std::byte* data = from.data();
    if (data == nullptr) {
      // The replay's queue has come to the buffer's `Free` sooner than the run's did.
      if (from.memory() == Memory::kHost) return absl::OkStatus();
      HALYARD_ASSIGN_OR_RETURN(const Queue queue, SideQueue(from));
      downloaded_.resize(size_bytes);
      HALYARD_RETURN_IF_ERROR(queue.Download(downloaded_, from));
      data = downloaded_.data();
    }
    report_.compared_bytes += size_bytes;
    const std::optional<std::string> difference =
        FindDifference(expect.bytes, {data, size_bytes}, expect.offset_bytes, options_.tolerance);
    if (!difference) return absl::OkStatus();
    const char* hint = from.memory() != Memory::kHost || known.is_download
                           ? ""
                           : ". If the host wrote there while a kernel was free to, the capture "
                             "took that for a result; give the kernel a slice or ReadOnly()";
    return absl::AbortedError(absl::StrFormat("after %d operations, %s differs %s%s",
                                              report_.operations, known.name, *difference, hint));
  }

  // Commands go to a `Recorder`, or to a `Queue` with an `Order`.

  template <typename Target, typename... Ordering>
  absl::Status Issue(const format::Fill& fill, Target& to, const Ordering&... order) {
    HALYARD_ASSIGN_OR_RETURN(const Scalar pattern, ScalarOf(fill.pattern));
    return StatusOf([&] { return to.Fill(objects_.RefOf(fill.to), pattern, order...); });
  }

  template <typename Target, typename... Ordering>
  absl::Status Issue(const format::Copy& copy, Target& to, const Ordering&... order) {
    return StatusOf(
        [&] { return to.Copy(objects_.RefOf(copy.to), objects_.RefOf(copy.from), order...); });
  }

  template <typename Target, typename... Ordering>
  absl::Status Issue(const format::Dispatch& dispatch, Target& to, const Ordering&... order) {
    HALYARD_ASSIGN_OR_RETURN(const DispatchArguments call, objects_.ArgumentsOf(dispatch));
    return StatusOf(
        [&] { return to.Dispatch(call.kernel, call.launch, call.arguments, order...); });
  }

  template <typename Target, typename... Ordering>
  absl::Status Issue(const format::Timestamp& timestamp, Target& to, const Ordering&... order) {
    if (!options_.verify) {
      return StatusOf([&] { return to.Timestamp(objects_.RefOf(timestamp.to), order...); });
    }
    format::Ref word = timestamp.to;
    if (auto* range = std::get_if<format::Range>(&word)) range->size_bytes = sizeof(kAnyTime);
    if (auto* range = std::get_if<format::SlotRange>(&word)) range->size_bytes = sizeof(kAnyTime);
    return StatusOf([&] { return to.Fill(objects_.RefOf(word), kAnyTime, order...); });
  }

  static absl::Status Issue(const format::BeginConcurrent&, Recorder& to) {
    return StatusOf([&] { to.BeginConcurrent(); });
  }

  static absl::Status Issue(const format::EndConcurrent&, Recorder& to) {
    return StatusOf([&] { to.EndConcurrent(); });
  }

  static absl::Status Issue(const format::Barrier&, const Queue& to, const Order& order) {
    return to.Barrier(order);
  }

  absl::Status Issue(const format::Execute& execute, const Queue& to, const Order& order) {
    HALYARD_ASSIGN_OR_RETURN(const auto* commands, objects_.Find<CommandBuffer>(execute.commands));
    std::vector<Ref> bindings;
    bindings.reserve(execute.bindings.size());
    for (const format::Ref& ref : execute.bindings) bindings.push_back(objects_.RefOf(ref));
    return to.Execute(*commands, bindings, order);
  }

  absl::Status Issue(const format::Upload& upload, const Queue& to, const Order& order) {
    return to.Upload(objects_.BufferOf(upload.to), upload.bytes, order);
  }

  absl::Status Issue(const format::Download& download, const Queue& to, const Order& order) {
    HALYARD_ASSIGN_OR_RETURN(const Buffer from, objects_.BufferOf(download.from));
    HALYARD_ASSIGN_OR_RETURN(
        const Buffer result,
        device_.Allocate(from.size_bytes(), {.memory = Memory::kHost, .affinity = to.affinity()}));
    std::string name = absl::StrFormat("download %d, from offset %d of %s,", ++download_count_,
                                       download.from.offset_bytes, Describe(download.from.buffer));
    objects_.Put(download.result, ReplayedBuffer{result, std::move(name), /*is_download=*/true});
    return to.Copy(result, from, order);
  }

  absl::Status Issue(const format::Allocation& wanted, const Queue& to, const Order& order) {
    return PutBuffer(wanted,
                     to.Allocate(wanted.size_bytes, order, OptionsOf(wanted, kAnyAffinity)));
  }

  absl::Status Issue(const format::Free& free, const Queue& to, const Order& order) {
    HALYARD_ASSIGN_OR_RETURN(const Buffer buffer, objects_.BufferOf(free.buffer));
    return to.Free(buffer, order);
  }

  // A recorder keeps its errors for `Finish`.
  template <typename Call>
  static absl::Status StatusOf(Call call) {
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
      return absl::OkStatus();
    } else {
      return call();
    }
  }

  // The members of a group lie in one mapping, as far apart as they were in the run.
  absl::StatusOr<Buffer> Import(const format::CreateBuffer& create, const ImportGroup& group) {
    const uint64_t first_address = group.begin_address - group.begin_address % kAllocationAlignment;
    const uint64_t size_bytes = create.allocation.size_bytes;
    if (create.host_address < first_address || create.host_address > group.end_address ||
        size_bytes > group.end_address - create.host_address) {
      return absl::DataLossError("the capture is damaged: it has two buffers of one id");
    }
    std::shared_ptr<std::byte> pages = group_pages_[&group].lock();
    if (!pages) {
      HALYARD_ASSIGN_OR_RETURN(pages, MapPages(group.end_address - first_address));
      group_pages_[&group] = pages;
    }
    return device_.Import({pages.get() + (create.host_address - first_address), size_bytes},
                          {.release = [pages] {},
                           .affinity = AffinityOf(create.card),
                           .label = create.allocation.label});
  }

  absl::Status PutBuffer(const format::Allocation& wanted, const absl::StatusOr<Buffer>& buffer) {
    if (!buffer.ok()) {
      return objects_.PutResult(wanted.buffer, absl::StatusOr<ReplayedBuffer>(buffer.status()));
    }
    objects_.Put(wanted.buffer,
                 ReplayedBuffer{*buffer, NameOf("buffer", wanted.buffer, wanted.label)});
    return absl::OkStatus();
  }

  // The buffer is known.
  const std::string& Describe(format::Id buffer) {
    return (*objects_.Find<ReplayedBuffer>(buffer))->name;
  }

  // For transfers while the captured queue stands still.
  absl::StatusOr<Queue> SideQueue(const Buffer& buffer) {
    Queue& queue = side_queues_[buffer.affinity()];
    if (queue.affinity() == 0) {
      HALYARD_ASSIGN_OR_RETURN(
          queue, device_.CreateQueue({.affinity = buffer.affinity(), .label = "replay"}));
    }
    return queue;
  }

  const ImportGroups& import_groups_;
  const Device& device_;
  const ReplayOptions& options_;
  ReplayedObjects objects_;
  std::map<format::Id, Queue> queues_;  // Also released ones that may not have finished.
  std::map<QueueAffinity, Queue> side_queues_;
  std::map<const ImportGroup*, std::weak_ptr<std::byte>> group_pages_;
  Waits waits_;
  std::map<format::Id, std::vector<FinalBytes>> host_writes_;  // By `ConcurrentStore::progress`.
  // The comparisons that follow an overdue wait, and the bytes of each.
  std::vector<format::Expect> late_expects_;
  std::vector<FinalBytes> late_results_;
  std::vector<std::byte> downloaded_;
  uint64_t download_count_ = 0;
  ReplayReport report_;
};

}  // namespace

absl::StatusOr<ReplayReport> Replay(CaptureFile& capture, const Device& device,
                                    const ReplayOptions& options) {
  if (device.physical_device_count() < capture.cards().size()) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "it was captured on %d physical devices (%s); list as many, such as %s://0,0 for two",
        capture.cards().size(), absl::StrJoin(capture.cards(), ", "), device.info().driver));
  }
  Replayer replayer(capture.import_groups(), device, options);
  absl::Status status =
      capture.ForEach([&replayer](const format::Entry& entry) { return replayer.Run(entry); });
  if (status.ok()) status = replayer.CompleteWaits();
  if (absl::IsDeadlineExceeded(status)) return status;
  absl::StatusOr<ReplayReport> report = replayer.End();
  HALYARD_RETURN_IF_ERROR(status);
  return report;
}

}  // namespace halyard::tools
