// How the tracer follows an operation through the scheduler.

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

// It is called without the scheduling lock, and destroyed when the work has ended, before that
// signals. Work that never runs gets neither call.
class Probe {
 public:
  virtual ~Probe() = default;

  // The work is about to go to the vendor. The probe may put a list of its own in the submission.
  virtual void Issue(const Work& work, driver::Submission& submission) = 0;
  // Runs the work's host step.
  virtual absl::Status RunHostStep(Work& work) = 0;
};

// While it lives, each operation that this thread submits gets the probe that `make` gives, if any.
class ProbeOffer {
 public:
  using Make = absl::FunctionRef<std::unique_ptr<Probe>(const LogicalQueue*)>;

  explicit ProbeOffer(Make make) : make_(make), outer_(std::exchange(current_, this)) {}
  ProbeOffer(const ProbeOffer&) = delete;
  ProbeOffer& operator=(const ProbeOffer&) = delete;
  ~ProbeOffer() { current_ = outer_; }

  static void Take(const LogicalQueue& queue, std::unique_ptr<Probe>& probe) {
    if (current_ != nullptr) [[unlikely]] {
      probe = current_->make_(&queue);
    }
  }

 private:
  static constinit inline thread_local const ProbeOffer* current_ = nullptr;

  const Make make_;
  const ProbeOffer* const outer_;
};

}  // namespace halyard::internal

#endif  // HAL_SRC_SCHEDULING_PROBE_H_
