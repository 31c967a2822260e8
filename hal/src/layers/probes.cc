// Lets several layers probe one operation.

#include <utility>

#include "hal/src/scheduling/probe.h"

namespace halyard::internal {
namespace {

class ProbePair final : public Probe {
 public:
  ProbePair(Owner outer, Owner inner) : outer_(std::move(outer)), inner_(std::move(inner)) {}

  void Issue(const Work& work, driver::Submission& submission) override {
    outer_->Issue(work, submission);
    inner_->Issue(work, submission);
  }

  absl::Status RunHostStep(Step step) override {
    return outer_->RunHostStep([&] { return inner_->RunHostStep(step); });
  }

  void Stop(const absl::Status& status) override {
    inner_->Stop(status);
    outer_->Stop(status);
  }

 private:
  const Owner outer_;
  const Owner inner_;
};

}  // namespace

Probe::Owner ProbeOffer::MakeAll(const LogicalQueue& queue) const {
  Probe::Owner inner = make_(&queue);
  if (!inner || outer_ == nullptr || outer_->call_ != call_) return inner;
  return Probe::Owner(new ProbePair(outer_->MakeAll(queue), std::move(inner)));
}

}  // namespace halyard::internal
