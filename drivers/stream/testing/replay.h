// A command buffer that is long enough for any vendor's graph, and many tables for it.

#ifndef HALYARD_DRIVERS_STREAM_TESTING_REPLAY_H_
#define HALYARD_DRIVERS_STREAM_TESTING_REPLAY_H_

#include <cstddef>
#include <cstdint>

#include "drivers/stream/testing/fixture.h"

namespace halyard::cts {

class ReplayTest : public DeviceTest {
 protected:
  static constexpr uint32_t kDispatches = 16;
  static constexpr size_t kTables = 24;

  void SetUp() override {
    DeviceTest::SetUp();
    counters_ = MakeWords(expected_);
    Recorder recorder = device_.Record();
    for (uint32_t i = 0; i < kDispatches; ++i) recorder.Dispatch(Find("count"), {}, {Slot(0)});
    commands_ = Must(recorder.Finish());
    // A stream makes its events when it first needs one.
    Must(queue_.Dispatch(Find("nothing"), {}));
    Await(queue_);
  }

  void TearDown() override {
    commands_ = {};
    counters_ = {};
    DeviceTest::TearDown();
  }

  // Each table has a counter of its own.
  void Submit(size_t table) {
    Must(queue_.Execute(commands_, {counters_.Slice(table * sizeof(uint32_t))}));
    expected_[table] += kDispatches;
  }

  CallCounts Replay(size_t table) {
    return CountCalls([&] {
      Submit(table);
      Await(queue_);
    });
  }

  void ExpectCounted(Where where = Where::current()) { ExpectWords(counters_, expected_, where); }

  static CallCounts OneGraphLaunch() { return Awaited({{kVendor.graph_launch, 1}}); }

 private:
  Words expected_ = Words(kTables);
  Buffer counters_;
  CommandBuffer commands_;
};

}  // namespace halyard::cts

#endif  // HALYARD_DRIVERS_STREAM_TESTING_REPLAY_H_
