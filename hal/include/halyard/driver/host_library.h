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

// One load of a host object. All that the object defines belongs to this load alone, however it was
// built. Loading and unloading leave the floating-point mode, the signals and the descriptors as
// they were. Any thread may do either, and so may the child of a fork.
class HostLibrary {
 public:
  // Runs the object's constructors on the calling thread. InvalidArgument for a damaged image or a
  // missing library; OutOfRange if the code shows that a kernel's locals may be larger than
  // `max_locals_bytes`; Unavailable without /proc, and in a fully static program.
  static absl::StatusOr<std::unique_ptr<HostLibrary>> Load(std::span<const std::byte> image,
                                                           uint64_t max_locals_bytes);

  // Declares that the calling thread outlives each library whose kernels it runs. Its thread-local
  // variables of a library are then destroyed with the library, instead of keeping that loaded.
  static void AdoptThread();

  HostLibrary(const HostLibrary&) = delete;
  HostLibrary& operator=(const HostLibrary&) = delete;
  // Runs the object's destructors. Those of its variables never run unless this does.
  ~HostLibrary();

  const ExecutableInfo& info() const { return info_; }

  // The code of `info().kernels[index]`.
  kernel::host_abi::Entry entry(size_t index) const {
    return reinterpret_cast<kernel::host_abi::Entry>(base_ + entry_offsets_[index]);
  }

  // The variable of `info().globals[index]`.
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
