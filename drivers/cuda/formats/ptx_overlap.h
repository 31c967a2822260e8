// What `halyard compile` leaves in PTX of `AwaitEarlierWork`: a comment in each call's place, and
// one for each kernel that makes the call on every path, before it writes.

#ifndef HALYARD_DRIVERS_CUDA_FORMATS_PTX_OVERLAP_H_
#define HALYARD_DRIVERS_CUDA_FORMATS_PTX_OVERLAP_H_

#include <set>
#include <string>
#include <string_view>

namespace halyard::cuda {

bool HasAwaitingCalls(std::string_view text);

// The names point into `text`.
std::set<std::string_view> KernelsThatAwait(std::string_view text);

// Turns the calls into instructions, for a GPU from sm_90 on, and raises the module's target to
// match. Returns false, and changes nothing, if the module is too old for that.
bool EnableAwaiting(std::string& text);

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMATS_PTX_OVERLAP_H_
