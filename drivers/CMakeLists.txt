halyard_add_library(halyard_formats
  SOURCES amd/format.cc cpu/format.cc cuda/format.cc formats.cc vulkan/format.cc vulkan/spirv_sizes.cc
  PUBLIC halyard_driver_contract)
set_target_properties(halyard_formats PROPERTIES UNITY_BUILD ON)
halyard_add_test(halyard_formats_test
  SOURCES vulkan/spirv_sizes_test.cc LIBRARIES halyard_formats LABELS sanitize)

halyard_add_library(halyard_drivers SOURCES builtin.cc PRIVATE halyard_formats)

function(halyard_add_driver name)
  add_subdirectory(${name})
  string(TOUPPER ${name} upper)
  target_link_libraries(halyard_drivers PRIVATE halyard_${name})
  target_compile_definitions(halyard_drivers PRIVATE HALYARD_HAS_${upper})
endfunction()

add_subdirectory(common)
add_subdirectory(stream)
if(HALYARD_DRIVER_AMDGPU OR HALYARD_DRIVER_HIP)
  add_subdirectory(amd)
endif()

halyard_add_driver(cpu)
if(HALYARD_DRIVER_AMDGPU AND TARGET halyard_hsa_headers)
  halyard_add_driver(amdgpu)
endif()
if(TARGET halyard_cuda_headers)
  halyard_add_driver(cuda)
endif()
if(TARGET halyard_hip_headers)
  halyard_add_driver(hip)
endif()
if(HALYARD_DRIVER_VULKAN)
  halyard_add_driver(vulkan)
endif()

# The library as users link it. The name libhalyard is the C API's.
halyard_add_archive(halyard PUBLIC halyard_api
  PRIVATE halyard_core halyard_drivers halyard_layers halyard_plan)
set_target_properties(halyard PROPERTIES OUTPUT_NAME halyard_cxx)
add_library(halyard::halyard ALIAS halyard)

# What a driver outside the tree links.
halyard_add_archive(halyard_plugin
  PUBLIC halyard_api halyard_driver_contract halyard_kernel_headers PRIVATE halyard_host_library)
add_library(halyard::plugin ALIAS halyard_plugin)
