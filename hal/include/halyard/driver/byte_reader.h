// Reading little-endian files that may be damaged.

#ifndef HALYARD_DRIVER_BYTE_READER_H_
#define HALYARD_DRIVER_BYTE_READER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace halyard::driver {

inline std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Returns the most that a compressed file of `file_bytes` may expand to. No zlib stream exceeds
// this ratio, and without a limit a few kilobytes of Zstandard could claim gigabytes.
constexpr uint64_t MostExpandedBytes(uint64_t file_bytes) {
  return std::clamp<uint64_t>(1100 * file_bytes, uint64_t{16} << 20, uint64_t{2} << 30);
}

// Once a read has gone past the end, `ok()` is false and every read returns zero or an empty range.
class ByteReader {
 public:
  explicit ByteReader(std::span<const std::byte> bytes, uint64_t position = 0)
      : bytes_(bytes), position_(position), ok_(position <= bytes.size()) {}

  bool ok() const { return ok_; }
  uint64_t position() const { return position_; }

  std::span<const std::byte> Take(uint64_t size_bytes) {
    ok_ = ok_ && size_bytes <= bytes_.size() - position_;
    if (!ok_) return {};
    position_ += size_bytes;
    return bytes_.subspan(position_ - size_bytes, size_bytes);
  }

  template <typename T>
  T Read() {
    T value = {};
    if (const auto bytes = Take(sizeof(T)); ok_) std::memcpy(&value, bytes.data(), sizeof(T));
    return value;
  }

  // Returns the text up to the next NUL, and advances past the NUL.
  std::string_view ReadString() {
    if (!ok_) return {};
    const std::string_view text = AsText(Take(AsText(bytes_.subspan(position_)).find('\0')));
    Take(1);
    return text;
  }

 private:
  std::span<const std::byte> bytes_;
  uint64_t position_;
  bool ok_;
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_BYTE_READER_H_
