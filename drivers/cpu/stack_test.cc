// A kernel's stack: large locals work or are refused, and any other overflow meets a guard.

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "drivers/cpu/testing/fixture.h"

namespace halyard::cpu {
namespace {

// Runs a kernel of testing/locals.cc, and expects `value` from each invocation.
template <typename... Values>
void ExpectFromAll(Rig& rig, const Executable& program, const char* name, uint32_t workgroups,
                   uint32_t size, uint32_t value, Values... arguments) {
  const std::span<uint32_t> out = rig.NewWords(workgroups * size);
  const Launch launch = {.workgroups = workgroups, .workgroup_size = size};
  ASSERT_EQ(rig.Perform(program, name, launch, {rig.buffer, arguments...}), absl::OkStatus());
  EXPECT_EQ(std::ranges::count(out, value), std::ssize(out)) << name;
}

TEST(StackTest, LargeLocalsWorkInBothFormsWithAndWithoutBarriers) {
  Rig rig;
  for (const char* build : {"locals", "locals_unoptimized"}) {
    const Executable program = rig.Load(build);
    for (const uint32_t barriers : {0, 2}) {
      ExpectFromAll(rig, program, "keep_80_kib", 3, 64, 20 << 10, barriers);
      ExpectFromAll(rig, program, "keep_large", 2, 3, 20 << 18, barriers);
      ExpectFromAll(rig, program, "keep_22_mib", 2, 1, 22 << 18, barriers);
    }
  }
}

// The default is what `ulimit -s` sets when a process starts.
TEST(StackTest, WorkersDoNotDependOnTheDefaultSizeOfStacks) {
  pthread_attr_t usual;
  pthread_attr_t small;
  ASSERT_EQ(pthread_getattr_default_np(&usual), 0);
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 2 << 20);
  ASSERT_EQ(pthread_setattr_default_np(&small), 0);
  const absl::Cleanup restore = [&usual] { pthread_setattr_default_np(&usual); };
  Rig rig;
  ExpectFromAll(rig, rig.Load("locals"), "keep_large", 4, 1, 20 << 18, 0);
}

TEST(StackTest, FramesMayGrowFromBarrierToBarrierAndDifferBetweenInvocations) {
  Rig rig;
  ExpectFromAll(rig, rig.Load("locals"), "recurse", 5, 33, 40, 40, 2);
}

TEST(StackTest, FullWorkgroupsOnManyWorkersTakeAFewMappingsForEachWorker) {
  const auto mappings = [] { return std::ranges::count(ReadFile("/proc/self/maps"), '\n'); };
  Rig rig("cpu?threads=40");
  const Executable program = rig.Load("locals");
  const auto before = mappings();
  ExpectFromAll(rig, program, "recurse", 80, 1024, 1, 1, 2);
  EXPECT_LT(mappings() - before, 40 * 10);
}

#ifdef __x86_64__
TEST(StackTest, LocalsThatWouldNotFitAreRefusedAtLoad) {
  const Rig rig;
  for (const char* build :
       {"locals_64", "locals_64_probed", "locals_3000", "locals_nested", "locals_alloca"}) {
    const absl::Status status = rig.device.LoadExecutable(BytesOf(ReadObject(build))).status();
    EXPECT_TRUE(absl::IsOutOfRange(status)) << build << ": " << status;
    EXPECT_THAT(status.ToString(), testing::HasSubstr("locals, over the limit of 33554432"));
  }
}

TEST(StackTest, EachFormOfAConstantAllocaCounts) {
  // Eight of them, the largest kernel and its helper; compilers add a few bytes to those two.
  const absl::Status status =
      Rig().device.LoadExecutable(BytesOf(ReadObject("locals_alloca"))).status();
  EXPECT_THAT(status.ToString(), testing::ContainsRegex("may need 7340[0-9]{4} bytes"));
}

TEST(StackTest, TheRefusalOfAStrippedObjectNamesTheCause) {
  const Rig rig;
  const auto refusal = [&rig](const char* build) {
    return rig.device.LoadExecutable(BytesOf(ReadObject(build))).status().ToString();
  };
  EXPECT_THAT(refusal("locals_stripped"), testing::HasSubstr("is stripped"));
  EXPECT_THAT(refusal("locals_nested"), testing::Not(testing::HasSubstr("is stripped")));
}
#endif

#ifndef __SANITIZE_THREAD__
TEST(StackDeathTest, AnArrayOfVariableLengthEndsInTheGuardAndNotInOtherMemory) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto overflow = [](uint64_t size_bytes) {
    const Rig rig("cpu?threads=1");
    const Executable program = rig.Load("locals");
    const rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGSEGV, SIG_DFL);  // A sanitizer has a handler.
    // Mappings grow downwards, so these come to lie below the worker's guard.
    for (int i = 0; i < 32; ++i) {
      constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
      if (mmap(nullptr, 1 << 30, PROT_READ | PROT_WRITE, kFlags, -1, 0) == MAP_FAILED) break;
    }
    rig.Perform(program, "step_down", {}, {size_bytes}).IgnoreError();
  };
  for (const uint64_t mib : {512, 16 << 10}) {
    EXPECT_EXIT(overflow(mib << 20), testing::KilledBySignal(SIGSEGV), "") << mib;
  }
}
#endif

// A thread that starts under AddressSanitizer maps memory for it, and aborts if none is left.
#ifndef __SANITIZE_ADDRESS__
TEST(StackTest, UnderALimitOnAddressesWorkersStartOrTheErrorSaysWhatToChange) {
  rlimit usual = {};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &usual), 0);
  const uint64_t used_bytes = std::stoull(ReadFile("/proc/self/statm")) * getpagesize();
  const rlimit tight = {used_bytes + (uint64_t{2} << 30), usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
  const absl::Status few = OpenDevice("cpu?threads=4").status();
  const absl::Status many = OpenDevice("cpu?threads=64").status();
  setrlimit(RLIMIT_AS, &usual);
  EXPECT_EQ(few, absl::OkStatus());
  EXPECT_THAT(many.ToString(), testing::ContainsRegex("RESOURCE_EXHAUSTED.*RLIMIT_AS.*threads="));
}
#endif

TEST(StackDeathTest, ARecursionWithLargeFramesEndsInTheGuard) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // With frames of 15 MiB, the third ends 5 MiB into the guard.
  const auto overflow = [](uint32_t size) {
    Rig rig;
    const rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGSEGV, SIG_DFL);  // A sanitizer has a handler.
    ExpectFromAll(rig, rig.Load("locals"), "recurse", 1, size, 3, 3, 15 << 18);
  };
  EXPECT_EXIT(overflow(1), testing::KilledBySignal(SIGSEGV), "");
  EXPECT_EXIT(overflow(2), testing::KilledBySignal(SIGSEGV), "");
}

TEST(StackTest, AWorkgroupWhoseStacksFindNoMemoryFailsWithTheReason) {
  // At the limit of 256 MiB, it is either the first copy that fails or a much later one.
  for (const uint32_t words : {1 << 20, 1 << 12}) {
    Rig rig;
    const Executable program = rig.Load("locals");
    ExpectFromAll(rig, program, "recurse", 1, 1024, 1, 1, 2);
    rlimit usual = {};
    ASSERT_EQ(getrlimit(RLIMIT_AS, &usual), 0);
    const uint64_t used_bytes = std::stoull(ReadFile("/proc/self/statm")) * getpagesize();
    const rlimit tight = {used_bytes + (256 << 20), usual.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
    const absl::Status status =
        rig.Perform(program, "recurse", {.workgroup_size = 1024}, {rig.buffer, 30, words});
    setrlimit(RLIMIT_AS, &usual);
    EXPECT_TRUE(absl::IsDataLoss(status)) << status;
    EXPECT_THAT(status.ToString(), testing::ContainsRegex("1024 invocations needs [0-9]+ bytes"));
  }
}

}  // namespace
}  // namespace halyard::cpu
