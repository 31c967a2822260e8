#include "samples/llm/text/utf8.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "nlohmann/json.hpp"

namespace halyard::llm {
namespace {

// The number of bytes at the end that begin a character without finishing it.
size_t UnfinishedBytes(std::string_view bytes) {
  for (size_t count = 1; count <= 3 && count <= bytes.size(); ++count) {
    // A continuation byte starts with one 1 bit, and a first byte with as many as its length.
    const size_t ones = std::countl_one(static_cast<uint8_t>(bytes[bytes.size() - count]));
    if (ones != 1) return ones > count ? count : 0;
  }
  return 0;
}

}  // namespace

std::string ToValidUtf8(std::string_view bytes) {
  using nlohmann::json;
  return json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace));
}

std::string Utf8Stream::Append(std::string_view bytes) {
  std::string text = held_.append(bytes);
  const size_t finished = text.size() - UnfinishedBytes(text);
  held_.erase(0, finished);
  text.resize(finished);
  return ToValidUtf8(text);
}

std::string Utf8Stream::Finish() { return ToValidUtf8(std::exchange(held_, {})); }

}  // namespace halyard::llm
