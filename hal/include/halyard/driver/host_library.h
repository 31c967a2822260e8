// Loads host objects, for drivers whose kernels run on the host.

#ifndef HALYARD_DRIVER_HOST_LIBRARY_H_
#define HALYARD_DRIVER_HOST_LIBRARY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "halyard/kernel/host_abi.h"
#include "halyard/reflection.h"

namespace halyard::driver {

// One load of a host object. Every symbol that the object defines is private to this load, however
// it was built. Loading and unloading preserve the floating-point mode, the signals and the file
// descriptors. Any thread may load or unload, and so may a forked child.
class HostLibrary {
 public:
  // Loads `image` and runs its constructors on the calling thread. Returns InvalidArgument for a
  // damaged image or a missing library; OutOfRange if the code shows that a kernel's locals may
  // exceed `max_locals_bytes`; and Unavailable without /proc or in a fully static program.
  static absl::StatusOr<std::unique_ptr<HostLibrary>> Load(std::span<const std::byte> image,
                                                           uint64_t max_locals_bytes);

  // Declares that the calling thread outlives each library whose kernels it runs. The thread's
  // thread-local variables are then destroyed with their library, instead of keeping it loaded.
  static void AdoptThread();

  HostLibrary(const HostLibrary&) = delete;
  HostLibrary& operator=(const HostLibrary&) = delete;
  // Runs the object's destructors. Nothing else, not even `exit`, destroys the object's variables.
  ~HostLibrary();

  const ExecutableInfo& info() const { return info_; }

  // Returns the entry point of `info().kernels[index]`.
  kernel::host_abi::Entry entry(size_t index) const {
    return reinterpret_cast<kernel::host_abi::Entry>(base_ + entry_offsets_[index]);
  }

  // Returns the address of `info().globals[index]`.
  void* global(size_t index) const {
    return reinterpret_cast<void*>(base_ + global_offsets_[index]);
  }

 private:
  HostLibrary() = default;

  ExecutableInfo info_;
  std::vector<uint64_t> entry_offsets_;
  std::vector<uint64_t> global_offsets_;
  uint64_t free_reserve_offset_ = 0;
  bool may_set_handlers_ = false;
  void* handle_ = nullptr;
  uintptr_t base_ = 0;
  uint64_t size_bytes_ = 0;
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_HOST_LIBRARY_H_
