// One side of the rows that load a kernel of kernel_library.h.

#ifndef HALYARD_TOOLS_BENCH_LOADER_H_
#define HALYARD_TOOLS_BENCH_LOADER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace halyard::bench {

class Loader {
 public:
  virtual ~Loader() = default;

  // Makes the kernel `name` of a compressed `bundle` ready to dispatch.
  virtual absl::Status Load(std::string_view bundle, const std::string& name, uint32_t seed) = 0;

  // Runs the loaded kernel on the initial table, and returns what it wrote.
  virtual absl::StatusOr<uint32_t> Run() = 0;

  // Frees all that `Load` has made, if anything.
  virtual void Release() = 0;
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_LOADER_H_
