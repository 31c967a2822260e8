// The functions of a vendor's library, which is opened at run time.

#ifndef HALYARD_TOOLS_BENCH_BASELINES_VENDOR_FUNCTION_H_
#define HALYARD_TOOLS_BENCH_BASELINES_VENDOR_FUNCTION_H_

#include <functional>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"

namespace halyard::bench {

template <typename Pointer>
struct VendorFunction;

template <typename Result, typename... Parameters>
struct VendorFunction<Result (*)(Parameters...)> {
  // For a function whose result is zero on success.
  absl::Status operator()(Parameters... arguments) const {
    const auto result = static_cast<int>(pointer(arguments...));
    return result == 0 ? absl::OkStatus() : Error(result);
  }

  [[gnu::cold]] absl::Status Error(int result) const {
    return absl::InternalError(absl::StrFormat("%s gave error %d (%#x)", name, result, result));
  }

  const char* name;
  Result (*pointer)(Parameters...) = nullptr;
};

// Calls that undo a baseline's set-up. They run last first, and their errors are dropped.
class Teardown {
 public:
  Teardown() = default;
  Teardown(const Teardown&) = delete;
  Teardown& operator=(const Teardown&) = delete;
  ~Teardown() {
    for (; !calls_.empty(); calls_.pop_back()) calls_.back()().IgnoreError();
  }

  template <typename Function, typename... Values>
  void Add(Function function, Values... arguments) {
    calls_.emplace_back([=] { return function(arguments...); });
  }

 private:
  std::vector<std::function<absl::Status()>> calls_;
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_BASELINES_VENDOR_FUNCTION_H_
