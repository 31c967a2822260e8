// Fences of system scope.

#include "tools/sim/amdgpu/testing/fixture.h"

namespace halyard::sim::amdgpu {
namespace {

constexpr Order kAgentAcquire = {.acquire = HSA_FENCE_SCOPE_AGENT};
constexpr Order kAgentRelease = {.release = HSA_FENCE_SCOPE_AGENT};

TEST(CacheTest, HostSeesCoarseMemoryOnlyAfterASystemRelease) {
  Runtime runtime;
  Ring ring(runtime);
  uint32_t* fine = runtime.Allocate(Place::kFineHost);
  uint32_t* coarse = runtime.Allocate(Place::kCoarseHost);
  Must(ring.Run({runtime.Kernel("add", {fine, fine, 5}, kAgentRelease)}));
  Must(ring.Run({runtime.Kernel("add", {coarse, fine, 1}, kAgentRelease)}));
  EXPECT_EQ(fine[0], 5U);
  EXPECT_EQ(coarse[0], 0U);

  coarse[1] = 9;
  Must(ring.Run({Barrier({}, kAgentAcquire)}));
  EXPECT_EQ(coarse[0], 6U);
  EXPECT_EQ(coarse[1], 9U);
}

TEST(CacheTest, KernelSeesTheHostsWriteToCoarseMemoryOnlyAfterASystemAcquire) {
  Runtime runtime;
  Ring ring(runtime);
  uint32_t* seen = runtime.Allocate(Place::kFineHost);
  uint32_t* coarse = runtime.Allocate(Place::kCoarseHost);
  const Packet with_acquire = runtime.Kernel("add", {seen, coarse});
  const Packet without = runtime.Kernel("add", {seen, coarse}, kAgentAcquire);
  *coarse = 1;
  Must(ring.Run({with_acquire}));
  *coarse = 2;
  Must(ring.Run({without}));
  EXPECT_EQ(*seen, 1U);
  Must(ring.Run({with_acquire}));
  EXPECT_EQ(*seen, 2U);
}

TEST(CacheTest, PeerSeesAWriteToItsMemoryOnlyAfterASystemRelease) {
  Runtime runtime;
  Ring owner(runtime, 0);
  Ring writer(runtime, 1);
  uint32_t* seen = runtime.Allocate(Place::kFineHost);
  uint32_t* word = runtime.Allocate(Place::kCard);
  Must(hsa_amd_agents_allow_access(2, runtime.gpus.data(), nullptr, word));
  const Packet read = runtime.Kernel("add", {seen, word});
  Must(writer.Run({runtime.Kernel("add", {word, word, 8}, kAgentRelease, 1)}));
  Must(owner.Run({read}));
  EXPECT_EQ(*seen, 0xffffffff);
  Must(writer.Run({Barrier()}));
  Must(owner.Run({read}));
  EXPECT_EQ(*seen, 7U);
}

TEST(CacheTest, TwoAddressesOfOnePageAgreeWithoutASystemFence) {
  Runtime runtime;
  alignas(8) static uint32_t words[2];
  void* first = nullptr;
  void* second = nullptr;
  Must(hsa_amd_memory_lock(words, 4, nullptr, 0, &first));
  Must(hsa_amd_memory_lock(words, 8, nullptr, 0, &second));
  ASSERT_NE(first, second);
  constexpr Order kBoth = {.acquire = HSA_FENCE_SCOPE_AGENT, .release = HSA_FENCE_SCOPE_AGENT};
  Must(Ring(runtime).Run({runtime.Kernel("add", {first, first, 1}, kBoth),
                          runtime.Kernel("add", {second, second, 1}, kBoth), Barrier()}));
  EXPECT_EQ(words[0], 2U);
  Must(hsa_amd_memory_unlock(first));
  Must(hsa_amd_memory_unlock(second));
}

TEST(CacheTest, WordMayStraddleTwoCachedPages) {
  Runtime runtime;
  char* edge = reinterpret_cast<char*>(runtime.Allocate(Place::kCoarseHost, 8192)) + 4096;
  Must(Ring(runtime).Run({runtime.Kernel("add", {edge - 2, edge + 8, 0x00636261})}));
  EXPECT_STREQ(edge - 2, "abc");
}

TEST(CacheTest, NewKernargsInCoarseMemoryNeedNoSystemAcquire) {
  Runtime runtime;
  Ring ring(runtime);
  uint32_t* word = runtime.Allocate(Place::kFineHost);
  uint32_t* pool = runtime.Allocate(Place::kCoarseHost);
  Packet packet = runtime.Kernel("add", {}, kAgentAcquire);
  for (const uint32_t i : {1, 2}) {
    packet.dispatch.kernarg_address = new (pool + 256 * i) Arguments{word, word, i};
    Must(ring.Run({packet}));
  }
  EXPECT_EQ(*word, 3U);
}

}  // namespace
}  // namespace halyard::sim::amdgpu
