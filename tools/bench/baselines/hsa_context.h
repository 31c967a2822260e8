// The set-up code of the AQL baseline. Of this, only `Open` is ever timed.

#ifndef HALYARD_TOOLS_BENCH_BASELINES_HSA_CONTEXT_H_
#define HALYARD_TOOLS_BENCH_BASELINES_HSA_CONTEXT_H_

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/bench/baselines/vendor_function.h"

// Each is named without its "hsa_".
#define HALYARD_BENCH_HSA_FUNCTIONS(X)     \
  X(agent_get_info)                        \
  X(amd_agent_iterate_memory_pools)        \
  X(amd_agents_allow_access)               \
  X(amd_memory_fill)                       \
  X(amd_memory_pool_allocate)              \
  X(amd_memory_pool_free)                  \
  X(amd_memory_pool_get_info)              \
  X(amd_signal_create)                     \
  X(code_object_reader_create_from_memory) \
  X(code_object_reader_destroy)            \
  X(executable_create_alt)                 \
  X(executable_destroy)                    \
  X(executable_freeze)                     \
  X(executable_get_symbol_by_name)         \
  X(executable_load_agent_code_object)     \
  X(executable_symbol_get_info)            \
  X(init)                                  \
  X(iterate_agents)                        \
  X(memory_copy)                           \
  X(queue_create)                          \
  X(queue_destroy)                         \
  X(queue_store_write_index_relaxed)       \
  X(shut_down)                             \
  X(signal_destroy)                        \
  X(signal_load_scacquire)                 \
  X(signal_store_screlease)

namespace halyard::bench {

// The room that a dispatch has for its arguments: one cache line.
inline constexpr uint32_t kKernargBytes = 64;

struct HsaFunctions {
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member.
#define HALYARD_BENCH_DECLARE(name) VendorFunction<decltype(&hsa_##name)> name = {"hsa_" #name};
  HALYARD_BENCH_HSA_FUNCTIONS(HALYARD_BENCH_DECLARE)
#undef HALYARD_BENCH_DECLARE
  // NOLINTEND(bugprone-macro-parentheses)
};

// ROCr, one GPU and a single-producer queue. It owns all that it makes.
class HsaContext : public HsaFunctions {
 public:
  absl::Status Open(uint32_t ordinal, uint32_t queue_packets);

  hsa_queue_t* queue() const { return queue_; }
  hsa_amd_memory_pool_t device_pool() const { return device_pool_; }

  absl::StatusOr<void*> AllocateOnDevice(uint64_t size_bytes);
  // Host memory for arguments.
  absl::StatusOr<void*> AllocateKernargs(uint64_t size_bytes);
  // It raises no interrupt, so the host must poll it.
  absl::StatusOr<hsa_signal_t> CreateSignal(hsa_signal_value_t value);

  absl::Status Load(std::string code_object);
  // The kernel must need no scratch or workgroup memory, and at most `kKernargBytes`.
  absl::StatusOr<uint64_t> FindKernel(const std::string& name) const;

 private:
  absl::Status FindAgents(uint32_t ordinal);
  absl::StatusOr<hsa_amd_memory_pool_t> FindPool(hsa_agent_t agent, uint32_t flag) const;
  absl::StatusOr<void*> Allocate(hsa_amd_memory_pool_t pool, uint64_t size_bytes);

  hsa_agent_t gpu_ = {};
  hsa_amd_memory_pool_t device_pool_ = {};
  hsa_amd_memory_pool_t kernarg_pool_ = {};
  hsa_queue_t* queue_ = nullptr;
  std::string code_object_;  // ROCr does not copy it.
  hsa_executable_t executable_ = {};
  Teardown teardown_;
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_BASELINES_HSA_CONTEXT_H_
