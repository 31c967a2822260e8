#include "hal/src/layers/call.h"

#include <iterator>

namespace halyard::internal::call {

const char* NameOf(const Operation& operation) {
  static constexpr const char* kNames[] = {"Fill",    "Copy",   "Dispatch", "Timestamp", "Execute",
                                           "Barrier", "Upload", "Download", "Read",      "Write",
                                           "Call",    "Native", "Allocate", "Free"};
  static_assert(std::size(kNames) == std::variant_size_v<Operation>);
  return kNames[operation.index()];
}

const char* NameOf(const Call& call) {
  static constexpr const char* kNames[] = {
      "Record",     "Recorder::Finish", "Submit",      "Finish", "Allocate",
      "Import",     "LoadExecutable",   "CreateQueue", "Trim",   "Close",
      "FindKernel", "FindGlobal",       "Signal",      "Fail",   "Query",
      "Wait",       "WaitForWrites",    "Expose"};
  static_assert(std::size(kNames) == std::variant_size_v<Call>);
  const auto* submit = std::get_if<Submit>(&call);
  return submit != nullptr ? NameOf(submit->operation) : kNames[call.index()];
}

}  // namespace halyard::internal::call
