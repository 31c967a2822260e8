// The stream driver's memory.

#ifndef HALYARD_DRIVERS_COMMON_BUFFER_H_
#define HALYARD_DRIVERS_COMMON_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <utility>

#include "halyard/driver/buffer.h"

namespace halyard::stream {

class Buffer : public driver::Buffer {
 public:
  enum class Kind : uint8_t {
    kDevice,
    kHost,
    kHostForKernels,  // The vendor does not know it as one range, so its copies cannot be used.
  };

  Buffer(uint64_t address, std::byte* data, Kind kind)
      : driver::Buffer(address, data), kind_(kind) {}

  static Kind KindOf(const driver::Buffer& buffer) {
    return static_cast<const Buffer&>(buffer).kind_;
  }

 private:
  Kind kind_;
};

// Memory that lasts as long as an `Owner`.
template <typename Owner>
class OwningBuffer final : public Buffer {
 public:
  OwningBuffer(uint64_t address, std::byte* data, Kind kind, Owner owner)
      : Buffer(address, data, kind), owner_(std::move(owner)) {}

 private:
  Owner owner_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_COMMON_BUFFER_H_
