#include "cts/model/program.h"

namespace halyard::cts::model {
namespace {

bool Overlap(const Range& a, const Range& b) {
  return a.count != 0 && b.count != 0 && a.buffer == b.buffer && a.first < b.first + b.count &&
         b.first < a.first + a.count;
}

// Even an empty range must not be named while its buffer has no memory.
bool Renews(const Step& step, const Step& user) {
  return step.action == Action::kRenew &&
         (user.to.buffer == step.to.buffer || user.from.buffer == step.to.buffer);
}

uint32_t NewWord(const Step& step, uint32_t index, uint32_t to, uint32_t from) {
  switch (step.action) {
    case Action::kUpload:
      return step.value + index;
    case Action::kCopy:
      return from;
    case Action::kDispatch:
    case Action::kOneShot:
      return 3 * from + step.value;
    case Action::kReplay:
      return 3 * from + 1;
    case Action::kCall:
      return to + step.value;
    default:
      return step.value;
  }
}

std::ostream& operator<<(std::ostream& out, const Range& range) {
  return out << "b" << range.buffer << "[" << range.first << ":" << range.first + range.count
             << "]";
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Step& step) {
  constexpr const char* kActions[] = {"fill",     "upload", "copy",  "dispatch",    "replay",
                                      "one-shot", "call",   "renew", "failing call"};
  constexpr const char* kGates[] = {"", " behind a gate", " behind a failing gate"};
  return out << "\n  queue " << step.queue << ": " << kActions[static_cast<size_t>(step.action)]
             << " to " << step.to << " from " << step.from << " value " << step.value
             << kGates[static_cast<size_t>(step.gate)];
}

bool Conflict(const Step& a, const Step& b) {
  return Renews(a, b) || Renews(b, a) || Overlap(a.to, b.to) || Overlap(a.to, b.from) ||
         Overlap(a.from, b.to);
}

Words InitialContents(size_t buffer) {
  return Iota(kBufferWords, static_cast<uint32_t>(1000 * (buffer + 1)));
}

Prediction Predict(const std::vector<Step>& steps) {
  Prediction result;
  for (size_t buffer = 0; buffer < kBuffers; ++buffer) {
    result.contents[buffer] = InitialContents(buffer);
  }
  result.faults.resize(steps.size());
  for (size_t index = 0; index < steps.size(); ++index) {
    const Step& step = steps[index];
    std::set<size_t>& faults = result.faults[index];
    if (step.gate == Gate::kFailed || step.action == Action::kFailCall) faults.insert(index);
    for (size_t earlier = 0; earlier < index; ++earlier) {
      if (steps[earlier].queue == step.queue || Conflict(steps[earlier], step)) {
        faults.insert(result.faults[earlier].begin(), result.faults[earlier].end());
      }
    }
    if (!faults.empty()) {
      if (step.action == Action::kRenew) result.lost[step.to.buffer] = true;
      continue;
    }
    for (uint32_t i = 0; i < step.to.count; ++i) {
      uint32_t& to = result.contents[step.to.buffer][step.to.first + i];
      to = NewWord(step, i, to, result.contents[step.from.buffer][step.from.first + i]);
    }
  }
  return result;
}

}  // namespace halyard::cts::model
