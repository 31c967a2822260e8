// The simulators catch a kernel that reads a tile too early. Hardware may well let it pass, so this
// is no part of halyard-cts.

#include <cstddef>
#include <cstdint>

#include "cts/async_copy/kernels/request.h"
#include "cts/support/fixture.h"
#include "cts_async_copy_kernels.h"

namespace halyard::cts {
namespace {

class MissingWaitTest : public DeviceTest {
 protected:
  static constexpr size_t kTileWords = 256;

  // How many words of the first of two stages the kernel reads rightly.
  size_t RightWords(Waiting waiting) {
    const Executable kernels = Must(device_.LoadExecutable(cts_async_copy_kernels()));
    const Words source = Iota(2 * kTileWords, 1);
    const Buffer out = MakeWords(Words(kTileWords));
    Must(queue_.Dispatch(Must(kernels.FindKernel("read_first_stage")), {.workgroup_size = {128}},
                         {MakeWords(source), out, static_cast<uint32_t>(waiting)}));
    Words read(kTileWords);
    Must(queue_.Download(std::as_writable_bytes(std::span(read)), out));
    size_t right = 0;
    for (size_t i = 0; i < kTileWords; ++i) right += read[i] == source[i] ? 1 : 0;
    return right;
  }
};

TEST_F(MissingWaitTest, KernelThatWaitsReadsItsTile) {
  EXPECT_EQ(RightWords(Waiting::kForTheStage), kTileWords);
}

TEST_F(MissingWaitTest, KernelWithOnlyABarrierReadsNoneOfIt) {
  EXPECT_EQ(RightWords(Waiting::kOnlyAtABarrier), 0);
}

TEST_F(MissingWaitTest, KernelThatLeavesItsStageInFlightReadsNoneOfIt) {
  EXPECT_EQ(RightWords(Waiting::kForTooFewStages), 0);
}

}  // namespace
}  // namespace halyard::cts
