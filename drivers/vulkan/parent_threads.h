// A workaround for the exit of a forked child whose parent uses Mesa, seen in 22.3 and 26.2.
//
// Mesa's exit handler joins the threads of its shader caches, in a child those of the parent too.
// A thread's handle points into its stack, and glibc reuses or unmaps the stacks of the parent's
// threads whenever the child starts or joins a thread. The next join then hangs or crashes.

#ifndef HALYARD_DRIVERS_VULKAN_PARENT_THREADS_H_
#define HALYARD_DRIVERS_VULKAN_PARENT_THREADS_H_

namespace halyard::vulkan {

// Only a fork while there is an instance needs the workaround.
void NoteInstanceCreated();
void NoteInstanceDestroyed();

// In a child, gives each of those stacks to a thread that ends at once, and that is left for Mesa
// to join. Call it before starting any thread. A child that never does so calls it as it exits.
void ReplaceParentThreads();

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_PARENT_THREADS_H_
