// The simulators catch a kernel that reads a tile too early. Hardware may well let it pass, so this
// is no part of halyard-cts.

#include <cstddef>
#include <cstdint>
#include <span>

#include "cts/cases/async_copy/kernels/request.h"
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

  // The CUDA stand-in lets the kernel read poison, and the AMD simulator stops it with a report.
  void ExpectCaught(Waiting waiting) {
    if (DeviceUri().starts_with("cuda")) {
      EXPECT_EQ(RightWords(waiting), 0);
    } else {
      EXPECT_DEATH(RightWords(waiting), "used before the s_waitcnt for the copy into it");
    }
  }
};

TEST_F(MissingWaitTest, KernelThatWaitsReadsItsTile) {
  EXPECT_EQ(RightWords(Waiting::kForTheStage), kTileWords);
}

TEST_F(MissingWaitTest, KernelWithOnlyABarrierIsCaught) { ExpectCaught(Waiting::kOnlyAtABarrier); }

TEST_F(MissingWaitTest, KernelThatLeavesItsStageInFlightIsCaught) {
  ExpectCaught(Waiting::kForTooFewStages);
}

}  // namespace
}  // namespace halyard::cts
