// The output of --json.

#ifndef HALYARD_TOOLS_COMMON_JSON_H_
#define HALYARD_TOOLS_COMMON_JSON_H_

#include <string>

#include "nlohmann/json.hpp"

namespace halyard::tools {

using Json = nlohmann::ordered_json;

// Plain ASCII, whatever the strings hold. Bytes that are not UTF-8 become U+FFFD.
inline std::string Dump(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_COMMON_JSON_H_
