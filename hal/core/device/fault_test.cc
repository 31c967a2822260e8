// Fails each call of each driver hook in turn, under the workload that uses the whole API.

#include <algorithm>
#include <string>
#include <vector>

#include "cts/faults/workload.h"
#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

constexpr char kFault[] = "FAKE_FAULT";
constexpr size_t kMoreThanOnePiece = (1 << 20) + 1000;

// The core takes different paths for these.
struct Setting {
  const char* name;
  const char* options;
  bool is_capable;  // It has a native stream, and memory that the host reaches.
};

class FaultTest : public testing::TestWithParam<Setting> {
 protected:
  // Gives whether the workload made that call.
  static bool FailCall(Hook hook, int call, const absl::Status& error) {
    SCOPED_TRACE(testing::Message()
                 << error << " from call " << call << " of hook " << static_cast<int>(hook));
    const Setting& setting = GetParam();
    World world;
    world.mapped = setting.is_capable;
    world.devices[0].capabilities.device_import = true;
    world.devices[0].capabilities.native_stream = setting.is_capable;
    world.FailCall(hook, call, error);
    // Large transfers take long, and add only submissions to what can fail.
    const bool has_pieces = hook == Hook::kSubmit && !setting.is_capable;
    const std::vector<absl::Status> errors =
        faults::Run({.uri = std::string("fake://0,0?") + setting.options,
                     .program = Program(),
                     .transfer_bytes = has_pieces ? kMoreThanOnePiece : 1000});
    EXPECT_TRUE(Eventually([&] { return world.live_objects == 0; }));
    EXPECT_EQ(faults::Complaint(errors, {kFault, absl::IsDataLoss(error)}), "");
    // Only a queue's hooks are sure to lose the device, and those that watch it always do.
    if (hook == Hook::kPoll || hook == Hook::kWait) {
      EXPECT_TRUE(std::ranges::all_of(errors, absl::IsDataLoss));
    }
    return world.calls(hook) >= call;
  }

  static void FailEachCall(const absl::Status& error) {
    for (int number = 0; number < static_cast<int>(Hook::kCount); ++number) {
      int call = 1;
      while (FailCall(static_cast<Hook>(number), call, error) && !HasFailure()) ++call;
      if (HasFailure()) return;
      EXPECT_GT(call, 1) << "the workload does not use hook " << number;
    }
  }
};

TEST_P(FaultTest, ErrorOfAnyCallFailsOneStepAtMostAndLeaksNothing) {
  FailEachCall(absl::ResourceExhaustedError(kFault));
}

TEST_P(FaultTest, LossAtAnyCallEndsInDataLossOrTheRightResultAndLeaksNothing) {
  FailEachCall(absl::DataLossError(kFault));
}

INSTANTIATE_TEST_SUITE_P(, FaultTest,
                         testing::Values(Setting{"Staged", "wait=block", false},
                                         Setting{"Capable", "wait=block&check=1", true}),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace halyard::fake
