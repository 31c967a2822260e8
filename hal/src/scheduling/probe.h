// How the tracer and capture follow an operation through the scheduler.

#ifndef HAL_SRC_SCHEDULING_PROBE_H_
#define HAL_SRC_SCHEDULING_PROBE_H_

#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "halyard/driver/queue.h"
#include "halyard/fwd.h"

namespace halyard::internal {

struct Work;

// Only `Stop` is called under the scheduling lock. Work that never runs gets neither `Issue` nor
// `RunHostStep`, and work that is refused gets only `End`.
class Probe {
 public:
  struct Ender {
    void operator()(Probe* probe) const { probe->End(); }
  };
  using Owner = std::unique_ptr<Probe, Ender>;
  using Step = absl::FunctionRef<absl::Status()>;

  virtual ~Probe() = default;

  // The work is about to go to the vendor. The probe may put a list of its own in the submission.
  virtual void Issue(const Work& work, driver::Submission& submission) = 0;
  // Runs the work's host step.
  virtual absl::Status RunHostStep(Step step) = 0;
  // The work has stopped touching memory, and `Buffer::WaitForWrites` no longer waits for it.
  virtual void Stop(const absl::Status& /*status*/) {}
  // The scheduler has done with the probe. This comes before the work's signals.
  virtual void End() { delete this; }
};

// While it lives, each operation that this thread submits gets the probe that `make` gives, if any.
class ProbeOffer {
 public:
  using Make = absl::FunctionRef<Probe::Owner(const LogicalQueue*)>;

  // Offers that name the same `call` add up, and must be for the same queue. Any other offer hides
  // those that were made before it.
  ProbeOffer(const void* call, Make make)
      : call_(call), make_(make), outer_(std::exchange(current_, this)) {}
  ProbeOffer(const ProbeOffer&) = delete;
  ProbeOffer& operator=(const ProbeOffer&) = delete;
  ~ProbeOffer() { current_ = outer_; }

  static void Take(const LogicalQueue& queue, Probe::Owner& probe) {
    if (current_ != nullptr) [[unlikely]] {
      probe = current_->MakeAll(queue);
    }
  }

  // In the child of a fork, drops the offers that the thread made in the parent.
  static void Forget() { current_ = nullptr; }

 private:
  Probe::Owner MakeAll(const LogicalQueue& queue) const;

  static constinit inline thread_local const ProbeOffer* current_ = nullptr;

  const void* const call_;
  const Make make_;
  const ProbeOffer* const outer_;
};

}  // namespace halyard::internal

#endif  // HAL_SRC_SCHEDULING_PROBE_H_
