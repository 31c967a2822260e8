#include "drivers/stream/commands.h"

#include "drivers/stream/testing/replay.h"

namespace halyard::cts {
namespace {

using RecentTablesTest = ReplayTest;

TEST_F(RecentTablesTest, EachOfAFewTablesInTurnReplaysAsOneGraphLaunch) {
  for (int round = 0; round < 2; ++round) {
    for (size_t table = 0; table < stream::kGraphsPerQueue; ++table) Replay(table);
  }
  for (size_t table = 0; table < stream::kGraphsPerQueue; ++table) {
    EXPECT_EQ(Replay(table), OneGraphLaunch());
  }
  ExpectCounted();
}

TEST_F(RecentTablesTest, TablesThatNeverComeAgainGetNoGraphs) {
  for (size_t table = 0; table < kTables; ++table) EXPECT_EQ(Replay(table)[kVendor.instantiate], 0);
  ExpectCounted();
}

TEST_F(RecentTablesTest, MoreTablesInTurnThanGraphsMakeNoMoreGraphs) {
  const auto run_all = [this] {
    uint64_t made = 0;
    for (size_t table = 0; table < stream::kGraphsPerQueue + 2; ++table) {
      made += Replay(table)[kVendor.instantiate];
    }
    return made;
  };
  EXPECT_LE(run_all() + run_all(), stream::kGraphsPerQueue);
  EXPECT_EQ(run_all() + run_all(), 0);
  ExpectCounted();
}

TEST_F(RecentTablesTest, NewTableTakesOverFromOnesThatAreNoLongerUsed) {
  for (int round = 0; round < 2; ++round) {
    for (size_t table = 0; table < stream::kGraphsPerQueue; ++table) Replay(table);
  }
  const Kernel nothing = Find("nothing");
  for (uint64_t i = 0; i < stream::kTicketsUntilStale; ++i) Must(queue_.Dispatch(nothing, {}));
  Replay(kTables - 1);
  Replay(kTables - 1);
  EXPECT_EQ(Replay(kTables - 1), OneGraphLaunch());
  ExpectCounted();
}

TEST_F(RecentTablesTest, TableWhoseGraphCannotBeMadeReplaysAsLaunches) {
  Replay(0);
  Replay(1);
  kVendor.exhaust(kVendor.instantiate, 1);
  EXPECT_EQ(Replay(0)[kVendor.launch], kDispatches);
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
