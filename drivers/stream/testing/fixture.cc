#include "drivers/stream/testing/fixture.h"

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

CallCounts Difference(CallCounts after, const CallCounts& before) {
  for (auto& [name, count] : after) count -= before.at(name);
  std::erase_if(after, [](const auto& entry) { return entry.second == 0; });
  return after;
}

CallCounts Awaited(CallCounts calls) {
  if (!kVendor.queries_streams) ++calls[kVendor.record];
  return calls;
}

CallCounts CountCalls(absl::FunctionRef<void()> body) {
  const CallCounts before = AllCalls();
  body();
  return Difference(AllCalls(), before);
}

}  // namespace halyard::cts
