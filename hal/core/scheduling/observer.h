// The one way in which layers follow an operation through the scheduler.

#ifndef HAL_CORE_SCHEDULING_OBSERVER_H_
#define HAL_CORE_SCHEDULING_OBSERVER_H_

#include <memory>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "halyard/driver/queue.h"
#include "halyard/fwd.h"

namespace halyard::internal {

struct Operation;
struct Work;

// The hooks are declared in the order in which they are called. Only `Stop` runs under the
// scheduling lock. Work that never runs gets neither `Issue` nor `RunHostStep`, and a call that the
// core refuses gets only `End`.
class Observer {
 public:
  struct Deleter {
    void operator()(Observer* observer) const { observer->End(); }
  };
  using Owner = std::unique_ptr<Observer, Deleter>;
  using Step = absl::FunctionRef<absl::Status()>;

  virtual ~Observer() = default;

  // The operation has passed the core's checks, and has its sequence number. An error refuses it.
  // The operations of one queue come one at a time, in their order.
  virtual absl::Status Admit(const Operation& /*operation*/) { return absl::OkStatus(); }
  // The operation is about to run, or to fail if it has a status. An error fails it. This may come
  // more than once.
  virtual absl::Status Start(const Operation& /*operation*/) { return absl::OkStatus(); }
  // The work is about to go to the vendor. The observer may put a list of its own in the
  // submission.
  virtual void Issue(const Work& /*work*/, driver::Submission& /*submission*/) {}
  // Runs the work's host step.
  virtual absl::Status RunHostStep(Step step) { return step(); }
  // The host step is submitting some of the work's commands. Gives their observer, if any.
  virtual Owner ObservePart() { return nullptr; }
  // The work has stopped touching memory, and `Buffer::WaitForWrites` no longer waits for it.
  virtual void Stop(const absl::Status& /*status*/) {}
  // The scheduler no longer needs the observer. This is called before the work signals.
  virtual void End() { delete this; }
};

// The observers of one operation, outermost first. Each function calls its hook of all of them.
class Observers {
 public:
  void Add(Observer::Owner observer) {
    if (observer) all_.push_back(std::move(observer));
  }
  bool empty() const { return all_.empty(); }

  absl::Status Admit(const Operation& operation) const { return Ask(&Observer::Admit, operation); }
  absl::Status Start(const Operation& operation) const { return Ask(&Observer::Start, operation); }
  void Issue(const Work& work, driver::Submission& submission) const {
    for (const Observer::Owner& observer : all_) observer->Issue(work, submission);
  }
  absl::Status RunHostStep(Observer::Step step, size_t first = 0) const {
    if (first == all_.size()) return step();
    return all_[first]->RunHostStep([&] { return RunHostStep(step, first + 1); });
  }
  Observers ObservePart() const {
    Observers of_part;
    for (const Observer::Owner& observer : all_) of_part.Add(observer->ObservePart());
    return of_part;
  }
  void Stop(const absl::Status& status) const {
    for (const Observer::Owner& observer : all_) observer->Stop(status);
  }
  void End() {
    while (!all_.empty()) all_.pop_back();
  }

 private:
  absl::Status Ask(absl::Status (Observer::*hook)(const Operation&),
                   const Operation& operation) const {
    for (const Observer::Owner& observer : all_) {
      if (absl::Status status = (*observer.*hook)(operation); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  absl::InlinedVector<Observer::Owner, 3> all_;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_OBSERVER_H_
