// Doorbells, the order of packets, and signals.

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

#include "tools/sim/amdgpu/testing/fixture.h"

namespace halyard::sim::amdgpu {
namespace {

class QueueTest : public testing::Test {
 protected:
  // The orders in which four dispatches ran, over many submissions.
  std::set<std::vector<uint32_t>> OrdersOf(Order order) {
    std::vector<Packet> packets;
    for (const uint32_t i : {0, 1, 2, 3}) {
      packets.push_back(runtime.Kernel("append", {words, nullptr, i}, order));
    }
    packets.push_back(Barrier());
    std::set<std::vector<uint32_t>> orders;
    for (int round = 0; round < 30; ++round) {
      words[0] = 0;
      Must(ring.Run(packets));
      orders.emplace(words + 1, words + 5);
    }
    return orders;
  }

  Runtime runtime;
  Ring ring{runtime};
  uint32_t* words = runtime.Allocate(Place::kFineHost);
};

TEST_F(QueueTest, DispatchRunsEveryWorkItem) {
  for (uint32_t i = 0; i < 200; ++i) words[i] = i;
  Packet packet = runtime.Kernel("add", {words + 256, words, 1000});
  packet.dispatch.workgroup_size_x = 100;
  packet.dispatch.grid_size_x = 200;
  Must(ring.Run({packet}));
  for (uint32_t i = 0; i < 200; ++i) ASSERT_EQ(words[256 + i], 1000 + i);
  EXPECT_EQ(words[256 + 200], 0U);
}

TEST_F(QueueTest, PacketOfAnIdleQueueWaitsForItsDoorbell) {
  Packet packet = Barrier();
  packet.barrier.completion_signal = runtime.Signal();
  ring.Write(packet);
  EXPECT_TRUE(StaysPending(packet.completion_signal()));
  ring.RingDoorbell();
  EXPECT_TRUE(Completes(packet.completion_signal()));
}

TEST_F(QueueTest, ValidPacketOfABusyQueueSometimesRunsBeforeItsDoorbell) {
  std::set<bool> ran_early;
  for (int round = 0; round < 100 && ran_early.size() < 2; ++round) {
    const hsa_signal_t gate = runtime.Signal();
    const hsa_signal_t first = ring.Submit({Barrier({gate})});
    Packet second = Barrier();
    second.barrier.completion_signal = runtime.Signal();
    ring.Write(second);
    hsa_signal_store_screlease(gate, 0);
    ASSERT_TRUE(Completes(first));
    ran_early.insert(!StaysPending(second.completion_signal()));
    Must(ring.Run({Barrier()}));
  }
  EXPECT_EQ(ran_early.size(), 2U);
}

TEST_F(QueueTest, DoorbellAndSignalThatAreWrittenDirectlyAreFound) {
  const hsa_signal_t gate = runtime.Signal();
  Packet packet = Barrier({gate});
  packet.barrier.completion_signal = runtime.Signal();
  ring.Write(packet);
  *reinterpret_cast<amd_signal_t*>(ring.queue()->doorbell_signal.handle)->hardware_doorbell_ptr = 0;
  EXPECT_TRUE(Soon([&] { return hsa_queue_load_read_index_relaxed(ring.queue()) == 1; }));
  reinterpret_cast<amd_signal_t*>(gate.handle)->value = 0;
  EXPECT_TRUE(Completes(packet.completion_signal()));
}

TEST_F(QueueTest, DirectWriteToTheDoorbellIsNotLostUnderALowerOne) {
  auto* doorbell = reinterpret_cast<amd_signal_t*>(ring.queue()->doorbell_signal.handle);
  Packet packet = Barrier();
  packet.barrier.completion_signal = runtime.Signal(20);
  for (uint64_t id = 0; id < 20; id += 2) {
    ring.Write(packet);
    ring.Write(packet);
    *doorbell->hardware_doorbell_ptr = id + 1;
    *doorbell->hardware_doorbell_ptr = id;
    ASSERT_TRUE(Soon([&] { return hsa_queue_load_read_index_relaxed(ring.queue()) == id + 2; }));
  }
  EXPECT_TRUE(Completes(packet.completion_signal()));
}

TEST_F(QueueTest, CountsAreExactWhileThreadsRingAndTheRingWraps) {
  const Packet dispatch = runtime.Kernel("add", {words, words, 1});
  const GpuCounts before = control().count_gpu(0);
  {
    const std::jthread other([&] {
      for (int i = 0; i < 1000; ++i) hsa_signal_store_relaxed(ring.queue()->doorbell_signal, 0);
    });
    for (int i = 0; i < 100; ++i) ring.Submit({dispatch, dispatch, Barrier()});
  }
  Must(ring.Run({Barrier({runtime.Signal(0)}, {}, HSA_PACKET_TYPE_BARRIER_OR)}));
  const GpuCounts after = control().count_gpu(0);
  EXPECT_EQ(words[0], 200U);
  EXPECT_EQ(after.doorbells - before.doorbells, 1101U);
  EXPECT_EQ(after.dispatches - before.dispatches, 200U);
  EXPECT_EQ(after.barrier_ands - before.barrier_ands, 100U);
  EXPECT_EQ(after.barrier_ors - before.barrier_ors, 1U);
  EXPECT_EQ(after.packets() - before.packets(), 301U);
  EXPECT_EQ(control().recent_header(0, 0), Header(HSA_PACKET_TYPE_BARRIER_OR));
  EXPECT_EQ(control().recent_header(0, 2), dispatch.header);
}

TEST_F(QueueTest, LoadingCodeSendsPm4) {
  const uint64_t before = control().count_gpu(0).pm4_packets;
  runtime.Kernel("add", {});
  EXPECT_GT(control().count_gpu(0).pm4_packets, before);
}

TEST_F(QueueTest, OnlyTheBarrierBitKeepsDispatchesInOrder) {
  EXPECT_EQ(OrdersOf({.barrier = true}), (std::set<std::vector<uint32_t>>{{0, 1, 2, 3}}));
  EXPECT_GT(OrdersOf({.barrier = false}).size(), 4U);
}

TEST_F(QueueTest, BarrierPacketWaitsForARunningKernelOnlyWithTheBarrierBit) {
  const Packet spin = runtime.Kernel("spin", {words, words + 1});
  Must(ring.Run({spin, Barrier({}, {.barrier = false})}));
  const hsa_signal_t done = ring.Submit({Barrier()});
  EXPECT_TRUE(StaysPending(done));
  std::atomic_ref(words[1]).store(1);
  EXPECT_TRUE(Completes(done));
}

TEST_F(QueueTest, SlotIsGivenBackWhileItsKernelRuns) {
  const hsa_signal_t done = ring.Submit({runtime.Kernel("spin", {words, words + 1})});
  ASSERT_TRUE(Soon([&] { return std::atomic_ref(words[0]) == 1; }));
  EXPECT_EQ(hsa_queue_load_read_index_scacquire(ring.queue()), 1U);
  EXPECT_EQ(static_cast<Packet*>(ring.queue()->base_address)->type(), HSA_PACKET_TYPE_INVALID);
  EXPECT_EQ(hsa_signal_load_scacquire(done), 1);
}

TEST_F(QueueTest, BarrierAndHoldsLaterPacketsUntilEverySignalIsZero) {
  const hsa_signal_t first = runtime.Signal();
  const hsa_signal_t second = runtime.Signal();
  const hsa_signal_t done =
      ring.Submit({Barrier({first, {}, second}), Barrier({}, {.barrier = false})});
  hsa_signal_store_screlease(first, 0);
  hsa_signal_store_screlease(second, -1);
  EXPECT_TRUE(StaysPending(done));
  hsa_signal_store_screlease(second, 0);
  EXPECT_TRUE(Completes(done));
}

TEST_F(QueueTest, BarrierOrWaitsForOneSignalThatIsNotNull) {
  const hsa_signal_t gate = runtime.Signal();
  const hsa_signal_t done =
      ring.Submit({Barrier({runtime.Signal(), {}, gate}, {}, HSA_PACKET_TYPE_BARRIER_OR)});
  EXPECT_TRUE(StaysPending(done));
  hsa_signal_store_screlease(gate, 0);
  EXPECT_TRUE(Completes(done));
}

TEST_F(QueueTest, BarrierValueComparesTheMaskedSignal) {
  struct Case {
    hsa_signal_condition_t condition;
    int64_t holding;
    int64_t passing;
  };
  for (const Case& row :
       {Case{HSA_SIGNAL_CONDITION_EQ, 0x106, 0x105}, Case{HSA_SIGNAL_CONDITION_NE, 0x105, 0x106},
        Case{HSA_SIGNAL_CONDITION_LT, 0x105, 0x104},
        Case{HSA_SIGNAL_CONDITION_GTE, 0x104, 0x105}}) {
    Packet packet = Barrier({runtime.Signal(row.holding)}, {}, HSA_PACKET_TYPE_VENDOR_SPECIFIC);
    packet.barrier_value.header.AmdFormat = HSA_AMD_PACKET_TYPE_BARRIER_VALUE;
    packet.barrier_value.value = 5;
    packet.barrier_value.mask = 0xff;
    packet.barrier_value.cond = row.condition;
    const hsa_signal_t done = ring.Submit({packet});
    EXPECT_TRUE(StaysPending(done)) << row.condition;
    hsa_signal_store_screlease(packet.barrier_value.signal, row.passing);
    EXPECT_TRUE(Completes(done)) << row.condition;
  }
}

TEST_F(QueueTest, InvalidPacketStallsTheQueueUntilAKernelPublishesIt) {
  Packet held = runtime.Kernel("add", {words, words, 7});
  const uint32_t header_and_setup = held.header | held.dispatch.setup << 16;
  held.header = HSA_PACKET_TYPE_INVALID;
  Packet& slot = ring.Write(held);
  const hsa_signal_t done = ring.Submit({Barrier()});
  EXPECT_TRUE(StaysPending(done));
  Must(Ring(runtime).Run({runtime.Kernel("publish", {&slot, nullptr, header_and_setup})}));
  EXPECT_TRUE(Completes(done));
  EXPECT_EQ(words[0], 7U);
}

TEST_F(QueueTest, RuntimeIsAskedForScratchAndGivesIt) {
  const auto& shared = *reinterpret_cast<amd_queue_t*>(ring.queue());
  const Packet packet = runtime.Kernel("use_scratch", {words, nullptr, 9});
  EXPECT_EQ(shared.scratch_wave64_lane_byte_size, 0U);
  Must(ring.Run({packet}));
  EXPECT_EQ(words[0], 81U);
  EXPECT_GE(shared.scratch_wave64_lane_byte_size, 128U);
}

TEST_F(QueueTest, LargeScratchIsGivenBackAfterEachDispatch) {
  const auto& shared = *reinterpret_cast<amd_queue_t*>(ring.queue());
  Packet packet = runtime.Kernel("use_scratch", {words, nullptr, 3}, {.barrier = false});
  packet.dispatch.private_segment_size = 64 * 1024;
  Must(ring.Run({packet, packet, Barrier()}));
  EXPECT_EQ(words[0], 9U);
  EXPECT_EQ(shared.scratch_wave64_lane_byte_size, 0U);
}

TEST_F(QueueTest, ScratchThatCannotBeHadIsAQueueError) {
  Packet packet = runtime.Kernel("use_scratch", {words, nullptr, 9});
  packet.dispatch.private_segment_size = 1 << 20;
  EXPECT_EQ(ring.Run({packet}), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
}

TEST_F(QueueTest, ProfiledDispatchLiesBetweenTwoReadingsOfTheSystemClock) {
  const auto now = [] {
    uint64_t ticks = 0;
    Must(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &ticks));
    return ticks;
  };
  const Packet packet = runtime.Kernel("add", {words, words, 1});
  const hsa_signal_t unprofiled = ring.Submit({packet});
  ASSERT_TRUE(Completes(unprofiled));
  EXPECT_EQ(reinterpret_cast<amd_signal_t*>(unprofiled.handle)->end_ts, 0U);

  Must(hsa_amd_profiling_set_profiler_enabled(ring.queue(), 1));
  const uint64_t before = now();
  const hsa_signal_t done = ring.Submit({packet});
  ASSERT_TRUE(Completes(done));
  const uint64_t after = now();
  hsa_amd_profiling_dispatch_time_t time = {};
  Must(hsa_amd_profiling_get_dispatch_time(runtime.gpus[0], done, &time));
  EXPECT_LE(before, time.start);
  EXPECT_LT(time.start, time.end);
  EXPECT_LE(time.end, after);
}

TEST_F(QueueTest, PausedCardRunsNothingWhileTheOtherGoesOn) {
  Ring other(runtime, 1);
  control().pause(0, true);
  const hsa_signal_t done = ring.Submit({Barrier()});
  Must(other.Run({Barrier()}));
  EXPECT_TRUE(StaysPending(done));
  control().pause(0, false);
  EXPECT_TRUE(Completes(done));
}

TEST_F(QueueTest, InactivatedQueueTouchesNoMoreMemory) {
  const hsa_signal_t done = ring.Submit({runtime.Kernel("spin", {words, words + 1})});
  ASSERT_TRUE(Soon([&] { return std::atomic_ref(words[0]) == 1; }));
  Must(hsa_queue_inactivate(ring.queue()));
  runtime.Free(words);
  EXPECT_TRUE(StaysPending(done));
  Must(Ring(runtime).Run({Barrier()}));
}

}  // namespace
}  // namespace halyard::sim::amdgpu
