#include <string>

#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

using absl::StatusCode;

// An integrated GPU, and then two discrete ones.
class RegistryTest : public testing::Test {
 protected:
  RegistryTest() {
    world.devices.resize(3, UsualDevice());
    world.devices[0].kind = DeviceKind::kIntegratedGpu;
    world.devices[2].uuid = "0123abcd-0000-1111-2222-333344445555";
    world.devices[2].pci_address = "0000:6a:00.0";
  }

  static std::string Opened(const std::string& uri) {
    const absl::StatusOr<Device> device = OpenDevice(uri);
    return device.ok() ? device->info().uri : device.status().ToString();
  }

  World world;
};

TEST_F(RegistryTest, NoDeviceMeansTheFirstOfTheBestKind) {
  for (const char* uri : {"fake", "fake://", "fake?wait=spin", "fake://?flavour=x&", "auto"}) {
    EXPECT_EQ(Opened(uri), "fake://1") << uri;
  }
}

TEST_F(RegistryTest, ADeviceIsFoundByEverySpellingOfItsIdentity) {
  for (const char* uri : {"fake://2", " FAKE://02\r\n", "fake://0000:6A:00.0", "fake://6a:00.0",
                          "fake://00000000:6A:00.0", "fake://0123ABCD-0000-1111-2222-333344445555",
                          "fake://GPU-0123abcd-0000-1111-2222-333344445555"}) {
    EXPECT_EQ(Opened(uri), "fake://2") << uri;
  }
}

TEST_F(RegistryTest, AutoPassesOverSoftwareAndOverADriverThatFails) {
  for (const Hook hook : {Hook::kCreate, Hook::kEnumerate, Hook::kOpen}) {
    world.FailCall(hook, 1, absl::UnavailableError("FAKE_BROKEN"));
    EXPECT_EQ(Opened("auto"), "spare://0");
  }
  for (DeviceInfo& info : world.devices) info.kind = DeviceKind::kSoftwareGpu;
  EXPECT_EQ(Opened("auto"), "spare://0");
}

TEST_F(RegistryTest, AnExplicitUriNeverFallsBack) {
  world.FailCall(Hook::kCreate, 1, absl::UnavailableError("FAKE_BROKEN"));
  EXPECT_TRUE(IsError(OpenDevice("fake").status(), StatusCode::kUnavailable, "FAKE_BROKEN"));
  EXPECT_TRUE(
      IsError(OpenDevice("fake://3").status(), StatusCode::kUnavailable, "fake://2 (Fake)"));
}

TEST_F(RegistryTest, ListingOpensNothingAndGivesEachReason) {
  world.FailCall(Hook::kCreate, 2, absl::UnavailableError("FAKE_BROKEN"));
  const std::vector<DriverInfo> drivers = ListDevices();
  ASSERT_EQ(drivers.size(), 2);
  EXPECT_EQ(drivers[0].devices.size(), 3);
  EXPECT_EQ(drivers[1].status, absl::UnavailableError("FAKE_BROKEN"));
  EXPECT_EQ(world.calls(Hook::kOpen), 0);
  EXPECT_EQ(world.live_objects, 0);
}

TEST_F(RegistryTest, ADriverThatGivesNoRangeOfSubgroupSizesHasItsOneSize) {
  world.devices[1].features = {.min_subgroup_size = 8, .max_subgroup_size = 32};
  const std::vector<DeviceInfo> devices = ListDevices()[0].devices;
  EXPECT_EQ(devices[0].features.min_subgroup_size, 16);
  EXPECT_EQ(devices[0].features.max_subgroup_size, 16);
  EXPECT_EQ(devices[1].features.min_subgroup_size, 8);
  EXPECT_EQ(devices[1].features.max_subgroup_size, 32);
}

TEST_F(RegistryTest, AWrongUriIsRefusedWithItsCauseBeforeAnyDriverStarts) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "auto, fake, spare"},
      {"fake:0", "unknown driver \"fake:0\""},
      {"fake://-1", "no ordinal"},
      {"fake://4294967296", "no ordinal"},
      {"fake://0,", "no ordinal"},
      {"auto://0", "name a driver"},
      {"fake?colour=red", "memory_limit, peer, queues, trace, wait, flavour"},
      {"auto?flavour=x", "unknown key"},
      {"fake?wait", "key=value"},
      {"fake?wait=soon", "hybrid, spin or block"},
      {"fake?wait=spin&wait=spin", "twice"},
      {"fake?memory_limit=1GB", "no size"},
      {"fake?memory_limit=17179869184GiB", "no size"},
      {"fa\nke", "fa\\nke"},
  };
  for (const auto& [uri, cause] : cases) {
    EXPECT_TRUE(IsError(OpenDevice(uri).status(), StatusCode::kInvalidArgument, cause)) << uri;
  }
  EXPECT_EQ(world.calls(Hook::kCreate), 0);
}

TEST_F(RegistryTest, TheBudgetIsTheLimitOrAllThatTheDeviceHas) {
  EXPECT_EQ(OpenDevice("fake?memory_limit=3MiB")->memory().budget_bytes, 3 << 20);
  EXPECT_EQ(OpenDevice("fake?memory_limit=100GiB")->memory().budget_bytes, uint64_t{4} << 30);
}

}  // namespace
}  // namespace halyard::fake
