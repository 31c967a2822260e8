// Random programs do on the device what the sequential model says.

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#include "cts/model/interpreter.h"
#include "cts/model/program.h"
#include "cts/support/fixture.h"

namespace halyard::cts::model {
namespace {

// Uniform however small RapidCheck's current size is, and shrinks towards 0.
size_t Below(size_t end) { return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, end)); }

Step PickStep(bool may_fail) {
  Step step;
  step.action = static_cast<Action>(Below(static_cast<size_t>(Action::kFailCall)));
  step.queue = Below(kQueues);
  step.value = static_cast<uint32_t>(Below(1000));
  if (Below(6) == 5) step.gate = Gate::kSignalled;
  // Rare, so that a fault leaves part of the program standing.
  const size_t fault = may_fail ? Below(40) : 0;
  if (fault == 38) step.gate = Gate::kFailed;
  if (fault == 39) step.action = Action::kFailCall;

  const size_t count = Below(kBufferWords / 2 + 1);
  const Range to = {Below(kBuffers), Below(kBufferWords - count + 1), count};
  Range from = {Below(kBuffers), Below(kBufferWords - count + 1), count};
  if (Conflict({.to = to}, {.from = from})) from.buffer = (from.buffer + 1) % kBuffers;
  switch (step.action) {
    case Action::kFill:
    case Action::kUpload:
      step.to = to;
      break;
    case Action::kCall:
      step.to = {0, to.first, count};
      break;
    case Action::kRenew:
      step.to = {kFirstHandle + Below(kBuffers - kFirstHandle), 0, kBufferWords};
      break;
    case Action::kFailCall:
      break;
    default:
      step.to = to;
      step.from = from;
  }
  return step;
}

class ModelTest : public DeviceTest {
 protected:
  void Check(bool may_fail) {
    // GoogleTest's own default, 0, would mean the time of day.
    const int flag = GTEST_FLAG_GET(random_seed);
    const rc::detail::TestParams parameters = {
        .seed = static_cast<uint64_t>(flag == 0 ? 1 : flag), .maxSuccess = 150, .maxSize = 60};
    Note("--gtest_random_seed=" + std::to_string(parameters.seed));

    const Kernel mix = Find("mix");
    const auto property = [&] {
      const auto steps =
          *rc::gen::container<std::vector<Step>>(rc::gen::exec([=] { return PickStep(may_fail); }));
      const absl::Status status =
          RunAndCompare(device_, mix, steps, static_cast<uint32_t>(Below(1 << 16)));
      if (!status.ok()) RC_FAIL(status.ToString());
    };
    // rc::check() takes its seed only from the environment.
    rc::detail::TestListenerAdapter silent;
    const rc::detail::TestResult result =
        rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters, silent,
                                  std::unordered_map<std::string, rc::detail::Reproduce>());
    std::ostringstream report;
    rc::detail::printResultMessage(result, report);
    EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
  }
};

TEST_F(ModelTest, RandomProgramsGiveTheSequentialResult) { Check(/*may_fail=*/false); }

TEST_F(ModelTest, RandomFaultsStopExactlyWhatDependsOnThem) { Check(/*may_fail=*/true); }

}  // namespace
}  // namespace halyard::cts::model
