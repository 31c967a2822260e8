#include <cstdint>

#include "cts/support/heap.h"
#include "drivers/hip/testing/fixture.h"
#include "drivers/stream/testing/replay.h"

namespace halyard::cts {
namespace {

class RebindTest : public ReplayTest {
 protected:
  static CallCounts Launches(uint64_t count) {
    return {{kVendor.launch, count}, {kVendor.record, 1}};
  }

  // A list of `dispatches` that names no slot, in one concurrent group.
  CallCounts ReplayWithoutATable(uint32_t dispatches) {
    const Buffer counter = MakeWords({0});
    Recorder recorder = device_.Record();
    recorder.BeginConcurrent();
    for (uint32_t i = 0; i < dispatches; ++i) recorder.Dispatch(Find("count"), {}, {counter});
    recorder.EndConcurrent();
    const CommandBuffer commands = Must(recorder.Finish());
    const CallCounts calls = CountCalls([&] {
      Must(queue_.Execute(commands));
      Await(queue_);
    });
    ExpectWords(counter, {dispatches});
    return calls;
  }

  static bool HasGraphs() { return Hip().abi.graph_rules.max_commands != 0; }
};

TEST_F(RebindTest, NewTableReplaysAsLaunchesAndItsReturnAsAGraph) {
  EXPECT_EQ(Replay(0), Launches(kDispatches));
  EXPECT_EQ(Replay(0), Launches(kDispatches));
  Replay(0);
  EXPECT_EQ(Replay(0), HasGraphs() ? OneGraphLaunch() : Launches(kDispatches));
  ExpectCounted();
}

TEST_F(RebindTest, ListWithoutSlotsHasItsGraphFromTheStartUnlessItIsShort) {
  EXPECT_EQ(ReplayWithoutATable(15), Launches(15));
  EXPECT_EQ(ReplayWithoutATable(16), HasGraphs() ? OneGraphLaunch() : Launches(16));
}

TEST_F(RebindTest, GraphsThatShareAKernelKeepTheirOwnArguments) {
  const Buffer words[] = {MakeWords({0}), MakeWords({0})};
  const auto record = [&](const Buffer& word) {
    Recorder recorder = device_.Record();
    for (uint32_t i = 0; i < kDispatches; ++i) recorder.Dispatch(Find("mix"), {}, {word, word, i});
    return Must(recorder.Finish());
  };
  const CommandBuffer lists[] = {record(words[0]), record(words[1])};
  Words expected[] = {{0}, {0}};
  for (const int list : {0, 1, 0}) {
    Must(queue_.Execute(lists[list]));
    for (uint32_t i = 0; i < kDispatches; ++i) expected[list] = AfterMix(expected[list], i);
  }
  ExpectWords(words[0], expected[0]);
  ExpectWords(words[1], expected[1]);
}

// The tables come and go in runs, so that graphs are made and dropped all along.
TEST_F(RebindTest, TenThousandLeaveTheHostsAndTheCardsMemoryFlat) {
  constexpr size_t kBatch = 100;
  size_t rebinds = 0;
  const auto run_until = [&](size_t total) {
    while (rebinds < total) {
      Submit((rebinds / 500 * 3 + rebinds % 3) % kTables);
      if (++rebinds % kBatch == 0) Await(queue_);
    }
  };
  const auto pinned_bytes = [] {
    return Simulator().count_host().allocated_bytes + Simulator().count_gpu(0).allocated_bytes;
  };
  run_until(1'000);
  const uint64_t heap_before = HeapBytesInUse();
  const uint64_t pinned_before = pinned_bytes();
  const uint64_t streams_before = spy::Count("hipStreamCreateWithPriority");
  run_until(11'000);
  // The queue's two callbacks get their streams whenever they are first needed.
  const uint64_t callbacks = spy::Count("hipStreamCreateWithPriority") - streams_before;
  EXPECT_LE(callbacks, 2);
  // Updating the nodes would have pinned 20 MiB.
  EXPECT_LT(pinned_bytes(), pinned_before + kMiB + callbacks * 4 * kMiB);
  EXPECT_LT(HeapBytesInUse(), heap_before + kMiB);
  ExpectCounted();
}

}  // namespace
}  // namespace halyard::cts
