// A workaround for the exit of a forked child whose parent uses Mesa, seen in 22.3 and 26.2.
//
// Mesa's exit handler joins the threads of its shader caches, in a child those of the parent too.
// A thread's handle points into its stack, and glibc reuses or unmaps the stacks of the parent's
// threads whenever the child starts or joins a thread. The next join then hangs or crashes.

#ifndef HALYARD_DRIVERS_VULKAN_PARENT_THREADS_H_
#define HALYARD_DRIVERS_VULKAN_PARENT_THREADS_H_

namespace halyard::vulkan {

// These count the live instances, since only a fork while one exists needs the workaround.
void NoteInstanceCreated();
void NoteInstanceDestroyed();

// In a forked child, gives each inherited stack to a thread that ends at once and is left for Mesa
// to join. Call it before starting any thread. A child that starts none calls it at exit.
void ReplaceParentThreads();

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_PARENT_THREADS_H_
