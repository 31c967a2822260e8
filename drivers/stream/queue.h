// A stream as a hardware queue.

#ifndef HALYARD_DRIVERS_STREAM_QUEUE_H_
#define HALYARD_DRIVERS_STREAM_QUEUE_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "drivers/stream/backlog.h"
#include "drivers/stream/buffer.h"
#include "drivers/stream/builtins.h"
#include "drivers/stream/commands.h"
#include "drivers/stream/constants.h"
#include "drivers/stream/host_notifier.h"
#include "drivers/stream/launch_builder.h"
#include "drivers/stream/timeline.h"
#include "drivers/stream/vendor.h"
#include "halyard/driver/queue.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

template <typename Vendor>
class Queue final : public driver::Queue {
 public:
  Queue(const Vendor& vendor, Builtins<Vendor>& builtins, HostNotifier<Vendor>& notifier,
        size_t index, SignalWord* word)
      : vendor_(vendor),
        builtins_(builtins),
        notifier_(notifier),
        index_(index),
        timeline_(vendor, word) {}

  // A default stream already has the lowest priority that CUDA gives, and HIP's lowest is kept for
  // the streams that wake sleepers.
  absl::Status Start(QueuePriority priority) override {
    const typename Vendor::Scope scope(vendor_);
    return timeline_.Start(priority == QueuePriority::kHigh ? StreamPurpose::kHighPriorityWork
                                                            : StreamPurpose::kWork);
  }

  // Notes that this queue's work may use a peer's memory. Called before the first submission.
  void ExpectPeers() { has_peers_ = true; }

  // As `Streams::WhileIdle`.
  void WhileIdle(absl::FunctionRef<void()> body) { timeline_.WhileIdle(body); }

  absl::Status Submit(const driver::Submission& submission) override {
    const typename Vendor::Scope scope(vendor_);
    for (const driver::Dependency& wait : submission.waits) {
      if (wait.ticket != 0) HALYARD_RETURN_IF_ERROR(TimelineOf(wait).EnsureEvent(wait.ticket));
    }
    HALYARD_RETURN_IF_ERROR(
        timeline_.Issue([&](Backlog& backlog) { return Enqueue(submission, backlog); }));
    if (IsHostTransfer(submission)) timeline_.RequestEvent();
    return absl::OkStatus();
  }

  void MarkLastTicket() override { timeline_.RequestEvent(); }

  absl::StatusOr<uint64_t> Poll() override {
    const typename Vendor::Scope scope(vendor_);
    return timeline_.Poll();
  }

  absl::StatusOr<uint64_t> Wait(uint64_t ticket, std::chrono::nanoseconds timeout) override {
    const typename Vendor::Scope scope(vendor_);
    return notifier_.Wait(timeline_, ticket, driver::Clock::now() + timeout);
  }

  std::chrono::nanoseconds spin_time() const override { return Vendor::kSpinTime; }

 private:
  // An estimate, since there is no way to tell how many commands another library has enqueued.
  static constexpr uint64_t kCommandsOfNativeWork = 8;

  static Timeline<Vendor>& TimelineOf(const driver::Dependency& wait) {
    return static_cast<Queue*>(wait.queue)->timeline_;
  }

  // Returns true if `submission` ends with a copy to or from host memory. The core waits for such
  // copies one by one, so that it can reuse staging memory while later ones run.
  static bool IsHostTransfer(const driver::Submission& submission) {
    const auto& commands = submission.list->commands;
    if (submission.compiled != nullptr || commands.empty()) return false;
    const auto* copy = std::get_if<driver::CopyCommand>(&commands.back().action);
    if (copy == nullptr) return false;
    const driver::Range from = submission.bindings.Resolve(copy->from);
    if (from.size_bytes == 0) return false;
    return from.buffer->data() != nullptr ||
           submission.bindings.Resolve(copy->to).buffer->data() != nullptr;
  }

  absl::Status Enqueue(const driver::Submission& submission, Backlog& backlog) {
    const std::vector<driver::Command>& commands = submission.list->commands;
    if (timeline_.IsCovered(submission.ticket - 1))
      may_overlap_ = false;  // A mark may lie between.
    for (const driver::Dependency& wait : submission.waits) {
      if (wait.ticket == 0) continue;
      backlog.Add(1);
      may_overlap_ = false;
      HALYARD_RETURN_IF_ERROR(TimelineOf(wait).EnqueueWait(wait.ticket, stream()));
    }
    if (!Vendor::kLaunchesSeePeers && has_peers_) {
      backlog.Add(1);
      HALYARD_RETURN_IF_ERROR(AcquirePeerWrites());
    }
    if (submission.native != nullptr)
      HALYARD_RETURN_IF_ERROR(RunNative(*submission.native, backlog));
    const auto call_native = [&](const driver::Command& command) {
      absl::Status status;
      const auto call = [&](void* stream) {
        status = driver::NativeFunction::Of(command)->Call(stream, command, *submission.list,
                                                           submission.bindings);
      };
      HALYARD_RETURN_IF_ERROR(RunNative(call, backlog));
      return status;
    };
    if (auto* compiled = static_cast<CompiledCommands<Vendor>*>(submission.compiled)) {
      HALYARD_ASSIGN_OR_RETURN(
          GraphInstance<Vendor>* const graph,
          compiled->Choose(index_, submission.bindings, submission.ticket, timeline_.completed()));
      if (graph != nullptr) {
        backlog.Add(Vendor::kGraphIsOneCommand ? graph->piece_count() : commands.size());
        may_overlap_ = false;
        return graph->Launch(stream(), call_native);
      }
    }
    backlog.Add(commands.size());
    for (const driver::Command& command : commands) {
      HALYARD_RETURN_IF_ERROR(driver::NativeFunction::Of(command) != nullptr
                                  ? call_native(command)
                                  : Run(command, *submission.list, submission.bindings));
    }
    return absl::OkStatus();
  }

  template <typename Native>
  absl::Status RunNative(Native& native, Backlog& backlog) {
    HALYARD_RETURN_IF_ERROR(vendor_.ProvideAll());
    backlog.Add(kCommandsOfNativeWork);
    may_overlap_ = false;
    timeline_.RunNative(native);
    return absl::OkStatus();
  }

  // Records an event, after which launches see what peers have written. Another stream may have
  // cached older values, and a kernel can reach any address, so every submission needs this.
  absl::Status AcquirePeerWrites() {
    if (!fence_) {
      HALYARD_ASSIGN_OR_RETURN(fence_, vendor_.CreateEvent());
    }
    return vendor_.RecordEvent(fence_.get(), stream());
  }

  // Enqueues `command` as the vendor's own fill or copy where possible, and otherwise as a kernel.
  absl::Status Run(const driver::Command& command, const driver::CommandList& list,
                   const driver::Bindings& bindings) {
    driver::Range to;                          // The range that a fill or a copy writes.
    using Done = std::optional<absl::Status>;  // Empty if the command needs a kernel.
    const Done done = driver::Visit(
        command,
        [&](const driver::FillCommand& fill) -> Done {
          to = bindings.Resolve(fill.to);
          if (to.size_bytes == 0) return absl::OkStatus();
          if constexpr (Vendor::kHasMemset) {
            const auto word = static_cast<uint32_t>(fill.pattern);
            if (word == fill.pattern >> 32 && Buffer::Of(*to.buffer).is_on_device()) {
              const uint32_t width = std::min<uint32_t>(fill.pattern_bytes, sizeof(word));
              return vendor_.Memset(stream(), to.address, word, width, to.size_bytes / width);
            }
          }
          return std::nullopt;
        },
        [&](const driver::CopyCommand& copy) -> Done {
          const driver::Range from = bindings.Resolve(copy.from);
          to = bindings.Resolve(copy.to);
          to.size_bytes = from.size_bytes;
          if (from.size_bytes == 0) return absl::OkStatus();
          if (!VendorCanCopy(Buffer::Of(*to.buffer), Buffer::Of(*from.buffer))) return std::nullopt;
          return vendor_.Memcpy(stream(), to.address, from.address, from.size_bytes);
        },
        [](const driver::DispatchCommand&) { return Done(); },
        [](const driver::TimestampCommand&) { return Done(); });
    const bool may_overlap = std::exchange(may_overlap_, false);
    if (done) return *done;
    if (IsBuiltin(command)) HALYARD_RETURN_IF_ERROR(builtins_.Load());
    if (IsConstant(to.buffer)) {
      return constants_.Write(stream(), command, to.size_bytes, list, bindings);
    }
    auto launch = builder_.Build(command, list, bindings);
    launch.overlaps &= may_overlap;
    may_overlap_ = !launch.cooperative;
    return vendor_.LaunchKernel(stream(), launch);
  }

  bool VendorCanCopy(const Buffer& to, const Buffer& from) const {
    for (const Buffer* end : {&to, &from}) {
      if (end->kind() == Buffer::Kind::kHostForKernels) return false;
      if (!Vendor::kCopiesPeerMemory && end->IsOfAPeerOf(&vendor_)) return false;
    }
    // Between two host buffers a vendor waits for the stream and copies on the calling thread.
    return to.is_on_device() || from.is_on_device();
  }

  typename Vendor::Stream stream() const { return timeline_.stream(); }

  const Vendor& vendor_;
  Builtins<Vendor>& builtins_;
  HostNotifier<Vendor>& notifier_;
  const size_t index_;
  LaunchBuilder<Vendor> builder_{builtins_};
  ConstantWriter<Vendor> constants_{vendor_, builder_};
  Timeline<Vendor> timeline_;
  bool has_peers_ = false;
  bool may_overlap_ = false;  // The stream's last command is our own kernel, and not cooperative.
  Owned<Vendor, typename Vendor::Event> fence_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_QUEUE_H_
