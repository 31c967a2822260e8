// The workload on raw AQL: packets written straight into the ring with the narrowest fences, one
// doorbell for each submission, and one signal that counts submissions down.

#include <array>
#include <atomic>
#include <cstring>
#include <utility>
#include <vector>

#include "halyard/status_macros.h"
#include "tools/bench/baselines/addresses.h"
#include "tools/bench/baselines/baselines.h"
#include "tools/bench/baselines/hsa_context.h"

namespace halyard::bench {
namespace {

using Packet = hsa_kernel_dispatch_packet_t;

// Far more than can be in flight, so that nothing has to look for room.
constexpr uint32_t kRingPackets = 4096;
static_assert(kRingPackets > 2 * kSteps);

union alignas(kKernargBytes) Kernargs {
  Arguments step;
  TableArguments table;
};
static_assert(sizeof(Kernargs) == kKernargBytes);

constexpr uint16_t OrderedHeader(hsa_packet_type_t type, hsa_fence_scope_t acquire,
                                 hsa_fence_scope_t release) {
  return static_cast<uint16_t>(type << HSA_PACKET_HEADER_TYPE | 1 << HSA_PACKET_HEADER_BARRIER |
                               acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                               release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE);
}

// HIP gives every dispatch on gfx1200 and gfx1201 an acquire of the system's scope.
uint16_t DispatchHeader(const Hardware& hardware) {
  const bool is_gfx120x = hardware.targets.front().starts_with("gfx120");
  return OrderedHeader(HSA_PACKET_TYPE_KERNEL_DISPATCH,
                       is_gfx120x ? HSA_FENCE_SCOPE_SYSTEM : HSA_FENCE_SCOPE_AGENT,
                       HSA_FENCE_SCOPE_AGENT);
}

Packet DispatchOf(uint16_t header, uint64_t kernel, uint32_t workgroups, Kernargs* kernargs) {
  return {.header = header,
          .setup = 1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS,
          .workgroup_size_x = 1,
          .workgroup_size_y = 1,
          .workgroup_size_z = 1,
          .grid_size_x = workgroups,
          .grid_size_y = 1,
          .grid_size_z = 1,
          .kernel_object = kernel,
          .kernarg_address = kernargs};
}

class AqlRunner final : public Runner {
 public:
  explicit AqlRunner(Hardware hardware) : hardware_(std::move(hardware)) {}

  ~AqlRunner() override {
    if (done_.handle != 0) Wait().IgnoreError();
  }

  absl::Status Open() { return hsa_.Open(hardware_.ordinal, kRingPackets); }

  absl::Status Prepare(Grid grid) override {
    grid_ = grid;
    header_ = DispatchHeader(hardware_);
    HALYARD_ASSIGN_OR_RETURN(std::string code, FindKernelCode(hardware_));
    HALYARD_RETURN_IF_ERROR(hsa_.Load(std::move(code)));
    HALYARD_ASSIGN_OR_RETURN(add_, hsa_.FindKernel("add"));
    HALYARD_ASSIGN_OR_RETURN(bind_table_, hsa_.FindKernel("bind_table"));
    HALYARD_ASSIGN_OR_RETURN(done_, hsa_.CreateSignal(last_value_));
    HALYARD_ASSIGN_OR_RETURN(void* kernargs, hsa_.AllocateKernargs(kSteps * sizeof(Kernargs)));
    kernargs_ = static_cast<Kernargs*>(kernargs);

    HALYARD_ASSIGN_OR_RETURN(memory_, hsa_.AllocateOnDevice(grid.all_bytes()));
    HALYARD_RETURN_IF_ERROR(hsa_.amd_memory_fill(memory_, 0, grid.all_words()));
    tables_ = TablesAt(reinterpret_cast<uint64_t>(memory_), grid);
    HALYARD_RETURN_IF_ERROR(PrepareReplay());
    return SynchronizeWithHost();
  }

  absl::Status Dispatch(const Step& step) override {
    Reserve(1);
    Submit(PacketFor(step));
    return absl::OkStatus();
  }

  absl::Status RecordAndSubmit() override {
    Reserve(kSteps);
    for (uint32_t index = 0; index < kSteps - 1; ++index) Publish(PacketFor(StepAt(index)));
    Submit(PacketFor(StepAt(kSteps - 1)));
    return absl::OkStatus();
  }

  absl::Status Replay(uint32_t table) override {
    Kernargs* kernargs = &kernargs_[kernargs_used_++];
    kernargs->table = {bound_table_, tables_[table]};
    Reserve(1 + kSteps);
    Publish(DispatchOf(header_, bind_table_, 1, kernargs));
    for (uint32_t index = 0; index < kSteps - 1; ++index) Publish(recorded_[index]);
    Submit(recorded_.back());
    return absl::OkStatus();
  }

  absl::Status AllocateAndFree(std::span<const uint64_t> sizes_bytes) override {
    for (const uint64_t size_bytes : sizes_bytes) {
      void* memory = nullptr;
      HALYARD_RETURN_IF_ERROR(
          hsa_.amd_memory_pool_allocate(hsa_.device_pool(), size_bytes, 0, &memory));
      HALYARD_RETURN_IF_ERROR(hsa_.amd_memory_pool_free(memory));
    }
    return absl::OkStatus();
  }

  absl::Status Wait() override {
    while (hsa_.signal_load_scacquire.pointer(done_) != last_value_) {
    }
    kernargs_used_ = 0;
    return absl::OkStatus();
  }

  absl::Status Read(std::span<uint32_t> words) override {
    HALYARD_RETURN_IF_ERROR(SynchronizeWithHost());
    return hsa_.memory_copy(words.data(), memory_, words.size_bytes());
  }

 private:
  // The recorded arguments never change, so they can be where the GPU reads them soonest.
  absl::Status PrepareReplay() {
    HALYARD_ASSIGN_OR_RETURN(const uint64_t kernel, hsa_.FindKernel("add_replayed"));
    HALYARD_ASSIGN_OR_RETURN(void* table, hsa_.AllocateOnDevice(sizeof(Addresses)));
    bound_table_ = reinterpret_cast<uint64_t>(table);
    HALYARD_ASSIGN_OR_RETURN(void* on_device, hsa_.AllocateOnDevice(kSteps * sizeof(Kernargs)));
    for (uint32_t index = 0; index < kSteps; ++index) {
      kernargs_[index].step = Bind(StepAt(index), Spaced(bound_table_, sizeof(uint64_t)));
      recorded_.push_back(
          DispatchOf(header_, kernel, grid_.workgroups, static_cast<Kernargs*>(on_device) + index));
    }
    return hsa_.memory_copy(on_device, kernargs_, kSteps * sizeof(Kernargs));
  }

  // The dispatches' own fences reach no further than the GPU.
  absl::Status SynchronizeWithHost() {
    Reserve(1);
    Submit({.header = OrderedHeader(HSA_PACKET_TYPE_BARRIER_AND, HSA_FENCE_SCOPE_SYSTEM,
                                    HSA_FENCE_SCOPE_SYSTEM)});
    return Wait();
  }

  Packet PacketFor(const Step& step) {
    Kernargs* kernargs = &kernargs_[kernargs_used_++];
    kernargs->step = Bind(step, tables_[0]);
    return DispatchOf(header_, add_, grid_.workgroups, kernargs);
  }

  void Reserve(uint32_t packets) {
    hsa_.queue_store_write_index_relaxed.pointer(hsa_.queue(), next_id_ + packets);
  }

  // The first word hands the packet to the GPU, so it is written last.
  void Publish(const Packet& packet) {
    const hsa_queue_t& queue = *hsa_.queue();
    Packet* slot = static_cast<Packet*>(queue.base_address) + (next_id_++ & (queue.size - 1));
    auto* words = reinterpret_cast<uint32_t*>(slot);
    std::memcpy(words + 1, reinterpret_cast<const std::byte*>(&packet) + sizeof(uint32_t),
                sizeof(Packet) - sizeof(uint32_t));
    std::atomic_ref(*words).store(packet.header | uint32_t{packet.setup} << 16,
                                  std::memory_order_release);
  }

  void Submit(Packet last) {
    last.completion_signal = done_;
    --last_value_;
    Publish(last);
    hsa_.signal_store_screlease.pointer(hsa_.queue()->doorbell_signal,
                                        static_cast<hsa_signal_value_t>(next_id_ - 1));
  }

  const Hardware hardware_;
  HsaContext hsa_;
  Grid grid_;
  uint16_t header_ = 0;
  uint64_t add_ = 0;
  uint64_t bind_table_ = 0;
  void* memory_ = nullptr;  // All the workload's buffers.
  std::array<Addresses, kTables> tables_ = {};

  Kernargs* kernargs_ = nullptr;
  uint32_t kernargs_used_ = 0;  // Since the last wait.

  std::vector<Packet> recorded_;
  uint64_t bound_table_ = 0;  // What `recorded_` finds its buffers through.

  uint64_t next_id_ = 0;
  hsa_signal_t done_ = {};
  hsa_signal_value_t last_value_ = INT64_MAX;  // Of `done_`, once all submissions have ended.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runner>> OpenAql(const Hardware& hardware) {
  auto runner = std::make_unique<AqlRunner>(hardware);
  HALYARD_RETURN_IF_ERROR(runner->Open());
  return runner;
}

}  // namespace halyard::bench
