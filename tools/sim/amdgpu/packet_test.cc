// Packets that a card refuses, and misuse that the simulator aborts on.

#include <utility>

#include "tools/sim/amdgpu/settings.h"
#include "tools/sim/amdgpu/testing/fixture.h"

namespace halyard::sim::amdgpu {
namespace {

TEST(PacketTest, MalformedDispatchGivesItsQueueError) {
  using Fields = hsa_kernel_dispatch_packet_t;
  const std::pair<hsa_status_t, void (*)(Fields&)> cases[] = {
      {HSA_STATUS_SUCCESS, [](Fields& p) { p.group_segment_size = 65536; }},
      {HSA_STATUS_ERROR_INVALID_ALLOCATION, [](Fields& p) { p.group_segment_size = 65537; }},
      {HSA_STATUS_SUCCESS, [](Fields& p) { p.grid_size_x = p.workgroup_size_x = 1024; }},
      {HSA_STATUS_ERROR_INVALID_ARGUMENT,
       [](Fields& p) { p.grid_size_x = p.workgroup_size_x = 1025; }},
      {HSA_STATUS_SUCCESS, [](Fields& p) { p.setup = 3; }},
      {HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, [](Fields& p) { p.setup = 0; }},
      {HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, [](Fields& p) { p.grid_size_x = 0; }},
      {HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, [](Fields& p) { p.grid_size_y = 2; }},
      {HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, [](Fields& p) { p.workgroup_size_x = 2; }},
      {HSA_STATUS_ERROR_INVALID_CODE_OBJECT, [](Fields& p) { p.kernel_object = 0; }},
      {HSA_STATUS_ERROR_INVALID_PACKET_FORMAT, [](Fields& p) { p.header = 0; }},
      {HSA_STATUS_ERROR_INVALID_PACKET_FORMAT, [](Fields& p) { p.header = 9; }},
      {HSA_STATUS_ERROR_INVALID_PACKET_FORMAT, [](Fields& p) { p.header |= 3 << 9; }},
      {HSA_STATUS_ERROR_INVALID_PACKET_FORMAT, [](Fields& p) { p.kernarg_address = &p.setup; }},
  };
  Runtime runtime;
  uint32_t* words = runtime.Allocate(Place::kFineHost);
  for (const auto& row : cases) {
    Packet packet = runtime.Kernel("add", {words, words, 1});
    row.second(packet.dispatch);
    EXPECT_EQ(Ring(runtime).Run({packet}), row.first) << "case " << &row - cases;
  }
}

TEST(PacketTest, BarrierOnWhatIsNoSignalIsRefused) {
  Runtime runtime;
  const hsa_signal_t zeros = {reinterpret_cast<uint64_t>(runtime.Allocate(Place::kFineHost))};
  EXPECT_EQ(Ring(runtime).Run({Barrier({zeros})}), HSA_STATUS_ERROR_INVALID_PACKET_FORMAT);
}

TEST(PacketTest, OnlySomeTargetsHaveBarrierValue) {
  InNewProcess({{kTargetVariable, "gfx90a,gfx908"}}, [] {
    Runtime runtime;
    Packet packet = Barrier({}, {}, HSA_PACKET_TYPE_VENDOR_SPECIFIC);
    packet.barrier_value.header.AmdFormat = HSA_AMD_PACKET_TYPE_BARRIER_VALUE;
    EXPECT_EQ(Ring(runtime, 0).Run({packet}), HSA_STATUS_SUCCESS);
    EXPECT_EQ(Ring(runtime, 1).Run({packet}), HSA_STATUS_ERROR_INVALID_PACKET_FORMAT);
  });
}

TEST(PacketTest, TrapStopsOnlyItsOwnQueue) {
  Runtime runtime;
  Ring other(runtime);
  EXPECT_EQ(Ring(runtime).Run({runtime.Kernel("trap", {})}), HSA_STATUS_ERROR_EXCEPTION);
  EXPECT_EQ(other.Run({Barrier()}), HSA_STATUS_SUCCESS);
}

TEST(PacketTest, InjectedErrorReachesTheQueuesOfOneCard) {
  Runtime runtime;
  Ring first(runtime, 0);
  Ring second(runtime, 1);
  control().fail_queues(1, QueueError::kIllegalInstruction);
  EXPECT_EQ(second.Run({Barrier()}),
            static_cast<hsa_status_t>(HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION));
  EXPECT_EQ(first.Run({Barrier()}), HSA_STATUS_SUCCESS);
}

// Writes the byte at `offset` from the kernargs, which take 16, while their kernel runs.
void WriteBesideRunningKernel(size_t offset) {
  Runtime runtime;
  Ring ring(runtime);
  uint32_t* words = runtime.Allocate(Place::kFineHost);
  const Packet packet = runtime.Kernel("spin", {words, words + 1});
  const hsa_signal_t done = ring.Submit({packet});
  ASSERT_TRUE(Soon([&] { return std::atomic_ref(words[0]) == 1; }));
  static_cast<char*>(packet.dispatch.kernarg_address)[offset] ^= 1;
  std::atomic_ref(words[1]).store(1);
  EXPECT_TRUE(Completes(done));
}

TEST(PacketTest, KernargsMustNotChangeBeforeCompletion) {
  EXPECT_DEATH(WriteBesideRunningKernel(3), "byte 3 of the kernargs changed");
  WriteBesideRunningKernel(2048);
}

// Changes a packet, whose header is `type` until then, while it waits behind a kernel.
void PatchWaitingPacket(hsa_packet_type_t type) {
  Runtime runtime;
  Ring ring(runtime);
  uint32_t* words = runtime.Allocate(Place::kFineHost);
  ring.Write(runtime.Kernel("spin", {words, words + 1}));
  Packet& slot = ring.Write(Barrier({}, {}, type));
  ring.RingDoorbell();
  ASSERT_TRUE(Soon([&] { return std::atomic_ref(words[0]) == 1; }));
  const hsa_signal_t done = slot.barrier.completion_signal = runtime.Signal();
  std::atomic_ref(slot.header) = Header(HSA_PACKET_TYPE_BARRIER_AND);
  std::atomic_ref(words[1]).store(1);
  EXPECT_TRUE(Completes(done));
}

TEST(PacketTest, OnlyAnInvalidPacketMayBePatched) {
  EXPECT_DEATH(PatchWaitingPacket(HSA_PACKET_TYPE_BARRIER_AND),
               "changed after its header was valid");
  PatchWaitingPacket(HSA_PACKET_TYPE_INVALID);
}

}  // namespace
}  // namespace halyard::sim::amdgpu
