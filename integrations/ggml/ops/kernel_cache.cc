#include "integrations/ggml/ops/kernel_cache.h"

namespace halyard::ggml {

absl::StatusOr<Kernel> KernelCache::Find(Bundle bundle, std::string_view name) {
  auto loaded = bundles_.find(bundle);
  if (loaded == bundles_.end()) {
    HALYARD_ASSIGN_OR_RETURN(Executable executable, device_.LoadExecutable(bundle()));
    loaded = bundles_.emplace(bundle, Loaded{std::move(executable)}).first;
  }
  auto& [executable, kernels] = loaded->second;
  const std::string key(name);
  if (const auto found = kernels.find(key); found != kernels.end()) return found->second;
  HALYARD_ASSIGN_OR_RETURN(Kernel kernel, executable.FindKernel(name));
  return kernels[key] = std::move(kernel);
}

}  // namespace halyard::ggml
