#include "drivers/amdgpu/packet_ring.h"

#include <cstdint>
#include <vector>

#include "drivers/amdgpu/testing/fixture.h"

namespace halyard::amdgpu {
namespace {

TEST(PacketRingTest, LastFreeSlotStaysEmptyRatherThanPartAHeldPacketFromTheOneBefore) {
  const auto hsa = cts::Must(Library::Open());
  const Agent agent = cts::Must(FindGpus(*hsa)).at(0);
  const Context context = {
      *hsa, agent, cts::Must(Faults::Watch(hsa, agent.handle, agent.info.pci_address)), {}};
  const cts::Pause pause;
  // Gives how many packets an empty ring takes, of more than it has slots.
  const auto count_taken = [&](const std::vector<uint64_t>& held) {
    PacketRing ring(context);
    cts::Must(ring.Create());
    const auto staged = ring.Stage(std::vector(ring.queue()->size + 1, BarrierPacket({}, {})));
    for (const uint64_t index : held) staged[index].header = kHeldHeader;
    ring.Flush();
    EXPECT_TRUE(ring.has_staged());
    return HALYARD_ROCR(hsa_queue_load_write_index_relaxed)(ring.queue());
  };
  const uint64_t room = count_taken({});
  EXPECT_EQ(room, 8192 - 1024);
  EXPECT_EQ(count_taken({room - 1}), room);
  EXPECT_EQ(count_taken({room}), room - 1);
}

}  // namespace
}  // namespace halyard::amdgpu
