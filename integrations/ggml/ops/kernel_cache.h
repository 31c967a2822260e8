// The kernels that one device has loaded.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_KERNEL_CACHE_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_KERNEL_CACHE_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "halyard/halyard.h"

namespace halyard::ggml {

// The function that `halyard_add_kernels()` makes for a bundle.
using Bundle = std::span<const std::byte> (*)();

// Loads a bundle when one of its kernels is first wanted, so that a vendor compiles only those of
// the model.
class KernelCache {
 public:
  explicit KernelCache(Device device) : device_(std::move(device)) {}

  const Device& device() const { return device_; }

  absl::StatusOr<Kernel> Find(Bundle bundle, std::string_view name);

 private:
  struct Loaded {
    Executable executable;
    absl::flat_hash_map<std::string, Kernel> kernels = {};
  };

  Device device_;
  absl::flat_hash_map<Bundle, Loaded> bundles_;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_KERNEL_CACHE_H_
