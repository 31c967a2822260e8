// A stream as a hardware queue.

#ifndef HALYARD_DRIVERS_COMMON_QUEUE_H_
#define HALYARD_DRIVERS_COMMON_QUEUE_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "drivers/common/alarms.h"
#include "drivers/common/buffer.h"
#include "drivers/common/builtins.h"
#include "drivers/common/commands.h"
#include "drivers/common/launch_builder.h"
#include "drivers/common/tickets.h"
#include "drivers/common/vendor.h"
#include "halyard/driver/queue.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

template <typename Vendor>
class Queue final : public driver::Queue {
 public:
  Queue(const Vendor& vendor, const Builtins<Vendor>& builtins, size_t index,
        Owned<Vendor, typename Vendor::Stream> stream)
      : vendor_(vendor), builtins_(builtins), index_(index), stream_(std::move(stream)) {}

  absl::Status Submit(const driver::Submission& submission) override {
    const typename Vendor::Scope scope(vendor_);
    for (const driver::Dependency& wait : submission.waits) {
      if (wait.ticket == 0) continue;
      Tickets<Vendor>& other = static_cast<Queue*>(wait.queue)->tickets_;
      HALYARD_RETURN_IF_ERROR(other.Precede(wait.ticket, stream_.get()));
    }
    return tickets_.Issue(IsHostTransfer(submission), [&] { return Enqueue(submission); });
  }

  void MarkLastTicket() override {
    if (tickets_.all_marked()) return;
    const typename Vendor::Scope scope(vendor_);
    tickets_.Mark().IgnoreError();  // The next poll meets the same loss.
  }

  absl::StatusOr<uint64_t> Poll() override {
    const typename Vendor::Scope scope(vendor_);
    return tickets_.Poll();
  }

  absl::StatusOr<uint64_t> Wait(uint64_t ticket, std::chrono::nanoseconds timeout) override {
    const typename Vendor::Scope scope(vendor_);
    return alarms_.Wait(ticket, driver::Clock::now() + timeout);
  }

 private:
  // The core waits for these one by one, to reuse its staging while later ones run.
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

  absl::Status Enqueue(const driver::Submission& submission) {
    if (submission.native != nullptr) (*submission.native)(stream_.get());
    if (auto* compiled = static_cast<CompiledCommands<Vendor>*>(submission.compiled)) {
      HALYARD_ASSIGN_OR_RETURN(GraphInstance<Vendor>* const graph,
                               compiled->Choose(index_, submission.bindings.ranges,
                                                submission.ticket, tickets_.completed()));
      if (graph != nullptr) return graph->Launch(stream_.get());
    }
    for (const driver::Command& command : submission.list->commands) {
      HALYARD_RETURN_IF_ERROR(Run(command, *submission.list, submission.bindings));
    }
    return absl::OkStatus();
  }

  // Through the vendor's own fills and copies where they serve, and otherwise as a kernel.
  absl::Status Run(const driver::Command& command, const driver::CommandList& list,
                   const driver::Bindings& bindings) {
    if (const auto* fill = std::get_if<driver::FillCommand>(&command.action)) {
      const driver::Range to = bindings.Resolve(fill->to);
      if (to.size_bytes == 0) return absl::OkStatus();
      if constexpr (Vendor::kHasMemset) {
        const auto word = static_cast<uint32_t>(fill->pattern);
        if (word == fill->pattern >> 32 && Buffer::KindOf(*to.buffer) == Buffer::Kind::kDevice) {
          const uint32_t width = std::min<uint32_t>(fill->pattern_bytes, sizeof(word));
          return vendor_.Memset(stream_.get(), to.address, word, width, to.size_bytes / width);
        }
      }
    } else if (const auto* copy = std::get_if<driver::CopyCommand>(&command.action)) {
      const driver::Range to = bindings.Resolve(copy->to);
      const driver::Range from = bindings.Resolve(copy->from);
      if (from.size_bytes == 0) return absl::OkStatus();
      if (VendorCanCopy(Buffer::KindOf(*to.buffer), Buffer::KindOf(*from.buffer))) {
        return vendor_.Memcpy(stream_.get(), to.address, from.address, from.size_bytes);
      }
    }
    return vendor_.LaunchKernel(stream_.get(), builder_.Build(command, list, bindings));
  }

  // Between two host buffers a vendor waits for the stream and copies on the calling thread.
  static bool VendorCanCopy(Buffer::Kind to, Buffer::Kind from) {
    return to != Buffer::Kind::kHostForKernels && from != Buffer::Kind::kHostForKernels &&
           (to == Buffer::Kind::kDevice || from == Buffer::Kind::kDevice);
  }

  const Vendor& vendor_;
  const Builtins<Vendor>& builtins_;
  const size_t index_;
  const Owned<Vendor, typename Vendor::Stream> stream_;
  LaunchBuilder<Vendor> builder_{builtins_};
  Tickets<Vendor> tickets_{vendor_, stream_.get()};
  Alarms<Vendor> alarms_{vendor_, tickets_};
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_COMMON_QUEUE_H_
