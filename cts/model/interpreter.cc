#include "cts/model/interpreter.h"

#include <algorithm>
#include <array>
#include <random>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cts/support/check.h"

namespace halyard::cts::model {
namespace {

constexpr uint64_t kWordBytes = sizeof(uint32_t);
constexpr uint64_t kBufferBytes = kBufferWords * kWordBytes;

absl::Status FaultOf(size_t step) { return Injected(absl::StrCat("fault of step ", step)); }

class Interpreter {
 public:
  Interpreter(Device device, Kernel mix, const std::vector<Step>& steps)
      : device_(std::move(device)), mix_(std::move(mix)), steps_(steps) {}

  absl::Status Prepare() {
    for (Queue& queue : queues_) {
      HALYARD_ASSIGN_OR_RETURN(queue, device_.CreateQueue());
    }
    for (size_t i = 0; i < kBuffers; ++i) {
      const AllocateOptions options = {.memory = i == 0 ? Memory::kHost : Memory::kDevice};
      HALYARD_ASSIGN_OR_RETURN(buffers_[i], i < kFirstHandle
                                                ? device_.Allocate(kBufferBytes, options)
                                                : queues_[0].Allocate(kBufferBytes));
      HALYARD_RETURN_IF_ERROR(queues_[0].Upload(buffers_[i], AsBytes(InitialContents(i))));
    }
    for (size_t count = 1; count <= kBufferWords; ++count) {
      Recorder recorder = device_.Record();
      recorder.Dispatch(mix_, {.workgroups = {count}}, {Slot(0), ReadOnly(Slot(1)), 1});
      HALYARD_ASSIGN_OR_RETURN(replays_[count - 1], recorder.Finish());
    }
    return queues_[0].Finish(kPatience);
  }

  absl::Status SubmitAll(uint32_t seed) {
    std::mt19937 random(seed);
    std::vector<size_t> shut;  // Submitted steps whose gates are not settled yet.
    for (size_t left = steps_.size(); left > 0 || !shut.empty();) {
      if (!shut.empty() && (left == 0 || random() % 8 == 0)) {
        std::swap(shut[random() % shut.size()], shut.back());
        HALYARD_RETURN_IF_ERROR(Settle(shut.back()));
        shut.pop_back();
      } else if (const size_t index = NextOn(random() % kQueues); MaySubmit(index)) {
        HALYARD_RETURN_IF_ERROR(Submit(index));
        if (steps_[index].gate != Gate::kNone) shut.push_back(index);
        --left;
      }
    }
    return absl::OkStatus();
  }

  absl::Status CompareOutcomes() const {
    for (size_t index = 0; index < steps_.size(); ++index) {
      const Point done = Done(index);
      const absl::Status status = done.semaphore.Wait(done.value, kPatience);
      const std::set<size_t>& faults = prediction_.faults[index];
      const auto is_cause = [&](size_t step) { return status == FaultOf(step); };
      if (faults.empty() ? status.ok() : std::ranges::any_of(faults, is_cause)) continue;
      return absl::InternalError(absl::StrCat("step ", index, " ended with ", status.ToString(),
                                              "; its faults: ", absl::StrJoin(faults, " ")));
    }
    return absl::OkStatus();
  }

  absl::Status CompareContents() const {
    HALYARD_ASSIGN_OR_RETURN(const Queue reader, device_.CreateQueue());
    for (size_t i = 0; i < kBuffers; ++i) {
      if (prediction_.lost[i]) continue;
      Words words(kBufferWords);
      HALYARD_RETURN_IF_ERROR(
          reader.Download(std::as_writable_bytes(std::span(words)), buffers_[i]));
      if (words == prediction_.contents[i]) continue;
      return absl::InternalError(absl::StrCat("buffer ", i, " is ", absl::StrJoin(words, " "),
                                              ", expected ",
                                              absl::StrJoin(prediction_.contents[i], " ")));
    }
    return absl::OkStatus();
  }

 private:
  Point Done(size_t index) const { return timelines_[steps_[index].queue].At(index + 1); }

  Ref At(const Range& range) const {
    return buffers_[range.buffer].Slice(range.first * kWordBytes, range.count * kWordBytes);
  }

  size_t NextOn(size_t queue) const {
    size_t index = 0;
    while (index < steps_.size() && (submitted_[index] || steps_[index].queue != queue)) ++index;
    return index;
  }

  // A renewal replaces the host's handle, so the steps that name it keep their side of that call.
  bool MaySubmit(size_t index) const {
    if (index == steps_.size()) return false;
    const Step& step = steps_[index];
    for (size_t earlier = 0; earlier < index; ++earlier) {
      const bool renews = step.action == Action::kRenew || steps_[earlier].action == Action::kRenew;
      if (renews && !submitted_[earlier] && Conflict(steps_[earlier], step)) return false;
    }
    return true;
  }

  absl::Status Settle(size_t index) const {
    return steps_[index].gate == Gate::kFailed ? gates_[index].Fail(FaultOf(index))
                                               : gates_[index].Signal(1);
  }

  absl::Status Submit(size_t index) {
    const Step& step = steps_[index];
    submitted_[index] = true;
    Order order = {.signal = {Done(index)}};
    if (step.gate != Gate::kNone) order.wait.push_back(gates_[index].At(1));
    for (size_t earlier = 0; earlier < index; ++earlier) {
      if (steps_[earlier].queue != step.queue && Conflict(steps_[earlier], step)) {
        order.wait.push_back(Done(earlier));
      }
    }
    absl::Status status = Enqueue(index, order);
    if (status.ok() || prediction_.faults[index].empty()) return status;
    // A doomed step may be refused, as its buffer may be gone. Its signal must fail all the same.
    queues_[step.queue].Barrier(order).IgnoreError();
    return absl::OkStatus();
  }

  absl::Status Enqueue(size_t index, const Order& order) {
    const Step& step = steps_[index];
    const Queue& queue = queues_[step.queue];
    const Launch launch = {.workgroups = {step.to.count}};
    switch (step.action) {
      case Action::kFill:
        return queue.Fill(At(step.to), step.value, order);
      case Action::kUpload:
        return queue.Upload(At(step.to), AsBytes(Iota(step.to.count, step.value)), order);
      case Action::kCopy:
        return queue.Copy(At(step.to), At(step.from), order);
      case Action::kDispatch:
        return queue.Dispatch(mix_, launch, {At(step.to), ReadOnly(At(step.from)), step.value},
                              order);
      case Action::kReplay:
        if (step.to.count == 0) return queue.Barrier(order);
        return queue.Execute(replays_[step.to.count - 1], {At(step.to), At(step.from)}, order);
      case Action::kOneShot:
        return EnqueueOneShot(step, order);
      case Action::kCall:
        return queue.Call(AddOnHost(step), order);
      case Action::kRenew:
        return EnqueueRenewal(step, order);
      case Action::kFailCall:
        break;
    }
    return queue.Call([index] { return FaultOf(index); }, order);
  }

  absl::Status EnqueueOneShot(const Step& step, const Order& order) const {
    const Ref to = Slot(0, step.to.first * kWordBytes, step.to.count * kWordBytes);
    Recorder recorder = device_.Record({.one_shot = true});
    recorder.Copy(to, At(step.from));
    recorder.Dispatch(mix_, {.workgroups = {step.to.count}}, {to, to, step.value});
    HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, recorder.Finish());
    return queues_[step.queue].Execute(commands, {buffers_[step.to.buffer]}, order);
  }

  absl::Status EnqueueRenewal(const Step& step, const Order& order) {
    const Queue& queue = queues_[step.queue];
    Buffer& buffer = buffers_[step.to.buffer];
    HALYARD_RETURN_IF_ERROR(queue.Free(buffer, {.wait = order.wait}));
    HALYARD_ASSIGN_OR_RETURN(buffer, queue.Allocate(kBufferBytes));
    return queue.Fill(buffer, step.value, {.signal = order.signal});
  }

  absl::AnyInvocable<absl::Status()> AddOnHost(const Step& step) const {
    return [step, buffer = buffers_[step.to.buffer]] {
      uint32_t* words = reinterpret_cast<uint32_t*>(buffer.data());
      for (uint32_t& word : std::span(words + step.to.first, step.to.count)) word += step.value;
      return absl::OkStatus();
    };
  }

  const Device device_;
  const Kernel mix_;
  const std::vector<Step>& steps_;
  const Prediction prediction_ = Predict(steps_);
  std::vector<bool> submitted_ = std::vector<bool>(steps_.size());
  std::vector<Semaphore> gates_ = std::vector<Semaphore>(steps_.size());
  std::array<Semaphore, kQueues> timelines_;
  std::array<Queue, kQueues> queues_;
  std::array<Buffer, kBuffers> buffers_;
  std::array<CommandBuffer, kBufferWords> replays_;  // Entry i works on i + 1 words.
};

}  // namespace

absl::Status RunAndCompare(const Device& device, const Kernel& mix, const std::vector<Step>& steps,
                           uint32_t schedule_seed) {
  Interpreter interpreter(device, mix, steps);
  HALYARD_RETURN_IF_ERROR(interpreter.Prepare());
  HALYARD_RETURN_IF_ERROR(interpreter.SubmitAll(schedule_seed));
  HALYARD_RETURN_IF_ERROR(interpreter.CompareOutcomes());
  return interpreter.CompareContents();
}

}  // namespace halyard::cts::model
