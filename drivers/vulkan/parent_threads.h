// A workaround for the exit of a forked child that uses Mesa, seen in 22.3 and 26.2.
//
// Mesa's exit handler joins the threads of its shader caches, in a child those of the parent too.
// A thread's handle points into its stack, and glibc reuses or unmaps the stacks of the parent's
// threads as the child starts and ends threads of its own. The join then hangs or crashes.

#ifndef HALYARD_DRIVERS_VULKAN_PARENT_THREADS_H_
#define HALYARD_DRIVERS_VULKAN_PARENT_THREADS_H_

namespace halyard::vulkan {

// Call it within a `ForkDelay`, before each start of Vulkan. In the child of a process that has
// called it, it gives each of those stacks to a thread that ends at once, and that is left for Mesa
// to join.
void StandInForParentThreads();

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_PARENT_THREADS_H_
