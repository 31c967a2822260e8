// halyard-faults-DRIVER --device URI [--thorough] [GoogleTest flags]
//
// Runs the workload again and again, each time with another call of the vendor's going wrong. The
// cases Error.FUNCTION and Loss.FUNCTION try that function's first and last call, and with
// --thorough all of them. Each prints the number of a call before it fails it.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cts/faults/shim.h"
#include "cts/faults/vendor.h"
#include "cts/faults/workload.h"
#include "cts/support/runner.h"
#include "cts_fault_kernels.h"
#include "gtest/gtest.h"

namespace halyard::faults {
namespace {

bool Has(const Names& names, const std::string& name) {
  return std::ranges::count(names, name) != 0;
}

class Sweep {
 public:
  Sweep() {
    for (const Vendor::Object& object : vendor_.objects) {
      Named(object.destroy).acts_despite_errors = true;
    }
    for (const Names* names : {&vendor_.infallible, &vendor_.act_despite_errors}) {
      for (const std::string& name : *names) Named(name).acts_despite_errors = true;
    }
    const Names& losers = vendor_.loss.functions;
    for (const auto& [name, function] : Functions()) {
      const bool can_lose = losers.empty() ? function.gives_result : Has(losers, name);
      if (can_lose) losers_.push_back(&function);
      if (Has(vendor_.infallible, name) || Has(vendor_.unreached, name)) continue;
      if (function.gives_result) AddCase("Error", name, /*loses_device=*/false);
      if (can_lose && vendor_.loss.cause != nullptr) AddCase("Loss", name, /*loses_device=*/true);
    }
  }

  // Counts each function's calls in runs without a fault. Whether a wait has to sleep is a matter
  // of timing, so it may take a few to reach them all.
  absl::Status Survey() {
    constexpr int kMostRuns = 20;
    for (int run = 0; run < kMostRuns; ++run) {
      Begin({});
      const std::vector<absl::Status> errors = RunWorkload();
      if (!errors.empty()) return errors.front();
      if (const std::string leaks = Leaks(); !leaks.empty()) return absl::InternalError(leaks);
      for (const auto& [name, function] : Functions()) {
        calls_[name] = std::max(calls_[name], function.calls.load());
      }
      if (run > 0 && Unexplained().empty()) break;
    }
    return absl::OkStatus();
  }

  // The functions that the survey did not reach, and that it should have.
  Names Unexplained() const {
    Names names;
    for (const auto& [name, calls] : calls_) {
      if (calls == 0 && !Has(vendor_.unreached, name)) names.push_back(name);
    }
    return names;
  }

  void PrintTotals() const {
    if (struck_runs_ == 0) return;
    std::cout << struck_runs_ << " runs met their fault, and " << failed_runs_
              << " of them gave an error. Of " << calls_.size()
              << " functions, a run without a fault leaves out:";
    for (const auto& [name, calls] : calls_) {
      if (calls == 0) std::cout << " " << name;
    }
    std::cout << "\n";
  }

  void AddCase(const char* suite, const std::string& name, std::function<void()> body) {
    testing::RegisterTest(suite, name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [body = std::move(body)]() -> testing::Test* { return new Case(body); });
  }

 private:
  class Case : public testing::Test {
   public:
    explicit Case(std::function<void()> body) : body_(std::move(body)) {}
    void TestBody() override { body_(); }

   private:
    std::function<void()> body_;
  };

  static Function& Named(const std::string& name) {
    if (!Functions().contains(name)) std::cerr << "the driver does not list " << name << "\n";
    return Functions().at(name);
  }

  static std::vector<absl::Status> RunWorkload() {
    return Run({.uri = cts::DeviceUri(), .program = cts_fault_kernels()});
  }

  void AddCase(const char* suite, const std::string& name, bool loses_device) {
    AddCase(suite, name, [this, name, loses_device] { FailEachCall(name, loses_device); });
  }

  void FailEachCall(const std::string& name, bool loses_device) {
    const uint64_t calls = calls_.at(name);
    const bool is_quick = cts::OutOfTime(absl::InfinitePast(), absl::ZeroDuration());
    std::cout << "of " << calls << " calls:";
    for (uint64_t call = 1; call <= calls && !testing::Test::HasFailure(); ++call) {
      if (is_quick && call > 1) call = calls;
      std::cout << " " << call << std::flush;
      FailCall(Named(name), call, loses_device);
      cts::ReportProgress();
    }
    std::cout << "\n";
  }

  void FailCall(const Function& function, uint64_t call, bool loses_device) {
    const Vendor::Error& error = loses_device ? vendor_.loss.error : vendor_.error;
    Plan plan = {.function = &function, .call = call, .error = error.result};
    if (loses_device) {
      plan.action = vendor_.loss.cause;
      plan.lasting = losers_;
    }
    Begin(std::move(plan));
    const std::vector<absl::Status> errors = RunWorkload();
    const std::string complaint = Complaint(errors, {error.name, loses_device}) + Leaks();
    if (!complaint.empty()) ADD_FAILURE() << "after call " << call << ": " << complaint;
    struck_runs_ += function.calls >= call ? 1 : 0;
    failed_runs_ += errors.empty() ? 0 : 1;
  }

  // One of Halyard's threads may still be releasing what it held.
  std::string Leaks() const {
    for (const absl::Time deadline = absl::Now() + absl::Seconds(5);;) {
      std::string text;
      for (const auto& [make, destroy] : vendor_.objects) {
        uint64_t made = 0;  // Several functions may make one kind of object.
        for (const auto& [other_make, other_destroy] : vendor_.objects) {
          if (other_destroy == destroy) made += Named(other_make).successes;
        }
        const uint64_t destroyed = Named(destroy).calls;
        if (made == destroyed) continue;
        absl::StrAppend(&text, "\n  ", make, " made ", made, ", ", destroy, " took ", destroyed);
      }
      if (text.empty() || absl::Now() > deadline) return text;
      absl::SleepFor(absl::Milliseconds(1));
    }
  }

  const Vendor vendor_ = WrapVendor();
  std::vector<const Function*> losers_;
  std::map<std::string, uint64_t> calls_;
  int struck_runs_ = 0;
  int failed_runs_ = 0;
};

}  // namespace
}  // namespace halyard::faults

int main(int argc, char** argv) {
  halyard::faults::Sweep sweep;
  sweep.AddCase("Workload", "ReachesEveryFunctionThatItCan",
                [&] { EXPECT_EQ(sweep.Unexplained(), halyard::faults::Names()); });
  const int status = halyard::cts::RunSuite(argc, argv, [&] { return sweep.Survey(); });
  sweep.PrintTotals();
  return status;
}
