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
    kHostInPieces,  // Pinned as several ranges, which only a kernel can run across.
  };

  Buffer(uint64_t address, Kind kind)
      : driver::Buffer(address,
                       kind == Kind::kDevice ? nullptr : reinterpret_cast<std::byte*>(address)),
        kind_(kind) {}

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
  OwningBuffer(uint64_t address, Kind kind, Owner owner)
      : Buffer(address, kind), owner_(std::move(owner)) {}

 private:
  Owner owner_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_COMMON_BUFFER_H_
