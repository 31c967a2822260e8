// The function table of a CUDA-like API, and the conversion of its results to statuses.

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

// The feature that becomes unavailable if the library lacks a function.
enum class Feature : uint8_t {
  kDriver,
  kGraphs,             // Without graphs, command buffers replay as single launches.
  kImport,             // `Capabilities::host_import`
  kPeers,              // Without peer access, copies between cards are staged.
  kLaunchAttributes,   // Cooperative launches, clusters and overlap.
  kProgrammaticEdges,  // Without these, the kernels of a graph do not overlap.
  kSignalWords,        // Without these, events mark all progress.
  kCount,
};

// The thread state that a vendor's function needs.
enum class Needs : uint8_t {
  kNothing,
  kContext,  // The device is current.
  kRelaxed,  // The capture mode is relaxed, so no call invalidates another thread's capture.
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
  int version = 0;  // The ABI version, for a vendor that looks functions up by version.
  Needs needs = Needs::kBoth;
  Function function = nullptr;
};

// Calls the functions of `Api`, which must provide:
//
// - a `Symbol` for each function, and `ForEachSymbol(visit)`;
// - `Provide(needs)`, which prepares the thread. A nonzero result is returned instead of calling;
// - `Error(result, call)`, which turns a nonzero result into a status of the driver contract.
template <typename Api>
class Library : public Api {
 public:
  // Calls `find` on each `Symbol`, to set its function or leave it null. Fails if a function of
  // `Feature::kDriver` is missing.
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

  // Calls a query function, and returns true if the work behind `handle` is complete.
  template <typename Function, typename Handle>
  absl::StatusOr<bool> Query(const Symbol<Function>& symbol, Handle handle) const {
    const auto result = Invoke(symbol, handle);
    if (result == Api::kNotReady) return false;
    HALYARD_RETURN_IF_ERROR(Check(result, symbol.name));
    return true;
  }

  // Calls a function that returns its result through its first parameter.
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
