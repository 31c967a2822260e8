// The parameters of a dispatch, as those of the C++ API.

#ifndef BINDINGS_C_SRC_DISPATCH_H_
#define BINDINGS_C_SRC_DISPATCH_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "bindings/c/src/handles.h"

namespace halyard::c {

// Calls `dispatch` with the launch and the arguments, unless they are wrong.
absl::Status WithDispatch(
    const halyard_launch* launch, const halyard_argument* arguments, size_t count,
    absl::FunctionRef<absl::Status(const Launch&, const ArgumentList&)> dispatch);

}  // namespace halyard::c

#endif  // BINDINGS_C_SRC_DISPATCH_H_
