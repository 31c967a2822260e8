#include "hal/core/base/recent_set.h"

#include <gtest/gtest.h>

namespace halyard::internal {
namespace {

TEST(RecentSetTest, TwoKeysWithOneHashAreBothRememberedUntilAThirdComes) {
  RecentSet<int> recent;
  EXPECT_TRUE(recent.Insert(1, /*hash=*/7));
  EXPECT_TRUE(recent.Insert(2, /*hash=*/7));
  EXPECT_FALSE(recent.Insert(1, /*hash=*/7));
  EXPECT_FALSE(recent.Insert(2, /*hash=*/7));
  EXPECT_TRUE(recent.Insert(3, /*hash=*/7));
  EXPECT_TRUE(recent.Insert(1, /*hash=*/7));
  recent.Clear();
  EXPECT_TRUE(recent.Insert(1, /*hash=*/7));
}

}  // namespace
}  // namespace halyard::internal
