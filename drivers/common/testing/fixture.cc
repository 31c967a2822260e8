#include "drivers/common/testing/fixture.h"

namespace halyard::cts {
namespace {

CallCounts AllCalls() {
  CallCounts counts;
  for (const std::string& name : kVendor.working_calls()) {
    counts[name] = kVendor.count_calls(name.c_str());
  }
  return counts;
}

}  // namespace

CallCounts CountCalls(absl::FunctionRef<void()> body) {
  const CallCounts before = AllCalls();
  body();
  CallCounts counts = AllCalls();
  for (auto& [name, count] : counts) count -= before.at(name);
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
  return counts;
}

}  // namespace halyard::cts
