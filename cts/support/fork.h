// Runs part of a case in a forked child.

#ifndef CTS_SUPPORT_FORK_H_
#define CTS_SUPPORT_FORK_H_

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <optional>

#include "absl/functional/function_ref.h"
#include "cts/support/check.h"
#include "gtest/gtest.h"

namespace halyard::cts {

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
inline constexpr bool kCanForkBesideThreads = false;
#else
inline constexpr bool kCanForkBesideThreads = true;
#endif

// Ends a child's `exit` once all that was constructed after it has been destroyed. GoogleTest comes
// before it, and would wait for a thread of the parent's.
struct EndOfChild {
  EndOfChild() { testing::UnitTest::GetInstance(); }
  ~EndOfChild() {
    if (status) std::_Exit(*status);
  }

  std::optional<int> status;
};
inline EndOfChild end_of_child;

// Expects status 0 from a child that runs `body` and then calls `exit`.
inline void ExpectChildSucceeds(absl::FunctionRef<void()> body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(absl::ToInt64Seconds(kPatience));
    try {
      body();
    } catch (const testing::AssertionException&) {  // NOLINT(bugprone-empty-catch): it is recorded.
    }
    end_of_child.status = testing::Test::HasFailure() ? 1 : 0;
    std::fflush(nullptr);
    std::exit(*end_of_child.status);
  }
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace halyard::cts

#endif  // CTS_SUPPORT_FORK_H_
