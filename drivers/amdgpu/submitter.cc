#include "drivers/amdgpu/submitter.h"

#include <chrono>
#include <optional>
#include <utility>

#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::amdgpu {

Submitter::Submitter(const Context& context, size_t index, const Timeline& timeline,
                     uint64_t refusal)
    : context_(context),
      index_(index),
      timeline_(timeline),
      refusal_(refusal),
      one_shot_(context),
      markers_(context.hsa),
      kernargs_(context),
      ring_(context) {}

// The core has seen all the tickets complete, but a marker may follow the last. Only a queue that
// is known to be idle returns to the pool; `~PacketRing` stops any other.
Submitter::~Submitter() {
  if (ring_.queue() == nullptr || has_backlog() || timeline_.completed() < placed_ticket_) return;
  driver::Spinner spinner(std::chrono::seconds(1));
  while (!markers_.AreComplete() && !context_.faults->raised() && spinner.Spin()) continue;
  if (markers_.AreComplete() && !context_.faults->raised()) ring_.GiveBack();
}

absl::Status Submitter::Create() {
  if (!context_.agent.has_barrier_value) HALYARD_RETURN_IF_ERROR(markers_.Create());
  return ring_.Create();
}

// Every step that can fail happens here, so that placing a job from the backlog cannot.
absl::Status Submitter::Submit(const driver::Submission& submission, const Dependencies& waits) {
  const auto* commands = static_cast<const Commands*>(submission.compiled);
  if (commands == nullptr) {
    one_shot_ticket_ = submission.ticket;
    HALYARD_RETURN_IF_ERROR(one_shot_.Assign(*submission.list));
    commands = &one_shot_;
  }
  Job job = {submission, waits, commands->KernargBytes(index_)};
  HALYARD_RETURN_IF_ERROR(kernargs_.Reserve(job.kernarg_bytes));
  context_.faults->NoteSubmitted();
  if (has_backlog() || !Place(job)) backlog_.push_back(std::move(job));
  return absl::OkStatus();
}

void Submitter::MarkLastTicket() {
  if (marks_early_ && backlog_.empty() && markers_.last_ticket() < placed_ticket_) AddMarker();
}

void Submitter::DrainBacklog() {
  ring_.Flush();
  while (!ring_.has_staged() && backlog_start_ < backlog_.size() &&
         Place(backlog_[backlog_start_])) {
    ++backlog_start_;
  }
  if (2 * backlog_start_ >= backlog_.size()) {
    backlog_.erase(backlog_.begin(), backlog_.begin() + static_cast<ptrdiff_t>(backlog_start_));
    backlog_start_ = 0;
  }
}

// Writes `job` to the rings. Returns false if it has to wait for kernargs or markers.
bool Submitter::Place(const Job& job) {
  const driver::Submission& submission = job.submission;
  WaitPackets waits;
  if (!MakeWaits(job, waits)) return false;
  std::byte* kernargs = kernargs_.Take(job.kernarg_bytes, submission.ticket, timeline_.completed());
  if (kernargs == nullptr) return false;

  auto* commands = static_cast<Commands*>(submission.compiled);
  if (commands == nullptr) {
    commands = &one_shot_;
    if (std::exchange(one_shot_ticket_, submission.ticket) != submission.ticket) {
      one_shot_.Assign(*submission.list).IgnoreError();  // It succeeded in `Submit`.
    }
  }
  for (const Packet& packet : waits) ring_.Stage(packet);
  commands->Stage({.queue_index = index_,
                   .ring = ring_,
                   .kernargs = kernargs,
                   .bindings = submission.bindings,
                   .completion = timeline_.signal(),
                   .refusal = refusal_});
  ring_.Flush();
  placed_ticket_ = submission.ticket;
  return true;
}

// Appends the packets that wait for the dependencies of `job`, or returns false if a marker is not
// available yet. They need no fences: the other queue's work ends with a release, and the job
// begins with an acquire.
bool Submitter::MakeWaits(const Job& job, WaitPackets& packets) {
  absl::InlinedVector<hsa_signal_t, kQueueCount> signals;
  for (const auto& [other, ticket] : job.waits) {
    if (other->timeline_.completed() >= ticket) continue;
    if (context_.agent.has_barrier_value) {
      packets.push_back(BarrierValuePacket(other->timeline_.signal(), Timeline::Threshold(ticket)));
    } else if (other->HasMarkerAfter(ticket)) {
      signals.push_back(other->markers_.Read(ticket, index_, {&timeline_, job.submission.ticket}));
    } else {
      return false;
    }
  }
  if (!signals.empty()) packets.push_back(BarrierPacket(signals, {}));
  return true;
}

// Returns true if a marker follows `ticket`, adding one if that is needed and possible.
bool Submitter::HasMarkerAfter(uint64_t ticket) {
  if (markers_.last_ticket() >= ticket) return true;
  if (placed_ticket_ < ticket) return false;
  // A late marker makes its reader wait for more work than it needs. Once that has happened, the
  // queue marks each ticket that may be waited for. Until then it saves those packets.
  marks_early_ |= placed_ticket_ > ticket;
  return AddMarker();
}

bool Submitter::AddMarker() {
  const std::optional<hsa_signal_t> signal = markers_.Add(placed_ticket_);
  if (!signal) return false;
  ring_.Stage(BarrierPacket({}, {})).completion_signal = *signal;
  ring_.Flush();
  return true;
}

}  // namespace halyard::amdgpu
