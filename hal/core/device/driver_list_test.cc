// Plugins stay loaded, so each case runs in a process of its own.

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

using enum absl::StatusCode;

// The folder has bad_scheme.so, good.so, other_abseil.so, other_contract.so and taken.so.
std::string Plugin(const std::string& file) {
  return std::filesystem::canonical("/proc/self/exe").replace_filename("plugins") / file;
}

template <typename Body>
void InFreshProcess(Body body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    const World world;
    body();
    std::_Exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST(DriverListTest, APluginAddsItsSchemeOnce) {
  InFreshProcess([] {
    EXPECT_TRUE(IsError(OpenDevice("good").status(), kInvalidArgument, "unknown driver"));
    EXPECT_OK(LoadDriverPlugin(Plugin("good.so")));
    EXPECT_TRUE(IsError(OpenDevice("GOOD://0").status(), kUnavailable, "good was asked"));
    EXPECT_TRUE(IsError(LoadDriverPlugin(Plugin("good.so")), kAlreadyExists, "good is taken"));
    ASSERT_EQ(ListDevices().size(), 3);
    EXPECT_EQ(ListDevices().back().name, "good");
  });
}

TEST(DriverListTest, APluginBringsItsFormat) {
  InFreshProcess([] {
    const std::span<const std::byte> file = std::as_bytes(std::span(std::string_view("TOY:spin")));
    EXPECT_TRUE(IsError(InspectExecutable(file).status(), kInvalidArgument, "SPIR-V"));
    EXPECT_OK(LoadDriverPlugin(Plugin("good.so")));
    const absl::StatusOr<std::vector<ExecutableInfo>> variants = InspectExecutable(file);
    ASSERT_TRUE(variants.ok()) << variants.status();
    EXPECT_EQ(variants->at(0).target, "toy");
    EXPECT_EQ(variants->at(0).kernels.at(0).name, "spin");
    EXPECT_TRUE(IsError(InspectExecutable(file.subspan(1)).status(), kInvalidArgument, "toy code"));
  });
}

TEST(DriverListTest, WhatIsNoPluginOfThisReleaseIsRefusedWithTheCause) {
  const World world;
  const auto load = [](const char* file) { return LoadDriverPlugin(Plugin(file)); };
  EXPECT_TRUE(IsError(load("missing.so"), kNotFound, "missing.so"));
  EXPECT_TRUE(
      IsError(LoadDriverPlugin("/proc/self/status"), kInvalidArgument, "/proc/self/status"));
  EXPECT_TRUE(IsError(LoadDriverPlugin(ZLIB_FILE), kInvalidArgument, "no plugin"));
  EXPECT_TRUE(IsError(load("other_contract.so"), kFailedPrecondition, "driver contract 1000"));
  EXPECT_TRUE(IsError(load("other_abseil.so"), kFailedPrecondition, "for Abseil 1, and this"));
  EXPECT_TRUE(IsError(load("bad_scheme.so"), kInvalidArgument, "\"My:GPU\""));
  EXPECT_TRUE(IsError(load("taken.so"), kAlreadyExists, "fake is taken"));
  EXPECT_EQ(ListDevices().size(), 2);
}

TEST(DriverListTest, APipeOrAPluginThatWasCutOffIsRefused) {
  const World world;
  const std::string path = testing::TempDir() + "halyard-" + std::to_string(getpid()) + ".so";
  ASSERT_TRUE(std::filesystem::copy_file(Plugin("good.so"), path));
  std::filesystem::resize_file(path, 2000);
  EXPECT_TRUE(IsError(LoadDriverPlugin(path), kInvalidArgument, "cut off at 2000 bytes"));
  std::filesystem::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_TRUE(IsError(LoadDriverPlugin(path), kInvalidArgument, "no regular file"));
  std::filesystem::remove(path);
}

TEST(DriverListTest, ADriverThatGivesNoQueueDoesNotOpen) {
  World world;
  world.queue_count = 0;
  EXPECT_TRUE(IsError(OpenDevice("fake").status(), kInternal, "no queue"));
  EXPECT_EQ(world.live_objects, 0);
}

TEST(DriverListTest, TheVariableNamesFilesAndFoldersAndEachRefusalIsListed) {
  InFreshProcess([] {
    const std::string paths = Plugin("good.so") + "::" + Plugin("") + ":/missing";
    setenv("HALYARD_DRIVER_PATH", paths.c_str(), 1);
    const std::vector<DriverInfo> drivers = ListDevices();
    ASSERT_EQ(drivers.size(), 8);
    EXPECT_EQ(drivers[2].name, "good");
    EXPECT_EQ(drivers[3].name, Plugin("bad_scheme.so"));
    EXPECT_TRUE(IsError(drivers[7].status, kUnavailable, "/missing"));
    EXPECT_TRUE(IsError(OpenDevice("newer").status(), kInvalidArgument, "driver contract 1000"));
  });
}

TEST(DriverListTest, NothingIsLoadedFromTheWorkingDirectory) {
  InFreshProcess([] {
    std::filesystem::current_path(Plugin(""));
    setenv("HALYARD_DRIVER_PATH", ":.:good.so:./good.so:", 1);
    EXPECT_TRUE(IsError(OpenDevice("good").status(), kInvalidArgument, "not absolute"));
    for (const char* path : {"", "good.so", "./good.so"}) {
      EXPECT_TRUE(IsError(LoadDriverPlugin(path), kInvalidArgument, "not absolute"));
    }
  });
}

}  // namespace
}  // namespace halyard::fake
