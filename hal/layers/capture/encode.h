// Turns the structs of the format into MessagePack.

#ifndef HAL_LAYERS_CAPTURE_ENCODE_H_
#define HAL_LAYERS_CAPTURE_ENCODE_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <tuple>
#include <variant>

#include "hal/layers/capture/format.h"
#include "msgpack/pack.hpp"

namespace halyard::capture {

// Appends values to a string. A struct becomes an array of its fields, and a variant becomes such
// an array with the index of its alternative in front.
class Encoder {
 public:
  explicit Encoder(std::string& bytes) : sink_{bytes} {}

  template <typename T>
  void Put(const T& value) {
    if constexpr (std::same_as<T, bool>) {
      value ? packer_.pack_true() : packer_.pack_false();
    } else if constexpr (std::signed_integral<T>) {
      packer_.pack_int64(value);
    } else if constexpr (std::unsigned_integral<T>) {
      packer_.pack_uint64(value);
    } else if constexpr (std::same_as<T, format::Data> || std::same_as<T, std::string>) {
      // Labels need not be UTF-8, so they are binary too.
      const auto size = static_cast<uint32_t>(value.size());
      packer_.pack_bin(size).pack_bin_body(reinterpret_cast<const char*>(value.data()), size);
    } else if constexpr (std::ranges::range<T>) {
      packer_.pack_array(static_cast<uint32_t>(value.size()));
      for (const auto& item : value) Put(item);
    } else if constexpr (requires { value.fields(); }) {
      PutArray(value.fields());
    } else {
      const std::tuple index(value.index());
      std::visit([&](const auto& held) { PutArray(std::tuple_cat(index, held.fields())); }, value);
    }
  }

 private:
  struct Sink {
    // NOLINTNEXTLINE(readability-identifier-naming): the packer calls it by this name.
    void write(const char* data, size_t size) { bytes.append(data, size); }

    std::string& bytes;
  };

  template <typename... Items>
  void PutArray(const std::tuple<Items...>& items) {
    packer_.pack_array(sizeof...(Items));
    std::apply([&](const auto&... item) { (Put(item), ...); }, items);
  }

  Sink sink_;
  msgpack::packer<Sink> packer_{sink_};
};

}  // namespace halyard::capture

#endif  // HAL_LAYERS_CAPTURE_ENCODE_H_
