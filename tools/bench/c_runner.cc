// The same calls as halyard_runner.cc makes, through the C API.

#include <array>
#include <memory>

#include "bench_kernels.h"
#include "halyard/c_api.h"
#include "tools/bench/halyard_runner.h"

namespace halyard::bench {
namespace {

template <typename T, void (*Release)(T*)>
class Handle {
 public:
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { Release(handle_); }

  operator T*() const { return handle_; }
  T** receive() { return &handle_; }

 private:
  T* handle_ = nullptr;
};

using BufferHandle = Handle<halyard_buffer, halyard_buffer_release>;
using CommandsHandle = Handle<halyard_command_buffer, halyard_command_buffer_release>;
using Table = std::array<halyard_ref, kBuffersPerTable>;

absl::Status Check(halyard_error* error) {
  if (error == nullptr) return absl::OkStatus();
  absl::Status status(static_cast<absl::StatusCode>(halyard_error_code(error)),
                      halyard_error_message(error));
  halyard_error_release(error);
  return status;
}

std::array<halyard_argument, 4> ArgumentsOf(const Step& step, const Table& table) {
  return {halyard_by_ref(table[step.a]), halyard_by_ref(table[step.b]),
          halyard_by_ref(table[step.sum]), halyard_by_value(&step.terms, sizeof(step.terms))};
}

class CRunner final : public Runner {
 public:
  absl::Status Open(const std::string& uri) {
    HALYARD_RETURN_IF_ERROR(Check(halyard_open_device(uri.c_str(), device_.receive())));
    return Check(halyard_device_create_queue(device_, nullptr, queue_.receive()));
  }

  absl::Status Prepare(Grid grid) override {
    grid_ = grid;
    launch_ = {.struct_size = sizeof(launch_), .workgroups = {grid.workgroups, 1, 1}};
    HALYARD_RETURN_IF_ERROR(Check(halyard_semaphore_create(nullptr, timeline_.receive())));
    const std::span<const std::byte> bundle = bench_kernels();
    Handle<halyard_executable, halyard_executable_release> program;
    HALYARD_RETURN_IF_ERROR(Check(halyard_device_load_executable(
        device_, bundle.data(), bundle.size(), nullptr, program.receive())));
    HALYARD_RETURN_IF_ERROR(
        Check(halyard_executable_find_kernel(program, "add", nullptr, add_.receive())));

    constexpr uint32_t kZero = 0;
    for (uint32_t i = 0; i < kBuffers; ++i) {
      HALYARD_RETURN_IF_ERROR(Check(
          halyard_device_allocate(device_, grid.buffer_bytes(), nullptr, buffers_[i].receive())));
      const halyard_ref ref = halyard_whole(buffers_[i]);
      HALYARD_RETURN_IF_ERROR(
          Check(halyard_queue_fill(queue_, ref, &kZero, sizeof(kZero), nullptr)));
      tables_[i / kBuffersPerTable][i % kBuffersPerTable] = ref;
    }
    const auto slot = [](uint32_t index) { return halyard_slot(index, 0, HALYARD_TO_END); };
    HALYARD_RETURN_IF_ERROR(Record({slot(0), slot(1), slot(2)}, /*one_shot=*/false, recorded_));
    return Check(halyard_queue_finish(queue_, HALYARD_FOREVER));
  }

  absl::Status Dispatch(const Step& step) override {
    const std::array arguments = ArgumentsOf(step, tables_[0]);
    return Check(
        halyard_queue_dispatch(queue_, add_, &launch_, arguments.data(), arguments.size(), Next()));
  }

  absl::Status RecordAndSubmit() override {
    CommandsHandle commands;
    HALYARD_RETURN_IF_ERROR(Record(tables_[0], /*one_shot=*/true, commands));
    return Check(halyard_queue_execute(queue_, commands, nullptr, 0, Next()));
  }

  absl::Status Replay(uint32_t table) override {
    return Check(
        halyard_queue_execute(queue_, recorded_, tables_[table].data(), kBuffersPerTable, Next()));
  }

  absl::Status AllocateAndFree(std::span<const uint64_t> sizes_bytes) override {
    for (const uint64_t size_bytes : sizes_bytes) {
      BufferHandle buffer;
      HALYARD_RETURN_IF_ERROR(
          Check(halyard_queue_allocate(queue_, size_bytes, nullptr, nullptr, buffer.receive())));
      HALYARD_RETURN_IF_ERROR(Check(halyard_queue_free(queue_, buffer, nullptr)));
    }
    return Check(halyard_queue_finish(queue_, HALYARD_FOREVER));
  }

  absl::Status Wait() override {
    completed_ = submitted_;
    return Check(halyard_semaphore_wait(timeline_, submitted_, HALYARD_FOREVER));
  }

  absl::Status Read(std::span<uint32_t> words) override {
    for (const BufferHandle& buffer : buffers_) {
      HALYARD_RETURN_IF_ERROR(Check(halyard_queue_download(
          queue_, words.data(), grid_.buffer_bytes(), halyard_whole(buffer), nullptr)));
      words = words.subspan(grid_.buffer_words());
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Record(const Table& table, bool one_shot, CommandsHandle& commands) const {
    const halyard_record_options options = {.struct_size = sizeof(options), .one_shot = one_shot};
    Handle<halyard_recorder, halyard_recorder_release> recorder;
    HALYARD_RETURN_IF_ERROR(Check(halyard_device_record(device_, &options, recorder.receive())));
    for (uint32_t index = 0; index < kSteps; ++index) {
      const Step step = StepAt(index);
      const std::array arguments = ArgumentsOf(step, table);
      halyard_recorder_dispatch(recorder, add_, &launch_, arguments.data(), arguments.size());
    }
    return Check(halyard_recorder_finish(recorder, commands.receive()));
  }

  // The result lasts until the next call.
  const halyard_order* Next() {
    order_.wait_count = completed_ < submitted_ ? 1 : 0;
    wait_ = {timeline_, submitted_};
    signal_ = {timeline_, ++submitted_};
    return &order_;
  }

  Handle<halyard_device, halyard_device_release> device_;
  Handle<halyard_queue, halyard_queue_release> queue_;
  Grid grid_;
  halyard_launch launch_ = {};
  Handle<halyard_kernel, halyard_kernel_release> add_;
  std::array<BufferHandle, kBuffers> buffers_;
  std::array<Table, kTables> tables_ = {};
  CommandsHandle recorded_;

  Handle<halyard_semaphore, halyard_semaphore_release> timeline_;
  uint64_t submitted_ = 0;
  uint64_t completed_ = 0;
  halyard_point wait_ = {};
  halyard_point signal_ = {};
  halyard_order order_ = {
      .struct_size = sizeof(halyard_order), .wait = &wait_, .signal = &signal_, .signal_count = 1};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runner>> OpenHalyardC(const std::string& uri) {
  auto runner = std::make_unique<CRunner>();
  HALYARD_RETURN_IF_ERROR(runner->Open(uri));
  return runner;
}

}  // namespace halyard::bench
