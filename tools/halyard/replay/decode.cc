#include "tools/halyard/replay/decode.h"

#include <algorithm>
#include <concepts>
#include <limits>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "halyard/ref.h"
#include "halyard/status_macros.h"
#include "msgpack/object.hpp"
#include "msgpack/unpack.hpp"

namespace halyard::tools {
namespace {

using Items = std::span<const msgpack::object>;

// Each of these gives false unless the object has exactly the shape that `capture::Encoder` writes.
template <typename T>
bool Take(const msgpack::object& object, T& value);

template <typename T>
bool TakeFields(Items items, T& value) {
  const auto take = [items](auto&... field) {
    [[maybe_unused]] auto item = items.begin();
    return items.size() == sizeof...(field) && (Take(*item++, field) && ...);
  };
  return std::apply(take, value.fields());
}

template <size_t Index = 0, typename Variant>
bool TakeAlternative(uint64_t index, Items items, Variant& value) {
  if constexpr (Index == std::variant_size_v<Variant>) {
    return false;
  } else {
    return index == Index ? TakeFields(items, value.template emplace<Index>())
                          : TakeAlternative<Index + 1>(index, items, value);
  }
}

template <typename T>
bool TakeArray(Items items, T& value) {
  if constexpr (std::ranges::range<T>) {
    if constexpr (requires { value.emplace_back(); }) value.resize(items.size());
    return std::ranges::equal(items, value, [](auto& item, auto& to) { return Take(item, to); });
  } else if constexpr (requires { value.fields(); }) {
    return TakeFields(items, value);
  } else {
    uint64_t index = 0;
    return !items.empty() && Take(items[0], index) &&
           TakeAlternative(index, items.subspan(1), value);
  }
}

template <typename T, typename Number>
bool TakeNumber(Number number, T& value) {
  value = static_cast<T>(number);
  return std::in_range<T>(number);
}

template <typename T>
bool Take(const msgpack::object& object, T& value) {
  if constexpr (std::same_as<T, bool>) {
    if (object.type != msgpack::type::BOOLEAN) return false;
    value = object.via.boolean;
    return true;
  } else if constexpr (std::integral<T>) {
    if (object.type == msgpack::type::NEGATIVE_INTEGER) return TakeNumber(object.via.i64, value);
    return object.type == msgpack::type::POSITIVE_INTEGER && TakeNumber(object.via.u64, value);
  } else if constexpr (std::same_as<T, format::Data> || std::same_as<T, std::string>) {
    if (object.type != msgpack::type::BIN) return false;
    value = T(reinterpret_cast<const T::value_type*>(object.via.bin.ptr), object.via.bin.size);
    return true;
  } else {
    return object.type == msgpack::type::ARRAY &&
           TakeArray({object.via.array.ptr, object.via.array.size}, value);
  }
}

bool InPlace(msgpack::type::object_type /*type*/, size_t /*size*/, void* /*context*/) {
  return true;
}

}  // namespace

absl::Status DecodeEntries(std::span<const char> record, EntryFunction visit) {
  const msgpack::unpack_limit limit(/*array=*/kMaxSlots, /*map=*/0, /*str=*/0,
                                    /*bin=*/format::kMaxRecordBytes, /*ext=*/0, /*depth=*/8);
  msgpack::zone zone;
  for (size_t offset = 0; offset < record.size(); zone.clear()) {
    msgpack::object object;
    try {
      object = msgpack::unpack(zone, record.data(), record.size(), offset, InPlace, nullptr, limit);
    } catch (const msgpack::unpack_error& error) {
      return absl::DataLossError(absl::StrCat("an entry cannot be read: ", error.what()));
    }
    format::Entry entry;
    if (!Take(object, entry)) return absl::DataLossError("an entry is of no known form");
    HALYARD_RETURN_IF_ERROR(visit(entry));
  }
  return absl::OkStatus();
}

}  // namespace halyard::tools
