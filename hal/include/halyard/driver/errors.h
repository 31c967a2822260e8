// Helpers that let drivers format their errors as the core does.

#ifndef HALYARD_DRIVER_ERRORS_H_
#define HALYARD_DRIVER_ERRORS_H_

#include "halyard/messages.h"  // IWYU pragma: export

namespace halyard::driver {

using internal::Error;
using internal::Invalid;
using internal::OutOfRange;
using internal::Printable;
using internal::Quoted;
using internal::Within;

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_ERRORS_H_
