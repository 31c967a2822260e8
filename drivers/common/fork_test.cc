#include "drivers/common/fork.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <optional>
#include <thread>

#include "absl/functional/function_ref.h"
#include "gtest/gtest.h"
#include "halyard/driver/process.h"

namespace halyard::common {
namespace {

bool HoldsInChild(absl::FunctionRef<bool()> condition) {
  const pid_t child = fork();
  if (child == 0) _exit(condition() ? 0 : 1);
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

bool IsRefused(VendorUsers& users) {
  const absl::Status status = users.Join("the vendor").status();
  return absl::IsUnavailable(status) && status.message().find("fork") != std::string::npos;
}

TEST(VendorUsersTest, ChildIsRefusedOnlyIfThereWasAUserAtTheFork) {
  VendorUsers users;
  std::optional user(users.Join("the vendor"));
  EXPECT_TRUE(HoldsInChild([&] { return IsRefused(users); }));
  EXPECT_FALSE(IsRefused(users));
  user.reset();
  EXPECT_TRUE(HoldsInChild([&] {
    VendorUsers::Keep(*users.Join("the vendor"));
    return !IsRefused(users) && HoldsInChild([&] { return IsRefused(users); });
  }));
}

TEST(ForkDelayTest, ForkWaitsForTheCallOfAnotherThread) {
  std::latch started(1);
  std::atomic<bool> is_halfway = true;
  const std::jthread caller([&] {
    const driver::ForkDelay outer;
    started.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    const driver::ForkDelay nested;
    is_halfway = false;
  });
  started.wait();
  EXPECT_TRUE(HoldsInChild([&] {
    const driver::ForkDelay own;
    return !is_halfway;
  }));
}

TEST(ForkDelayTest, ChildThatIsForkedWithinACallIsRefusedEveryVendor) {
  VendorUsers users;
  const driver::ForkDelay delay;
  EXPECT_TRUE(HoldsInChild([&] { return IsRefused(users); }));
}

TEST(ForkDelayTest, ForkGivesUpOnACallThatWaitsForIt) {
  VendorUsers users;
  std::latch started(1);
  std::latch forked(1);
  const std::jthread caller([&] {
    const driver::ForkDelay delay;
    started.count_down();
    forked.wait();
  });
  started.wait();
  EXPECT_TRUE(HoldsInChild([&] { return IsRefused(users); }));
  forked.count_down();
}

}  // namespace
}  // namespace halyard::common
