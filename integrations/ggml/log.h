// Messages for the host's log.

#ifndef HALYARD_INTEGRATIONS_GGML_LOG_H_
#define HALYARD_INTEGRATIONS_GGML_LOG_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "integrations/ggml/private_types.h"

namespace halyard::ggml {

template <typename... Parts>
void Log(ggml_log_level level, const Parts&... parts) {
  ggml_log_internal(level, "halyard: %s\n", absl::StrCat(parts...).c_str());
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_LOG_H_
