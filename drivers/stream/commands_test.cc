#include "drivers/stream/commands.h"

#include "drivers/stream/testing/replay.h"

namespace halyard::cts {
namespace {

using RecentTablesTest = ReplayTest;

TEST_F(RecentTablesTest, EachOfAFewTablesInTurnReplaysAsOneGraphLaunch) {
  for (int round = 0; round < 3; ++round) {
    for (size_t table = 0; table < kVendor.graphs_per_queue; ++table) Replay(table);
  }
  for (size_t table = 0; table < kVendor.graphs_per_queue; ++table) {
    EXPECT_EQ(Replay(table), OneGraphLaunch());
  }
  ExpectCounted();
}

TEST_F(RecentTablesTest, TablesThatNeverComeAgainGetNoGraphs) {
  Replay(0);  // A vendor that patches graphs builds the shared one here.
  for (size_t table = 1; table < kTables; ++table) EXPECT_EQ(Replay(table)[kVendor.instantiate], 0);
  ExpectCounted();
}

TEST_F(RecentTablesTest, MoreTablesInTurnThanGraphsMakeNoMoreGraphs) {
  const auto run_all = [this] {
    uint64_t made = 0;
    for (size_t table = 0; table < kVendor.graphs_per_queue + 2; ++table) {
      made += Replay(table)[kVendor.instantiate];
    }
    return made;
  };
  EXPECT_LE(run_all() + run_all() + run_all(), kVendor.graphs_per_queue + 1);
  EXPECT_EQ(run_all() + run_all(), 0);
  ExpectCounted();
}

TEST_F(RecentTablesTest, NewTableTakesOverFromOnesThatAreNoLongerUsed) {
  for (int round = 0; round < 3; ++round) {
    for (size_t table = 0; table < kVendor.graphs_per_queue; ++table) Replay(table);
  }
  const Kernel nothing = Find("nothing");
  for (uint64_t i = 0; i < stream::kTicketsUntilStale; ++i) Must(queue_.Dispatch(nothing, {}));
  for (int round = 0; round < 3; ++round) Replay(kTables - 1);
  EXPECT_EQ(Replay(kTables - 1), OneGraphLaunch());
  ExpectCounted();
}

TEST_F(RecentTablesTest, TableWhoseGraphCannotBeMadeReplaysAsLaunches) {
  kVendor.exhaust(kVendor.instantiate, 1);
  CallCounts calls;
  for (int round = 0; round < 3 && !calls.contains(kVendor.instantiate); ++round) calls = Replay(0);
  EXPECT_EQ(calls[kVendor.instantiate], 1);
  EXPECT_EQ(calls[kVendor.launch], kDispatches);
  ExpectCounted();
}

TEST_F(RecentTablesTest, TablesInFlightTogetherKeepTheirOwnAddresses) {
  {
    const Pause pause;
    for (const size_t table : {0, 1, 0, 1, 2, 0, 2, 3, 4, 5, 1}) Submit(table);
  }
  ExpectCounted();
}

}  // namespace
}  // namespace halyard::cts
