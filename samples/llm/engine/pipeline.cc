#include "samples/llm/engine/pipeline.h"

namespace halyard::llm {

absl::Status Pipeline::Prefill(Chunk chunk) {
  // A prompt of any length then has few chunks' commands in memory.
  if (pass_ > stages_.size()) {
    HALYARD_RETURN_IF_ERROR(done_.back().Wait(pass_ - stages_.size()));
  }
  ++pass_;
  for (size_t i = 0; i < stages_.size(); ++i) {
    HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, stages_[i].RecordPrefill(chunk));
    HALYARD_RETURN_IF_ERROR(Run(i, commands, &Passes::prefill_carry));
  }
  return absl::OkStatus();
}

absl::StatusOr<Point> Pipeline::Decode() {
  ++pass_;
  for (size_t i = 0; i < stages_.size(); ++i) {
    HALYARD_RETURN_IF_ERROR(Run(i, stages_[i].decode(), &Passes::decode_carry));
  }
  Point done = done_.back().At(pass_);
  if (stages_.size() > 1) {
    // The last card has picked the token that the first embeds next.
    const Stage& first = stages_.front();
    const Stage& last = stages_.back();
    HALYARD_RETURN_IF_ERROR(first.queue().Copy(first.memory()[first.passes().cursor],
                                               last.memory()[last.passes().cursor],
                                               {.wait = {done}}));
  }
  return done;
}

absl::Status Pipeline::Run(size_t index, const CommandBuffer& commands,
                           PlanValue Passes::* carry) const {
  const Stage& stage = stages_[index];
  const Point done = done_[index].At(pass_);
  Order order;
  if (index > 0) order.wait = {done_[index - 1].At(pass_)};
  if (index + 1 == stages_.size()) {
    order.signal = {done};
    return stage.queue().Execute(commands, {}, order);
  }
  HALYARD_RETURN_IF_ERROR(stage.queue().Execute(commands, {}, order));

  // A copy works whether or not the cards reach each other's memory. Being on this stage's queue,
  // it ends before the next pass overwrites its source; the wait protects its destination.
  const Stage& next = stages_[index + 1];
  return stage.queue().Copy(next.memory()[next.passes().*carry],
                            stage.memory()[stage.passes().*carry],
                            {.wait = {done_[index + 1].At(pass_ - 1)}, .signal = {done}});
}

}  // namespace halyard::llm
