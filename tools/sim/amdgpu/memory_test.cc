// Who may reach which memory, and how much there is.

#include <sys/mman.h>

#include <csignal>
#include <cstdlib>

#include "tools/sim/amdgpu/settings.h"
#include "tools/sim/amdgpu/testing/fixture.h"

namespace halyard::sim::amdgpu {
namespace {

// Expects `cause` to fault `gpu` on the address that it returns. Since a card never recovers, ROCr
// is not shut down.
void ExpectMemoryFault(int gpu, const std::function<const void*(Runtime&, Ring&)>& cause) {
  InNewProcess({}, [&] {
    static Runtime& runtime = *new Runtime;
    static Ring& ring = *new Ring(runtime, gpu);
    static hsa_amd_gpu_memory_fault_info_t fault;
    static std::atomic<bool> faulted;
    const auto handler = [](const hsa_amd_event_t* event, void*) {
      fault = event->memory_fault;
      faulted = true;
      return HSA_STATUS_SUCCESS;
    };
    Must(hsa_amd_register_system_event_handler(handler, nullptr));
    const void* address = cause(runtime, ring);
    ASSERT_TRUE(Soon([] { return faulted.load(); }));
    EXPECT_EQ(fault.agent.handle, runtime.gpus[gpu].handle);
    EXPECT_EQ(fault.virtual_address, reinterpret_cast<uint64_t>(address) & ~uint64_t{0xfff});
    EXPECT_EQ(fault.fault_reason_mask, uint32_t{HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT});
    EXPECT_TRUE(StaysPending(ring.Submit({Barrier()})));
    EXPECT_EQ(Ring(runtime, 1 - gpu).Run({Barrier()}), HSA_STATUS_SUCCESS);
  });
}

// Reads the word on `gpu`.
const void* Touch(Runtime& runtime, Ring& ring, const uint32_t* word, int gpu = 0) {
  uint32_t* result = runtime.Allocate(Place::kFineHost, 4, gpu);
  ring.Submit({runtime.Kernel("add", {result, word}, {}, gpu)});
  return word;
}

uint32_t ReadOn(Runtime& runtime, int gpu, const void* word) {
  uint32_t* result = runtime.Allocate(Place::kFineHost, 4, gpu);
  Must(Ring(runtime, gpu).Run({runtime.Kernel("add", {result, word}, {}, gpu)}));
  return *result;
}

TEST(MemoryTest, AllocationEndsWithItsLastPage) {
  ExpectMemoryFault(0, [](Runtime& runtime, Ring& ring) {
    const uint32_t* words = runtime.Allocate(Place::kCard, 4096);
    EXPECT_EQ(ReadOn(runtime, 0, words + 1023), 0xffffffff);
    return Touch(runtime, ring, words + 1024);
  });
}

TEST(MemoryTest, FreedMemoryFaults) {
  ExpectMemoryFault(0, [](Runtime& runtime, Ring& ring) {
    uint32_t* word = runtime.Allocate(Place::kCard);
    const Packet packet = runtime.Kernel("add", {word, word});
    Must(ring.Run({packet}));
    runtime.Free(word);
    ring.Submit({packet});
    return word;
  });
}

TEST(MemoryTest, PeersMemoryFaultsUnlessItIsGranted) {
  ExpectMemoryFault(1, [](Runtime& runtime, Ring& ring) {
    uint32_t* granted = runtime.Allocate(Place::kCard);
    Must(hsa_amd_memory_fill(granted, 7, 1));
    Must(hsa_amd_agents_allow_access(2, runtime.gpus.data(), nullptr, granted));
    EXPECT_EQ(ReadOn(runtime, 1, granted), 7U);
    return Touch(runtime, ring, runtime.Allocate(Place::kCard), 1);
  });
}

TEST(MemoryTest, HostMemoryFaultsOnACardThatItWasNotGrantedTo) {
  ExpectMemoryFault(1, [](Runtime& runtime, Ring& ring) {
    const uint32_t* word = runtime.Allocate(Place::kFineHost);
    EXPECT_EQ(ReadOn(runtime, 0, word), 0U);
    return Touch(runtime, ring, word, 1);
  });
}

TEST(MemoryTest, LockedMemoryIsReachedOnlyAtTheAddressThatTheLockGives) {
  ExpectMemoryFault(0, [](Runtime& runtime, Ring& ring) {
    static uint32_t word = 42;
    void* on_card = nullptr;
    Must(hsa_amd_memory_lock(&word, sizeof(word), nullptr, 0, &on_card));
    EXPECT_EQ(ReadOn(runtime, 0, on_card), 42U);
    return Touch(runtime, ring, &word);
  });
}

TEST(MemoryTest, InjectedFaultIsLikeARealOne) {
  ExpectMemoryFault(1, [](Runtime&, Ring&) {
    control().fault(1, 0x12345000);
    return reinterpret_cast<const void*>(0x12345000);
  });
}

TEST(MemoryTest, OnlyWritablePagesCanBeLocked) {
  const Runtime runtime;
  void* page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void* on_card = nullptr;
  EXPECT_NE(hsa_amd_memory_lock(page, 4096, nullptr, 0, &on_card), HSA_STATUS_SUCCESS);
  mprotect(page, 4096, PROT_READ | PROT_WRITE);
  EXPECT_EQ(hsa_amd_memory_lock(page, 4096, nullptr, 0, &on_card), HSA_STATUS_SUCCESS);
  Must(hsa_amd_memory_unlock(page));
  munmap(page, 4096);
}

void WriteCardMemoryFromHost() {
  Runtime runtime;
  uint32_t* word = runtime.Allocate(Place::kCard);
  std::signal(SIGSEGV, SIG_DFL);  // In place of a sanitizer's handler.
  *word = 5;
  EXPECT_EQ(ReadOn(runtime, 0, word), 5U);
}

TEST(MemoryTest, HostReachesCardMemoryOnlyThroughALargeBar) {
  EXPECT_EXIT(WriteCardMemoryFromHost(), testing::KilledBySignal(SIGSEGV), "");
  InNewProcess({{kLargeBarVariable, "1"}}, WriteCardMemoryFromHost);
}

TEST(MemoryTest, RocrCopiesPageableMemoryBothWays) {
  Runtime runtime;
  std::vector<uint8_t> sent(70001);
  for (size_t i = 0; i < sent.size(); ++i) sent[i] = i % 251;
  std::vector<uint8_t> received(sent.size());
  char* on_card = reinterpret_cast<char*>(runtime.Allocate(Place::kCard, 1 << 17)) + 3;
  Must(hsa_memory_copy(on_card, sent.data(), sent.size()));
  Must(hsa_memory_copy(received.data(), on_card, sent.size()));
  EXPECT_EQ(received, sent);
}

TEST(MemoryTest, CardHoldsItsSizeAndNoMore) {
  constexpr uint64_t kBytes = uint64_t{5} << 30;
  Runtime runtime;
  const uint64_t before = control().count_gpu(0).allocated_bytes;
  uint32_t* words = runtime.Allocate(Place::kCard, kBytes);
  EXPECT_EQ(control().count_gpu(0).allocated_bytes - before, kBytes);
  Must(hsa_amd_memory_fill(words + kBytes / 4 - 1, 3, 1));
  EXPECT_EQ(ReadOn(runtime, 0, words + kBytes / 4 - 1), 3U);

  void* more = nullptr;
  EXPECT_EQ(hsa_amd_memory_pool_allocate(runtime.Pool(Place::kCard), kBytes, 0, &more),
            HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  runtime.Free(words);
  runtime.Allocate(Place::kCard, kBytes);
}

TEST(MemoryTest, AllocationsFailOnceTheirLimitIsReached) {
  Runtime runtime;
  const HostCounts before = control().count_host();
  control().limit_allocations(1);
  runtime.Allocate(Place::kFineHost, 8192);
  for (const Place place : {Place::kFineHost, Place::kCard}) {
    void* memory = nullptr;
    EXPECT_EQ(hsa_amd_memory_pool_allocate(runtime.Pool(place), 4096, 0, &memory),
              HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  }
  control().limit_allocations(-1);
  runtime.Allocate(Place::kCard);
  EXPECT_EQ(control().count_host().allocations - before.allocations, 1U);
  EXPECT_EQ(control().count_host().allocated_bytes - before.allocated_bytes, 8192U);
}

}  // namespace
}  // namespace halyard::sim::amdgpu
