// Ties the destructors of a host object's variables to its unloading.
//
// Left to the C library, a thread-local variable with a destructor would keep its object loaded for
// as long as a worker lives, and `exit` would destroy static variables under running kernels.

#ifndef DRIVERS_CPU_DESTRUCTORS_H_
#define DRIVERS_CPU_DESTRUCTORS_H_

#include <cstdint>
#include <string_view>

namespace halyard::cpu {

// The address of the function that an object must call instead of the one that it imports as
// `name`, or 0. The substitutes keep the destructors that the object registers.
uintptr_t FindSubstitute(std::string_view name);

// Has the substitutes keep the destructors of the calling thread's variables too. Those of any
// other thread still go to the C library, since that thread may end first.
void KeepDestructorsOfThisThread();

// Runs the destructors that were kept for the object at these addresses, and calls `dlclose`.
// The keys for thread-specific data whose destructors it has are deleted with it.
void DestroyAndUnload(void* handle, uintptr_t base, uint64_t size_bytes);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_DESTRUCTORS_H_
