// The workload on CUDA's or HIP's own API: launches on one stream with no events, and one graph
// that is never updated, as its kernels find their buffers through a table.

#ifndef HALYARD_TOOLS_BENCH_BASELINES_STREAM_RUNNER_H_
#define HALYARD_TOOLS_BENCH_BASELINES_STREAM_RUNNER_H_

#include <array>
#include <bit>
#include <memory>
#include <string>
#include <utility>

#include "halyard/status_macros.h"
#include "tools/bench/baselines/addresses.h"
#include "tools/bench/baselines/baselines.h"
#include "tools/bench/baselines/vendor_function.h"

namespace halyard::bench {

// `Api` has the vendor's types and functions under shared names, and what the two do differently:
//
//   Open(hardware)                          loads the library, and sets `device`
//   MakeCurrent(), Restore()                on the calling thread
//   Node(function, workgroups, arguments)   the parameters of a graph's node
template <typename Api>
class StreamRunner final : public Runner {
 public:
  static absl::StatusOr<std::unique_ptr<Runner>> Open(const Hardware& hardware) {
    auto runner = std::make_unique<StreamRunner>(hardware);
    HALYARD_RETURN_IF_ERROR(runner->OpenStream());
    return runner;
  }

  explicit StreamRunner(Hardware hardware) : hardware_(std::move(hardware)) {}

  // `teardown_` needs the device to be current and idle.
  ~StreamRunner() override {
    if (stream_ != nullptr) Wait().IgnoreError();
  }

  absl::Status Prepare(Grid grid) override {
    grid_ = grid;
    HALYARD_ASSIGN_OR_RETURN(code_, FindKernelCode(hardware_));
    HALYARD_RETURN_IF_ERROR(Enter());
    HALYARD_RETURN_IF_ERROR(api_.module_load_data(&module_, code_.c_str()));
    teardown_.Add(api_.module_unload, module_);
    HALYARD_RETURN_IF_ERROR(api_.module_get_function(&add_, module_, "add"));
    HALYARD_RETURN_IF_ERROR(api_.module_get_function(&bind_table_, module_, "bind_table"));

    HALYARD_ASSIGN_OR_RETURN(memory_, Allocate(grid.all_bytes()));
    HALYARD_RETURN_IF_ERROR(api_.memset_d32_async(memory_, 0, grid.all_words(), stream_));
    tables_ = TablesAt(std::bit_cast<uint64_t>(memory_), grid);

    HALYARD_RETURN_IF_ERROR(PrepareReplay());
    HALYARD_RETURN_IF_ERROR(Wait());
    return Leave();
  }

  absl::Status Dispatch(const Step& step) override {
    Arguments arguments = Bind(step, tables_[0]);
    return Launch(add_, grid_.workgroups, PointersTo(arguments).data());
  }

  // A graph that runs once costs more to build than its launches do.
  absl::Status RecordAndSubmit() override {
    for (uint32_t index = 0; index < kSteps; ++index) {
      HALYARD_RETURN_IF_ERROR(Dispatch(StepAt(index)));
    }
    return absl::OkStatus();
  }

  absl::Status Replay(uint32_t table) override {
    auto& [first, second, third] = tables_[table];
    void* arguments[] = {static_cast<void*>(&bound_table_), &first, &second, &third};
    HALYARD_RETURN_IF_ERROR(Launch(bind_table_, 1, arguments));
    return api_.graph_launch(recorded_, stream_);
  }

  absl::Status AllocateAndFree(std::span<const uint64_t> sizes_bytes) override {
    HALYARD_RETURN_IF_ERROR(Enter());
    if (!std::exchange(pool_keeps_memory_, true)) HALYARD_RETURN_IF_ERROR(KeepPoolMemory());
    for (const uint64_t size_bytes : sizes_bytes) {
      Address address = {};
      HALYARD_RETURN_IF_ERROR(api_.mem_alloc_async(&address, size_bytes, stream_));
      HALYARD_RETURN_IF_ERROR(api_.mem_free_async(address, stream_));
    }
    return Wait();
  }

  // Under the default flags this spins, and so sees the end soonest.
  absl::Status Wait() override {
    HALYARD_RETURN_IF_ERROR(Enter());
    return api_.stream_synchronize(stream_);
  }

  // This ends a turn, so it gives the thread back as it was.
  absl::Status Read(std::span<uint32_t> words) override {
    HALYARD_RETURN_IF_ERROR(Enter());
    HALYARD_RETURN_IF_ERROR(api_.memcpy_to_host(words.data(), memory_, words.size_bytes()));
    return Leave();
  }

 private:
  using Address = typename Api::Address;
  using Function = typename Api::Function;

  static std::array<void*, 4> PointersTo(Arguments& arguments) {
    return {&arguments.a, &arguments.b, &arguments.sum, &arguments.terms};
  }

  absl::Status OpenStream() {
    HALYARD_RETURN_IF_ERROR(api_.Open(hardware_));
    teardown_.Add([this] { return Leave(); });
    HALYARD_RETURN_IF_ERROR(Enter());
    HALYARD_RETURN_IF_ERROR(api_.stream_create(&stream_, Api::kNonBlocking));
    teardown_.Add(api_.stream_destroy, stream_);
    return Leave();
  }

  // Makes the device current until `Leave`. A program would do so once, but Halyard shares this
  // thread, and must not be spared the cost of doing so itself.
  absl::Status Enter() {
    if (is_current_) return absl::OkStatus();
    HALYARD_RETURN_IF_ERROR(api_.MakeCurrent());
    is_current_ = true;
    return absl::OkStatus();
  }

  absl::Status Leave() {
    return std::exchange(is_current_, false) ? api_.Restore() : absl::OkStatus();
  }

  absl::StatusOr<Address> Allocate(uint64_t size_bytes) {
    Address address = {};
    HALYARD_RETURN_IF_ERROR(api_.mem_alloc(&address, size_bytes));
    teardown_.Add(api_.mem_free, address);
    return address;
  }

  // By default the pool gives its memory back at every wait.
  absl::Status KeepPoolMemory() {
    typename Api::Pool pool = nullptr;
    HALYARD_RETURN_IF_ERROR(api_.get_default_pool(&pool, api_.device));
    // HIP 5.2 never returns from destroying a stream while the pool holds memory.
    if constexpr (requires { api_.pool_trim_to; }) teardown_.Add(api_.pool_trim_to, pool, 0);
    uint64_t threshold_bytes = UINT64_MAX;
    return api_.pool_set_attribute(pool, Api::kReleaseThreshold, &threshold_bytes);
  }

  absl::Status PrepareReplay() {
    Function kernel = nullptr;
    HALYARD_RETURN_IF_ERROR(api_.module_get_function(&kernel, module_, "add_replayed"));
    HALYARD_ASSIGN_OR_RETURN(bound_table_, Allocate(sizeof(Addresses)));
    const Addresses entries = Spaced(std::bit_cast<uint64_t>(bound_table_), sizeof(Address));
    typename Api::Graph graph = nullptr;
    HALYARD_RETURN_IF_ERROR(api_.graph_create(&graph, 0));
    teardown_.Add(api_.graph_destroy, graph);
    typename Api::GraphNode last = nullptr;
    for (uint32_t index = 0; index < kSteps; ++index) {
      Arguments arguments = Bind(StepAt(index), entries);
      std::array pointers = PointersTo(arguments);
      const auto launch = Api::Node(kernel, grid_.workgroups, pointers.data());
      typename Api::GraphNode node = nullptr;
      HALYARD_RETURN_IF_ERROR(api_.graph_add_kernel_node(&node, graph, index > 0 ? &last : nullptr,
                                                         index > 0 ? 1 : 0, &launch));
      last = node;
    }
    HALYARD_RETURN_IF_ERROR(api_.graph_instantiate(&recorded_, graph, 0));
    teardown_.Add(api_.graph_exec_destroy, recorded_);
    return absl::OkStatus();
  }

  absl::Status Launch(Function kernel, uint32_t workgroups, void** arguments) {
    HALYARD_RETURN_IF_ERROR(Enter());
    return api_.launch_kernel(kernel, workgroups, 1, 1, 1, 1, 1, /*shared bytes*/ 0, stream_,
                              arguments, /*extra*/ nullptr);
  }

  const Hardware hardware_;
  Api api_;
  typename Api::Stream stream_ = nullptr;
  bool is_current_ = false;
  bool pool_keeps_memory_ = false;

  Grid grid_;
  std::string code_;  // HIP does not copy it.
  typename Api::Module module_ = nullptr;
  Function add_ = nullptr;
  Function bind_table_ = nullptr;
  Address memory_ = {};  // All the workload's buffers.
  std::array<Addresses, kTables> tables_ = {};

  typename Api::GraphExec recorded_ = nullptr;
  Address bound_table_ = {};  // What `recorded_` finds its buffers through.

  Teardown teardown_;
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_BASELINES_STREAM_RUNNER_H_
