// `halyard trace`: what a trace adds up to.

#ifndef HALYARD_TOOLS_TRACE_SUMMARY_H_
#define HALYARD_TOOLS_TRACE_SUMMARY_H_

#include <string>

#include "absl/status/statusor.h"

namespace halyard::tools {

// Time per kernel, each queue's idle gaps, and transfer rates. It reads a file of any length in
// bounded memory, and one that is cut off up to its last whole event.
absl::StatusOr<std::string> SummarizeTrace(const std::string& path);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_TRACE_SUMMARY_H_
