#include "drivers/amdgpu/encoder.h"

#include <vector>

#include "drivers/amdgpu/agent.h"
#include "drivers/amdgpu/testing/fixture.h"

namespace halyard::cts {
namespace {

// The scope of each packet's acquire, for a direct and then an indirect dispatch. No simulated card
// runs gfx12 code, so the packets are read as they are encoded.
std::vector<int> AcquiresOn(const amdgpu::Library& hsa, const amdgpu::Agent& agent) {
  const KernelInfo info;
  const amd::KernelAbi abi;
  const amdgpu::Kernel kernel(info, abi, /*descriptor=*/64);
  const driver::DispatchCommand direct = {.kernel = &kernel};
  driver::DispatchCommand indirect = direct;
  indirect.workgroups.emplace<1>();
  amdgpu::Template encoded;
  amdgpu::Encode({hsa, agent, nullptr, {}}, {.commands = {{direct}, {indirect, true}}}, encoded);

  encoded.packets.back().header = static_cast<uint16_t>(encoded.indirects.at(0).first_word);
  std::vector<int> scopes;
  scopes.reserve(encoded.packets.size());
  for (const amdgpu::Packet& packet : encoded.packets) {
    scopes.push_back(packet.header >> HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE & 3);
  }
  return scopes;
}

TEST(EncoderTest, EveryDispatchOnGfx12AcquiresAtTheSystemsScope) {
  WithoutHip({{"HALYARD_SIM_TARGET", "gfx1100,gfx1201"}}, [] {
    const auto hsa = Must(amdgpu::Library::Open());
    const std::vector<amdgpu::Agent> gpus = Must(amdgpu::FindGpus(*hsa));
    EXPECT_THAT(
        AcquiresOn(*hsa, gpus.at(0)),
        testing::ElementsAre(HSA_FENCE_SCOPE_SYSTEM, HSA_FENCE_SCOPE_AGENT, HSA_FENCE_SCOPE_AGENT));
    EXPECT_EQ(AcquiresOn(*hsa, gpus.at(1)), std::vector<int>(3, HSA_FENCE_SCOPE_SYSTEM));
  });
}

}  // namespace
}  // namespace halyard::cts
