// Listing devices, opening them by URI, and what they say of themselves.

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using UriTest = DeviceTest;
using UriSyntaxTest = DeviceTest;
CTS_DRIVER_INDEPENDENT(UriSyntaxTest);

void ExpectOpens(const std::string& uri, const DeviceInfo& expected) {
  SCOPED_TRACE(uri);
  const Device device = Must(OpenDevice(uri));
  EXPECT_EQ(device.info().uri, expected.uri);
  EXPECT_EQ(device.info().name, expected.name);
}

// Turns each hexadecimal digit in lower case into 'x'.
std::string HexShape(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return absl::ascii_isxdigit(c) && !absl::ascii_isupper(c); }, 'x');
  return text;
}

TEST_F(UriTest, ListingHasTheDeviceAsItDescribesItself) {
  const DeviceInfo& info = device_.info();
  const std::vector<DriverInfo> drivers = ListDevices();
  const auto driver = std::ranges::find(drivers, info.driver, &DriverInfo::name);
  ASSERT_TRUE(driver != drivers.end());
  ASSERT_LT(info.ordinal, driver->devices.size());
  const DeviceInfo& listed = driver->devices[info.ordinal];
  EXPECT_EQ(listed.uri, info.uri);
  EXPECT_EQ(listed.name, info.name);
  EXPECT_EQ(listed.uuid, info.uuid);
  EXPECT_EQ(listed.targets, info.targets);
  EXPECT_EQ(listed.limits.max_allocation_bytes, info.limits.max_allocation_bytes);
}

TEST_F(UriTest, EachDriverListsDevicesOrGivesAReasonAndThenDoesNotOpen) {
  for (const DriverInfo& driver : ListDevices()) {
    SCOPED_TRACE(driver.name);
    EXPECT_EQ(driver.status.ok(), !driver.devices.empty());
    if (!driver.status.ok()) {
      ExpectError(driver.status, kUnavailable);
      ExpectError(OpenDevice(driver.name), kUnavailable);
    }
    for (size_t i = 0; i < driver.devices.size(); ++i) {
      EXPECT_EQ(driver.devices[i].ordinal, i);
      EXPECT_EQ(driver.devices[i].uri, driver.name + "://" + std::to_string(i));
    }
  }
}

TEST_F(UriTest, IdentityHasTheDocumentedForm) {
  const DeviceInfo& info = device_.info();
  EXPECT_FALSE(info.name.empty());
  EXPECT_TRUE(info.uuid.empty() || HexShape(info.uuid) == "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx");
  EXPECT_TRUE(info.pci_address.empty() || HexShape(info.pci_address) == "xxxx:xx:xx.x");
}

TEST_F(UriTest, LimitsAreAtLeastWhatPortableKernelsNeed) {
  const DeviceInfo& info = device_.info();
  EXPECT_FALSE(info.targets.empty());
  EXPECT_GT(info.memory_bytes, 0U);
  EXPECT_TRUE(std::has_single_bit(info.subgroup_size));
  EXPECT_GT(info.timestamp_period_ns, 0);
  EXPECT_GE(info.limits.max_allocation_bytes, 128 * kMiB);
  EXPECT_GE(std::ranges::min(info.limits.max_workgroups), 65'535U);
  EXPECT_GE(std::ranges::min(info.limits.max_workgroup_size), 64U);
  EXPECT_GE(info.limits.max_workgroup_invocations, 128U);
  EXPECT_GE(info.limits.max_shared_memory_bytes, 16 * kKiB);
}

TEST_F(UriTest, OrdinalUuidAndPciAddressNameTheSameDevice) {
  const DeviceInfo& info = device_.info();
  for (const std::string& name : {std::to_string(info.ordinal), info.uuid, info.pci_address}) {
    if (name.empty()) continue;
    ExpectOpens(info.driver + "://" + name, info);
    ExpectOpens(info.driver + "://" + absl::AsciiStrToUpper(name), info);
  }
}

TEST_F(UriTest, ListOpensEachEntryInItsOrderOrNothing) {
  const DeviceInfo& info = device_.info();
  const std::string second = info.uuid.empty() ? std::to_string(info.ordinal) : info.uuid;
  const Device device = Must(OpenDevice(info.driver + "://0, " + second));
  EXPECT_EQ(device.physical_device_count(), 2U);
  EXPECT_EQ(device.info(AffinityOf(0)).ordinal, 0U);
  EXPECT_EQ(device.info(AffinityOf(1)).ordinal, info.ordinal);
  ExpectError(OpenDevice(info.uri + ",4096"), kUnavailable, {"4096"});
  std::string too_many = info.uri;
  for (int i = 0; i < 64; ++i) too_many += ",0";
  ExpectError(OpenDevice(too_many), kInvalidArgument, {"64"});
}

TEST_F(UriTest, DriverAloneOpensOneOfItsOwnDevices) {
  const std::string& driver = device_.info().driver;
  for (const char* rest : {"", "?wait=block", "://?wait=block"}) {
    const Device device = Must(OpenDevice(driver + rest));
    EXPECT_EQ(device.info().driver, driver);
  }
}

TEST_F(UriTest, LetterCaseAndOuterSpacesDoNotMatter) {
  const std::string uri = device_.info().uri + "?wait=block&memory_limit=64MiB";
  const Device device = Must(OpenDevice(" \t" + absl::AsciiStrToUpper(uri) + " \n"));
  EXPECT_EQ(device.info().uri, device_.info().uri);
  EXPECT_EQ(device.memory().budget_bytes, 64 * kMiB);
}

TEST_F(UriTest, AutoOpensAHardwareGpuOrElseTheCpu) {
  bool has_hardware = false;
  for (const DriverInfo& driver : ListDevices()) {
    if (driver.name != "cuda" && driver.name != "hip" && driver.name != "vulkan") continue;
    for (const DeviceInfo& info : driver.devices) {
      has_hardware |=
          info.kind == DeviceKind::kDiscreteGpu || info.kind == DeviceKind::kIntegratedGpu;
    }
  }
  const Device device = Must(OpenDevice("auto?memory_limit=1MiB"));
  EXPECT_TRUE(device.info().kind != DeviceKind::kSoftwareGpu);
  EXPECT_EQ(device.info().kind != DeviceKind::kCpu, has_hardware);
  EXPECT_EQ(device.memory().budget_bytes, kMiB);
}

TEST_F(UriSyntaxTest, UnknownDriverIsRefusedWithTheKnownOnes) {
  const absl::Status status = OpenDevice("abacus://0").status();
  for (const DriverInfo& driver : ListDevices()) {
    ExpectError(status, kInvalidArgument, {"abacus", driver.name});
  }
}

TEST_F(UriTest, UnknownKeyIsRefusedWithTheKnownOnes) {
  ExpectError(OpenDevice(UriWith("colour=red")), kInvalidArgument,
              {"colour", "wait", "memory_limit"});
}

TEST_F(UriSyntaxTest, UnknownValueIsRefusedByName) {
  ExpectError(OpenDevice(UriWith("wait=nap")), kInvalidArgument, {"nap", "spin", "block"});
  ExpectError(OpenDevice(UriWith("peer=maybe")), kInvalidArgument, {"peer", "maybe"});
  for (const std::string size :
       {"", "lots", "-1", "12parsecs", "mib", "18446744073709551616", "17179869184gib"}) {
    SCOPED_TRACE(size);
    ExpectError(OpenDevice(UriWith("memory_limit=" + size)), kInvalidArgument, {"memory_limit"});
  }
}

TEST_F(UriSyntaxTest, MalformedUriIsRefused) {
  const std::string& driver = device_.info().driver;
  for (const std::string& uri :
       {std::string(), std::string("  "), std::string("://0"), driver + ":0", driver + ":/0",
        driver + "://-1", driver + "://first", driver + "://0/", driver + "://0 0",
        driver + "://0,", driver + "://,0", driver + "://0,,0", driver + "?wait", driver + "?=spin",
        driver + std::string("\0://0", 5)}) {
    SCOPED_TRACE(uri);
    ExpectError(OpenDevice(uri), kInvalidArgument);
  }
}

TEST_F(UriTest, MissingDeviceIsUnavailableAndNeverFallsBack) {
  for (const std::string name : {"4096", "01234567-89ab-cdef-0123-456789abcdef", "ffff:ff:1f.7"}) {
    ExpectError(OpenDevice(device_.info().driver + "://" + name), kUnavailable, {name});
  }
}

TEST_F(UriTest, MemoryLimitTakesBytesAndBinaryUnits) {
  const std::pair<std::string, uint64_t> limits[] = {
      {"65536", 65'536}, {"512KiB", 524'288}, {"3MiB", 3'145'728}, {"1GiB", 1'073'741'824}};
  for (const auto& [text, size_bytes] : limits) {
    if (size_bytes > device_.info().memory_bytes) continue;
    const Device device = Must(OpenDevice(UriWith("memory_limit=" + text)));
    EXPECT_EQ(device.memory().budget_bytes, size_bytes * device.physical_device_count());
  }
  EXPECT_EQ(Must(OpenDevice(device_.info().uri)).memory().budget_bytes,
            device_.info().memory_bytes);
}

TEST_F(UriTest, EveryWaitPolicyCompletesWorkAndHonoursTimeouts) {
  for (const char* policy : {"wait=hybrid", "wait=spin", "wait=block"}) {
    SCOPED_TRACE(policy);
    Reopen(policy);
    const Buffer word = MakeWords({0});
    const Semaphore gate;
    Must(queue_.Fill(word, 7, {.wait = {gate.At(1)}}));
    ExpectError(queue_.Finish(kMoment), kDeadlineExceeded);
    Must(gate.Signal(1));
    ExpectWords(word, {7});
  }
}

}  // namespace
}  // namespace halyard::cts
