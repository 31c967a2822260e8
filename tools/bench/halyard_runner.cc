#include "tools/bench/halyard_runner.h"

#include <array>
#include <utility>

#include "bench_kernels.h"
#include "bench_stock_kernels.h"

namespace halyard::bench {
namespace {

class HalyardRunner final : public Runner {
 public:
  HalyardRunner(Device device, Queue queue, KernelForm form)
      : device_(std::move(device)), queue_(std::move(queue)), form_(form) {}

  absl::Status Prepare(Grid grid) override {
    grid_ = grid;
    launch_ = {.workgroups = {grid.workgroups}};
    const bool is_stock = form_ == KernelForm::kStock;
    HALYARD_ASSIGN_OR_RETURN(
        const Executable program,
        device_.LoadExecutable(is_stock ? bench_stock_kernels() : bench_kernels()));
    HALYARD_ASSIGN_OR_RETURN(add_, program.FindKernel(is_stock ? "vulkan_direct" : "add"));
    for (Ref& buffer : buffers_) {
      HALYARD_ASSIGN_OR_RETURN(buffer, device_.Allocate(grid.buffer_bytes()));
      HALYARD_RETURN_IF_ERROR(queue_.Fill(buffer, uint32_t{0}));
    }
    HALYARD_ASSIGN_OR_RETURN(recorded_, Record({Slot(0), Slot(1), Slot(2)}, {}));
    return queue_.Finish();
  }

  absl::Status Dispatch(const Step& step) override {
    return queue_.Dispatch(
        add_, launch_, {buffers_[step.a], buffers_[step.b], buffers_[step.sum], Bytes(step.terms)},
        Next());
  }

  absl::Status RecordAndSubmit() override {
    HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, Record(Table(0), {.one_shot = true}));
    return queue_.Execute(commands, {}, Next());
  }

  absl::Status SubmitEagerly() override {
    for (uint32_t index = 0; index < kSteps; ++index) {
      const Step step = StepAt(index);
      HALYARD_RETURN_IF_ERROR(queue_.Dispatch(
          add_, launch_,
          {buffers_[step.a], buffers_[step.b], buffers_[step.sum], Bytes(step.terms)}));
    }
    return queue_.Barrier(Next());
  }

  absl::Status Replay(uint32_t table) override {
    return queue_.Execute(recorded_, Table(table), Next());
  }

  absl::Status AllocateAndFree(std::span<const uint64_t> sizes_bytes) override {
    for (const uint64_t size_bytes : sizes_bytes) {
      HALYARD_ASSIGN_OR_RETURN(const Buffer buffer, queue_.Allocate(size_bytes));
      HALYARD_RETURN_IF_ERROR(queue_.Free(buffer));
    }
    return queue_.Finish();
  }

  absl::Status Wait() override {
    completed_ = submitted_;
    return timeline_.Wait(submitted_);
  }

  absl::Status Read(std::span<uint32_t> words) override {
    for (const Ref& buffer : buffers_) {
      const std::span<uint32_t> part = words.first(grid_.buffer_words());
      HALYARD_RETURN_IF_ERROR(queue_.Download(std::as_writable_bytes(part), buffer));
      words = words.subspan(part.size());
    }
    return absl::OkStatus();
  }

 private:
  absl::Span<const Ref> Table(uint32_t table) const {
    return {&buffers_[table * kBuffersPerTable], kBuffersPerTable};
  }

  absl::StatusOr<CommandBuffer> Record(absl::Span<const Ref> table,
                                       const RecordOptions& options) const {
    Recorder recorder = device_.Record(options);
    for (uint32_t index = 0; index < kSteps; ++index) {
      const Step step = StepAt(index);
      if (form_ == KernelForm::kViews) {
        const ArgumentView views[] = {table[step.a], table[step.b], table[step.sum],
                                      ArgumentView(std::as_bytes(std::span(&step.terms, 1)))};
        recorder.Dispatch(add_, launch_, views);
      } else {
        recorder.Dispatch(add_, launch_,
                          {table[step.a], table[step.b], table[step.sum], Bytes(step.terms)});
      }
    }
    return recorder.Finish();
  }

  // The queue alone would order the work. The wait is there so that `chain` pays for one.
  Order Next() {
    Order order;
    if (completed_ < submitted_) order.wait.push_back(timeline_.At(submitted_));
    order.signal.push_back(timeline_.At(++submitted_));
    return order;
  }

  Device device_;
  Queue queue_;
  const KernelForm form_;
  Grid grid_;
  Launch launch_;
  Kernel add_;
  std::array<Ref, kBuffers> buffers_;
  CommandBuffer recorded_;
  Semaphore timeline_;
  uint64_t submitted_ = 0;
  uint64_t completed_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runner>> OpenHalyard(const Device& device, KernelForm form) {
  HALYARD_ASSIGN_OR_RETURN(Queue queue, device.CreateQueue());
  return std::make_unique<HalyardRunner>(device, std::move(queue), form);
}

}  // namespace halyard::bench
