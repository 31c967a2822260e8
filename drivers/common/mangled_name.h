// The parameter types that a C++ kernel's mangled name records. For a cubin and for HIP's code
// objects, the name is the only record of them.

#ifndef HALYARD_DRIVERS_COMMON_MANGLED_NAME_H_
#define HALYARD_DRIVERS_COMMON_MANGLED_NAME_H_

#include "halyard/reflection.h"

namespace halyard::common {

// Fills in each unknown `number_kind` and `mutability` of `kernel`. It changes nothing unless it
// understands the whole name, and the name agrees with the parameters in number and sizes.
void CompleteFromMangledName(KernelInfo& kernel);

}  // namespace halyard::common

#endif  // HALYARD_DRIVERS_COMMON_MANGLED_NAME_H_
