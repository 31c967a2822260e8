// The driver contract: memory.

#ifndef HALYARD_DRIVER_BUFFER_H_
#define HALYARD_DRIVER_BUFFER_H_

#include <cstddef>
#include <cstdint>

#include "halyard/native.h"

namespace halyard::driver {

// An allocation, an import or a global. The destructor releases the vendor's resources.
class Buffer {
 public:
  Buffer(uint64_t address, std::byte* data) : address_(address), data_(data) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  // The device's address of the first byte.
  uint64_t address() const { return address_; }

  // A coherent host mapping of the first byte, or null. Host memory must have one. Device memory
  // should have one only if the host reads it at full speed, since the core then skips staging.
  std::byte* data() const { return data_; }

  // Describes a range within this buffer in the form that the vendor's libraries take.
  virtual NativeBuffer Export(uint64_t address, uint64_t size_bytes) const {
    return {address, size_bytes};
  }

 private:
  uint64_t address_;
  std::byte* data_;
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_BUFFER_H_
