// Reflection as text that a test can compare at a glance.

#ifndef HALYARD_DRIVERS_CUDA_TESTING_DESCRIBE_H_
#define HALYARD_DRIVERS_CUDA_TESTING_DESCRIBE_H_

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cts/support/check.h"
#include "cts/support/data.h"

namespace halyard::cts {

using Lines = std::set<std::string>;

// A kernel is "name(offset:size, offset:pointer) size=XxYxZ shared=N", and a global "name[size]"
// or "const name[size]".
inline Lines Declarations(const Data& file, Where where = Where::current()) {
  const auto parameter = [](std::string* out, const ParameterInfo& info) {
    absl::StrAppend(
        out, info.offset_bytes, ":",
        info.kind == ParameterKind::kPointer ? "pointer" : absl::StrCat(info.size_bytes));
  };
  const ExecutableInfo info = Must(InspectExecutable(file), where).front();
  Lines lines;
  for (const KernelInfo& kernel : info.kernels) {
    std::string line = kernel.name + "(" + absl::StrJoin(kernel.parameters, ", ", parameter) + ")";
    if (kernel.workgroup_size) line += " size=" + absl::StrJoin(*kernel.workgroup_size, "x");
    if (kernel.shared_memory_bytes != 0)
      absl::StrAppend(&line, " shared=", kernel.shared_memory_bytes);
    lines.insert(line);
  }
  for (const GlobalInfo& global : info.globals) {
    lines.insert(
        absl::StrCat(global.constant ? "const " : "", global.name, "[", global.size_bytes, "]"));
  }
  return lines;
}

}  // namespace halyard::cts

#endif  // HALYARD_DRIVERS_CUDA_TESTING_DESCRIBE_H_
