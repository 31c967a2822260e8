// Copies and semaphores between the device under test and one that was opened apart from it.

#include <string>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

// The other device is the CPU, or a second opening of the one under test.
class AcrossTest : public DeviceTest, public testing::WithParamInterface<bool> {
 protected:
  static Device OpenOther() { return Must(OpenDevice(GetParam() ? "cpu" : DeviceUri())); }

  static Buffer BufferOf(const Device& device, std::span<const std::byte> contents) {
    Buffer buffer = Must(device.Allocate(contents.size()));
    const Queue queue = Must(device.CreateQueue());
    Must(queue.Upload(buffer, contents));
    Await(queue);
    return buffer;
  }
};

INSTANTIATE_TEST_SUITE_P(, AcrossTest, testing::Bool(),
                         [](const auto& info) { return info.param ? "Cpu" : "SameDriver"; });

TEST_P(AcrossTest, ResultTravelsThereAndBackBehindSemaphores) {
  const Device other = OpenOther();
  const Queue their_queue = Must(other.CreateQueue());
  const Buffer ours = MakeWords(Iota(4));
  const Buffer theirs = Must(other.Allocate(16));
  const Semaphore turn;
  Must(their_queue.Dispatch(LoadKernel(other, "mix"), {.workgroups = {4}}, {theirs, theirs, 2},
                            {.wait = {turn.At(1)}}));
  Must(their_queue.Copy(ours, theirs, {.signal = {turn.At(2)}}));
  Must(queue_.Dispatch(Find("mix"), {.workgroups = {4}}, {ours, ours, 1}));
  Must(queue_.Copy(theirs, ours, {.signal = {turn.At(1)}}));
  Must(queue_.Dispatch(Find("mix"), {.workgroups = {4}}, {ours, ours, 3}, {.wait = {turn.At(2)}}));
  ExpectWords(ours, AfterMix(AfterMix(AfterMix(Iota(4), 1), 2), 3));
}

TEST_P(AcrossTest, BufferCanBeCopiedAfterItsDeviceHandlesAreGone) {
  const Data source = Noise(5 * kMiB + 1);
  const Buffer theirs = BufferOf(OpenOther(), source);
  const Buffer ours = MakeBytes(Data(source.size()));
  Must(queue_.Copy(ours, theirs));
  ExpectBytes(ours, source);
  Must(queue_.Copy(theirs, MakeWords({7})));
  Must(queue_.Copy(ours, theirs.Slice(0, 4)));
  ExpectWords(Must(ours.Slice(0, 4)), {7});
}

TEST_P(AcrossTest, HeldCopyKeepsTheOtherDeviceAlive) {
  const Buffer ours = MakeWords({0});
  const Semaphore gate;
  Must(queue_.Copy(ours, BufferOf(OpenOther(), AsBytes(Words{7})), {.wait = {gate.At(1)}}));
  Must(gate.Signal(1));
  ExpectWords(ours, {7});
}

TEST_P(AcrossTest, BufferOfAClosedDeviceIsRefused) {
  const Device other = OpenOther();
  const Buffer theirs = Must(other.Allocate(4));
  Must(other.Close());
  ExpectError(queue_.Copy(MakeWords({0}), theirs), kFailedPrecondition, {"closed"});
  Await(queue_);
}

}  // namespace
}  // namespace halyard::cts
