// Ties the destructors of a host object's variables to its unloading.
//
// Left to the C library, a thread-local variable with a destructor would keep its object loaded for
// as long as a worker lives, and `exit` would destroy static variables under running kernels.

#ifndef DRIVERS_CPU_DESTRUCTORS_H_
#define DRIVERS_CPU_DESTRUCTORS_H_

#include <cstdint>
#include <string_view>

namespace halyard::cpu {

// Returns the address of the function that an object must call instead of its import `name`, or 0.
// The substitutes store the destructors that the object registers.
uintptr_t FindSubstitute(std::string_view name);

// Makes the substitutes also store the destructors of the calling thread's thread-local variables.
// Those of other threads still go to the C library, since such a thread may end first.
void KeepDestructorsOfThisThread();

// Runs the stored destructors of the object loaded at `base`, and calls `dlclose`. It also deletes
// the keys for thread-specific data whose destructors lie in the object.
void DestroyAndUnload(void* handle, uintptr_t base, uint64_t size_bytes);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_DESTRUCTORS_H_
