// Ownership of ROCr's handles, which are structs and so do not fit a std::unique_ptr.

#ifndef HALYARD_DRIVERS_AMDGPU_OWNED_H_
#define HALYARD_DRIVERS_AMDGPU_OWNED_H_

#include <hsa/hsa.h>

#include <utility>

namespace halyard::amdgpu {

// A handle may be released on any thread, but must not outlive the `Library`.
template <typename Handle>
class Owned {
 public:
  Owned() = default;
  Owned(Handle handle, hsa_status_t (*destroy)(Handle)) : handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept
      : handle_(other.handle_), destroy_(std::exchange(other.destroy_, nullptr)) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (destroy_ != nullptr) destroy_(handle_);
  }

  Handle get() const { return handle_; }

 private:
  Handle handle_ = {};
  hsa_status_t (*destroy_)(Handle) = nullptr;
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_OWNED_H_
