// The functions of an API that is shaped like CUDA's, and how their results become statuses.

#ifndef HALYARD_DRIVERS_STREAM_LIBRARY_H_
#define HALYARD_DRIVERS_STREAM_LIBRARY_H_

#include <bitset>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/common/shared_library.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

// What is lost without a function.
enum class Feature : uint8_t {
  kDriver,
  kGraphs,  // Command buffers then replay as launches.
  kImport,  // `Capabilities::host_import`
  kPeers,   // Copies between cards are then staged.
  kCount,
};

// What a function needs of the thread that calls it.
enum class Needs : uint8_t {
  kNothing,
  kContext,  // The device is current.
  kRelaxed,  // It is in the mode in which no call spoils another thread's stream capture.
  kBoth,
};

template <typename Function>
struct Symbol {
  template <typename... Arguments>
  auto operator()(Arguments... arguments) const {
    return function(arguments...);
  }

  Feature feature;
  const char* name;
  int version = 0;  // Of its ABI, where the vendor finds functions by one.
  Needs needs = Needs::kBoth;
  Function function = nullptr;
};

// `Api` has a `Symbol` for each function, `ForEachSymbol(visit)`, `Provide(needs)`, whose result
// stands for the call's unless it is 0, and `Error(result, call)` for the results other than 0,
// with the codes of the driver contract.
template <typename Api>
class Library : public Api {
 public:
  // `find` sets the function of a `Symbol`, or leaves it null.
  template <typename Finder>
  absl::Status FindSymbols(const common::SharedLibrary& file, Finder find) {
    absl::Status status;
    this->ForEachSymbol([&](auto& symbol) {
      find(symbol);
      if (symbol.function != nullptr) return;
      missing_.set(static_cast<size_t>(symbol.feature));
      if (symbol.feature == Feature::kDriver) status.Update(file.Missing(symbol.name));
    });
    return status;
  }

  bool has(Feature feature) const { return !missing_[static_cast<size_t>(feature)]; }

  absl::Status Check(typename Api::Result result, const char* call) const {
    return result == 0 ? absl::OkStatus() : this->Error(result, call);
  }

  template <typename Function, typename... Arguments>
  absl::Status Call(const Symbol<Function>& symbol, Arguments... arguments) const {
    return Check(Invoke(symbol, arguments...), symbol.name);
  }

  // Calls a function that tells whether work is complete.
  template <typename Function, typename Handle>
  absl::StatusOr<bool> Query(const Symbol<Function>& symbol, Handle handle) const {
    const auto result = Invoke(symbol, handle);
    if (result == Api::kNotReady) return false;
    HALYARD_RETURN_IF_ERROR(Check(result, symbol.name));
    return true;
  }

  // Calls a function whose first parameter takes its result.
  template <typename T, typename... Parameters, typename... Arguments>
  absl::StatusOr<T> Get(const Symbol<typename Api::Result (*)(T*, Parameters...)>& symbol,
                        Arguments... arguments) const {
    T result = {};
    HALYARD_RETURN_IF_ERROR(Call(symbol, &result, arguments...));
    return result;
  }

 private:
  static typename Api::Result Invoke(const auto& symbol, auto... arguments) {
    const typename Api::Result refusal = Api::Provide(symbol.needs);
    return refusal != 0 ? refusal : symbol(arguments...);
  }

  std::bitset<static_cast<size_t>(Feature::kCount)> missing_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_LIBRARY_H_
