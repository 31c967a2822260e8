// Fences of agent scope.

#include "tools/sim/amdgpu/testing/fixture.h"

namespace halyard::sim::amdgpu {
namespace {

constexpr hsa_fence_scope_t kNone = HSA_FENCE_SCOPE_NONE;
constexpr hsa_fence_scope_t kAgent = HSA_FENCE_SCOPE_AGENT;
constexpr char kUnfenced[] = "earlier dispatch with no release and then an acquire";

// One kernel writes word 1 of the card's memory, and the next reads word `read`, which it gives.
uint32_t PassOn(hsa_fence_scope_t release, const std::vector<Packet>& between,
                hsa_fence_scope_t acquire, int read = 1) {
  Runtime runtime;
  uint32_t* words = runtime.Allocate(Place::kCard);
  uint32_t* seen = runtime.Allocate(Place::kFineHost);
  std::vector<Packet> packets = between;
  packets.insert(packets.begin(),
                 runtime.Kernel("add", {words + 1, seen, 7}, {.release = release}));
  packets.push_back(runtime.Kernel("add", {seen, words + read}, {.acquire = acquire}));
  Must(Ring(runtime).Run(packets));
  return *seen;
}

TEST(FencesTest, KernelThatReadsAnEarlierOnesWritesNeedsAReleaseAndAnAcquire) {
  EXPECT_DEATH(PassOn(kNone, {}, kAgent), kUnfenced);
  EXPECT_DEATH(PassOn(kAgent, {}, kNone), kUnfenced);
  EXPECT_EQ(PassOn(kAgent, {}, kAgent), 7U);
}

TEST(FencesTest, OtherPacketsMayHaveTheFencesButOnlyInThatOrder) {
  const Packet release = Barrier({}, {.acquire = kNone, .release = kAgent});
  const Packet acquire = Barrier({}, {.acquire = kAgent, .release = kNone});
  EXPECT_DEATH(PassOn(kNone, {acquire, release}, kNone), kUnfenced);
  EXPECT_EQ(PassOn(kNone, {release, acquire}, kNone), 7U);
}

TEST(FencesTest, BytesBesideTheWrittenOnesNeedNoFence) {
  for (const int read : {0, 2}) EXPECT_EQ(PassOn(kNone, {}, kNone, read), 0xffffffff);
}

void RewriteKernargs(hsa_fence_scope_t acquire) {
  Runtime runtime;
  Ring ring(runtime);
  uint32_t* word = runtime.Allocate(Place::kFineHost);
  const Packet packet = runtime.Kernel("add", {word, word + 1, 1}, {.acquire = acquire});
  Must(ring.Run({packet, packet}));
  static_cast<Arguments*>(packet.dispatch.kernarg_address)->value = 10;
  Must(ring.Run({packet}));
  EXPECT_EQ(*word, 10U);
}

TEST(FencesTest, RewrittenKernargsNeedAnAcquire) {
  EXPECT_DEATH(RewriteKernargs(kNone), "rewritten with no acquire");
  RewriteKernargs(kAgent);
}

// One kernel sets the low word of an argument of the next, which is already in the ring.
void SetArgument(bool preloaded) {
  Runtime runtime;
  uint32_t* words = runtime.Allocate(Place::kFineHost);
  const Packet second = runtime.Kernel("publish", {words, nullptr, 1});
  auto* arguments = static_cast<Arguments*>(second.dispatch.kernarg_address);
  void* argument = preloaded ? static_cast<void*>(&arguments->to) : &arguments->value;
  Must(Ring(runtime).Run({runtime.Kernel("publish", {argument, nullptr, 8}), second}));
  EXPECT_EQ(*words, 8U);
}

TEST(FencesTest, NoFenceIsInTimeForPreloadedKernargs) {
  EXPECT_DEATH(SetArgument(/*preloaded=*/true), "preloaded kernargs changed");
  SetArgument(/*preloaded=*/false);
}

}  // namespace
}  // namespace halyard::sim::amdgpu
