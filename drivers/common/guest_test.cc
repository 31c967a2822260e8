// The caller's process and its forks, on a driver whose vendor does not survive one.

#include <atomic>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "drivers/common/testing/process.h"
#include "drivers/common/testing/process_state.h"

namespace halyard::cts {
namespace {

TEST(CallerTest, OpeningLoadingAndRunningLeaveItsFloatModeAndSignals) {
  InFreshProcess({}, [] {
    common::SetUnusualFloatMode();
    const std::string before = common::DescribeModeAndSignals();
    const Device device = Must(OpenDevice(DeviceUri()));
    ExpectWorks(device);
    EXPECT_EQ(common::DescribeModeAndSignals(), before);
  });
}

TEST(CallerTest, ExecutablesTakeNoDescriptors) {
  const Device device = Must(OpenDevice(DeviceUri()));
  std::vector<Kernel> kernels = {LoadKernel(device, "mix")};
  const auto before = common::CountDescriptors();
  for (int i = 0; i < 10; ++i) kernels.push_back(LoadKernel(device, "mix"));
  EXPECT_LE(common::CountDescriptors(), before);
}

TEST(ChildTest, OpensADriverThatItsParentNeverStarted) {
  InFreshProcess({}, [] {
    PrepareForChildren();
    InForkedChild([] { ExpectWorks(Must(OpenDevice(DeviceUri()))); });
    ExpectWorks(Must(OpenDevice(DeviceUri())));
  });
}

TEST(ChildTest, IsToldOfTheForkIfItsParentHasListedTheDevices) {
  InFreshProcess({}, [] {
    PrepareForChildren();
    Must(ListDriver().status);
    InForkedChild([] {
      ExpectUnavailable({"fork"});
      InForkedChild([] { ExpectError(OpenDevice(DeviceUri()), kUnavailable, {"fork"}); });
    });
    ExpectWorks(Must(OpenDevice(DeviceUri())));
  });
}

TEST(ChildTest, IsRefusedAndExitsWhileItsParentOpensUsesAndReleasesDevices) {
  InFreshProcess({}, [] {
    PrepareForChildren();
    const Device device = Must(OpenDevice(DeviceUri()));
    std::atomic<int> rounds = 0;
    const std::jthread busy([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++rounds) ExpectWorks(Must(OpenDevice(DeviceUri())));
    });
    for (int child = 0; child < 10 || (child < 200 && rounds < 2); ++child) {
      InForkedChild([] {});
      InForkedChild([] { ExpectError(OpenDevice(DeviceUri()), kUnavailable, {"fork"}); });
    }
  });
}

}  // namespace
}  // namespace halyard::cts
