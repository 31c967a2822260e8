// The stream driver's memory.

#ifndef HALYARD_DRIVERS_STREAM_BUFFER_H_
#define HALYARD_DRIVERS_STREAM_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <utility>

#include "halyard/driver/buffer.h"

namespace halyard::stream {

class Buffer : public driver::Buffer {
 public:
  enum class Kind : uint8_t {
    kDevice,
    kConstant,  // Device memory that only the vendor's own fills and copies may write.
    kHost,
    kHostForKernels,  // Host memory that the vendor's copies cannot use: it is not one known range.
  };

  // `vendor` identifies the device that owns the memory, and is null for imported host memory.
  Buffer(uint64_t address, std::byte* data, Kind kind, const void* vendor = nullptr)
      : driver::Buffer(address, data), kind_(kind), vendor_(vendor) {}

  static const Buffer& Of(const driver::Buffer& buffer) {
    return static_cast<const Buffer&>(buffer);
  }

  Kind kind() const { return kind_; }
  bool is_on_device() const { return kind_ == Kind::kDevice || kind_ == Kind::kConstant; }
  bool is_imported_from_host() const { return vendor_ == nullptr; }
  bool IsOfAPeerOf(const void* vendor) const { return is_on_device() && vendor_ != vendor; }

 private:
  Kind kind_;
  const void* vendor_;
};

// A buffer that holds an `Owner`, whose destructor releases the memory.
template <typename Owner>
class OwningBuffer final : public Buffer {
 public:
  OwningBuffer(uint64_t address, std::byte* data, Kind kind, Owner owner,
               const void* vendor = nullptr)
      : Buffer(address, data, kind, vendor), owner_(std::move(owner)) {}

 private:
  Owner owner_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_BUFFER_H_
