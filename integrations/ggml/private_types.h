// The types that ggml shares with its backends. A checkout has them in private headers. No package
// installs those, so for a packaged host this file states the same layouts.
//
// HALYARD_GGML_RELEASE is 100 times the host's major version, plus its minor version.

#ifndef HALYARD_INTEGRATIONS_GGML_PRIVATE_TYPES_H_
#define HALYARD_INTEGRATIONS_GGML_PRIVATE_TYPES_H_

#include <cstddef>
#include <cstdint>

#include "ggml-backend.h"

#if __has_include("ggml-backend-impl.h")
#include "ggml-backend-impl.h"
#include "ggml-impl.h"
#else

#define GGML_BACKEND_API_VERSION (HALYARD_GGML_RELEASE < 27 ? 2 : 3)

// NOLINTBEGIN(readability-identifier-naming): the names are ggml's.

// A `void*` among the functions of a table stands for optional ones that this backend leaves out.

struct ggml_backend_buffer_type_i {
  const char* (*get_name)(ggml_backend_buffer_type_t) = {};
  ggml_backend_buffer_t (*alloc_buffer)(ggml_backend_buffer_type_t, size_t) = {};
#if GGML_BACKEND_API_VERSION >= 3
  void* allocation_of_lists = {};
#endif
  size_t (*get_alignment)(ggml_backend_buffer_type_t) = {};
  size_t (*get_max_size)(ggml_backend_buffer_type_t) = {};
  void* padded_sizes[GGML_BACKEND_API_VERSION >= 3 ? 2 : 1] = {};
  bool (*is_host)(ggml_backend_buffer_type_t) = {};
};

struct ggml_backend_buffer_type {
  ggml_backend_buffer_type_i iface;
  ggml_backend_dev_t device;
  void* context;
};

struct ggml_backend_buffer_i {
  void (*free_buffer)(ggml_backend_buffer_t) = {};
  void* (*get_base)(ggml_backend_buffer_t) = {};
  void* tensor_setup = {};
  void (*memset_tensor)(ggml_backend_buffer_t, ggml_tensor*, uint8_t, size_t, size_t) = {};
  void (*set_tensor)(ggml_backend_buffer_t, ggml_tensor*, const void*, size_t, size_t) = {};
  void (*get_tensor)(ggml_backend_buffer_t, const ggml_tensor*, void*, size_t, size_t) = {};
  void* strided_transfers[2] = {};
  bool (*cpy_tensor)(ggml_backend_buffer_t, const ggml_tensor*, ggml_tensor*) = {};
  void (*clear)(ggml_backend_buffer_t, uint8_t) = {};
  void* tensor_teardown = {};
};

struct ggml_backend_buffer {
  ggml_backend_buffer_i iface;
  ggml_backend_buffer_type_t buft;
  void* context;
  size_t size;
  ggml_backend_buffer_usage usage;
};

extern "C" ggml_backend_buffer_t ggml_backend_buffer_init(ggml_backend_buffer_type_t,
                                                          ggml_backend_buffer_i, void*, size_t);

struct ggml_backend_graph_optimize_params {
  void (*add_alloc_dep)(void* user_data, ggml_tensor* tensor, ggml_tensor* until);
  void* user_data;
};

struct ggml_backend_i {
  const char* (*get_name)(ggml_backend_t) = {};
  void (*free)(ggml_backend_t) = {};
  void (*set_tensor_async)(ggml_backend_t, ggml_tensor*, const void*, size_t, size_t) = {};
  void (*get_tensor_async)(ggml_backend_t, const ggml_tensor*, void*, size_t, size_t) = {};
  void* strided_transfers[2] = {};
  bool (*cpy_tensor_async)(ggml_backend_t, ggml_backend_t, const ggml_tensor*, ggml_tensor*) = {};
  void (*synchronize)(ggml_backend_t) = {};
  void* plans[4] = {};
  ggml_status (*graph_compute)(ggml_backend_t, ggml_cgraph*) = {};
  void (*event_record)(ggml_backend_t, ggml_backend_event_t) = {};
  void (*event_wait)(ggml_backend_t, ggml_backend_event_t) = {};
#if GGML_BACKEND_API_VERSION >= 3
  void (*graph_optimize)(ggml_backend_t, ggml_cgraph*, ggml_backend_graph_optimize_params*) = {};
#else
  void (*graph_optimize)(ggml_backend_t, ggml_cgraph*) = {};
#endif
};

struct ggml_backend {
  ggml_guid_t guid;
  ggml_backend_i iface;
  ggml_backend_dev_t device;
  void* context;
};

struct ggml_backend_event {
  ggml_backend_dev_t device;
  void* context;
};

struct ggml_backend_device_i {
  const char* (*get_name)(ggml_backend_dev_t) = {};
  const char* (*get_description)(ggml_backend_dev_t) = {};
  void (*get_memory)(ggml_backend_dev_t, size_t*, size_t*) = {};
  enum ggml_backend_dev_type (*get_type)(ggml_backend_dev_t) = {};
  void (*get_props)(ggml_backend_dev_t, ggml_backend_dev_props*) = {};
  ggml_backend_t (*init_backend)(ggml_backend_dev_t, const char*) = {};
  ggml_backend_buffer_type_t (*get_buffer_type)(ggml_backend_dev_t) = {};
  ggml_backend_buffer_type_t (*get_host_buffer_type)(ggml_backend_dev_t) = {};
  void* import_of_host_memory = {};
  bool (*supports_op)(ggml_backend_dev_t, const ggml_tensor*) = {};
  bool (*supports_buft)(ggml_backend_dev_t, ggml_backend_buffer_type_t) = {};
  bool (*offload_op)(ggml_backend_dev_t, const ggml_tensor*) = {};
  ggml_backend_event_t (*event_new)(ggml_backend_dev_t) = {};
  void (*event_free)(ggml_backend_dev_t, ggml_backend_event_t) = {};
  void (*event_synchronize)(ggml_backend_dev_t, ggml_backend_event_t) = {};
};

struct ggml_backend_device {
  ggml_backend_device_i iface;
  ggml_backend_reg_t reg;
  void* context;
};

struct ggml_backend_reg_i {
  const char* (*get_name)(ggml_backend_reg_t) = {};
  size_t (*get_device_count)(ggml_backend_reg_t) = {};
  ggml_backend_dev_t (*get_device)(ggml_backend_reg_t, size_t) = {};
  void* (*get_proc_address)(ggml_backend_reg_t, const char*) = {};
};

struct ggml_backend_reg {
  int api_version;
  ggml_backend_reg_i iface;
  void* context;
};

struct ggml_cgraph {
  int size;
  int n_nodes;
  int n_leafs;
  ggml_tensor** nodes;
  void* gradients_and_leaves[3];
  int32_t* use_counts;  // By the slots of the set.
  struct {
    size_t size;
    uint32_t* used;  // A bit for each slot.
    ggml_tensor** keys;
  } visited_hash_set;
  int order;
  uint64_t uid;  // Names one scheduling of the graph, unless it is 0.
};

extern "C" void ggml_log_internal(ggml_log_level, const char* format, ...);

// NOLINTEND(readability-identifier-naming)

#endif

#endif  // HALYARD_INTEGRATIONS_GGML_PRIVATE_TYPES_H_
