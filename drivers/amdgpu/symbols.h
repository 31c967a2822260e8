// Every function of ROCr that Halyard calls.

#ifndef HALYARD_DRIVERS_AMDGPU_SYMBOLS_H_
#define HALYARD_DRIVERS_AMDGPU_SYMBOLS_H_

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <type_traits>

// Each is named without its "hsa_". Without one of the IMPORT functions,
// `Capabilities::host_import` is false.
#define HALYARD_HSA_SYMBOLS(REQUIRED, IMPORT)     \
  REQUIRED(init)                                  \
  REQUIRED(shut_down)                             \
  REQUIRED(status_string)                         \
  REQUIRED(system_get_info)                       \
  REQUIRED(amd_register_system_event_handler)     \
  REQUIRED(iterate_agents)                        \
  REQUIRED(agent_get_info)                        \
  REQUIRED(agent_iterate_isas)                    \
  REQUIRED(isa_get_info_alt)                      \
  REQUIRED(amd_agent_iterate_memory_pools)        \
  REQUIRED(amd_agent_memory_pool_get_info)        \
  REQUIRED(amd_agents_allow_access)               \
  REQUIRED(amd_memory_pool_get_info)              \
  REQUIRED(amd_memory_pool_allocate)              \
  REQUIRED(amd_memory_pool_free)                  \
  REQUIRED(amd_pointer_info)                      \
  REQUIRED(code_object_reader_create_from_memory) \
  REQUIRED(code_object_reader_destroy)            \
  REQUIRED(executable_create_alt)                 \
  REQUIRED(executable_load_agent_code_object)     \
  REQUIRED(executable_freeze)                     \
  REQUIRED(executable_destroy)                    \
  REQUIRED(executable_get_symbol_by_name)         \
  REQUIRED(executable_symbol_get_info)            \
  REQUIRED(queue_create)                          \
  REQUIRED(amd_queue_set_priority)                \
  REQUIRED(queue_inactivate)                      \
  REQUIRED(queue_destroy)                         \
  REQUIRED(queue_load_read_index_scacquire)       \
  REQUIRED(queue_add_write_index_screlease)       \
  REQUIRED(amd_signal_create)                     \
  REQUIRED(signal_destroy)                        \
  REQUIRED(signal_load_scacquire)                 \
  REQUIRED(signal_store_screlease)                \
  REQUIRED(signal_wait_scacquire)                 \
  IMPORT(amd_memory_lock_to_pool)                 \
  IMPORT(amd_memory_unlock)

namespace halyard::amdgpu {

struct Symbols {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define HALYARD_DECLARE(name) std::add_pointer_t<decltype(hsa_##name)> name = nullptr;
  HALYARD_HSA_SYMBOLS(HALYARD_DECLARE, HALYARD_DECLARE)
#undef HALYARD_DECLARE
};

// Constants that the headers of ROCm 5.2 lack. A ROCr that does not know an attribute rejects it.
inline constexpr int kAgentFreeBytes = 0xA015;         // HSA_AMD_AGENT_INFO_MEMORY_AVAIL
inline constexpr int kAgentClockHertz = 0xA016;        // HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY
inline constexpr int kAgentNearestCpu = 0xA113;        // HSA_AMD_AGENT_INFO_NEAREST_CPU
inline constexpr int kAgentMemoryProperties = 0xA114;  // HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES
inline constexpr int kAgentIsApuBit = 1;               // HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU
inline constexpr int kHardwareExceptionEvent = 1;      // HSA_AMD_GPU_HW_EXCEPTION_EVENT

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_SYMBOLS_H_
