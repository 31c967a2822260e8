// PTX, cubins and fatbins.

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/str_replace.h"
#include "cts/fuzz/harness.h"
#include "drivers/cuda/formats/cubin.h"
#include "drivers/cuda/formats/ptx.h"
#include "drivers/cuda/formats/ptx_parts.h"
#include "drivers/cuda/formats/reflect.h"
#include "halyard/driver/byte_reader.h"

namespace halyard::fuzz {
namespace {

// With Windows' line ends, it declares as much. Cutting it down to a kernel keeps all its lines.
const Fuzzer kPtx("ptx", [](Input input) {
  const std::string text(driver::AsText(input));
  const absl::StatusOr<ExecutableInfo> info = cuda::ReflectPtx(driver::AsText(input));
  if (!Accepted(info.status())) return;
  CheckReflection(*info);
  const absl::StatusOr<ExecutableInfo> again =
      cuda::ReflectPtx(absl::StrReplaceAll(text, {{"\n", "\r\n"}}));
  CheckOk(again.status());
  Check(again->kernels.size() == info->kernels.size());
  Check(again->globals.size() == info->globals.size());

  if (info->kernels.empty()) return;
  const std::string_view kernel = info->kernels.back().name;
  const std::string_view whole = std::string_view(text).substr(0, text.find('\0'));
  const std::string part =
      cuda::PtxParts(whole).Select({&kernel, 1}, cuda::PtxParts::Globals::kAll);
  Check(part.size() <= whole.size());
  Check(std::ranges::count(part, '\n') == std::ranges::count(whole, '\n'));
});

const Fuzzer kCubin("cubin", [](Input input) {
  const absl::StatusOr<ExecutableInfo> info = cuda::ReflectCubin(input);
  if (Accepted(info.status())) CheckReflection(*info);
});

const Fuzzer kFatbin("fatbin", [](Input input) {
  const absl::StatusOr<ExecutableInfo> info = cuda::Reflect({&cuda::kFatbin, "fatbin", {input}});
  if (Accepted(info.status())) CheckReflection(*info);
});

}  // namespace
}  // namespace halyard::fuzz
