#include <string>

#include "drivers/stream/testing/fixture.h"

namespace halyard::cts {
namespace {

TEST(VendorTest, AutoPrefersIt) {
  EXPECT_EQ(Must(OpenDevice("auto")).info().uri, std::string(kVendor.driver) + "://0");
}

TEST(VendorTest, UuidMeansTheSameCardUnderAReorderedMask) {
  InFreshProcess({{kVendor.visibility_variable, "1,0"}}, [] {
    EXPECT_EQ(ListDriver().devices.at(0).uuid, kVendor.uuids[1]);
    const Device device = Must(OpenDevice(std::string(kVendor.driver) + "://" + kVendor.uuids[0]));
    EXPECT_EQ(device.info().ordinal, 1);
    EXPECT_EQ(device.info().pci_address, "0000:01:00.0");
    // The first card is the one that pauses.
    const Kernel nothing = LoadKernel(device, "nothing");
    const Queue queue = Must(device.CreateQueue());
    const Pause pause;
    Must(queue.Dispatch(nothing, {}));
    ExpectError(queue.Finish(kMoment), kDeadlineExceeded);
  });
}

TEST(VendorTest, MemoryThatOthersHoldIsExhaustedUntilTheyFreeIt) {
  InFreshProcess({{"HALYARD_SIM_MEMORY_MIB", "256"}}, [] {
    const Device device = Must(OpenDevice(kVendor.driver));
    const Device other = Must(OpenDevice(kVendor.driver));
    {
      const Buffer held = Must(other.Allocate(160 * kMiB));
      ExpectError(device.Allocate(160 * kMiB), kResourceExhausted,
                  {kVendor.out_of_memory, std::to_string(160 * kMiB)});
    }
    other.Trim();
    Must(device.Allocate(160 * kMiB));
    ExpectWorks(device);
  });
}

TEST(VendorTest, MissingRequiredSymbolIsNamedWithTheLibrary) {
  kVendor.without(kVendor.launch, [] { ExpectUnavailable({kVendor.launch, kVendor.library}); });
}

TEST(VendorTest, MissingImportSymbolRemovesOnlyImports) {
  kVendor.without(kVendor.unregister, [] {
    const Device device = Must(OpenDevice(kVendor.driver));
    EXPECT_FALSE(device.info().capabilities.host_import);
    EXPECT_TRUE(device.info().capabilities.globals);
    Data memory(64);
    ExpectError(device.Import(memory), kUnimplemented);
    ExpectWorks(device);
  });
}

TEST(VendorTest, MissingGraphSymbolLeavesReplayToLaunches) {
  kVendor.without(kVendor.graph_launch, [] {
    constexpr int kDispatches = 100;
    const Device device = Must(OpenDevice(kVendor.driver));
    const Queue queue = Must(device.CreateQueue());
    const Kernel nothing = LoadKernel(device, "nothing");
    Recorder recorder = device.Record();
    for (int i = 0; i < kDispatches; ++i) recorder.Dispatch(nothing, {});
    CallCounts calls = CountCalls([&] { Must(queue.Execute(Must(recorder.Finish()))); });
    EXPECT_EQ(calls[kVendor.instantiate], 0);
    EXPECT_EQ(calls[kVendor.launch], kDispatches);
    Await(queue);
  });
}

}  // namespace
}  // namespace halyard::cts
