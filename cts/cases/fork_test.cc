// The child of a fork, while its parent is busy.

#include <atomic>
#include <optional>

#include "cts/support/fixture.h"
#include "cts/support/fork.h"
#include "cts_portable_kernels.h"

namespace halyard::cts {
namespace {

class ForkTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!kCanForkBesideThreads) GTEST_SKIP() << "a sanitizer's own locks do not survive a fork";
  }

  // Runs `body` while another thread keeps each part of the library busy.
  void WhileBusy(absl::FunctionRef<void()> body) {
    // Lavapipe compiles a kernel at its first dispatch, under a lock that a child would inherit.
    const Kernel count = Find("count");
    Must(queue_.Dispatch(count, {}, {MakeWords({0})}));
    Await(queue_);
    std::atomic<bool> ended = false;
    RunThreads(2, [&](int thread) {
      if (thread == 1) {
        body();
        ended = true;
      }
      for (const Queue queue = NewQueue(); !ended; Await(queue)) {
        const Buffer word = Must(queue.Allocate(4));
        const Semaphore gate;
        Must(queue.Upload(word, AsBytes(Words{0}), {.wait = {gate.At(1)}}));
        for (int i = 0; i < 50; ++i) Must(queue.Dispatch(count, {}, {word}));
        Must(queue.Call(Tally().Call()));
        Must(gate.Signal(1));
        Must(InspectExecutable(cts_portable_kernels()));
      }
    });
  }
};

// Its destructor runs in each child's `exit`.
std::optional<Queue> queue_of_the_parent;

TEST_F(ForkTest, ChildThatNeverUsesHalyardCanExit) {
  queue_of_the_parent = Must(Must(OpenDevice(DeviceUri())).CreateQueue());
  const Semaphore gate;
  Must(queue_of_the_parent->Call(BlockUntil(gate.At(1))));
  WhileBusy([] {
    for (int child = 0; child < 10; ++child) ExpectChildSucceeds([] {});
  });
  Must(gate.Signal(1));
  Await(*queue_of_the_parent);
  queue_of_the_parent.reset();
}

TEST_F(ForkTest, ChildOpensItsOwnDeviceOrIsToldThatTheVendorForbidsIt) {
  const auto work_on = [](const Device& device) {
    const Queue queue = Must(device.CreateQueue());
    const Buffer word = Must(device.Allocate(4));
    Words result = {0};
    Must(queue.Fill(word, 2));
    Must(queue.Dispatch(LoadKernel(device, "mix"), {}, {word, word, 1}));
    Must(queue.Download(std::as_writable_bytes(std::span(result)), word));
    EXPECT_EQ(result, Words{7});
    Must(device.Close());
  };
  WhileBusy([&] {
    for (int child = 0; child < 5; ++child) {
      ExpectChildSucceeds([&] {
        const absl::StatusOr<Device> device = OpenDevice(DeviceUri());
        if (!device.ok()) ExpectError(device, kUnavailable, {"fork"});
        work_on(device.ok() ? *device : Must(OpenDevice("cpu")));
      });
    }
  });
}

TEST_F(ForkTest, ParentsObjectsAreRefusedInTheChildAndMayBeDropped) {
  Buffer word = Must(device_.Allocate(4, {.memory = Memory::kHost}));
  Buffer ordered = Must(queue_.Allocate(4));
  CommandBuffer commands = RecordMix(1, 0);
  Executable program = Program();
  Recorder recorder = device_.Record();
  std::optional<Semaphore> in_use(std::in_place);
  const Semaphore unused;
  Must(queue_.Fill(word, 5, {.wait = {in_use->At(1)}}));

  ExpectChildSucceeds([&] {
    const auto expect_refused = [](const Outcome& outcome, Where where = Where::current()) {
      ExpectError(outcome, kFailedPrecondition, {"fork"}, where);
    };
    Data host(4);
    expect_refused(device_.Allocate(4));
    expect_refused(device_.CreateQueue());
    expect_refused(device_.Record().Finish());
    expect_refused(device_.Close());
    expect_refused(program.FindKernel("count"));
    expect_refused(queue_.Execute(commands, {word, word}));
    expect_refused(queue_.Download(host, word));
    expect_refused(queue_.Finish());
    expect_refused(word.WaitForWrites());
    expect_refused(in_use->Signal(1));
    expect_refused(in_use->Wait(1));
    recorder.Fill(word, 0);
    expect_refused(recorder.Finish());
    device_.Trim();

    const Device own = Must(OpenDevice("cpu"));
    const Queue queue = Must(own.CreateQueue());
    expect_refused(queue.Barrier({.wait = {in_use->At(1)}}));
    expect_refused(queue.Copy(Must(own.Allocate(4)), ordered));
    Must(queue.Barrier({.signal = {unused.At(1)}}));
    Await(unused.At(1));

    word = ordered = {};
    commands = {};
    program = {};
    in_use.reset();
    queue_ = {};
    device_ = {};
  });
  Must(in_use->Signal(1));
  ExpectWords(word, {5});
}

}  // namespace
}  // namespace halyard::cts
