// The cards that ROCr finds, and the life of a process that has them.

#include <sys/wait.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <iterator>
#include <thread>

#include "tools/sim/amdgpu/settings.h"
#include "tools/sim/amdgpu/testing/fixture.h"

namespace halyard::sim::amdgpu {
namespace {

std::string IsaOf(hsa_agent_t agent) {
  hsa_isa_t isa = {};
  char name[128] = {};
  Must(hsa_agent_get_info(agent, HSA_AGENT_INFO_ISA, &isa));
  Must(hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name));
  return std::string(name).substr(std::string("amdgcn-amd-amdhsa--").size());
}

bool MayReachCardZero(const Runtime& runtime, hsa_agent_t agent) {
  hsa_amd_memory_pool_access_t access = {};
  Must(hsa_amd_agent_memory_pool_get_info(agent, runtime.Pool(Place::kCard),
                                          HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access));
  return access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

TEST(MachineTest, CardsHaveTheirTargetsInTurn) {
  const std::string targets = "gfx90a:xnack+,gfx908:sramecc-,gfx1030";
  InNewProcess({{kGpusVariable, "4"}, {kTargetVariable, targets}}, [] {
    const Runtime runtime;
    ASSERT_EQ(runtime.gpus.size(), 4U);
    EXPECT_EQ(IsaOf(runtime.gpus[0]), "gfx90a:sramecc+:xnack+");
    EXPECT_EQ(IsaOf(runtime.gpus[1]), "gfx908:sramecc-:xnack+");
    EXPECT_EQ(IsaOf(runtime.gpus[2]), "gfx1030");
    EXPECT_EQ(IsaOf(runtime.gpus[3]), "gfx90a:sramecc+:xnack+");
  });
}

TEST(MachineTest, VisibleCardKeepsItsUuidAndBus) {
  InNewProcess({{"ROCR_VISIBLE_DEVICES", "1"}}, [] {
    const Runtime runtime;
    ASSERT_EQ(runtime.gpus.size(), 1U);
    char uuid[32] = {};
    uint32_t location = 0;
    Must(hsa_agent_get_info(runtime.gpus[0], static_cast<hsa_agent_info_t>(HSA_AMD_AGENT_INFO_UUID),
                            uuid));
    Must(hsa_agent_get_info(runtime.gpus[0],
                            static_cast<hsa_agent_info_t>(HSA_AMD_AGENT_INFO_BDFID), &location));
    EXPECT_STREQ(uuid, "GPU-51b0000000000001");
    EXPECT_EQ(location >> 8, 2U);
  });
}

TEST(MachineTest, WithoutCardsRocrDoesNotStart) {
  InNewProcess({{kGpusVariable, "0"}},
               [] { EXPECT_EQ(hsa_init(), HSA_STATUS_ERROR_OUT_OF_RESOURCES); });
}

TEST(MachineTest, LinksFollowTheSettings) {
  InNewProcess({{kNoPeersVariable, "1"}, {kLargeBarVariable, "1"}}, [] {
    const Runtime runtime;
    EXPECT_FALSE(MayReachCardZero(runtime, runtime.gpus[1]));
    EXPECT_TRUE(MayReachCardZero(runtime, runtime.host));
  });
  const Runtime runtime;
  EXPECT_TRUE(MayReachCardZero(runtime, runtime.gpus[1]));
  EXPECT_FALSE(MayReachCardZero(runtime, runtime.host));
}

TEST(MachineTest, WorkOnOneCardLeavesTheOtherUntouched) {
  Runtime runtime;
  const GpuCounts first = control().count_gpu(0);
  const GpuCounts second = control().count_gpu(1);
  uint32_t* word = runtime.Allocate(Place::kCard, 4, 1);
  Must(Ring(runtime, 1).Run({runtime.Kernel("add", {word, word}, {}, 1)}));
  EXPECT_EQ(control().count_gpu(0), first);
  EXPECT_GT(control().count_gpu(1).created_queues, second.created_queues);
  EXPECT_GT(control().count_gpu(1).allocations, second.allocations);
}

TEST(MachineTest, SignalsAreCounted) {
  const HostCounts before = control().count_host();
  {
    Runtime runtime;
    runtime.Signal();
    hsa_signal_t signal = {};
    Must(hsa_amd_signal_create(0, 0, nullptr, 0, &signal));
    EXPECT_EQ(control().count_host().live_signals - before.live_signals, 2U);
    EXPECT_GE(control().count_host().created_events - before.created_events, 2U);
    Must(hsa_signal_destroy(signal));
  }
  EXPECT_EQ(control().count_host().created_signals - before.created_signals, 2U);
  EXPECT_EQ(control().count_host().live_signals, before.live_signals);
}

TEST(MachineTest, WaiterSleepsUntilTheCardWakesIt) {
  Runtime runtime;
  Ring ring(runtime);
  const hsa_signal_t gate = runtime.Signal();
  const hsa_signal_t done = ring.Submit({Barrier({gate})});
  const std::jthread waiter([&] {
    hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
  });
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 50);
  hsa_signal_store_screlease(gate, 0);
}

TEST(MachineTest, RestartingRocrLeavesNoThreadsFilesOrCardMemory) {
  const auto use = [] {
    Runtime runtime;
    Must(Ring(runtime).Run({Barrier()}));
  };
  const auto count = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  use();
  const auto threads = count("/proc/self/task");
  const auto files = count("/proc/self/fd");
  const uint64_t bytes = control().count_gpu(0).allocated_bytes;
  for (int i = 0; i < 5; ++i) use();
  EXPECT_TRUE(Soon([&] { return count("/proc/self/task") <= threads; }));
  EXPECT_EQ(count("/proc/self/fd"), files);
  EXPECT_EQ(control().count_gpu(0).allocated_bytes, bytes);
  EXPECT_EQ(control().count_gpu(0).live_queues, 0U);
}

TEST(MachineTest, ProcessExitsWhileAKernelRuns) {
  InNewProcess({}, [] {
    static Runtime& runtime = *new Runtime;
    static Ring& ring = *new Ring(runtime);
    uint32_t* words = runtime.Allocate(Place::kFineHost);
    ring.Submit({runtime.Kernel("spin", {words, words + 1})});
    EXPECT_TRUE(Soon([&] { return std::atomic_ref(words[0]) == 1; }));
  });
}

TEST(MachineTest, KernelOutlivesAChildThatRunsAnotherProgram) {
  Runtime runtime;
  Ring ring(runtime);
  uint32_t* words = runtime.Allocate(Place::kFineHost);
  const hsa_signal_t done = ring.Submit({runtime.Kernel("spin", {words, words + 1})});
  const pid_t child = fork();
  if (child == 0) _exit(execlp("sh", "sh", "-c", "exit 7", nullptr));
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 7);
  std::atomic_ref(words[1]).store(1);
  EXPECT_TRUE(Completes(done));
}

}  // namespace
}  // namespace halyard::sim::amdgpu
