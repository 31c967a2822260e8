#include "tools/sim/amdgpu/testing/fixture.h"

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <thread>

#include "tools/sim/text.h"

namespace halyard::sim::amdgpu {
namespace {

using namespace std::chrono_literals;

bool HappensWithin(std::chrono::milliseconds time, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + time;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

template <typename Item>
hsa_status_t Append(Item item, void* items) {
  static_cast<std::vector<Item>*>(items)->push_back(item);
  return HSA_STATUS_SUCCESS;
}

uint32_t PoolInfo(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t attribute) {
  uint32_t value = 0;
  Must(hsa_amd_memory_pool_get_info(pool, attribute, &value));
  return value;
}

}  // namespace

void Must(hsa_status_t status, std::source_location where) {
  if (status == HSA_STATUS_SUCCESS) return;
  Abort(where.file_name(), ":", where.line(), ": HSA status ", Hex{status});
}

bool Soon(const std::function<bool()>& condition) { return HappensWithin(20s, condition); }

bool Stays(const std::function<bool()>& condition) {
  return !HappensWithin(30ms, std::not_fn(condition));
}

const Control& control() {
  const Control* found = FindControl();
  if (found == nullptr) Abort("this test must run under `halyard-sim amd`");
  return *found;
}

uint16_t Header(hsa_packet_type_t type, Order order) {
  return type | (order.barrier ? 1 << HSA_PACKET_HEADER_BARRIER : 0) |
         order.acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
         order.release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
}

Packet Barrier(const std::vector<hsa_signal_t>& signals, Order order, hsa_packet_type_t type) {
  Packet packet = {.barrier = {}};
  packet.barrier.header = Header(type, order);
  std::ranges::copy(signals, packet.barrier.dep_signal);
  return packet;
}

Runtime::Runtime() {
  Must(hsa_init());
  Must(hsa_iterate_agents(Append<hsa_agent_t>, &gpus));
  host = gpus.front();
  gpus.erase(gpus.begin());
}

Runtime::~Runtime() {
  for (const auto& [gpu, executable] : executables_) Must(hsa_executable_destroy(executable));
  for (void* memory : allocations_) Must(hsa_amd_memory_pool_free(memory));
  for (const hsa_signal_t signal : signals_) Must(hsa_signal_destroy(signal));
  Must(hsa_shut_down());
}

hsa_signal_t Runtime::Signal(hsa_signal_value_t value) {
  Must(hsa_signal_create(value, 0, nullptr, &signals_.emplace_back()));
  return signals_.back();
}

hsa_amd_memory_pool_t Runtime::Pool(Place place, int gpu) const {
  std::vector<hsa_amd_memory_pool_t> pools;
  const hsa_agent_t owner = place == Place::kCard ? gpus[gpu] : host;
  Must(hsa_amd_agent_iterate_memory_pools(owner, Append<hsa_amd_memory_pool_t>, &pools));
  const uint32_t flag = place == Place::kFineHost ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT
                                                  : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
  for (const hsa_amd_memory_pool_t pool : pools) {
    if ((PoolInfo(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS) & flag) != 0) return pool;
  }
  Abort("there is no such pool");
}

uint32_t* Runtime::Allocate(Place place, size_t bytes, int gpu) {
  void*& memory = allocations_.emplace_back();
  Must(hsa_amd_memory_pool_allocate(Pool(place, gpu), bytes, 0, &memory));
  Must(hsa_amd_agents_allow_access(1, &gpus[gpu], nullptr, memory));
  return static_cast<uint32_t*>(memory);
}

void Runtime::Free(void* memory) {
  std::erase(allocations_, memory);
  Must(hsa_amd_memory_pool_free(memory));
}

Packet Runtime::Kernel(const std::string& name, const Arguments& arguments, Order order, int gpu) {
  if (!executables_.contains(gpu)) executables_[gpu] = Load(gpu);
  hsa_executable_symbol_t symbol = {};
  const std::string descriptor = name + ".kd";
  Must(hsa_executable_get_symbol_by_name(executables_[gpu], descriptor.c_str(), &gpus[gpu],
                                         &symbol));

  Packet packet = {.dispatch = {}};
  hsa_kernel_dispatch_packet_t& dispatch = packet.dispatch;
  dispatch.header = Header(HSA_PACKET_TYPE_KERNEL_DISPATCH, order);
  dispatch.setup = 1;
  dispatch.workgroup_size_x = dispatch.workgroup_size_y = dispatch.workgroup_size_z = 1;
  dispatch.grid_size_x = dispatch.grid_size_y = dispatch.grid_size_z = 1;
  Must(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                      &dispatch.kernel_object));
  Must(hsa_executable_symbol_get_info(symbol,
                                      HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE,
                                      &dispatch.private_segment_size));
  dispatch.kernarg_address = new (Allocate(Place::kFineHost, 4096, gpu)) Arguments(arguments);
  return packet;
}

hsa_executable_t Runtime::Load(int gpu) {
  char processor[64] = {};
  Must(hsa_agent_get_info(gpus[gpu], HSA_AGENT_INFO_NAME, processor));
  std::ifstream file(Text(SIM_KERNELS_FOLDER, "/", processor, ".co"), std::ios::binary);
  const std::string image(std::istreambuf_iterator<char>(file), {});
  hsa_code_object_reader_t reader = {};
  Must(hsa_code_object_reader_create_from_memory(image.data(), image.size(), &reader));
  hsa_executable_t executable = {};
  Must(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
                                 &executable));
  Must(hsa_executable_load_agent_code_object(executable, gpus[gpu], reader, nullptr, nullptr));
  Must(hsa_executable_freeze(executable, nullptr));
  Must(hsa_code_object_reader_destroy(reader));
  return executable;
}

Ring::Ring(Runtime& runtime, int gpu) : runtime_(runtime) {
  const auto on_error = [](hsa_status_t status, hsa_queue_t*, void* ring) {
    static_cast<Ring*>(ring)->error_ = status;
  };
  Must(
      hsa_queue_create(runtime.gpus[gpu], 64, HSA_QUEUE_TYPE_MULTI, on_error, this, 0, 0, &queue_));
}

Packet& Ring::Write(const Packet& packet) {
  const uint64_t id = hsa_queue_add_write_index_relaxed(queue_, 1);
  EXPECT_TRUE(
      Soon([&] { return id - hsa_queue_load_read_index_scacquire(queue_) < queue_->size; }));
  Packet& slot = static_cast<Packet*>(queue_->base_address)[id % queue_->size];
  Packet body = packet;
  body.header = HSA_PACKET_TYPE_INVALID;
  slot = body;
  std::atomic_ref(slot.header) = packet.header;
  return slot;
}

void Ring::RingDoorbell() {
  const uint64_t last = hsa_queue_load_write_index_relaxed(queue_) - 1;
  hsa_signal_store_screlease(queue_->doorbell_signal, static_cast<int64_t>(last));
}

hsa_signal_t Ring::Submit(std::vector<Packet> packets) {
  packets.back().dispatch.completion_signal = runtime_.Signal();
  for (const Packet& packet : packets) Write(packet);
  RingDoorbell();
  return packets.back().completion_signal();
}

hsa_status_t Ring::Run(const std::vector<Packet>& packets) {
  const hsa_signal_t done = Submit(packets);
  const bool ended =
      Soon([&] { return error_ != HSA_STATUS_SUCCESS || hsa_signal_load_scacquire(done) == 0; });
  return ended ? error() : HSA_STATUS_ERROR;
}

bool Completes(hsa_signal_t signal) {
  return Soon([&] { return hsa_signal_load_scacquire(signal) == 0; });
}

bool StaysPending(hsa_signal_t signal) {
  return Stays([&] { return hsa_signal_load_scacquire(signal) == 1; });
}

void InNewProcess(const std::map<std::string, std::string>& variables,
                  const std::function<void()>& body) {
  const auto run = [&] {
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    body();
    // A death test's child prints no failure by itself.
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) Report(result.GetTestPartResult(i));
    std::exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

}  // namespace halyard::sim::amdgpu

int main(int argc, char** argv) {
  // A forked child cannot use its parent's GPUs.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
